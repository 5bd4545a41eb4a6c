package scaffold

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"mvdan.cc/sh/v3/shell"

	"salvage/internal/config"
)

func project(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		file := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func initialise(t *testing.T, root string) string {
	t.Helper()
	var out strings.Builder
	if err := Init(root, &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// salvageSteps parses the inputs of each Salvage step in a workflow. An expression stands for some value.
func salvageSteps(t *testing.T, file string) (uses []string, options []config.Options) {
	t.Helper()
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Uses string
				With config.Values
			}
		}
	}
	content, err := os.ReadFile(file)
	if err == nil {
		err = yaml.Unmarshal(content, &workflow)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, job := range workflow.Jobs {
		for _, step := range job.Steps {
			if !strings.HasPrefix(step.Uses, owner+"/salvage") {
				continue
			}
			for name, value := range step.With {
				if strings.Contains(value, "${{") {
					step.With[name] = ""
				}
			}
			o, err := config.Parse(step.With, config.Action)
			if err != nil || len(o.Contradictions()) > 0 {
				t.Fatalf("%s: %v %v", file, err, o.Contradictions())
			}
			uses, options = append(uses, step.Uses), append(options, o)
		}
	}
	if len(uses) == 0 {
		t.Fatalf("%s has no Salvage step", file)
	}
	return uses, options
}

func lint(t *testing.T, files ...string) {
	t.Run("actionlint", func(t *testing.T) {
		program, err := exec.LookPath("actionlint")
		if err != nil {
			t.Skip("actionlint is not installed")
		}
		cmd := exec.Command(program, files...)
		cmd.Env = []string{}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	})
}

func TestInitWritesWhatSalvageAccepts(t *testing.T) {
	const scripts = `{"scripts": {"lint": "eslint .", "test": "jest"}}`
	const noTests = `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`
	script := func(test string) map[string]string {
		return map[string]string{"package.json": `{"scripts": {"test": "` + test + `"}}`}
	}
	for _, c := range []struct {
		files        map[string]string
		setup, gates string
		host         bool
	}{
		{map[string]string{"go.mod": "", "package.json": scripts},
			"go mod download", "go vet ./...;go test -json ./...", true},
		{map[string]string{"Cargo.toml": ""}, "cargo fetch", "cargo test --workspace", true},
		{map[string]string{"package.json": scripts, "package-lock.json": "", "requirements.txt": ""},
			"npm ci", "npm run lint;npm test", false},
		{map[string]string{"package.json": scripts, ".nvmrc": "24"},
			"npm install --no-package-lock", "npm run lint;npm test", true},
		{map[string]string{"package.json": scripts, "pnpm-lock.yaml": ""}, "pnpm install", "pnpm run lint;pnpm test", true},
		{map[string]string{"package.json": `{"packageManager": "yarn@4.1.0", "scripts": {"test": "x"}}`},
			"yarn install", "yarn test", true},
		{map[string]string{"package.json": noTests}, "--no-package-lock", "", false},
		{map[string]string{"package.json": noTests, "pyproject.toml": "[project]"},
			"pip install pytest -e .", ".venv/bin/python -m pytest --junitxml=.venv/junit.xml", true},
		{map[string]string{"requirements.txt": "", "pyproject.toml": "[tool.ruff]"},
			"pytest -r requirements.txt", ".venv/bin/python -m pytest --junitxml=.venv/junit.xml", true},
		{map[string]string{"pyproject.toml": "", "uv.lock": "", ".python-version": "3.13"},
			"uv sync --locked", "uv run --with pytest pytest --junitxml=.venv/junit.xml", true},
		{map[string]string{"pyproject.toml": "", "poetry.lock": ""},
			".test-reports/.gitignore", "poetry run pytest --junitxml=.test-reports/junit.xml", true},
		{script("node --test test/"), "", `NODE_OPTIONS="$NODE_OPTIONS --test-reporter=tap" npm test`, false},
		{script("node --test --test-reporter=dot"), "", "npm test", false},
		{script("vitest run"), "",
			"npm test -- --reporter=default --reporter=junit --outputFile.junit=node_modules/.cache/junit.xml", false},
		{script("vitest run && tsc"), "", "npm test", false},
		{nil, "", "", false},
	} {
		root := project(t, c.files)
		out := initialise(t, root)
		_, line, _ := strings.Cut(out, "salvage check ")
		line, _, _ = strings.Cut(line, "\n")
		args, err := shell.Fields(line, func(string) string { return "" })
		if err != nil || args[len(args)-1] != taskFiles || strings.Contains(out, "None was found") != (c.gates == "") {
			t.Errorf("%v: %v\n%s", c.files, err, out)
		}
		for _, name := range []string{nightly, bot} {
			uses, options := salvageSteps(t, filepath.Join(root, name))
			o := options[0]
			host := strings.Contains(uses[0], "/host@")
			if !strings.HasSuffix(o.Setup, c.setup) || strings.Join(o.Gates, ";") != c.gates || host != c.host {
				t.Errorf("%v: %s uses %s with %q and %q", c.files, name, uses[0], o.Setup, o.Gates)
			}
			report := strings.Join(o.Reports, ";")
			if (report != "") != strings.Contains(c.gates, "junit") || !strings.HasSuffix(c.gates, report) {
				t.Errorf("%v: %s reads the report %q", c.files, name, report)
			}
			for _, command := range append(o.Gates, o.Setup, report) {
				if command != "" && !slices.Contains(args, command) {
					t.Errorf("the check line %q lacks %q", args, command)
				}
			}
			if tasks, err := o.FileTasks(root); err != nil || len(tasks) != 1 {
				t.Errorf("tasks: %v, %v", tasks, err)
			}
		}
		lint(t, filepath.Join(root, nightly), filepath.Join(root, bot))
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	root := project(t, map[string]string{nightly: "mine", ".salvage/tasks/own.md": "Mine."})
	out := initialise(t, root)
	content, _ := os.ReadFile(filepath.Join(root, nightly))
	said := strings.Contains(out, "kept   "+nightly) || !strings.Contains(out, "wrote  "+bot)
	if string(content) != "mine" || directory(root).has(sample) || !said {
		t.Errorf("the workflow holds %q after:\n%s", content, out)
	}
	if err := Init(project(t, map[string]string{".github": "a file"}), new(strings.Builder)); err == nil {
		t.Error("a workflow that could not be written is no error")
	}
}

func TestExamplesAreValid(t *testing.T) {
	examples, _ := filepath.Glob("../../examples/*.yml")
	if len(examples) == 0 {
		t.Fatal("there are no examples")
	}
	for _, file := range examples {
		salvageSteps(t, file)
	}
	lint(t, examples...)
}

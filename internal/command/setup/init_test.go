package setup

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/testkit/repo"
)

func project(t *testing.T, files map[string]string) string {
	t.Helper()
	local := repo.In(t, t.TempDir())
	local.Git("init", "-q", "--template=")
	local.Write(files)
	return local.Dir
}

func initAt(t *testing.T, root, origin string, getenv func(string) string, out io.Writer) error {
	t.Helper()
	git, err := vault.NewGit([]string{"PATH=" + repo.Path()})
	if err != nil {
		t.Fatal(err)
	}
	return Init(t.Context(), git, vault.Source{Root: root, Origin: origin}, getenv, out)
}

func environment(set ...string) func(string) string {
	return func(name string) string { return map[bool]string{true: "dummy"}[slices.Contains(set, name)] }
}

// initialise runs Init with some variables set.
func initialise(t *testing.T, root string, set ...string) string {
	t.Helper()
	var out strings.Builder
	if err := initAt(t, root, "", environment(set...), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func configuration(t *testing.T, file string) config.File {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	f, err := config.ReadFile(file, content)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// salvageSteps parses the inputs of each Salvage step in a workflow. An expression stands for some value. No step
// before it may keep a cache, which the agent could write.
func salvageSteps(t *testing.T, file string, beneath config.File) (uses []string, options []config.Options) {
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
			action, _, _ := strings.Cut(step.Uses, "@")
			input := map[string]string{"actions/setup-go": "cache", "actions/setup-node": "package-manager-cache"}[action]
			if input != "" && step.With[input] != "false" {
				t.Errorf("%s: %s keeps a cache", file, action)
			}
			if !strings.HasPrefix(step.Uses, owner+"/salvage") {
				continue
			}
			for name, value := range step.With {
				if strings.Contains(value, "${{") {
					step.With[name] = map[string]string{"handoff": "some/folder"}[name]
				}
			}
			o, err := config.Layer(step.With, config.Action, beneath)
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
		// GitHub has that key, and actionlint 1.7.12 does not know it.
		cmd := exec.Command(program, append([]string{"-ignore", `key "queue" for "concurrency"`}, files...)...)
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
	type files = map[string]string
	engines := func(node string) files {
		return files{"package.json": `{"engines": {"node": "` + node + `"}, "scripts": {"test": "x"}}`}
	}
	python := func(versions string) files { return files{"pyproject.toml": `requires-python = "` + versions + `"`} }
	const pytest, unit = ".venv/bin/python -m pytest --junitxml=.venv/junit.xml", "import unittest\n"
	for _, c := range []struct {
		files        files
		setup, gates string
		host         bool
	}{
		{files{"go.mod": "go 1.12"}, "go mod download", "go vet ./...;go test -json ./...", true},
		{files{"package.json": scripts, "bun.lock": ""}, "bun install", "bun run lint;bun run test", true},
		{files{"Gemfile": "", "spec/a_spec.rb": ""}, "bundle install", "bundle exec rspec", true},
		{files{"tox.ini": "[testenv]\r\n"}, "", "tox -e py", true},
		{files{"Cargo.toml": ""}, "cargo fetch", "cargo test --workspace", true},
		{files{"package.json": scripts, "package-lock.json": "", "requirements.txt": ""},
			"npm ci", "npm run lint;npm test", false},
		{files{"package.json": scripts, ".nvmrc": "24"}, "npm install --no-package-lock", "npm run lint;npm test", true},
		{files{"package.json": scripts, ".nvmrc": "v22.3.0\r\n"}, "", "npm run lint;npm test", false},
		{engines(">=18"), "", "npm test", false},
		{engines("^20.1 || ^22.3"), "", "npm test", false},
		{engines("*"), "", "npm test", false},
		{engines(">= 24.0.0"), "", "npm test", true},
		{engines(">=18 <21"), "", "npm test", true},
		{engines("20.x"), "", "npm test", true},
		{files{"package.json": scripts, "pnpm-lock.yaml": "lockfileVersion: '6.0'"},
			"npx --yes pnpm@8 install", "npx --yes pnpm@8 run lint;npx --yes pnpm@8 run test", false},
		{files{"package.json": `{"packageManager": "pnpm@9.1.0+sha512.a; b", "scripts": {"test": "x"}}`},
			"npx --yes pnpm@9.1.0 install", "npx --yes pnpm@9.1.0 run test", false},
		{files{"package.json": `{"packageManager": "yarn@4.1.0", "scripts": {"test": "x"}}`},
			"corepack yarn install", "corepack yarn test", false},
		{files{"package.json": scripts, "yarn.lock": ""}, "yarn install", "yarn run lint;yarn test", false},
		{files{"package.json": noTests}, "--no-package-lock", "", false},
		{files{"package.json": noTests, "pyproject.toml": "[project]"}, "pip install pytest -e .", pytest, false},
		{files{"requirements.txt": "a", "pyproject.toml": "[tool.ruff]"}, "pytest -r requirements.txt", pytest, false},
		{files{"setup.py": "", ".python-version": "3.11.9"}, "-e .", pytest, false},
		{files{"setup.py": "", ".python-version": "3.13"}, "-e .", pytest, true},
		{python(">=3.9, <4"), "", pytest, false},
		{python("~=3.9"), "", pytest, false},
		{python(">=3.12"), "", pytest, true},
		{python(">=3.8,<3.11"), "", pytest, true},
		{files{"test_a.py": unit, "requirements.txt": "# none"}, "", "python3 -m unittest discover -v", false},
		{files{"tests/test_a.py": unit, "requirements.txt": "a"},
			"pip install -r requirements.txt", ".venv/bin/python -m unittest discover -v -s tests", false},
		{files{"test_a.py": unit + "def test_b(): pass"}, "pytest", pytest, false},
		{files{"test_a.py": unit, "tests/test_b.py": unit}, "pytest", pytest, false},
		{files{"pyproject.toml": "", "uv.lock": "", ".python-version": "3.13"},
			"uv sync --locked", "uv run --with pytest pytest --junitxml=.venv/junit.xml", true},
		{files{"pyproject.toml": "", "poetry.lock": ""},
			".test-reports/.gitignore", "poetry run pytest --junitxml=.test-reports/junit.xml", true},
		{script("node --test test/"), "", `NODE_OPTIONS="$NODE_OPTIONS --test-reporter=tap" npm test`, false},
		{script("node --test --test-reporter=dot"), "", "npm test", false},
		{script("vitest run"), "",
			"npm test -- --reporter=default --reporter=junit --outputFile.junit=node_modules/.cache/junit.xml", false},
		{script("vitest run && tsc"), "", "npm test", false},
		{files{"Makefile": "test := x\ncheck: all\n"}, "", "make check", false},
		{nil, "", "", false},
	} {
		root := project(t, c.files)
		out := initialise(t, root)
		if strings.Contains(out, "None was found") != (c.gates == "") || strings.Contains(out, "host action") != c.host {
			t.Errorf("%v:\n%s", c.files, out)
		}
		for _, name := range []string{nightly, bot} {
			_, alone := salvageSteps(t, filepath.Join(root, name), config.File{})
			if len(alone) != 2 || alone[0].HandsOff() == alone[1].HandsOff() ||
				(alone[0].FailOnIncomplete && alone[1].FailOnIncomplete) != (name == bot) {
				t.Errorf("%v: the steps of %s are %+v, want two, of which the night's pass", c.files, name, alone)
			}
			beneath := configuration(t, filepath.Join(root, config.DefaultFile))
			uses, options := salvageSteps(t, filepath.Join(root, name), beneath)
			o := options[0]
			host := strings.Contains(uses[0], "/host@")
			if !strings.HasSuffix(o.Setup, c.setup) || strings.Join(o.Gates, ";") != c.gates || host != c.host || !o.Digest {
				t.Errorf("%v: %s uses %s with %q and %q", c.files, name, uses[0], o.Setup, o.Gates)
			}
			report := strings.Join(o.Reports, ";")
			if (report != "") != strings.Contains(c.gates, "junit") || !strings.HasSuffix(c.gates, report) {
				t.Errorf("%v: %s reads the report %q", c.files, name, report)
			}
			if tasks, err := o.FileTasks(root); err != nil || len(tasks) != 1 {
				t.Errorf("tasks: %v, %v", tasks, err)
			}
		}
		if c.host || c.files == nil { // the container's workflows are all alike
			lint(t, filepath.Join(root, nightly), filepath.Join(root, bot))
		}
	}
}

func TestInitPicksTheAgentThatIsConfiguredOrHasAKey(t *testing.T) {
	for _, c := range []struct{ configured, set, agent, key string }{
		{"", "", "claude", "ANTHROPIC_API_KEY"},
		{"", "OPENAI_API_KEY", "codex", "OPENAI_API_KEY"},
		{"", "CLAUDE_CODE_OAUTH_TOKEN", "claude", "CLAUDE_CODE_OAUTH_TOKEN"},
		{"agent: gemini\n", "ANTHROPIC_API_KEY", "gemini", "GEMINI_API_KEY"},
	} {
		root := project(t, nil)
		if c.configured != "" {
			root = project(t, map[string]string{config.DefaultFile: c.configured})
		}
		out, d := initialise(t, root, c.set), (directory{root: root})
		if !strings.Contains(d.text(config.DefaultFile), "agent: "+c.agent+"\n") ||
			!strings.Contains(d.text(bot), c.key+": ${{ secrets."+c.key+" }}") ||
			strings.Contains(out, "First set "+c.key) != (c.set != c.key) {
			t.Errorf("%+v:\n%s%s%s", c, out, d.text(config.DefaultFile), d.text(bot))
		}
	}
}

func TestDetectionKnowsWhatTheImageHas(t *testing.T) {
	// Debian 12, bookworm, has Python 3.11.
	want := fmt.Sprintf("FROM node:%d-bookworm", imageNode)
	if !strings.Contains((directory{root: "../../.."}).text("Dockerfile"), want) {
		t.Errorf("the image is no longer %s; change imageNode and imagePython", want)
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	root := project(t, map[string]string{nightly: "mine", ".salvage/tasks/own.md": "Mine."})
	out := initialise(t, root)
	content, _ := os.ReadFile(filepath.Join(root, nightly))
	said := strings.Contains(out, "kept   "+nightly) && strings.Contains(out, "wrote  "+bot) &&
		strings.Contains(out, "their inputs beat the file")
	if string(content) != "mine" || (directory{root: root}).has(sample) || !said {
		t.Errorf("the workflow holds %q after:\n%s", content, out)
	}
	if err := initAt(t, project(t, map[string]string{".github": "a file"}), "", environment(), io.Discard); err == nil {
		t.Error("a workflow that could not be written is no error")
	}
}

func TestExamplesAreValid(t *testing.T) {
	examples, _ := filepath.Glob("../../../examples/*.yml")
	if len(examples) == 0 {
		t.Fatal("there are no examples")
	}
	beneath := configuration(t, filepath.Join("../../../examples", config.DefaultFile))
	for _, file := range examples {
		salvageSteps(t, file, beneath)
	}
	lint(t, examples...)
}

func TestTheWorkflowsFitTheHost(t *testing.T) {
	const cloud, unknown, server = "publish: queue: cache-mode:", "publish: queue:", ""
	for origin, want := range map[string]string{
		"https://github.com/acme/widgets.git": cloud, "git@GitHub.com:acme/widgets": cloud,
		"ssh://git@ssh.github.com:443/acme/widgets": cloud, "https://acme.ghe.com/acme/widgets": unknown,
		"": unknown, "../widgets.git/x/y": unknown, "/srv/git/widgets": unknown, "work:acme/widgets": unknown,
		"https://git.acme.example/acme/widgets": server, "git@notgithub.com:acme/widgets": server,
	} {
		root := project(t, map[string]string{"go.mod": "module example"})
		if err := initAt(t, root, origin, environment(), io.Discard); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{nightly, bot} {
			text := (directory{root: root}).text(name)
			var workflow struct {
				Jobs map[string]struct{ Permissions map[string]string }
			}
			if err := yaml.Unmarshal([]byte(text), &workflow); err != nil {
				t.Fatal(err)
			}
			agents := cmp.Or(workflow.Jobs["sweep"].Permissions["contents"], workflow.Jobs["command"].Permissions["contents"])
			_, steps := salvageSteps(t, filepath.Join(root, name), config.File{})
			if want == server && steps[0].FailOnIncomplete != (name == bot) {
				t.Errorf("for %q, only the night should pass with questions:\n%s", origin, text)
			}
			if (agents == "write") != (want == server) || strings.Contains(text, "handoff") == (want == server) {
				t.Errorf("for %q, the agent's job may %s:\n%s", origin, agents, text)
			}
			for _, key := range strings.Fields(cloud) {
				wanted := strings.Contains(want, key) && (key != "queue:" || name == bot)
				if strings.Contains(text, key) != wanted {
					t.Errorf("for %q, %s in %s should be %t", origin, key, name, wanted)
				}
			}
		}
	}
}

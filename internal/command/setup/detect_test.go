package setup

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/config"
	"salvage/internal/testkit/repo"
)

// tree reads files from words such as "a/go.mod", and gives some of them a text.
func tree(names string, texts ...string) map[string]string {
	files := map[string]string{}
	for _, name := range strings.Fields(names) {
		files[name] = ""
	}
	for pair := range slices.Chunk(texts, 2) {
		files[pair[0]] = pair[1]
	}
	return files
}

func TestEveryPartIsGatedOrNamed(t *testing.T) {
	const (
		goGates  = "go vet ./...;go test -json ./..."
		jest     = `{"scripts": {"test": "jest"}}`
		pytest   = ".venv/bin/python -m pytest"
		junit    = " --junitxml=.venv/junit.xml"
		venv     = `python3 -m venv .venv && echo "*" > .venv/.gitignore && .venv/bin/pip install pytest`
		gradle   = "gradle --no-daemon check"
		javaTest = "src/test/java/ATest.java"
	)
	in := func(dir, gates string) string {
		return "cd " + dir + " && " + strings.ReplaceAll(gates, ";", ";cd "+dir+" && ")
	}
	for name, c := range map[string]struct {
		files map[string]string
		// setup is checked unless it is empty.
		setup, gates, leftOut, unreached string
	}{
		"a Go workspace": {
			files: tree("go.mod a.go api/go.mod api/a_test.go old/go.mod old/a.go",
				"go.work", "use (\r\n\t.\r\n\t./api // it\r\n)"),
			setup: "(cd old && GOWORK=off go mod download)",
			gates: goGates + ";" + in("api", goGates) + ";" + in("old", strings.ReplaceAll(goGates, "go ", "GOWORK=off go ")),
		},
		"modules with nothing to test": {
			files: tree("go.mod a.go tools/go.mod examples/x/go.mod examples/x/x_test.go testdata/go.mod vendor/x/x_test.go",
				"tools/tools.go", "//go:build tools"),
			gates: goGates, leftOut: "examples/x/go.mod tools/go.mod", unreached: "examples/x/x_test.go",
		},
		"Go, a front end and what has no entry": {
			files: tree("go.mod a.go docs/package.json php/composer.json php/tests/ATest.php", "my web/package.json", jest),
			setup: "go mod download;(cd 'my web' && npm install --no-package-lock)",
			gates: goGates + ";cd 'my web' && npm test", leftOut: "php/composer.json docs/package.json",
			unreached: "php/tests/ATest.php",
		},
		"pnpm 9 and Vitest": {
			files: tree("", "package.json", `{"packageManager": "pnpm@9", "scripts": {"test": "vitest"}}`),
			gates: "npx --yes pnpm@9 run test --reporter=default --reporter=junit " +
				"--outputFile.junit=node_modules/.cache/junit.xml",
		},
		"a workspace whose root has no script": {
			files: tree("package.json p/b/package.json p/b/b.test.js p/a/a.test.js", "p/a/package.json", jest,
				"pnpm-workspace.yaml", "packages:\n  - p/*\n"),
			setup: "npx --yes pnpm@10 install", gates: "cd p/a && npx --yes pnpm@10 run test",
			leftOut: "p/b/package.json", unreached: "p/b/b.test.js",
		},
		"one whose root runs them all": {
			files: tree("yarn.lock p/a/a.test.js", "p/a/package.json", jest,
				"package.json", `{"workspaces": {"packages": ["./p/*"]}, "scripts": {"test": "turbo run test"}}`),
			setup: "yarn install", gates: "yarn test",
		},
		"one whose root has its own runner": {
			files: tree("p/b/package.json p/b/b.test.js", "p/a/package.json", jest,
				"package.json", `{"workspaces": ["p/*"], "scripts": {"test": "jest"}}`),
			gates: "npm test;cd p/a && npm test",
		},
		"Bun's own runner": {files: tree("package.json bun.lockb a.test.ts"), setup: "bun install", gates: "bun test"},
		"Gradle and Node": {
			files: tree("settings.gradle.kts gradlew app/build.gradle.kts app/"+javaTest, "package.json", jest),
			gates: "./gradlew --no-daemon check;npm test",
		},
		"two Gradle builds": {
			files: tree("build.gradle b/settings.gradle b/" + javaTest), gates: gradle + ";" + in("b", gradle),
		},
		"Maven's modules": {
			files: tree("a/pom.xml a/"+javaTest+" b/mvnw b/"+javaTest, "pom.xml", "<module>a</module>",
				"b/pom.xml", "maven-failsafe-plugin"),
			gates: "mvn -B test;cd b && ./mvnw -B verify",
		},
		"a Cargo workspace": {
			files: tree("c/a/Cargo.toml c/a/tests/it.rs own/Cargo.toml", "Cargo.toml", "[workspace]\nexclude = [\"own\"]",
				"fuzz/Cargo.toml", "[workspace]"),
			gates: "cargo test --workspace;cd own && cargo test --workspace", leftOut: "fuzz/Cargo.toml",
		},
		"Python in two places": {
			files: tree("setup.py tests/test_a.py api/setup.py api/test_b.py", "tests/requirements.txt", "x"),
			setup: strings.ReplaceAll(venv, " && ", ";") + " -r tests/requirements.txt -e .;(cd api && " + venv + " -e .)",
			gates: pytest + " --ignore=api" + junit + ";" + in("api", pytest+junit),
		},
		"an extra for tests": {
			files: tree("test_a.py", "pyproject.toml", "[project]\n[project.optional-dependencies]\ndocs = []\ntest = []"),
			setup: strings.ReplaceAll(venv, " && ", ";") + " -e '.[test]'", gates: pytest + junit,
		},
		"a uv workspace": {
			files: tree("uv.lock p/a/pyproject.toml p/a/tests/test_a.py", "pyproject.toml", "[tool.uv.workspace]"),
			setup: "uv sync --locked --all-packages", gates: "uv run --all-packages --with pytest pytest" + junit,
		},
		"Rails":                    {files: tree("Gemfile Rakefile bin/rails test/a_test.rb"), gates: "bin/rails test"},
		"Make, where it adds none": {files: tree("go.mod a_test.go", "Makefile", "test:"), gates: goGates},
		"Make, where it has others": {
			files: tree("go.mod a.go tests/a.c", "Makefile", "all test: x"), gates: goGates + ";make test",
		},
		"only tests": {files: tree("tests/a.sh tests/data/b.sh"), unreached: "tests/a.sh"},
	} {
		local := repo.In(t, t.TempDir())
		local.Write(c.files)
		p := Detect(local.Dir, slices.Sorted(maps.Keys(c.files)))
		if strings.Join(p.Gates, ";") != c.gates || c.setup != "" && strings.Join(p.Setup, ";") != c.setup ||
			strings.Join(p.LeftOut, " ") != c.leftOut || strings.Join(p.Unreached, " ") != c.unreached {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

func TestInitSaysWhatMattersAndWritesItsSteps(t *testing.T) {
	for name, c := range map[string]struct {
		files          map[string]string
		said, workflow string
	}{
		"tags":       {tree("", "pyproject.toml", "[tool.setuptools_scm]"), "Found Python.", "fetch-depth: 0"},
		"a describe": {tree("go.mod a.go", "Makefile", "V = $(shell git describe)"), "Found Go.", "fetch-depth: 0"},
		"submodules": {tree(".gitmodules"), "Found no", "submodules: recursive"},
		"Maven": {
			tree("a:b,#/src/test/A.java", "a:b,#/pom.xml", "<maven.compiler.release>21<"),
			"Java (Maven) in a:b,#", "java-version: 21",
		},
		"Ruby":            {tree("Gemfile .ruby-version spec/a_spec.rb"), "lacks Ruby", "ruby/setup-ruby"},
		"unreached tests": {tree("go.mod a.go mix.exs test/a_test.exs"), "mix.exs.\nNo gate reaches 1 of", "setup-go"},
		"ignored files":   {tree("", ".gitignore", ".*"), "git ignores .salvage/config.yml, .github/", "name: Salvage"},
		"LFS":             {tree("", ".gitattributes", "*.psd filter=lfs"), "GIT_LFS_SKIP_SMUDGE", "name: Salvage"},
	} {
		root := project(t, c.files)
		said, workflow := initialise(t, root), directory{root: root}.text(nightly)
		if !strings.Contains(said, c.said) || !strings.Contains(workflow, c.workflow) ||
			strings.Contains(workflow, "fetch-depth") != (c.workflow == "fetch-depth: 0") {
			t.Errorf("%s:\n%s%s", name, said, workflow)
		}
		salvageSteps(t, filepath.Join(root, nightly), configuration(t, filepath.Join(root, config.DefaultFile)))
		lint(t, filepath.Join(root, nightly))
	}
}

package scaffold

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Project is what a repository's files say about how to install and check it.
type Project struct {
	// Kind is for people: "Go", "Node (pnpm)".
	Kind string
	// Setup is one shell line, or empty.
	Setup string
	Gates []string
	// Report is the JUnit XML file that a gate writes, or empty. It lies where git ignores it, so that an agent who
	// runs the gate does not add it to the work.
	Report string
	// Toolchain holds the steps that install what the container lacks. With any, the host action is used.
	Toolchain []Step
}

// Step is a workflow step: an action with at most one input, or a command.
type Step struct{ Uses, With, Run string }

// Action is the variant of Salvage that can see the project's toolchain.
func (p Project) Action() string {
	if len(p.Toolchain) > 0 {
		return owner + "/salvage/action/host@v1"
	}
	return owner + "/salvage@v1"
}

type directory string

func (d directory) has(name string) bool {
	_, err := os.Stat(filepath.Join(string(d), name))
	return err == nil
}

// text is empty for a file that cannot be read, which then says nothing about the project.
func (d directory) text(name string) string {
	content, _ := os.ReadFile(filepath.Join(string(d), name))
	return strings.TrimPrefix(string(content), "\ufeff")
}

// Detect recognises the project at a repository's root. Many hold a package.json only for their tooling,
// so it decides before Python's files only if it has tests.
func Detect(root string) (Project, bool) {
	d := directory(root)
	node, nodeHasTests := nodeProject(d)
	switch {
	case d.has("go.mod"):
		return Project{Kind: "Go", Setup: "go mod download", Gates: []string{"go vet ./...", "go test -json ./..."},
			Toolchain: []Step{{Uses: "actions/setup-go@v6", With: "go-version-file: go.mod"}}}, true
	case d.has("Cargo.toml"):
		// GitHub's runners have rustup, whose cargo installs the toolchain that a project pins.
		return Project{Kind: "Rust", Setup: "cargo fetch", Gates: []string{"cargo test --workspace"},
			Toolchain: []Step{{Run: "cargo --version"}}}, true
	case nodeHasTests:
		return node, true
	case d.has("pyproject.toml") || d.has("setup.py") || d.has("requirements.txt"):
		return pythonProject(d), true
	case d.has("package.json"):
		return node, true
	}
	return Project{}, false
}

func nodeProject(d directory) (p Project, hasTests bool) {
	var manifest struct {
		PackageManager string
		Scripts        map[string]string
	}
	// A broken one has no scripts, and Init says that it found no gate.
	_ = json.Unmarshal([]byte(d.text("package.json")), &manifest)
	manager, _, _ := strings.Cut(manifest.PackageManager, "@")
	switch {
	case manager == "pnpm" || manager == "" && d.has("pnpm-lock.yaml"):
		manager, p.Setup = "pnpm", "pnpm install"
	case manager == "yarn" || manager == "" && d.has("yarn.lock"):
		manager, p.Setup = "yarn", "yarn install"
	case d.has("package-lock.json") || d.has("npm-shrinkwrap.json"):
		manager, p.Setup = "npm", "npm ci"
	default:
		manager, p.Setup = "npm", "npm install --no-package-lock"
	}
	p.Kind = "Node (" + manager + ")"
	for _, script := range []string{"lint", "typecheck"} {
		if manifest.Scripts[script] != "" {
			p.Gates = append(p.Gates, manager+" run "+script)
		}
	}
	// npm init writes a test script that only fails.
	if test := manifest.Scripts["test"]; test != "" && !strings.Contains(test, "no test specified") {
		gate, report := nodeTestGate(manager, test)
		p.Gates, p.Report, hasTests = append(p.Gates, gate), report, true
	}
	version := ""
	for _, file := range []string{".node-version", ".nvmrc"} {
		if d.has(file) {
			version = "node-version-file: " + file
		}
	}
	if version == "" && manager != "npm" {
		version = "node-version: 22"
	}
	if version != "" {
		p.Toolchain = []Step{{Uses: "actions/setup-node@v6", With: version}}
	}
	if manager != "npm" {
		p.Toolchain = append(p.Toolchain, Step{Run: "corepack enable"})
	}
	return p, hasTests
}

// These match a script that is one command, and so passes any further flag to its runner.
var (
	nodeRunner = regexp.MustCompile(`^node( [^&|;]*)? --test( [^&|;]*)?$`)
	vitest     = regexp.MustCompile(`^vitest( [^&|;<>#]*)?$`)
)

// nodeTestGate asks the test script for each test's result, if its runner can give that and no reporter is chosen.
func nodeTestGate(manager, script string) (gate, report string) {
	gate = manager + " test"
	switch {
	case strings.Contains(script, "reporter") || strings.Contains(script, "--outputFile"):
	case nodeRunner.MatchString(script):
		// Node would take a flag after the script's file names for one more file.
		gate = `NODE_OPTIONS="$NODE_OPTIONS --test-reporter=tap" ` + gate
	case vitest.MatchString(script):
		if manager == "npm" {
			gate += " --"
		}
		report = "node_modules/.cache/junit.xml"
		gate += " --reporter=default --reporter=junit --outputFile.junit=" + report
	}
	return gate, report
}

var installable = regexp.MustCompile(`(?m)^\[(project|build-system)\]`)

func pythonProject(d directory) Project {
	python := Step{Uses: "actions/setup-python@v6", With: `python-version: "3.x"`}
	if d.has(".python-version") {
		python.With = "python-version-file: .python-version"
	}
	switch {
	case d.has("uv.lock"):
		return Project{Kind: "Python (uv)", Setup: "uv sync --locked", Toolchain: []Step{python, {Run: "pipx install uv"}}}.
			withPytest("uv run --with pytest pytest", ".venv")
	case d.has("poetry.lock"):
		// Poetry's environment is outside the checkout, so the report needs a folder of its own.
		setup := `poetry install && mkdir -p .test-reports && echo "*" > .test-reports/.gitignore`
		return Project{Kind: "Python (Poetry)", Setup: setup, Toolchain: []Step{python, {Run: "pipx install poetry"}}}.
			withPytest("poetry run pytest", ".test-reports")
	}
	// The environment ignores itself, whatever the project's .gitignore says.
	setup := `python3 -m venv .venv && echo "*" > .venv/.gitignore && .venv/bin/pip install pytest`
	for _, file := range []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt"} {
		if d.has(file) {
			setup += " -r " + file
		}
	}
	if d.has("setup.py") || installable.MatchString(d.text("pyproject.toml")) {
		setup += " -e ."
	}
	return Project{Kind: "Python", Setup: setup, Toolchain: []Step{python}}.
		withPytest(".venv/bin/python -m pytest", ".venv")
}

func (p Project) withPytest(command, ignoredFolder string) Project {
	p.Report = ignoredFolder + "/junit.xml"
	p.Gates = []string{command + " --junitxml=" + p.Report}
	return p
}

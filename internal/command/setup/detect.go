package setup

import (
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
	// Lacks is what the project needs and Salvage's image does not have. If it is set, the host action is used, after the
	// steps of Toolchain.
	Lacks     string
	Toolchain []Step
}

// Step is a workflow step: an action with its lines of inputs, or a command.
type Step struct {
	Uses, Run string
	With      []string
}

const whyNoCache = " # the agent could write to a cache that other workflows restore"

// Action is the variant of Salvage that can see the project's toolchain.
func (p Project) Action() string {
	if p.Lacks != "" {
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

var makeTarget = regexp.MustCompile(`(?m)^(test|check) *:($|[^=])`)

// Detect recognises the project at a repository's root. Many hold a package.json only for their tooling,
// so it decides before Python's files only if it has tests.
func Detect(root string) (Project, bool) {
	d := directory(root)
	node, nodeHasTests := nodeProject(d)
	target := firstGroup(makeTarget, d.text("Makefile"))
	switch {
	case d.has("go.mod"):
		with := []string{"go-version-file: go.mod", "cache: false" + whyNoCache}
		return Project{
			Kind: "Go", Setup: "go mod download", Gates: []string{"go vet ./...", "go test -json ./..."},
			Lacks: "Go", Toolchain: []Step{{Uses: "actions/setup-go@v6", With: with}},
		}, true
	case d.has("Cargo.toml"):
		// GitHub's runners have rustup, whose cargo installs the toolchain that a project pins.
		return Project{
			Kind: "Rust", Setup: "cargo fetch", Gates: []string{"cargo test --workspace"},
			Lacks: "Rust", Toolchain: []Step{{Run: "cargo --version"}},
		}, true
	case nodeHasTests:
		return node, true
	case isPython(d):
		return pythonProject(d), true
	case d.has("package.json"):
		return node, true
	case target != "":
		return Project{Kind: "Make", Gates: []string{"make " + target}}, true
	}
	return Project{}, false
}

func firstGroup(re *regexp.Regexp, text string) string {
	if m := re.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

package bench

import (
	"os"
	"strings"
	"testing"
	"time"

	"salvage/internal/machine/proc"
	"salvage/internal/machine/workspace"
)

func TestMain(m *testing.M) {
	proc.Init() // this binary is the keeper of what BenchmarkSandbox starts
	m.Run()
}

// building is a public project, with what installs and checks it.
type building struct {
	name, setup, gate string
	fetch             func(b *testing.B, dir string)
}

var buildings = []building{
	{"Go", "go mod download", "go vet ./... && go test -count=1 ./...", func(b *testing.B, dir string) {
		fetchModule(b, "github.com/mattn/go-shellwords@v1.0.17", dir)
	}},
	{"Node", "npm install --offline --no-save --ignore-scripts --no-audit ./vendor/*.tgz", "npx tape test/*.js",
		func(b *testing.B, dir string) {
			fetchPackage(b, "minimist@1.2.6", dir)
			// The test runner and all that it needs become archives in the project, so that no round has a network.
			registry(b, dir, "sh", "-ec", `echo '{"name": "minimist"}' > package.json; echo node_modules > .gitignore
				npm install --silent --no-save --ignore-scripts `+tape+`; mkdir vendor
				for p in node_modules/*; do tar czf vendor/${p##*/}.tgz -C node_modules ${p##*/}; done`)
		}},
	{"Python", "python3 -m venv .venv", ".venv/bin/python -m unittest discover -t . -s test_json",
		func(b *testing.B, dir string) {
			// Python's own JSON package and its tests come with Python.
			registry(b, dir, "python3", "-c", `import json, shutil, test.test_json as tests
shutil.copytree(json.__path__[0], "json"); shutil.copytree(tests.__path__[0], "test_json")`)
			sh(b, dir, `sed -i s/test.test_json/test_json/ test_json/*.py; sed -i '/^def load_tests/,$d' test_json/__init__.py
				printf '.venv\n__pycache__\n' > .gitignore`)
		}},
}

// BenchmarkSandbox takes turns with and without the sandbox. Each round has a fresh checkout, and so a new HOME.
func BenchmarkSandbox(b *testing.B) {
	path := "PATH=" + registry(b, "", "python3", "-c", "import sys; print(sys.base_prefix)") + "/bin:" + os.Getenv("PATH")
	for _, project := range buildings {
		b.Run(project.name, func(b *testing.B) {
			dir := b.TempDir()
			project.fetch(b, dir)
			sh(b, dir, "git init -q; git add -A; git commit -qm Release")
			var spaces [2]*workspace.Workspace
			for i := range spaces {
				spaces[i] = openWorkspace(b, dir, false)
				spaces[i].Options.Sandbox, spaces[i].Landlock = i == 1, proc.Landlock()
				spaces[i].Environ = []string{path, "HOME=" + b.TempDir(), "GOPROXY=off", "SHELL=/bin/sh"}
				runFresh(b, spaces[i], &costs{}, project.setup+" && "+project.gate) // this fills the caches
			}
			var setups, gates, starts [2]costs
			for round := range 11 {
				for turn := range 2 {
					i := (round + turn) % 2
					shell, remove := runFresh(b, spaces[i], &setups[i], project.setup)
					gates[i].add(b, func() { runIn(b, shell, project.gate) })
					for range 5 {
						starts[i].add(b, func() { runIn(b, shell, "true") })
					}
					remove()
				}
			}
			for name, c := range map[string][2]costs{"setup": setups, "gates": gates} {
				cpu, wall := medianRatio(c[1].cpu, c[0].cpu), medianRatio(c[1].wall, c[0].wall)
				report(cpu < 1.1, "%s, %s: %s confined, %s not; %.2f times the time, %.2f times the CPU time (under 1.1)",
					project.name, name, &c[1], &c[0], wall, cpu)
			}
			more := median(starts[1].cpu) - median(starts[0].cpu)
			report(more < 20*time.Millisecond, "%s, a start: %s more CPU time (under 20 ms)", project.name, more)
		})
	}
}

// runFresh runs a script in a fresh checkout. The cost includes making its HOME.
func runFresh(b *testing.B, space *workspace.Workspace, cost *costs, script string) (shell proc.Shell, remove func()) {
	permit, err := space.Admit(b.Context(), workspace.Origin{})
	must(b, err)
	checkout, remove, err := space.Fresh(b.Context(), space.Source.Head, "salvage/fresh")
	must(b, err)
	cost.add(b, func() {
		shell, err = space.GateShell(permit, checkout.Dir())
		must(b, err)
		runIn(b, shell, script)
	})
	return shell, remove
}

func runIn(b *testing.B, shell proc.Shell, script string) {
	var out strings.Builder
	command := proc.Bash(script)
	command.Stdout = &out
	if exit, err := shell.Run(b.Context(), command); err != nil || exit.Code != 0 {
		b.Fatalf("%s: exit code %d, %v\n%.5000s", script, exit.Code, err, &out)
	}
}

// Package host_test runs the Node shim against stand-ins for salvage and go.
package host_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// runner is a machine with nothing on its PATH but what a test puts there.
type runner struct {
	t               *testing.T
	node, root, tmp string
	// shim is a copy of the action, whose pins a test may change, and env adds to the step's variables.
	shim string
	env  []string
}

func newRunner(t *testing.T) runner {
	t.Helper()
	node, err := exec.LookPath("node")
	if err != nil {
		t.Skip("node is not installed")
	}
	r := runner{t: t, node: node, root: t.TempDir(), tmp: t.TempDir()}
	r.shim = filepath.Join(t.TempDir(), "action", "host")
	check(t, os.CopyFS(r.shim, os.DirFS(".")))
	r.write(filepath.Join(r.shim, "..", "..", "go.mod"), "module salvage\n\ngo 1.26.0\n")
	return r
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r runner) write(path, text string) {
	r.t.Helper()
	check(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(r.t, os.WriteFile(path, []byte(text), 0o755))
}

func (r runner) install(name, script string) {
	r.t.Helper()
	r.write(filepath.Join(r.root, "bin", name), "#!/bin/sh\n"+script+"\n")
}

// installGo adds a go that answers `go env` and, for `go build`, runs the script with the output's path in $5.
func (r runner) installGo(build string) { r.putGo(r.root, "go1.26.0", build) }

func (r runner) putGo(root, version, build string) {
	settings := `{"GOROOT": "` + root + `", "GOVERSION": "` + version + `"}`
	r.write(filepath.Join(root, "bin", "go"), "#!/bin/sh\nif [ $1 = env ]; then echo '"+settings+"'; exit; fi\n"+build)
}

func (r runner) step(file string) *exec.Cmd {
	cmd := exec.Command(r.node, filepath.Join(r.shim, file))
	cmd.Env = []string{"PATH=" + filepath.Join(r.root, "bin"), "RUNNER_TEMP=" + r.tmp,
		"INPUT_GITHUB_TOKEN=users-token", "GOFLAGS=users-flags", "GOOS=users-os",
		"GOWORK=users-work", "GOCACHE=users-cache", "HOME=users-home", "GOTOOLCHAIN=users-toolchain", "GOPROXY=off"}
	cmd.Env = append(cmd.Env, r.env...)
	return cmd
}

func (r runner) expect(file string, code int, parts ...string) string {
	r.t.Helper()
	cmd := r.step(file)
	out, _ := cmd.CombinedOutput()
	for _, part := range parts {
		if !strings.Contains(string(out), part) {
			r.t.Errorf("%s did not print %q:\n%s", file, part, out)
		}
	}
	if got := cmd.ProcessState.ExitCode(); got != code {
		r.t.Errorf("%s exited %d, want %d:\n%s", file, got, code, out)
	}
	return string(out)
}

func TestUsesSalvageOnPath(t *testing.T) {
	r := newRunner(t)
	r.install("salvage", `echo "ran $* with $INPUT_GITHUB_TOKEN"; exit 3`)
	r.expect("main.js", 3, "ran action with users-token")
	r.expect("post.js", 3, "ran post with users-token")
	r.install("salvage", `kill -KILL $$`)
	r.expect("main.js", 137)
}

func TestBuildsApartFromTheUsersGo(t *testing.T) {
	r := newRunner(t)
	r.install("product", `echo "ran $* with $GOFLAGS"`)
	r.installGo(`test -f go.mod && echo "go $*" && export -p && /bin/cp "${0%/*}/product" "$5"`)
	out := r.expect("main.js", 0, "./cmd/salvage", r.tmp, "GOMODCACHE", "ran action with users-flags")
	if build, _, _ := strings.Cut(out, "ran action"); strings.Contains(build, "users-") {
		t.Errorf("the user's environment reached the build:\n%s", build)
	}
	r.expect("post.js", 0, "ran post")
}

func TestSaysWhatToDoWithNoBinary(t *testing.T) {
	r := newRunner(t)
	r.expect("main.js", 2, "::error::", "Go 1.26.0 or later", "GOPROXY is off", "actions/setup-go")
	r.installGo("exit 1")
	r.expect("main.js", 3, "::error::Building Salvage failed")
	if out := r.expect("post.js", 0); out != "" {
		t.Errorf("the post step printed %q", out)
	}
}

// waiting is a script that says when its traps are set, and ends by itself if no signal comes.
const waiting = `echo ready; i=0; while [ $((i += 1)) -lt 300 ]; do /bin/sleep 0.1; done`

// signalled sends each signal after the line before it, and gives the rest of the output and the exit code.
func (r runner) signalled(cues map[string]syscall.Signal) (string, int) {
	r.t.Helper()
	cmd := r.step("main.js")
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		r.t.Fatal(err)
	}
	var out strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(stdout, &out)); lines.Scan(); {
		if signal, ok := cues[lines.Text()]; ok {
			if err := cmd.Process.Signal(signal); err != nil {
				r.t.Error(err)
			}
		}
	}
	_ = cmd.Wait() // The exit code is what the caller checks.
	return out.String(), cmd.ProcessState.ExitCode()
}

func TestForwardsSignalsAndWaits(t *testing.T) {
	r := newRunner(t)
	r.install("salvage", `trap 'echo interrupted' INT; trap 'echo saved; exit 1' TERM; `+waiting)
	out, code := r.signalled(map[string]syscall.Signal{"ready": syscall.SIGINT, "interrupted": syscall.SIGTERM})
	if out != "ready\ninterrupted\nsaved\n" || code != 1 {
		t.Errorf("exit %d:\n%s", code, out)
	}
}

func TestCancelDuringTheBuildStartsNoAgent(t *testing.T) {
	r := newRunner(t)
	r.install("product", "echo ran")
	r.installGo(`/bin/cp "${0%/*}/product" "$5"; trap 'exit 0' INT; ` + waiting)
	out, code := r.signalled(map[string]syscall.Signal{"ready": syscall.SIGINT})
	if strings.Contains(out, "ran") || code != 130 {
		t.Errorf("exit %d:\n%s", code, out)
	}
}

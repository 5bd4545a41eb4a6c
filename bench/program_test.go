package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/stage"
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// build builds the program where any user can run it.
func build(b *testing.B) string {
	b.Helper()
	program := filepath.Join(repo.Shared(b), "salvage")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program, "../cmd/salvage")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return program
}

// command prepares a process whose environment has the PATH and what is given.
func command(dir string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + repo.Path()}, env...)
	return cmd
}

// gitEnv keeps git from the machine's settings, and gives it a name.
var gitEnv = []string{
	"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@localhost",
	"GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@localhost",
}

// output runs a command that must succeed.
func output(b *testing.B, cmd *exec.Cmd) string {
	b.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%.5000s%.5000s", cmd, err, out, stderr.String())
	}
	return strings.TrimSpace(string(out))
}

func sh(b *testing.B, dir, script string) string {
	b.Helper()
	return output(b, command(dir, gitEnv, "sh", "-ec", script))
}

// action prepares the action in a job.
func action(b *testing.B, program string, job *hub.Job, inputs stage.Inputs) *exec.Cmd {
	env := slices.Concat(job.Env, []string{"HOME=" + repo.Shared(b), "INPUT_GITHUB_TOKEN=" + hub.Token})
	for name, value := range inputs {
		env = append(env, "INPUT_"+strings.ToUpper(name)+"="+value)
	}
	return command(job.Workspace, env, program, "action")
}

// largeHub has a repository of small, distinct files, 100 to a directory.
func largeHub(b *testing.B, count int) *hub.Hub {
	files := make(hub.Files, count)
	for i := range count {
		name := fmt.Sprintf("area%d/part%d/file%d.txt", i/5000, i/100%50, i%100)
		files[name] = strings.Repeat(fmt.Sprintf("a line of file %d\n", i), 20)
	}
	h := hub.New(b)
	h.Commit(hub.DefaultBranch, files)
	return h
}

// touched is when a script touched a file. The file system's clock runs a few milliseconds behind.
func touched(b *testing.B, file string) time.Time {
	b.Helper()
	info, err := os.Stat(file)
	must(b, err)
	return info.ModTime()
}

// peakMemory runs a command that must succeed, and gives its output and its largest resident size in MB. The size that
// wait(2) reports would include that of this process, from which it is forked.
func peakMemory(b *testing.B, cmd *exec.Cmd) (stdout string, megabytes float64) {
	b.Helper()
	var out, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &stderr
	must(b, cmd.Start())
	process, err := procfs.NewProc(cmd.Process.Pid)
	must(b, err)
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		if status, err := process.NewStatus(); err == nil {
			megabytes = max(megabytes, float64(status.VmHWM)/1e6)
		}
		select {
		case err := <-ended:
			if err != nil {
				b.Fatalf("%s: %v\n%.5000s", cmd, err, stderr.String())
			}
			return out.String(), megabytes
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// report prints a line of figures and whether they meet their target. A miss does not fail the benchmark, since
// a busy machine can cause one.
func report(holds bool, format string, args ...any) {
	verdict := map[bool]string{true: "holds", false: "MISSES"}[holds]
	fmt.Printf("%s: %s\n", fmt.Sprintf(format, args...), verdict)
}

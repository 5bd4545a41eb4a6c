// Package stage runs the whole program for tests: as a process of its own, with an environment that inherits nothing,
// against real git and the loopback GitHub.
package stage

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"salvage/internal/app/cli"
	"salvage/internal/machine/host"
	"salvage/internal/machine/proc"
	"salvage/internal/machine/retry"
	"salvage/internal/task/journal"
	"salvage/internal/testkit/repo"
	"salvage/internal/work"
)

// KillAfter names the variable that makes the program kill itself once it has written so many journal entries.
// Only a test binary knows it.
const KillAfter = "STAGE_KILL_AFTER"

// RealTiming is the entry of the environment that makes the program wait as long as it does for users. Only a test
// binary knows it.
const RealTiming = "STAGE_TIMING=real"

// Main is TestMain for a package that uses the stage. The test binary is the program when started under its name.
func Main(m *testing.M) {
	proc.Init()
	if strings.HasPrefix(filepath.Base(os.Args[0]), "salvage") {
		os.Exit(Program())
	}
	os.Exit(m.Run())
}

// Program runs Salvage in this process, with short waits.
func Program() int {
	left, _ := strconv.Atoi(os.Getenv(KillAfter))
	observe := func(journal.Entry) {
		left--
		if left == 0 {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}
	p := cli.Process{Args: os.Args, Environ: os.Environ(), Stdout: os.Stdout, Stderr: os.Stderr, Observe: observe}
	if !slices.Contains(p.Environ, RealTiming) {
		p.Timing = host.Timing{
			Retry:   retry.Policy{FirstPause: 5 * time.Millisecond, Patience: time.Millisecond},
			Keepers: time.Second, WatchSecond: 200 * time.Millisecond, Outage: 500 * time.Millisecond,
		}
	}
	return cli.Main(p)
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Process is the program, running or ended.
type Process struct {
	// Code is the exit code once Wait has returned, or -1 if the program was killed.
	Code int

	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

// Start starts the program. Its output is logged if the test fails.
func Start(t testing.TB, dir string, env []string, args ...string) *Process {
	t.Helper()
	return start(t, dir, env, args, func(*exec.Cmd) {})
}

func start(t testing.TB, dir string, env, args []string, adjust func(*exec.Cmd)) *Process {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := &Process{t: t, ended: make(chan struct{})}
	env = append([]string{"PATH=" + repo.Path(), repo.NoSystemBus}, env...)
	p.cmd = &exec.Cmd{Path: self, Args: args, Dir: dir, Env: env, Stdout: &p.stdout, Stderr: &p.stderr}
	adjust(p.cmd)
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.ended)
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.ended
		// A program that is killed has no exit code to tell of this.
		if _, race, found := strings.Cut(p.Log(), "WARNING: DATA RACE"); found {
			t.Errorf("the race detector found:%.6000s", race)
		}
		if t.Failed() {
			t.Logf("%s:\n%.20000s", strings.Join(args, " "), p.Log())
		}
	})
	return p
}

// Wait waits for the program's end.
func (p *Process) Wait() *Process {
	p.t.Helper()
	select {
	case <-p.ended:
		p.Code = p.cmd.ProcessState.ExitCode()
	case <-time.After(repo.Patience):
		p.t.Fatal("the program did not end")
	}
	return p
}

// Signal signals the program.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.t.Fatal(err)
	}
}

// Freeze stops the program and all of its descendants for a while, as a machine's sleep would.
func (p *Process) Freeze(length time.Duration) {
	p.t.Helper()
	// Each is stopped before its children are listed, so that none is missed and no id goes stale.
	frozen := []int{p.cmd.Process.Pid}
	for i := 0; i < len(frozen); i++ {
		_ = syscall.Kill(frozen[i], syscall.SIGSTOP) // it may have just ended
		all, _ := procfs.AllProcs()
		for _, other := range all {
			if stat, err := other.Stat(); err == nil && stat.PPID == frozen[i] {
				frozen = append(frozen, other.PID)
			}
		}
	}
	time.Sleep(length)
	for _, pid := range frozen {
		_ = syscall.Kill(pid, syscall.SIGCONT)
		time.Sleep(20 * time.Millisecond) // they do not all wake at once
	}
}

// Stdout is what the program has printed there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Log is all that the program has printed so far.
func (p *Process) Log() string { return p.stderr.String() + p.stdout.String() }

// Await waits until the program has printed a text.
func (p *Process) Await(text string) *Process {
	p.t.Helper()
	repo.Eventually(p.t, "the output "+strconv.Quote(text), func() bool {
		select {
		case <-p.ended:
			return true
		default:
			return strings.Contains(p.Log(), text)
		}
	})
	if !strings.Contains(p.Log(), text) {
		p.t.Fatalf("the program ended without printing %q", text)
	}
	return p
}

// ParseResult reads the JSON record.
func ParseResult(t testing.TB, text []byte) work.Result {
	t.Helper()
	var result work.Result
	if err := json.Unmarshal(text, &result); err != nil {
		t.Fatalf("the result is not JSON: %v\n%s", err, text)
	}
	return result
}

// Local is a user's own repository in which the program is run.
type Local struct {
	*repo.Local
	t testing.TB
}

// NewLocal makes a repository whose branch main has one commit with the files.
func NewLocal(t testing.TB, files map[string]string) *Local { return &Local{repo.New(t, files), t} }

// InRepository is a user who works in a directory.
func InRepository(t testing.TB, dir string) *Local { return &Local{repo.In(t, dir), t} }

// Salvage runs the program in the repository to its end.
func (l *Local) Salvage(args ...string) *Process {
	l.t.Helper()
	return Start(l.t, l.Dir, l.Env(), append([]string{"salvage"}, args...)...).Wait()
}

package proc

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	nobody = 54321
	// scatter leaves a child, a child in another session and an orphan in another session, and prints their ids.
	scatter = `sleep 999 & a=$!; setsid sleep 998 & b=$!; c=$(setsid sleep 997 >/dev/null & echo $!); echo $a $b $c; `
)

func TestNothingOutlivesTheCommand(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]Exit{
		scatter + "exit 0":                                                {},
		"trap '' TERM; " + scatter + "exit 4":                             {Code: 4},
		scatter + "kill -KILL $PPID; sleep 999":                           {Code: 137, Signal: syscall.SIGKILL, Lost: true},
		scatter + "kill -STOP $PPID; sleep 0.2; kill -CONT $PPID; exit 5": {Code: 5},
		scatter + "kill -STOP $PPID; sleep 999":                           {Code: 137, Signal: syscall.SIGKILL, Lost: true},
	} {
		if exit, pids := run(t, newShell(t), Bash(script)); exit != want || living(t, pids) != nil {
			t.Errorf("%s: %+v, living %v", script, exit, living(t, pids))
		}
	}
}

func TestFrozenKeepersDoNotHangAStop(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	p, pids := start(ctx, t, newShell(t),
		`read -r _ _ _ warden _ < /proc/$PPID/stat; kill -STOP $warden $PPID; `+scatter+"wait")
	cancel()
	if exit := p.Wait(); !exit.Lost {
		t.Errorf("%+v", exit)
	}
	eventually(t, "the tree ended", func() bool { return living(t, pids) == nil })
}

// again prepares this test binary in one of the roles of TestMain.
func again(args ...string) *exec.Cmd {
	return &exec.Cmd{Path: executable(), Args: args, Env: []string{"HIDDEN=1"}}
}

func firstLine(cmd *exec.Cmd) (string, error) {
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	return bufio.NewReader(out).ReadString('\n')
}

func TestTheTreeEndsWhenSalvageIsKilled(t *testing.T) {
	t.Parallel()
	parent := again("parent", "trap '' INT TERM; "+scatter+"wait")
	pids, err := firstLine(parent)
	if err != nil {
		t.Fatal(err)
	}
	_ = parent.Process.Kill()
	_ = parent.Wait()
	eventually(t, "the tree ended", func() bool { return living(t, pids) == nil })
}

func TestNoDescriptorLeaks(t *testing.T) {
	t.Parallel()
	for _, padding := range []int{0, 110_000} {
		parent := again("parent", "ls /proc/$$/fd; true #"+strings.Repeat("x", padding))
		parent.ExtraFiles = slices.Repeat([]*os.File{os.Stdin}, 20)
		if out, err := parent.Output(); string(out) != "0\n1\n2\n" {
			t.Errorf("descriptors %q, %v", out, err)
		}
	}
}

func TestACommandCannotReadSalvagesEnvironment(t *testing.T) {
	t.Parallel()
	parent := again("parent", `p=$PPID; for _ in 1 2; do read -r _ _ _ p _ < /proc/$p/stat; done; cat /proc/$p/environ`)
	if os.Geteuid() == 0 {
		parent.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if out, err := parent.Output(); !strings.Contains(string(out), "Permission denied") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestAnotherUser(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("changing user takes root")
	}
	c := Bash(`id -u; id -G; cat /dev/stdin > /dev/stdout; echo b > /dev/stderr; kill -0 $PPID 2>/dev/null || echo safe`)
	c.Stdin = "a\n"
	exit, out := run(t, Shell{Dir: "/", Env: []string{path}, User: &User{UID: nobody, GID: nobody + 1}}, c)
	if exit != (Exit{}) || out != "54321\n54322\na\nb\nsafe\n" {
		t.Errorf("%v, %q", exit, out)
	}
}

func TestPID1ForwardsSignalsAndTheExitCode(t *testing.T) {
	t.Parallel()
	cmd := again("under-init")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	parent, err := firstLine(cmd)
	if cmd.Process == nil {
		t.Skip("no PID namespace:", err)
	}
	_ = cmd.Process.Signal(syscall.SIGTERM)
	if err := cmd.Wait(); parent != "1\n" || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("parent %q, %v", parent, err)
	}
}

func TestSample(t *testing.T) {
	t.Parallel()
	// The CPU time is used by an orphan, which has ended by the time the ids are printed.
	const burn = `: $( (until read -ra s < /proc/$BASHPID/stat; ((s[13] + s[14] >= 20)); do :; done) & ); `
	p, _ := start(t.Context(), t, newShell(t), burn+scatter+"wait")
	eventually(t, "all three were sampled", func() bool {
		s := p.Sample()
		lines := s.CommandLines()
		return s.CPU >= 180*time.Millisecond && len(s.Tools) == 1 && len(s.Detached) == 1 &&
			len(lines) == 4 && slices.Contains(lines, "sleep 997")
	})
}

func BenchmarkProcessTable(b *testing.B) {
	var table []entry
	for b.Loop() {
		table = processTable()
	}
	b.ReportMetric(float64(len(table)), "processes")
}

func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		if _, err := (Shell{}).Run(b.Context(), Command{Args: []string{"true"}}); err != nil {
			b.Fatal(err)
		}
	}
}

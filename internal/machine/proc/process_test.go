package proc

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const path = "PATH=/usr/local/bin:/usr/bin:/bin"

// TestMain lets the test binary stand in for Salvage: as a keeper, and as a parent that can be killed.
func TestMain(m *testing.M) {
	Init()
	switch os.Args[0] {
	case "parent":
		c := Bash(os.Args[1])
		c.Stdout = os.Stdout
		exit, _ := Shell{Env: []string{path}}.Run(context.Background(), c)
		syscall.Exit(exit.Code)
	case "under-init":
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGTERM)
		fmt.Println(os.Getppid())
		<-signals
		syscall.Exit(7)
	}
	m.Run()
}

func newShell(t *testing.T) Shell { return Shell{Dir: t.TempDir(), Env: []string{path}} }

func run(t *testing.T, s Shell, c Command) (Exit, string) {
	t.Helper()
	var out bytes.Buffer
	c.Stdout = &out
	exit, err := s.Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return exit, out.String()
}

// start runs a script and waits for its first line, which lists process ids.
func start(ctx context.Context, t *testing.T, s Shell, script string) (*Process, string) {
	t.Helper()
	r, w := io.Pipe()
	defer r.Close()
	c := Bash(script)
	c.Stdout = w
	p, err := s.Start(ctx, c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Stop() })
	line, _ := bufio.NewReader(r).ReadString('\n')
	return p, line
}

func living(t *testing.T, pids string) (alive []int) {
	t.Helper()
	if strings.TrimSpace(pids) == "" {
		t.Fatal("no process ids were printed")
	}
	for field := range strings.FieldsSeq(pids) {
		pid, err := strconv.Atoi(field)
		if err != nil {
			t.Fatalf("not process ids: %q", pids)
		}
		if e, ok := lookUp(pid); ok && !e.zombie {
			alive = append(alive, pid)
		}
	}
	return alive
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw that %s", what)
		}
	}
}

func TestExits(t *testing.T) {
	t.Parallel()
	long := "#" + strings.Repeat("x", 300_000) + "\n"
	for name, c := range map[string]struct {
		command Command
		want    Exit
		output  string
	}{
		"both streams in order": {Bash("echo a; echo b >&2; echo c; exit 3"), Exit{Code: 3}, "a\nb\nc\n"},
		"empty script":          {Bash(""), Exit{}, ""},
		"signal":                {Bash("kill -KILL $$"), Exit{Code: 137, Signal: syscall.SIGKILL}, ""},
		"its own group":         {Bash("kill -TERM 0; sleep 9"), Exit{Code: 143, Signal: syscall.SIGTERM}, ""},
		"deaf keeper":           {Bash("kill -TERM $PPID; sleep 0.1; echo on"), Exit{}, "on\n"},
		"not found": {
			Command{Args: []string{"no-such-tool"}}, Exit{Code: 127}, "cannot start no-such-tool in /: command not found\n",
		},
		"not executable":       {Command{Args: []string{"/"}}, Exit{Code: 126}, "cannot start / in /: permission denied\n"},
		"long script":          {Bash(long+"echo a; false; echo b", "-e"), Exit{Code: 1}, "a\n"},
		"only its environment": {Command{Args: []string{"env"}}, Exit{}, path + "\nA=\xff2\n"},
		"stdin then EOF":       {Command{Args: []string{"cat"}, Stdin: long}, Exit{}, long},
		"stdin unread":         {Command{Args: []string{"true"}, Stdin: long}, Exit{}, ""},
	} {
		exit, output := run(t, Shell{Dir: "/", Env: []string{"A=1", path, "A=\xff2"}}, c.command)
		if exit != c.want || output != c.output {
			t.Errorf("%s: %+v and %.80q, want %+v and %.80q", name, exit, output, c.want, c.output)
		}
	}
}

func TestStopIsGentleFirst(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	p, pids := start(t.Context(), t, s, `trap 'echo int >> got; exit 0' INT
		(trap 'echo term >> got; exit' TERM; sleep 999 & echo $$ $!; wait) & wait`)
	if survivors := p.Stop(); survivors != nil || living(t, pids) != nil {
		t.Errorf("survivors %q, living %v", survivors, living(t, pids))
	}
	if got, _ := os.ReadFile(filepath.Join(s.Dir, "got")); string(got) != "int\nterm\n" || p.Wait() != (Exit{}) {
		t.Errorf("signals %q, exit %v", got, p.Wait())
	}
}

func TestCancellingKillsWhatIgnoresSignals(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	p, pids := start(ctx, t, newShell(t), `trap '' INT TERM; sleep 999 & echo $$ $!; wait`)
	cancel()
	if exit := p.Wait(); exit.Signal != syscall.SIGKILL || living(t, pids) != nil {
		t.Errorf("%+v, living %v", exit, living(t, pids))
	}
}

func TestLingeringProcessesLiveUntilStop(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	var out bytes.Buffer
	c := Bash(`(until [ -e go ]; do sleep 0.05; done; head -c 3000000 /dev/zero && touch wrote; sleep 999) & echo $!`)
	c.Stdout, c.Linger = &out, true
	p, err := s.Start(t.Context(), c)
	if err != nil || p.Wait() != (Exit{}) {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(s.Dir, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	eventually(t, "its output was drained", func() bool {
		_, err := os.Stat(filepath.Join(s.Dir, "wrote"))
		return err == nil
	})
	if living(t, out.String()) == nil {
		t.Error("it did not linger")
	}
	if p.Stop(); living(t, out.String()) != nil {
		t.Error("it outlived Stop")
	}
}

func TestACommandCanBeTalkedTo(t *testing.T) {
	input, say := io.Pipe()
	output, heard := io.Pipe()
	c := Bash(`read -r first; echo "got $first"; read -r second; echo "got $second"`)
	c.Input, c.Stdout = input, heard
	p, err := newShell(t).Start(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	answers := bufio.NewReader(output)
	for _, word := range []string{"one\n", "two\n"} {
		fmt.Fprint(say, word)
		if answer, _ := answers.ReadString('\n'); answer != "got "+word {
			t.Errorf("the answer to %q is %q", word, answer)
		}
	}
	p.Stop()
	// This would block if nothing read it.
	fmt.Fprint(say, strings.Repeat("too late", 1<<17))
	say.Close()
	if p.StdinUnread() {
		t.Error("its input counts as unread")
	}
}

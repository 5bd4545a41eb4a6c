package gate

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"salvage/internal/machine/proc"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

const secret = "tok_4fQz81LmXw0pRb7YhN2c"

func TestMain(m *testing.M) {
	proc.Init()
	m.Run()
}

func newRunner(t *testing.T) (Runner, *bytes.Buffer) {
	var log bytes.Buffer
	secrets := redact.New(secret)
	return Runner{
		Shell:   proc.Shell{Dir: t.TempDir(), Env: []string{"PATH=/usr/local/bin:/usr/bin:/bin", "KEY=" + secret}},
		Console: logs.NewConsole(&log, secrets, logs.Options{Runner: true}), Secrets: secrets,
	}, &log
}

// alive reports whether the process whose id a script wrote to the file "pid" exists.
func alive(t *testing.T, r Runner) bool {
	t.Helper()
	text, _ := os.ReadFile(filepath.Join(r.Shell.Dir, "pid"))
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	return syscall.Kill(pid, 0) == nil
}

func TestStatuses(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]struct {
		status work.GateStatus
		code   int
		tail   string
	}{
		"echo skipped":                {work.GatePassed, 0, "skipped"},
		"cat":                         {work.GatePassed, 0, ""},
		"echo no >&2; exit 3":         {work.GateFailed, 3, "no"},
		"false | cat":                 {work.GateFailed, 1, ""},
		"false; true":                 {work.GateFailed, 1, ""},
		"no-such-tool":                {work.GateCouldNotRun, 127, "command not found"},
		"touch x; ./x":                {work.GateCouldNotRun, 126, "Permission denied"},
		"kill -HUP $$":                {work.GateCouldNotRun, 129, ""},
		"sh -c 'kill -KILL $$'; true": {work.GateCouldNotRun, 137, ""},
		"kill -KILL $PPID; sleep 9":   {work.GateCouldNotRun, 137, ""},
		"head -c 200000000 /dev/zero | tr '\\0' x; echo; echo end": {work.GatePassed, 0, "end"},
	} {
		r, log := newRunner(t)
		got, err := r.Run(t.Context(), command, "")
		if err != nil || got.Command != command || got.Status != want.status || got.ExitCode != want.code ||
			!strings.HasSuffix(got.Tail, want.tail) {
			t.Errorf("%s: %+v, %v", command, got, err)
		}
		if log.Len() > 1<<20 {
			t.Errorf("%s: %d bytes were relayed", command, log.Len())
		}
	}
}

func TestOutputIsMaskedEverywhere(t *testing.T) {
	t.Parallel()
	r, log := newRunner(t)
	path := filepath.Join(t.TempDir(), "gate.log")
	got, err := r.Run(t.Context(), `echo "$KEY"; sleep 999 & echo $! > pid`, path)
	stored, _ := os.ReadFile(path)
	if err != nil || got.Tail != "***" || string(stored) != "***\n" || alive(t, r) {
		t.Errorf("%+v, %v, stored %q, alive %v", got, err, stored, alive(t, r))
	}
	if want := "::group::Gate: " + got.Command + "\n  | ***\n::endgroup::\n"; log.String() != want {
		t.Errorf("log %q, want %q", log, want)
	}
}

func TestAGateThatTimesOutNeverPasses(t *testing.T) {
	t.Parallel()
	r, _ := newRunner(t)
	r.Timeout = 2 * time.Second
	got, err := r.Run(t.Context(), `trap 'exit 0' INT; sleep 999 & echo $! > pid; wait`, "")
	if err != nil || got.Status != work.GateTimedOut || got.Seconds < 2 || alive(t, r) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestCancelling(t *testing.T) {
	t.Parallel()
	const script = `trap '' INT TERM; echo $$ > new; mv new pid; sleep 999`
	for _, setup := range []bool{false, true} {
		r, _ := newRunner(t)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			for ctx.Err() == nil {
				if _, err := os.Stat(filepath.Join(r.Shell.Dir, "pid")); err == nil {
					return
				}
				time.Sleep(10 * time.Millisecond)
			}
		}()
		var err error
		if setup {
			_, _, err = r.Setup(ctx, script, "")
		} else {
			_, err = r.Run(ctx, script, "")
		}
		if !errors.Is(err, context.Canceled) || alive(t, r) {
			t.Errorf("setup %v: %v", setup, err)
		}
	}
}

func TestSetupsServersLiveUntilStop(t *testing.T) {
	t.Parallel()
	for exit, lives := range map[string]bool{"0": true, "1": false} {
		r, _ := newRunner(t)
		ctx, cancel := context.WithCancel(t.Context())
		got, stop, err := r.Setup(ctx, "sleep 999 & echo $! > pid; echo ready; exit "+exit, "")
		cancel()
		time.Sleep(200 * time.Millisecond)
		if err != nil || got.Tail != "ready" || alive(t, r) != lives {
			t.Errorf("exit %s: %+v, %v, alive %v", exit, got, err, alive(t, r))
		}
		if stop(); alive(t, r) {
			t.Errorf("exit %s: the server outlived stop", exit)
		}
	}
}

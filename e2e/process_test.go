//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// process is a program whose output is logged if the test fails.
type process struct {
	t     testing.TB
	cmd   *exec.Cmd
	file  string
	began time.Time
	ended chan struct{}
}

// start starts a command of this test. Its stderr joins its stdout, unless that is taken.
func start(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, file: filepath.Join(t.TempDir(), "log"), ended: make(chan struct{})}
	log, err := os.Create(p.file)
	check(t, err)
	defer log.Close()
	cmd.Stderr = log
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	p.began = time.Now()
	check(t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.ended)
	}()
	t.Cleanup(func() {
		if <-p.ended; t.Failed() || os.Getenv("SALVAGE_E2E_LOGS") != "" {
			log := p.log()
			t.Logf("%s:\n%s", filepath.Base(cmd.Path), log[max(0, len(log)-30_000):])
		}
	})
	return p
}

func (p *process) log() string { return read(p.t, p.file) }

// exits waits for the program's end, and requires this exit code of it.
func (p *process) exits(code int) *process {
	p.t.Helper()
	if <-p.ended; p.cmd.ProcessState.ExitCode() != code {
		p.t.Fatalf("%s ended with %v, want exit code %d", filepath.Base(p.cmd.Path), p.cmd.ProcessState, code)
	}
	return p
}

// await waits for something that the program must bring about before it ends.
func (p *process) await(what string, holds func() bool) {
	p.t.Helper()
	for !holds() {
		select {
		case <-p.ended:
			p.t.Fatalf("%s ended before %s", filepath.Base(p.cmd.Path), what)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

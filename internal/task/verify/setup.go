package verify

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"salvage/internal/git/worktree"
	"salvage/internal/machine/proc"
	"salvage/internal/task/gate"
	"salvage/internal/task/slot"
	"salvage/internal/text/logs"
	"salvage/internal/work"
)

// Setup is how setup went in a checkout.
type Setup struct {
	// Failure is set if setup failed, and there is then no tree.
	Failure *work.Evidence
	Spans   []work.Span
	// Stop ends the servers that setup started. It is never nil.
	Stop func()
	run  work.GateRun
}

// servers is what setup started in the run's worktree.
type servers struct {
	stopAll func()
	// paused is set while they are stopped for the sake of a fresh checkout.
	paused bool
}

func (s *servers) stop() {
	if s.stopAll != nil {
		s.stopAll()
	}
	*s = servers{}
}

func (s *servers) pause() {
	paused := s.paused || s.stopAll != nil
	s.stop()
	s.paused = paused
}

// takeGates waits until this slot alone may run setup and gates.
func (v *Verifier) takeGates(ctx context.Context) (release func(), err error) {
	if v.Workspace.Slot.IsShared() {
		v.Console.Doing("queued")
	}
	leave, err := v.Workspace.Slot.TakeGates(ctx)
	return func() {
		if v.serversMayClash() {
			v.servers.pause()
		}
		leave()
	}, err
}

// serversMayClash reports whether what setup starts could answer the gates of another task, with this one's code. It
// then runs only while this slot has the gates.
func (v *Verifier) serversMayClash() bool {
	return v.Workspace.Slot.IsShared() && !strings.Contains(v.Setup, slot.Variable)
}

// takeGatesForSetup waits only if there is a setup to run.
func (v *Verifier) takeGatesForSetup(ctx context.Context) (release func(), err error) {
	if v.Setup == "" {
		return func() {}, nil
	}
	return v.takeGates(ctx)
}

// Restore puts the run's worktree at a commit, and runs setup there.
func (v *Verifier) Restore(ctx context.Context, r Request) (*worktree.Baseline, Setup, error) {
	v.servers.stop()
	checkout, err := v.Workspace.CheckOut(ctx, r.Commit, r.Task.Branch())
	if err != nil {
		return nil, Setup{Stop: func() {}}, err
	}
	release, err := v.takeGatesForSetup(ctx)
	defer release()
	if err != nil {
		return nil, Setup{Stop: func() {}}, err
	}
	tree, setup, err := v.setUp(ctx, r, checkout)
	if v.Setup != "" {
		v.servers.stopAll, setup.Stop = setup.Stop, v.servers.stop
	}
	return tree, setup, err
}

// Revive gets the run's worktree, which holds a commit, ready for its next step. It runs setup again if a fresh
// checkout has stopped what that started, and takes back what it mended, so that an agent's own mending is work.
func (v *Verifier) Revive(ctx context.Context, r Request, tree Tree, mended []string) error {
	if len(mended) > 0 {
		if err := tree.Unalter(ctx, mended); err != nil {
			return err
		}
	}
	if !v.servers.paused || v.serversMayClash() {
		return nil
	}
	release, err := v.takeGates(ctx)
	defer release()
	if err != nil {
		return err
	}
	return v.restartServers(ctx, r, tree)
}

func (v *Verifier) restartServers(ctx context.Context, r Request, tree Tree) error {
	if !v.servers.paused {
		return nil
	}
	// As with a gate, what it writes now is undone unless it is ignored, and so is never taken for work.
	pinned, err := tree.Pin(ctx, r.Commit, r.Task.Branch())
	if err != nil {
		return err
	}
	setup, err := v.runSetup(ctx, r, tree.Dir())
	v.servers = servers{stopAll: setup.Stop}
	if setup.Failure != nil {
		v.Console.Warn("Going on in the workspace, though %s.", setup.Failure.Detail)
	}
	return errors.Join(err, pinned.Unpin(context.WithoutCancel(ctx)))
}

func (v *Verifier) setUp(ctx context.Context, r Request, c *worktree.CheckedOut) (*worktree.Baseline, Setup, error) {
	setup, err := v.runSetup(ctx, r, c.Dir())
	if err != nil || setup.Failure != nil {
		return nil, setup, err
	}
	tree, err := c.Baseline(ctx)
	return tree, setup, err
}

func (v *Verifier) runSetup(ctx context.Context, r Request, dir string) (Setup, error) {
	runner, err := v.runner(r, dir, 0)
	if err != nil || v.Setup == "" {
		return Setup{Stop: func() {}}, err
	}
	inTime, cancel := v.inTime(ctx)
	start := time.Now()
	result, stopServers, err := runner.Setup(inTime, v.Setup, v.LogFile(r.Task, "setup"))
	setup := Setup{
		Spans: []work.Span{{Kind: work.SpanSetup, Label: "setup", Start: start, End: time.Now()}},
		Stop:  sync.OnceFunc(func() { stopServers(); cancel() }), run: result,
	}
	failure := work.Evidence{Commit: r.Commit, Verdict: work.CouldNotRun}
	switch tail := strings.TrimSpace(result.Tail); {
	case err != nil && ctx.Err() == nil && inTime.Err() != nil:
		failure.Verdict, failure.Detail = work.Unverified, "setup was still running at the deadline"
	case err != nil || result.Status == work.GatePassed:
		return setup, err
	case tail == "":
		failure.Detail = fmt.Sprintf("setup exited with code %d", result.ExitCode)
	default:
		lastLine := logs.Cut(tail[strings.LastIndexByte(tail, '\n')+1:], 200)
		failure.Detail = fmt.Sprintf("setup exited with code %d (%s)", result.ExitCode, lastLine)
	}
	if v.suggestCause(ctx, r, r.Commit, dir, &result); result.Closed != "" {
		failure.Detail += "; " + result.Closed
	}
	setup.Failure = &failure
	return setup, nil
}

// suggestCause notes what a command that fails on the base may lack, unless the sandbox has been named already.
func (v *Verifier) suggestCause(ctx context.Context, r Request, commit, dir string, run *work.GateRun) {
	if commit == r.Base && run.Status != work.GatePassed && run.Closed == "" {
		run.Closed = v.Workspace.Lacks(ctx, dir, run.Command+"\n"+run.Tail)
	}
}

func (v *Verifier) runner(r Request, dir string, timeout time.Duration) (gate.Runner, error) {
	shell, err := v.Workspace.GateShell(r.Permit, dir)
	return gate.Runner{
		Shell: shell, Slot: v.Workspace.Slot, Timeout: timeout, Console: v.Console, Secrets: v.Secrets,
	}, err
}

func (v *Verifier) inTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if v.By.IsZero() {
		return context.WithCancel(ctx)
	}
	return proc.WithDeadline(ctx, v.By)
}

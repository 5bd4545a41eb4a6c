package verify

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"salvage/internal/gate"
	"salvage/internal/logs"
	"salvage/internal/work"
	"salvage/internal/worktree"
)

// Setup is how setup went in a checkout.
type Setup struct {
	// Failure is set if setup failed, and there is then no tree.
	Failure *work.Evidence
	Spans   []work.Span
	// Stop ends the servers that setup started. It is never nil.
	Stop func()
}

// Restore puts the run's worktree at a commit, and runs setup there.
func (v *Verifier) Restore(ctx context.Context, r Request) (*worktree.Baseline, Setup, error) {
	checkout, err := v.Workspace.CheckOut(ctx, r.Commit, r.Task.Branch())
	if err != nil {
		return nil, Setup{Stop: func() {}}, err
	}
	return v.setUp(ctx, r, checkout)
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
		Stop:  sync.OnceFunc(func() { stopServers(); cancel() }),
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
	setup.Failure = &failure
	return setup, nil
}

func (v *Verifier) runner(r Request, dir string, timeout time.Duration) (gate.Runner, error) {
	shell, err := v.Workspace.GateShell(r.Permit, dir)
	return gate.Runner{Shell: shell, Timeout: timeout, Console: v.Console, Secrets: v.Secrets}, err
}

func (v *Verifier) inTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if v.By.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, v.By)
}

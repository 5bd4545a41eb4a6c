package engine

import (
	"context"
	"errors"
	"time"

	"salvage/internal/policy"
	"salvage/internal/work"
)

func (e *Engine) restore(ctx context.Context, a policy.Action) (policy.Event, error) {
	e.stopSetup()
	e.Console.Say("Checking out %.7s: %s.", a.Commit, a.Reason)
	tree, err := e.Place.Lay(ctx, a.Commit, e.state.Task.Branch())
	if err != nil {
		return policy.Event{}, err
	}
	e.Tree = tree
	inTime, cancel := until(ctx, e.state.GatesBy())
	event, start := policy.Event{Kind: policy.Restored}, time.Now()
	failure, stop, err := e.prepare(inTime, e.state.Task, tree, a.Commit)
	// Setup's servers live as long as its context does.
	e.stopSetup = func() { stop(); cancel(); e.stopSetup = func() {} }
	if err != nil && ctx.Err() == nil && errors.Is(inTime.Err(), context.DeadlineExceeded) {
		failure, err = &work.Evidence{Commit: a.Commit, Verdict: work.Unverified, Detail: "setup was still running at the deadline"}, nil
	}
	if event.Evidence = failure; e.Setup != "" {
		event.Spans = []work.Span{{Kind: work.SpanSetup, Label: "setup", Start: start, End: time.Now()}}
	}
	return event, err
}

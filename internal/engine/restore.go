package engine

import (
	"context"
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
	event, start := policy.Event{Kind: policy.Restored}, time.Now()
	trial := Trial{Task: e.state.Task, Commit: a.Commit, By: e.state.GatesBy()}
	event.Evidence, e.stopSetup, err = e.prepare(ctx, tree, &trial)
	if trial.tree != nil {
		e.Tree = trial.tree
	}
	if e.Setup != "" {
		event.Spans = []work.Span{{Kind: work.SpanSetup, Label: "setup", Start: start, End: time.Now()}}
	}
	return event, err
}

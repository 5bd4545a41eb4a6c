package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"salvage/internal/gate"
	"salvage/internal/policy"
	"salvage/internal/work"
	"salvage/internal/worktree"
)

// Trial is one commit before the gates.
type Trial struct {
	Task         work.Task
	Base, Commit string
	// Tree is a prepared worktree to judge in. If it is nil, the commit is judged in a fresh checkout plus setup.
	Tree *worktree.Tree
	// By is when the gates must have ended, or zero.
	By time.Time
}

func (e *Engine) verify(ctx context.Context, a policy.Action) (policy.Event, error) {
	trial := Trial{Task: e.state.Task, Base: e.state.Base, Commit: a.Commit, By: e.state.GatesBy()}
	if !trial.Task.Policy.CleanVerify {
		trial.Tree = e.Tree
	}
	event, span := policy.Event{Kind: policy.Verified}, work.Span{Kind: work.SpanGates, Label: "gates", Start: time.Now()}
	if a.Kind == policy.CheckBase {
		event.Kind, span.Label = policy.BaseChecked, "base"
		e.Console.Say("Running the gates on the base %.7s.", a.Commit)
	} else if len(trial.Task.Gates) > 0 {
		e.Console.Say("Running the gates on %.7s: %s.", a.Commit, a.Reason)
	}
	evidence, err := e.Judge(ctx, trial)
	if err != nil {
		return event, err
	}
	if a.Kind == policy.Verify {
		evidence.Warnings = append(evidence.Warnings, e.circumstances(ctx, evidence)...)
	} else if len(evidence.Gates) == 0 && evidence.Verdict == work.CouldNotRun {
		// Setup failed in the fresh checkout, as it would in the worktree.
		event.Kind = policy.Restored
	}
	e.Console.Say("The verdict on %.7s is %s.", a.Commit, evidence.Verdict)
	span.End = time.Now()
	event.Evidence, event.Spans = &evidence, []work.Span{span}
	return event, nil
}

// Judge runs a task's gates on a commit. If they pass and the commit changed existing tests, it runs them again with
// the base's versions of those.
func (b *Bench) Judge(ctx context.Context, trial Trial) (work.Evidence, error) {
	if len(trial.Task.Gates) == 0 {
		return work.Evidence{Commit: trial.Commit, Verdict: work.NotVerifiable}, nil
	}
	inTime, cancel := until(ctx, trial.By)
	defer cancel()
	if trial.Tree == nil {
		tree, remove, err := b.Place.Fresh(ctx, trial.Commit, trial.Task.Branch())
		if err != nil {
			return work.Evidence{}, err
		}
		defer remove()
		failure, stop, err := b.prepare(inTime, trial.Task, tree, trial.Commit)
		defer stop()
		switch {
		case err != nil && ctx.Err() == nil && inTime.Err() != nil:
			return work.Evidence{Commit: trial.Commit, Verdict: work.Unverified, Detail: outOfTime}, nil
		case err != nil:
			return work.Evidence{}, err
		case failure != nil:
			return *failure, nil
		}
		trial.Tree = tree
	}
	evidence, err := b.runGates(ctx, inTime, trial, trial.Commit)
	if err != nil || trial.Commit == trial.Base {
		return evidence, err
	}
	return b.doubtTests(ctx, inTime, trial, evidence)
}

const outOfTime = "the deadline came before the gates had ended"

// runGates runs every gate on the worktree held at a commit. inTime is ctx, bounded by the deadline.
func (b *Bench) runGates(ctx, inTime context.Context, trial Trial, commit string) (evidence work.Evidence, err error) {
	held, err := trial.Tree.Hold(ctx, commit, trial.Task.Branch())
	if err != nil {
		return evidence, err
	}
	defer func() { err = errors.Join(err, held.Release(context.WithoutCancel(ctx))) }()
	evidence.Commit = commit
	runner, disturbance := b.runner(trial.Tree, trial.Task.Limits.Verify), ""
	for i, command := range trial.Task.Gates {
		result, err := runner.Run(inTime, command, b.logFile(trial.Task, fmt.Sprintf("gate-%d", i+1)))
		if err != nil && (ctx.Err() != nil || inTime.Err() == nil) {
			return evidence, err
		}
		if err != nil {
			break
		}
		result.Command = b.Secrets.String(result.Command)
		evidence.Gates = append(evidence.Gates, result)
		// Looking after each gate catches one that changes a file which a later one puts back.
		if disturbance == "" {
			if disturbance, err = held.Disturbance(ctx); err != nil {
				return evidence, err
			}
		}
	}
	switch evidence.Verdict = gate.Verdict(evidence.Gates); {
	case disturbance != "":
		evidence.Verdict, evidence.Detail = work.Void, b.Secrets.String(disturbance)
	case len(evidence.Gates) < len(trial.Task.Gates) && evidence.Verdict != work.Red:
		evidence.Verdict, evidence.Detail = work.Unverified, outOfTime
	}
	return evidence, nil
}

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
	// By is when setup and the gates must have ended, or zero.
	By time.Time

	tree *worktree.Baseline
}

func (e *Engine) verify(ctx context.Context, a policy.Action) (policy.Event, error) {
	trial := Trial{Task: e.Task, Base: e.state.Base, Commit: a.Commit, By: e.state.GatesBy(), tree: e.Tree}
	event, span := policy.Event{Kind: policy.Verified}, work.Span{Kind: work.SpanGates, Label: "gates", Start: time.Now()}
	if a.Kind == policy.CheckBase {
		event.Kind, span.Label = policy.BaseChecked, "base"
		e.Console.Say("Running the gates on the base %.7s.", a.Commit)
	} else if len(trial.Task.Gates) > 0 {
		e.Console.Say("Running the gates on %.7s: %s.", a.Commit, a.Reason)
	}
	judge := e.judge
	if trial.Task.Policy.CleanVerify {
		judge = func(ctx context.Context, trial Trial) (work.Evidence, error) { return e.JudgeAlone(ctx, trial, false) }
	}
	evidence, err := judge(ctx, trial)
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

// JudgeAlone judges a commit that no agent has worked towards in this run. It lays the commit down in the run's
// worktree or, unless inPlace, in a fresh checkout, and runs setup.
func (b *Bench) JudgeAlone(ctx context.Context, trial Trial, inPlace bool) (_ work.Evidence, err error) {
	if len(trial.Task.Gates) == 0 {
		return b.judge(ctx, trial)
	}
	remove := func() {}
	var out *worktree.CheckedOut
	if inPlace {
		out, err = b.Place.Lay(ctx, trial.Commit, trial.Task.Branch())
	} else {
		out, remove, err = b.Place.Fresh(ctx, trial.Commit, trial.Task.Branch())
	}
	if err != nil {
		return work.Evidence{}, err
	}
	defer remove()
	failure, stop, err := b.prepare(ctx, out, &trial)
	defer stop()
	if err != nil {
		return work.Evidence{}, err
	}
	if failure != nil {
		return *failure, nil
	}
	return b.judge(ctx, trial)
}

// judge runs a task's gates on a commit. If they pass and the commit changed existing tests, it runs them again with
// the base's versions of those.
func (b *Bench) judge(ctx context.Context, trial Trial) (work.Evidence, error) {
	if len(trial.Task.Gates) == 0 {
		return work.Evidence{Commit: trial.Commit, Verdict: work.NotVerifiable}, nil
	}
	evidence, err := b.runGates(ctx, trial, trial.Commit)
	if err != nil || trial.Commit == trial.Base {
		return evidence, err
	}
	return b.doubtTests(ctx, trial, evidence)
}

// runGates runs every gate on the worktree held at a commit.
func (b *Bench) runGates(ctx context.Context, trial Trial, commit string) (evidence work.Evidence, err error) {
	pinned, err := trial.tree.Pin(ctx, commit, trial.Task.Branch())
	if err != nil {
		return evidence, err
	}
	defer func() { err = errors.Join(err, pinned.Unpin(context.WithoutCancel(ctx))) }()
	inTime, cancel := until(ctx, trial.By)
	defer cancel()
	evidence.Commit = commit
	runner, disturbance := b.runner(trial.tree.Dir(), trial.Task.Limits.Verify), ""
	for i, command := range trial.Task.Gates {
		var result work.GateRun
		changes, scanErr := pinned.TrackedChanges(ctx, func() {
			result, err = runner.Run(inTime, command, b.logFile(trial.Task, fmt.Sprintf("gate-%d", i+1)))
		})
		if err != nil && (ctx.Err() != nil || inTime.Err() == nil) {
			return evidence, err
		}
		if err != nil {
			break
		}
		result.Command = b.Secrets.String(result.Command)
		evidence.Gates = append(evidence.Gates, result)
		if scanErr != nil {
			return evidence, scanErr
		}
		disturbance = changes
	}
	switch evidence.Verdict = gate.Verdict(evidence.Gates); {
	case disturbance != "":
		evidence.Verdict, evidence.Detail = work.Void, b.Secrets.String(disturbance)
	case len(evidence.Gates) < len(trial.Task.Gates) && evidence.Verdict != work.Red:
		evidence.Verdict, evidence.Detail = work.Unverified, "the deadline came before the gates had ended"
	}
	return evidence, nil
}

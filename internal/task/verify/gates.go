package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"salvage/internal/task/gate"
	"salvage/internal/work"
)

// runGates runs every gate on a tree that is pinned to a commit.
func (v *Verifier) runGates(ctx context.Context, r Request, tree Tree, commit string) (e work.Evidence, err error) {
	runner, err := v.runner(r, tree.Dir(), r.Task.Limits.Verify)
	if err != nil {
		return e, err
	}
	pinned, err := tree.Pin(ctx, commit, r.Task.Branch())
	if err != nil {
		return e, err
	}
	defer func() { err = errors.Join(err, pinned.Unpin(context.WithoutCancel(ctx))) }()
	inTime, cancel := v.inTime(ctx)
	defer cancel()
	e.Commit, runner.Reports, runner.PassBegan = commit, r.Task.Reports, time.Now()
	for i, command := range r.Task.Gates {
		var result work.GateRun
		var runErr error
		// Looking after each gate catches one that changes a file which a later one puts back.
		changes, err := pinned.TrackedChanges(ctx, func() {
			result, runErr = runner.Run(inTime, command, v.LogFile(r.Task, fmt.Sprintf("gate-%d", i+1)))
		})
		if runErr != nil && ctx.Err() == nil && inTime.Err() != nil {
			break
		}
		if err := cmp.Or(runErr, err); err != nil {
			return e, err
		}
		e.Gates, e.Detail = append(e.Gates, result), changes
	}
	e.Verdict = verdict(e.Gates)
	nameReportsOnce(e.Gates)
	switch {
	case e.Detail != "":
		e.Verdict = work.Void
	case len(e.Gates) < len(r.Task.Gates) && e.Verdict != work.Red:
		e.Verdict, e.Detail = work.Unverified, "the deadline came before the gates had ended"
	}
	return e, nil
}

// nameReportsOnce leaves to the last gate the note that no report was written, and drops it if another gate wrote one.
func nameReportsOnce(gates []work.GateRun) {
	missing := func(note string) bool { return note == gate.NoReport }
	wrote := func(g work.GateRun) bool { return !slices.ContainsFunc(g.ReportNotes, missing) }
	written := slices.ContainsFunc(gates, wrote)
	for i := range gates {
		if written || i < len(gates)-1 {
			gates[i].ReportNotes = slices.DeleteFunc(gates[i].ReportNotes, missing)
		}
	}
}

// verdict sums up the gates of one commit. No evidence is never a pass, and a gate that could not run is never red.
func verdict(gates []work.GateRun) work.Verdict {
	if len(gates) == 0 {
		return work.NotVerifiable
	}
	verdict := work.Green
	for _, g := range gates {
		switch g.Status {
		case work.GatePassed:
		case work.GateFailed:
			return work.Red
		default:
			verdict = work.CouldNotRun
		}
	}
	return verdict
}

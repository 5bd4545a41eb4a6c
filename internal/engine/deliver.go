package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"salvage/internal/policy"
	"salvage/internal/work"
)

// preserve gets a candidate off the machine: to a ref or, failing that, into a bundle. What was left out of it goes
// into the bundle in either case.
func (e *Engine) preserve(ctx context.Context, a policy.Action) policy.Event {
	candidate, report := e.state.Candidates[a.Candidate], policy.Interim(e.state)
	snapshot, ref, err := e.push(ctx, report, candidate.Label, candidate.Snapshot, false)
	if errors.Is(err, syscall.ENOSPC) {
		e.FreeSpace()
		snapshot, ref, err = e.push(ctx, report, candidate.Label, snapshot, false)
	}
	event := policy.Event{Kind: policy.Preserved, Ref: ref, Safe: ref != ""}
	if snapshot.Commit != candidate.Commit {
		event.Snapshot = &snapshot
	}
	if candidate.Origin == policy.Final {
		report.Delivery = e.bundleLeftOut(ctx, report, candidate.Label, snapshot)
	}
	if err != nil {
		report.Delivery = report.Delivery.With(e.Publisher.Unpreserved(err))
		report.Delivery, event.Safe = e.Publisher.Bundle(ctx, report, candidate.Label, snapshot.Commit)
	} else if ref != "" {
		e.Console.Say("Preserved %.7s as %s.", snapshot.Commit, ref)
	}
	event.Delivery = &report.Delivery
	return event
}

// push preserves a snapshot less any files that the remote refuses, and gives what it pushed. If nothing is left,
// the ref is empty. With recorded, the record names this snapshot whatever the report names.
func (e *Engine) push(ctx context.Context, r work.Report, label string, snapshot policy.Snapshot, recorded bool) (policy.Snapshot, string, error) {
	recorded = recorded || r.Work.Commit == snapshot.Commit
	for !snapshot.Empty() {
		if recorded {
			r.Work.Commit = snapshot.Commit
		}
		ref, refused, err := e.Publisher.Preserve(ctx, r, label, snapshot.Commit)
		if len(refused) == 0 {
			return snapshot, ref, err
		}
		smaller, trimErr := e.trim(ctx, snapshot, refused)
		if trimErr != nil {
			return snapshot, "", errors.Join(err, trimErr)
		}
		snapshot = smaller
	}
	return snapshot, "", nil
}

func (e *Engine) bundleLeftOut(ctx context.Context, r work.Report, label string, snapshot policy.Snapshot) work.Delivery {
	if e.Tree == nil {
		return r.Delivery
	}
	extra, err := e.Tree.LeftOutCommit(ctx, snapshot.Commit, snapshot.LeftOut)
	commit, tooLarge := extra.Commit, extra.TooLarge
	if err != nil {
		problem := e.problem("could not put the left-out files into the bundle", err)
		problem.Fatal = false
		return r.Delivery.With(*problem)
	}
	if len(tooLarge) > 0 {
		r.Delivery = r.Delivery.With(work.Problem{What: "Too large even for the bundle: " + e.Secrets.String(few(tooLarge)) + "."})
	}
	if slices.ContainsFunc(snapshot.LeftOut, func(l work.LeftOut) bool { return l.Reason == work.LeftWorkflow }) {
		r.Delivery = r.Delivery.With(workflowProblem)
	}
	if commit != "" {
		r.Delivery, _ = e.Publisher.Bundle(ctx, r, label+"-left-out", commit)
	}
	return r.Delivery
}

var workflowProblem = work.Problem{
	What: "The token may not push workflow files, so the changes to them were left out.",
	Remedy: "To publish them, use a GitHub App with the Workflows permission (app_id and app_private_key), " +
		"or a personal token with the workflow scope.",
}

func (e *Engine) publish(ctx context.Context, a policy.Action) policy.Event {
	delivery, refused := e.Publisher.Publish(ctx, e.report(ctx))
	event := policy.Event{Kind: policy.Published, Delivery: &delivery}
	if len(refused) == 0 {
		return event
	}
	if smaller, err := e.trim(ctx, e.state.Candidates[a.Candidate].Snapshot, refused); err == nil {
		event.Snapshot = &smaller
	} else {
		event.Problem = e.problem("could not take out the files that the remote refused", err)
	}
	return event
}

// few lists the first of many things.
func few(items []string) string {
	const shown = 8
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

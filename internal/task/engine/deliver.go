package engine

import (
	"context"
	"errors"
	"slices"
	"syscall"

	"salvage/internal/deliver/publish"
	"salvage/internal/task/policy"
	"salvage/internal/text/render"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// interim describes the task for a record that is the last word if nothing follows.
func (s saver) interim() work.Report { return render.Narrate(policy.Interim(s.state), s.target) }

// preserve gets a candidate off the machine: to a ref or, failing that, into a bundle. What was left out of it goes
// into the bundle in either case.
func (s saver) preserve(ctx context.Context, c policy.Candidate) policy.Event {
	report := s.interim()
	snapshot, pushed := s.push(ctx, report, c.Label, c.Snapshot)
	if errors.Is(pushed.Err, syscall.ENOSPC) {
		s.folder.FreeReserve()
		snapshot, pushed = s.push(ctx, report, c.Label, snapshot)
	}
	event := policy.Event{Kind: policy.Preserved, Ref: pushed.Ref, Saved: pushed.Ref != ""}
	if snapshot.Commit != c.Commit {
		event.Snapshot = &snapshot
	}
	if snapshot.Carry != nil {
		report.Carries = append(slices.Clone(report.Carries), *snapshot.Carry)
	}
	if c.Origin == policy.Final && len(snapshot.LeftOut) > 0 {
		report.Delivery, event.LeftOutBundled = s.bundleLeftOut(ctx, report, c.Label, snapshot)
	}
	if pushed.Err != nil {
		report.Delivery = report.Delivery.With(pushed.Problem)
		report.Delivery, event.Saved = s.publisher.Bundle(ctx, report, c.Label, snapshot.Commit)
	} else if pushed.Ref != "" {
		s.console.Say("Preserved %.7s as %s.", snapshot.Commit, pushed.Ref)
	}
	event.Delivery = &report.Delivery
	return event
}

// push preserves a snapshot, less any files that the remote refuses and on a base that it takes, and gives what it
// pushed. If nothing is left, there is neither a ref nor an error.
func (s saver) push(
	ctx context.Context, r work.Report, label string, snapshot work.Snapshot,
) (work.Snapshot, publish.Preserved) {
	// onOwnBase is what goes into the bundle if carrying does not help.
	onOwnBase, carries := snapshot, 0
	for !snapshot.Empty() {
		pushed := s.publisher.Preserve(ctx, r, label, s.state.Against(snapshot), snapshot.Commit)
		if pushed.Err == nil {
			return snapshot, pushed
		}
		if len(pushed.Refused.Files) == 0 {
			carries++
		}
		if !pushed.Refused.Mendable() || carries > mostCarries {
			return onOwnBase, pushed
		}
		amended, err := s.amend(ctx, snapshot, pushed.Refused)
		if err != nil {
			pushed.Err = errors.Join(pushed.Err, err)
			return onOwnBase, pushed
		}
		if r.Work.Commit == snapshot.Commit {
			r.Work, r.Base = amended, s.state.BaseOf(amended)
		}
		snapshot = amended
		if carries == 0 || len(pushed.Refused.Files) > 0 || pushed.Refused.BaseLost {
			onOwnBase = snapshot
		}
	}
	return snapshot, publish.Preserved{}
}

// bundleLeftOut reports whether all that a snapshot left out is in the bundle.
func (s saver) bundleLeftOut(
	ctx context.Context, r work.Report, label string, snapshot work.Snapshot,
) (work.Delivery, bool) {
	extra, err := s.tree.LeftOutCommit(ctx, snapshot.Commit, snapshot.LeftOut)
	if err != nil {
		problem := failure(s.secrets, "could not put the left-out files into the bundle", err)
		problem.Kind, problem.Fatal = work.ProblemLeftOut, false
		return r.Delivery.With(*problem), false
	}
	if len(extra.TooLarge) > 0 {
		what := "Too large even for the bundle: " + spell.Few(extra.TooLarge) + "."
		r.Delivery = r.Delivery.With(work.Problem{Kind: work.ProblemLeftOut, What: what})
	}
	if slices.ContainsFunc(snapshot.LeftOut, func(l work.LeftOut) bool { return l.Reason == work.LeftWorkflow }) {
		r.Delivery = r.Delivery.With(workflowProblem)
	}
	if extra.Commit == "" {
		return r.Delivery, extra.Whole
	}
	d, _ := s.publisher.Bundle(ctx, r, label+"-left-out", extra.Commit)
	return d, extra.Whole && d.InBundle(extra.Commit)
}

var workflowProblem = work.Problem{
	Kind: work.ProblemLeftOut,
	What: "The token may not push workflow files, so the changes to them were left out.",
	Remedy: "To publish them, use a GitHub App with the Workflows permission (app_id and app_private_key), " +
		"or a personal token with the workflow scope.",
}

// sign lets the work go on unsigned if it must, since a person can still sign a draft.
func (s saver) sign(ctx context.Context, r work.Report) policy.Event {
	signed, problem := s.publisher.Sign(ctx, r)
	if problem != nil {
		r.Delivery = r.Delivery.With(*problem)
	} else {
		s.console.Say("GitHub signed %.7s as %.7s, with the same tree and parents.", r.Work.Commit, signed.Commit)
	}
	return policy.Event{Kind: policy.WasSigned, Snapshot: &signed, Delivery: &r.Delivery}
}

func (s saver) publish(ctx context.Context, r work.Report, c policy.Candidate) policy.Event {
	delivery, refused := s.publisher.Publish(ctx, r)
	event := policy.Event{Kind: policy.WasPublished, Delivery: &delivery}
	if !refused.Mendable() || refused.OldBase && s.state.CarriedAfterVerdict >= mostCarries {
		return event
	}
	switch amended, err := s.amend(ctx, c.Snapshot, refused); {
	case err == nil:
		event.Snapshot, event.Delivery = &amended, &r.Delivery
	case !refused.OldBase: // for an old base, the delivery has the problem
		event.Problem = failure(s.secrets, "could not take out the files that the remote refused", err)
	}
	return event
}

package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/backlog/stack"
	"salvage/internal/deliver/handoff"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// locate finds where the task's work goes now, and retargets its draft if the job before has counted on that. With an
// error, the work can only be kept.
func (d *delivery) locate(ctx context.Context) (err error) {
	request := plan.Request{Task: d.request.Task, Issue: d.request.Issue, Intent: plan.Rescue}
	if d.parcel.Mode != handoff.Rescue {
		request.Intent = plan.Fresh
		request, err = d.Backlog.Place(ctx, request)
		if err != nil {
			return err
		}
		// The job before has joined what needed joining. A draft that it did not restack must not leave its parent.
		request.StackBase.Join = false
		if request.StackBase.Restack && !d.parcel.Task.Moved {
			request.StackBase, request.Skip = &plan.StackBase{}, plan.Skip{}
		}
	}
	d.at, err = d.Backlog.Locate(ctx, request)
	return err
}

// retargetOnly is for a draft that the job before could restack with no commit. That is recorded if this job finds so
// too.
func (d *delivery) retargetOnly(ctx context.Context) error {
	if err := d.locate(ctx); err != nil || !d.at.Request.StackBase.Restack {
		return err
	}
	_, err := d.Backlog.MergeTarget(ctx, d.at, stack.Work{Head: d.at.Base, Upstream: d.at.Target.Upstream})
	return err
}

// target returns where a piece goes, as that was before any earlier try at this parcel. Unlocated is the error of
// locate.
func (d *delivery) target(ctx context.Context, own handoff.Remade, unlocated error) work.Target {
	t := d.at.Target
	t.Parcel, t.Run = d.parcel.ID, d.runName()
	t.EarlierRefs = map[string]string{}
	for _, ref := range d.past.RefsOf(t.Run) {
		t.EarlierRefs[ref] = d.past.Refs[ref]
	}
	if d.earlier.BaseBranch == t.BaseBranch && t.Parent.Task == "" {
		t.Parent = d.earlier.Parent
	}
	if onBranchAlready := d.earlier.Run != "" && t.BranchHead == own.Commit; onBranchAlready {
		t.Upstream = d.earlier.Upstream
		ofOtherRun := func(r history.Record) bool { return r.Pull == t.Draft && r.Parcel != t.Parcel }
		if !slices.ContainsFunc(d.past.Records, ofOtherRun) {
			t.Draft = 0
		}
	}
	// A new draft stands on its parent as that was when the agent began.
	if t.Parent.Task != "" && !d.at.Status.BranchHasWork() {
		t.Parent.Head = own.Base
		if own.Joined != nil {
			t.Parent.Head, t.Parent.Joined, t.Upstream = own.Joined[0], own.Base, own.Joined[0]
		}
	}

	if unlocated == nil && d.account.Outcome.Delivered() {
		t.PublishBlocker, unlocated = d.whyNotPublishable(ctx, own)
	}
	if unlocated != nil {
		t.PublishBlocker = "No draft was opened: " + fault.Explain(unlocated)
	}
	return t
}

// runName returns the name for the run's refs, which is never one under which other work is kept.
func (d *delivery) runName() string {
	if d.earlier.Run != "" {
		return d.earlier.Run
	}
	// A push may have brought the work, and not its record.
	isOtherWork := func(ref string) bool {
		return !slices.ContainsFunc(d.pieces, func(p handoff.Remade) bool {
			return ref == history.WorkRef(d.past.Slug, d.parcel.Run, p.From.Label) && d.past.Refs[ref] == p.Commit
		})
	}
	if slices.ContainsFunc(d.past.RefsOf(d.parcel.Run), isOtherWork) {
		return d.past.FreeRun(d.parcel.Run)
	}
	return d.parcel.Run
}

// whyNotPublishable returns a sentence that says why a piece must not go on the task's branch, or "". A draft may bring
// nothing but the one commit, so each of its parents must be on the branch where it belongs.
func (d *delivery) whyNotPublishable(ctx context.Context, p handoff.Remade) (string, error) {
	t, addsToBranch := d.at.Target, d.at.Status.BranchHasWork()
	branchOf := map[string]string{}
	switch {
	case t.BranchHead == p.Commit:
		return "", nil
	case d.at.Request.Skip.Reason.Waits():
		return "The task has to wait. " + render.Skip(d.request.Task, d.at.Request.Skip), nil
	case addsToBranch && p.Base != t.BranchHead:
		return render.BranchMoved(d.request.Task.Branch()), nil
	case addsToBranch:
	case p.Joined != nil:
		branchOf[p.Joined[0]], branchOf[p.Joined[1]] = t.BaseBranch, cmp.Or(t.Parent.Root, t.BaseBranch)
	default:
		branchOf[p.Base] = t.BaseBranch
	}
	if p.Merged != "" {
		branchOf[p.Merged] = t.BaseBranch
	}

	for commit, branch := range branchOf {
		tip, err := d.Backlog.Tip(ctx, branch)
		shared := tip
		if err == nil && tip != commit {
			shared, err = d.Backlog.Vault.FetchForkPoint(ctx, tip, commit)
		}
		if err != nil || shared != commit {
			const foreign = "The work stands on %.7s, which %s does not have, so a draft would bring more than the work."
			return fmt.Sprintf(foreign, commit, branch), err
		}
	}
	return "", nil
}

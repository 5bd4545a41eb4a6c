package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/deliver/handoff"
	"salvage/internal/machine/workspace"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// findRoute finds where the task's work goes now, and moves its draft if the other job has counted on that. With an
// error, the work can only be kept.
func (d *delivery) findRoute(ctx context.Context) error {
	tracker, task := d.Router.Tracker, d.request.Task
	pull, err := tracker.PullOf(ctx, task.Issue, d.request.Issue)
	if err != nil {
		return err
	}
	_, err = d.Admit(ctx, workspace.Origin{Pulls: []work.Pull{pull}, Rescued: d.parcel.Mode == handoff.Rescue})
	d.untrusted = err != nil
	if err := cmp.Or(err, backlog.CheckOpen(pull)); err != nil {
		return err
	}
	placed, err := d.Backlog.Place(ctx, plan.Request{Task: task, Issue: d.request.Issue})
	if err != nil {
		return err
	}
	d.waits = placed.Skip
	// The other job has joined what needed joining. And a draft that it did not carry must not leave its footing.
	placed.StackBase.Join = false
	if placed.StackBase.Moves && !d.parcel.Task.Moved || d.parcel.Mode == handoff.Rescue {
		placed.StackBase, d.waits = &plan.StackBase{}, plan.Skip{}
	}
	status, err := tracker.Status(ctx, task.Name)
	if err == nil && placed.StackBase.Moves {
		d.moves = true
		status, err = d.Router.Move(ctx, d.mover(), *placed.StackBase, status)
	}
	if err != nil {
		return err
	}
	d.route, err = d.Router.On(ctx, placed, status, pull)
	return err
}

// settle moves a draft, and records that this takes no commit if this job finds that too.
func (d *delivery) settle(ctx context.Context) error {
	if err := d.findRoute(ctx); err != nil || !d.moves {
		return err
	}
	merged, err := d.Router.MergeTarget(ctx, d.route, d.route.Base, d.route.Status.Parent())
	if err != nil || merged.Skip == plan.Due {
		return err
	}
	return d.mover().Settle(ctx, d.route.Status, d.route.Target)
}

// target gives the route's, as it was before an earlier try at this parcel.
func (d *delivery) target(commit string) work.Target {
	t := d.route.Target
	t.Parcel, t.Run = d.parcel.ID, d.runName()
	if d.earlier.BaseBranch == t.BaseBranch && t.Parent.Task == "" {
		t.Parent = d.earlier.Parent
	}
	ofOtherRun := func(r history.Record) bool { return r.Pull == t.Draft && r.Parcel != t.Parcel }
	if d.earlier.Run != "" && t.BranchHead == commit && !slices.ContainsFunc(d.past.Records, ofOtherRun) {
		t.Draft = 0
	}
	return t
}

// runName never gives one under which other work is kept.
func (d *delivery) runName() string {
	if d.earlier.Run != "" {
		return d.earlier.Run
	}
	// A push may have brought the work, and not its record.
	foreign := func(ref string) bool {
		return !slices.ContainsFunc(d.pieces, func(p *piece) bool {
			return ref == history.WorkRef(d.past.Slug, d.parcel.Run, p.from.Label) && d.past.Refs[ref] == p.Commit
		})
	}
	if !slices.ContainsFunc(d.past.RefsOf(d.parcel.Run), foreign) {
		return d.parcel.Run
	}
	return d.past.FreeRun(d.parcel.Run)
}

// misfit says why a piece must not go on the task's branch, or gives "". A draft may bring nothing but the one commit.
func (d *delivery) misfit(ctx context.Context, p *piece) (string, error) {
	t, stands := d.route.Target, map[string]string{p.base: d.route.Target.BaseBranch}
	switch {
	case t.BranchHead == p.Commit:
		return "", nil
	case d.waits.Reason.Waits():
		return "The task has to wait. " + render.Skip(d.request.Task, d.waits), nil
	case d.route.Status.BranchHasWork() && p.base != t.BranchHead:
		return render.BranchMoved(d.request.Task.Branch()), nil
	case d.route.Status.BranchHasWork():
		stands = map[string]string{}
	case p.joined != nil:
		stands = map[string]string{p.joined[0]: t.BaseBranch, p.joined[1]: cmp.Or(t.Parent.Root, t.BaseBranch)}
	}
	if p.Merged != "" {
		stands[p.Merged] = t.BaseBranch
	}
	for commit, branch := range stands {
		tip, err := d.Router.Tip(ctx, branch)
		fork := tip
		if err == nil && tip != commit {
			fork, err = d.Router.Vault.FetchForkPoint(ctx, tip, commit)
		}
		if err != nil || fork != commit {
			const foreign = "The work stands on %.7s, which %s does not have, so a draft would bring more than the work."
			return fmt.Sprintf(foreign, commit, branch), err
		}
	}
	return "", nil
}

// footing gives the lower draft as the piece has it.
func (d *delivery) footing(lower work.ParentDraft, p *piece) work.ParentDraft {
	switch {
	case lower.Task == "" || d.route.Status.BranchHasWork():
	case p.joined != nil:
		lower.Head, lower.Joined = p.joined[0], p.base
	default:
		lower.Head = p.base
	}
	return lower
}

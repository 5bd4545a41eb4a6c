package laptop

import (
	"cmp"
	"context"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/machine/rundir"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Find gives the task that a person named.
func Find(ctx context.Context, b backlog.Backlog, typed string) (work.Task, error) {
	tasks, err := find(ctx, b, typed)
	if err != nil {
		return work.Task{}, err
	}
	return tasks[0], nil
}

// Continue gives the request that goes on from a task's draft or kept work, whether or not the task is due.
func Continue(
	ctx context.Context, b backlog.Backlog, folders []rundir.Stored, task work.Task, notes string,
) (plan.Request, error) {
	r := plan.Request{Task: task, FromPreserved: true, Notes: strings.TrimSpace(notes)}
	for _, run := range unended(b, folders) {
		if run.State.Task.Name == task.Name && run.folder.Live() {
			return r, fault.Refuse("the run %s is still at work on %s; wait for it, or stop it with Ctrl-C",
				run.folder.Run, task.Name)
		}
	}
	s, err := b.Tracker.Status(ctx, task.Name)
	if err != nil {
		return r, err
	}
	_, unfinished := s.Unfinished()
	drafted := backlog.LastDrafted(s.History)
	if dealtWith := drafted.Run != "" && drafted.Run == s.Last().Run && !s.InReview(); dealtWith && r.Notes == "" &&
		drafted.Hash == task.Hash {
		return r, fault.Refuse("the draft of %s was merged or deleted, so there is nothing to go on from; "+
			"to have more done, say what: salvage continue TASK NOTES", task.Name)
	}
	r, err = b.Place(ctx, r)
	if err != nil {
		return r, err
	}
	// A draft that lacks only its target needs an agent only for conflicts or red.
	r.CatchUp = s.InReview() && (r.StackBase.Moves || lagsBehind(ctx, b, s))
	whole := drafted.Outcome == work.Completed && !drafted.Undeclared() && drafted.Hash == task.Hash
	if r.CatchUp && whole && r.Notes == "" && !unfinished {
		r.Update = true
		return r, nil
	}
	// With preserved work, its own verdict comes along anyway.
	if !unfinished && s.Last().Reason != "" {
		r.Notes = strings.TrimSpace(render.LastVerdict(s.Last()) + "\n\n" + r.Notes)
	}
	return r, nil
}

// lagsBehind reports whether a draft's target has commits that the draft lacks.
func lagsBehind(ctx context.Context, b backlog.Backlog, s plan.Status) bool {
	target := cmp.Or(s.Draft().BaseBranch, b.Tasks.Options.Base, backlog.LastDrafted(s.History).BaseBranch)
	if lower := s.Parent(); lower.Task != "" {
		target = lower.Branch()
	}
	v := b.Tasks.Vault
	tip := cmp.Or(b.History.Branches[target], v.Source().Head)
	fork, err := v.FetchForkPoint(ctx, tip, s.BranchHead)
	return err != nil || fork != tip // the merge itself says what is wrong
}

package command

import (
	"cmp"
	"context"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/task/engine"
	"salvage/internal/task/policy"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// Mover moves drafts off the ones that they were built on.
type Mover interface {
	backlog.Mover
	Settle(ctx context.Context, s plan.Status, t work.Target) error
}

// needless is why a task that has been routed turns out to need no run.
type needless struct{ plan.Skip }

func (needless) Error() string { return "there is nothing to do" }

// route finds where a task starts. A draft that has to move is retargeted first.
func (t TaskRunner) route(ctx context.Context, r plan.Request, pull work.Pull) (plan.Route, error) {
	status, err := t.Router.Tracker.Status(ctx, r.Task.Name)
	if err != nil {
		return plan.Route{}, err
	}
	if r.StackBase.Moves {
		status, err = t.Router.Move(ctx, t.Mover, *r.StackBase, status)
		if err != nil {
			return plan.Route{}, err
		}
	}
	return t.Router.On(ctx, r, status, pull)
}

// mergeTarget has a job start from a merge of its draft's target.
func (t TaskRunner) mergeTarget(ctx context.Context, job *engine.Job, r plan.Request, route plan.Route) error {
	branch, left := route.Target.BaseBranch, work.ParentDraft{}
	merged, err := t.Router.MergeTarget(ctx, route, job.State.Start, route.Status.Parent())
	if r.StackBase.Moves {
		left = route.Status.Parent()
	}
	if err == nil && merged.Skip != plan.Due && r.StackBase.Moves {
		err = t.Mover.Settle(ctx, route.Status, route.Target)
	}
	switch {
	case err != nil:
		return err
	case merged.Skip != plan.Due && r.Update:
		return needless{plan.Skip{Reason: merged.Skip, Draft: route.Target.Draft, Detail: branch}}
	case merged.Skip != plan.Due:
		return nil
	}
	merge := policy.TargetMerge{Tip: merged.Tip, Conflicts: job.State.Conflicts().Plus(work.Conflicts{Conflicting: merged.Conflicts})}
	if last, _ := route.Status.PendingDraft(); r.Update {
		merge.Update = &policy.Update{
			Ending: last.Ending, Complete: last.Outcome == work.Completed, Undeclared: last.Undeclared(), Question: last.Question,
		}
		// An update does nothing about a change to the task's text, or about what people have said since.
		job.State.Task.Hash, job.Target.LastCommentID = cmp.Or(last.Hash, r.Task.Hash), last.LastCommentID
	}
	job.State.StartFromMerge(merged.Commit, merge)
	job.State.BaseEvidence = t.Verifier.KnownBase(job.State.Task, merged.Tip)
	said := render.MergedIn(branch, merged.Tip, merged.Conflicts, left)
	t.Console.Say("%s", said)
	job.Target.Preface = strings.TrimSpace(job.Target.Preface + " " + said)
	job.Notes = strings.TrimSpace(render.UpdateNotes(branch, merged.Conflicts, r.Update) + "\n\n" + job.Notes)
	return nil
}

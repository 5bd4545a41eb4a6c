package bot

import (
	"context"
	"fmt"

	"salvage/internal/backlog"
	"salvage/internal/machine/workspace"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// update merges a draft's target into it, or restacks it if its parent was merged.
func (r request) update(ctx context.Context) (answer, error) {
	if err := r.checkOnPull(ctx); err != nil {
		return answer{}, err
	}
	pull, slug := r.subject.Pull, r.subject.DraftSlug()
	if _, err := r.session.Workspace.Admit(ctx, workspace.Origin{Pulls: []work.Pull{pull}}); err != nil {
		return answer{}, err
	}
	if slug == "" {
		return answer{}, fault.Refuse("`/salvage update` is for Salvage's own drafts, and it pushes to nobody else's branch")
	}
	task, err := r.session.Backlog.RequestUpdate(ctx, slug, r.subject.Issue.Title)
	if err != nil {
		return answer{}, err
	}
	// GitHub closes a draft whose parent's branch is deleted, and a restack replaces it.
	newest, _ := r.session.Backlog.StatusOfPull(r.subject).PendingDraft()
	switch willBeReplaced := task.StackBase.Restack && pull.Number == newest.Pull; {
	case task.Skip.Reason.Waits():
		return answer{text: "**Not updated.** " + render.Text(render.Skip(task.Task, task.Skip))}, nil
	case !pull.Open && !willBeReplaced:
		return answer{}, backlog.CheckOpen(pull)
	}
	r.announce(ctx, "Updating the draft", keepsWork)
	task.Notes = r.asked.Words
	report, err := r.session.TaskRunner().Run(ctx, task)
	return answer{text: r.updated(report)}, err
}

// updated says what came of an update.
func (b bot) updated(report work.Report) string {
	switch {
	case report.Outcome == work.Skipped:
		return "**Nothing was pushed.** " + render.Text(report.Reason)
	case !report.Outcome.Delivered() || report.Delivery.Pull == 0:
		return "**Not updated.** The draft's head is as it was.\n\n" + b.verdictOf(report)
	}
	text := fmt.Sprintf("**Updated.** [The draft](%s) now has all of %s, and the verdict on %s is %s.",
		report.Delivery.PullURL, render.Code(report.BaseBranch), shortSHA(report.Work.Commit), report.Verdict)
	if report.Rechecked {
		return text + " No agent was needed."
	}
	return text + " The agent changed the work to make it fit, so review that commit."
}

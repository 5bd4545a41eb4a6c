package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/machine/workspace"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// update merges a draft's target into it, or carries it down from a lower draft that was merged.
func (r request) update(ctx context.Context) (answer, error) {
	if !r.issue.IsPull {
		return answer{}, r.needsPull(ctx)
	}
	if _, err := r.repo.Admit(ctx, workspace.Origin{Pulls: []work.Pull{r.pull}}); err != nil {
		return answer{}, err
	}
	if !r.isDraft() {
		return answer{}, fault.Refuse("`/salvage update` is for Salvage's own drafts, and it pushes to nobody else's branch")
	}
	a, err := r.place(ctx, r.slug())
	switch {
	case err != nil:
		return answer{}, err
	case a.Skip.Reason.Waits():
		return answer{text: "**Not updated.** " + render.Text(render.Skip(a.Task, a.Skip))}, nil
	case !r.pull.Open && (!a.StackBase.Moves || r.pull.Number != r.draftNumber()):
		return answer{}, backlog.CheckOpen(r.pull)
	}
	r.announce(ctx, "Updating the draft", " Cancelling the run keeps what it has done.")
	a.Notes = r.notes
	report, err := r.repo.Run(ctx, a)
	return answer{text: r.updated(report)}, err
}

// checkOpen refuses a closed pull request. GitHub reopens none whose target is gone.
func (r request) checkOpen() error {
	if _, there := r.repo.History.Branches[r.pull.BaseBranch]; !there && r.isDraft() && !r.pull.Open && !r.pull.Merged &&
		strings.HasPrefix(r.pull.BaseBranch, work.BranchPrefix) && r.name != cmdUpdate {
		return fault.Refuse("this draft is closed, and its target is gone; comment `/salvage update` to have it replaced")
	}
	return backlog.CheckOpen(r.pull)
}

func (r request) slug() string { return strings.TrimPrefix(r.pull.HeadBranch, work.BranchPrefix) }

// draftNumber is that of the task's newest draft, or 0.
func (r request) draftNumber() int {
	last, _ := plan.Status{History: r.repo.History.Of(r.slug())}.PendingDraft()
	return last.Pull
}

// place gives the request to update a task's draft.
func (r request) place(ctx context.Context, slug string) (plan.Request, error) {
	task, err := r.taskOf(ctx, r.repo.History.Of(slug))
	if err != nil {
		return plan.Request{}, err
	}
	return r.repo.Place(ctx, plan.Request{Task: task, Update: true})
}

// updated says what came of an update.
func (r request) updated(report work.Report) string {
	target, d := render.Code(report.BaseBranch), report.Delivery
	switch {
	case report.Outcome == work.Skipped:
		return "**Nothing was pushed.** " + render.Text(report.Reason)
	case !report.Outcome.Delivered() || d.Pull == 0:
		here := report.Task.Issue == r.issue.Number || report.Task.Issue == 0
		return "**Not updated.** The draft's head is as it was.\n\n" + render.Reply(report, r.Links, here)
	}
	text := fmt.Sprintf("**Updated.** [The draft](%s) now has all of %s, and the verdict on %s is %s.",
		d.PullURL, target, render.Code(fmt.Sprintf("%.7s", report.Work.Commit)), report.Verdict)
	if report.Rechecked {
		return text + " No agent was needed."
	}
	return text + " The agent changed the work to make it fit, so review that commit."
}

// carryDown readies a draft that was built on another for merging, and gives the request with its new head. It gives an
// answer instead if a person has to look first.
func (r request) carryDown(ctx context.Context) (request, *answer, error) {
	status := plan.Status{History: r.repo.History.Of(r.slug())}
	lower, onDraft := status.Parent(), strings.HasPrefix(r.pull.BaseBranch, work.BranchPrefix)
	if !r.isDraft() || lower.Task == "" && (!onDraft || len(status.Records) > 0) {
		return r, nil, nil
	}
	a, err := r.place(ctx, r.slug())
	switch {
	case err != nil:
		return r, nil, err
	case !a.StackBase.Moves && !onDraft: // a person has retargeted it
		return r, nil, nil
	case a.Skip.Reason.Waits():
		return r, nil, fault.Refuse("this draft stands on another. %s", render.Skip(a.Task, a.Skip))
	case !a.Mergeable(r.pull.BaseBranch):
		first := "the draft of " + r.pull.BaseBranch
		if number := cmp.Or(a.StackBase.Parent.Pull, lower.Pull); number != 0 {
			first = fmt.Sprintf("draft %d", number)
		}
		return r, nil, fault.Refuse("this draft stands on another, and is never merged into that one's branch; "+
			"merge %s first", first)
	}
	r.announce(ctx, "The draft below was merged, so this one is carried down first", "")
	report, err := r.repo.Run(ctx, a)
	switch {
	case err != nil:
		return r, nil, err
	case r.Role == HandsOff && report.Outcome != work.Skipped:
		return r, &answer{}, nil
	case r.Role == HandsOff:
		r.pull.BaseBranch = cmp.Or(a.StackBase.Onto, lower.Root)
		return r, nil, nil
	case report.Outcome == work.Skipped:
		r.pull, err = r.GitHub.Pull(ctx, r.pull.Number)
		if err == nil && strings.HasPrefix(r.pull.BaseBranch, work.BranchPrefix) {
			err = fault.Refuse("this draft could not be carried down. %s", report.Reason)
		}
		return r, nil, err
	case report.Verdict != work.Green || report.Delivery.Pull != r.pull.Number || !report.Rechecked:
		text := "**Not merged.** The draft below was merged, so this one had to be carried down.\n\n" + r.updated(report)
		return r, &answer{text, work.ExitIncomplete}, nil
	case r.Role == Publishes:
		const again = "**Not merged yet.** The draft below was merged, so this one was carried down, and its new head is " +
			"green. A head is merged only by a later run than the one that made it, so comment `/salvage merge %s`."
		return r, &answer{text: fmt.Sprintf(again, report.Work.Commit)}, nil
	}
	r.pull.HeadSHA, r.pull.BaseBranch = report.Work.Commit, report.BaseBranch
	return r, nil, nil
}

// uppers lists the tasks whose drafts were built on a task's, and are not known to be dealt with.
func (r request) uppers(slug string) (slugs []string) {
	for _, past := range r.repo.History.All() {
		last, kept := plan.Status{History: past}.PendingDraft()
		if kept && last.Parent.Task != "" && work.Slug(last.Parent.Task) == slug {
			slugs = append(slugs, past.Slug)
		}
	}
	return slugs
}

// carryUppers carries down the drafts that stood on the one just merged, and says what came of each. The merge stands
// whatever happens to them.
func (r request) carryUppers(ctx context.Context) (text string) {
	if !r.isDraft() {
		return ""
	}
	for _, slug := range r.uppers(r.slug()) {
		a, err := r.place(ctx, slug)
		if err == nil && !a.StackBase.Moves {
			continue
		}
		var report work.Report
		if err == nil {
			report, err = r.repo.Run(ctx, a)
		}
		text += "\n\nThe draft of " + render.Code(slug) + " stood on this one. "
		switch {
		case errors.Is(err, work.ErrNotCarried):
			text += "It is retargeted. Comment `/salvage update` on it to have it carried down, or leave that to the next sweep."
		case err != nil:
			text += r.failure(err).text + " Comment `/salvage update` on it, or leave it to the next sweep."
		case report.Outcome.Delivered() || report.Outcome == work.Skipped:
			text += r.updated(report)
		default:
			text += "**It could not be carried down.** " + render.Text(report.Reason) +
				" Comment `/salvage continue` on it to have the agent go on."
		}
	}
	return text
}

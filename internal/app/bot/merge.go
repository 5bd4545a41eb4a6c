package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/command"
	"salvage/internal/command/merge"
	"salvage/internal/command/publish"
	"salvage/internal/text/render"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// merge merges the pull request, pinned to its verified head.
func (r request) merge(ctx context.Context) (answer, error) {
	if r.subject.Pull.Merged && r.Role() == command.PublishingJob { // by an earlier try of this job, perhaps
		return answer{text: "**Merged** already, into " + render.Code(r.subject.Pull.BaseBranch) + "."}, nil
	}
	if err := r.checkOnPull(ctx); err != nil {
		return answer{}, err
	}
	announce := func(doing string) { r.announce(ctx, doing, "") }
	words := strings.Fields(r.asked.Argument)
	// A phone turns two hyphens into a dash.
	named := slices.DeleteFunc(slices.Clone(words), func(w string) bool {
		return strings.EqualFold(w, "--force") || strings.EqualFold(w, "—force")
	})
	pull := r.session.MergePull(announce)
	pull.Force = len(named) < len(words)
	m, err := pull.Run(ctx, r.subject, strings.Join(named, " "))
	switch {
	case err != nil:
		return answer{}, err
	case m.Update != nil:
		return r.stoppedByUpdate(m), nil
	case m.Result == merge.NotGreen:
		text := "**Not merged.** " + render.Code(m.Branch) + " has moved since this work left it, and the result " +
			"of merging is not green. To mend that, " + r.catchUp() + ".\n\n"
		unpushed := work.RunLinks{Run: r.Links.Run, RunURL: r.Links.RunURL} // GitHub has no page for that commit
		return answer{text + render.Verification(m.Evidence, unpushed), work.ExitIncomplete}, nil
	case m.Queued:
		const queued = "**Queued.** The verified commit %s is in the merge queue of %s, and GitHub merges it from there."
		return answer{text: fmt.Sprintf(queued, shortSHA(m.Work), render.Code(m.Branch))}, nil
	case m.Result == merge.Merged:
		return answer{text: r.merged(m) + r.restacked(m.Children)}, nil
	}
	return answer{}, r.refusalOf(m.Merge)
}

// refusalOf says why a merge has stopped. It returns nil where the first of two jobs has done its part.
func (r request) refusalOf(m merge.Merge) error {
	switch m.Result {
	case merge.Objected:
		return fault.Refuse("%s. Merge again once that is settled, or comment `/salvage merge --force`", m.Detail)
	case merge.Conflict:
		return fault.Refuse("%s has moved, and merging gives conflicts in %s; to resolve them, %s",
			m.Branch, spell.Few(m.Paths), r.catchUp())
	case merge.AlreadyMerged:
		return fault.Refuse("%s already has all of this work; close the pull request", m.Branch)
	case merge.Unrelated:
		return fault.Refuse("this pull request shares no history with %s", m.Branch)
	case merge.NoGates:
		return fault.Refuse("%s has moved, and there are no gates that could verify the result; set `verify`", m.Branch)
	case merge.BranchMoving:
		return fault.Refuse("%s keeps moving, so the result could not be verified; try again when it is quiet", m.Branch)
	default:
		return nil
	}
}

// catchUp says in a clause how the pull request gets its base's newer commits.
func (r request) catchUp() string {
	if r.subject.DraftSlug() != "" {
		return "comment `/salvage update`"
	}
	return "bring the branch up to date, then comment `/salvage verify`"
}

func (r request) stoppedByUpdate(m merge.PullMerge) answer {
	update, why := *m.Update, render.Sentence(m.WhyUpdate+", so this draft had to be updated")
	switch {
	case r.Role() == command.FirstJob:
		return answer{}
	case m.OnlyMergedIn:
		const again = "**Not merged yet.** %s Its new head is green. A head is merged only by a later run than the one " +
			"that made it, so comment `/salvage merge %s`."
		return answer{text: fmt.Sprintf(again, why, update.Work.Commit)}
	}
	return answer{"**Not merged.** " + why + "\n\n" + r.updated(update), work.ExitIncomplete}
}

func (r request) merged(m merge.PullMerge) string {
	text := fmt.Sprintf("**Merged** the verified commit %s into %s as %s.",
		shortSHA(m.Work), render.Code(m.Branch), m.Landed)
	if m.Evidence.Verdict != "" {
		text += " The base had moved, and the gates passed on the result too."
	}
	if r.session.Options.AppID == "" {
		text += "\n\nA merge made with the job's token starts no workflows, so CI and deployments will not run for " +
			"it. With `app_id` and `app_private_key`, they do."
	}
	return text
}

// restacked says what came of each draft that stood on the merged one.
func (r request) restacked(children []merge.Child) (text string) {
	for _, child := range children {
		text += "\n\nThe draft of " + render.Code(child.Slug) + " stood on this one. "
		switch report := child.Report; {
		case errors.Is(child.Err, publish.ErrOnlyRetargeted):
			text += "It is retargeted. Comment `/salvage update` on it to have it restacked, or leave that to the next sweep."
		case child.Err != nil:
			text += r.failure(child.Err).text + " Comment `/salvage update` on it, or leave it to the next sweep."
		case report.Outcome.Delivered() || report.Outcome == work.Skipped:
			text += r.updated(report)
		default:
			text += "**It could not be restacked.** " + render.Text(report.Reason) +
				" Comment `/salvage continue` on it to have the agent go on."
		}
	}
	return text
}

package bot

import (
	"context"
	"fmt"

	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// status shows what is kept for the issue or pull request.
func (r request) status(ctx context.Context) (answer, error) {
	statuses, err := r.session.Backlog.StatusesOf(ctx, r.subject)
	head, status := r.subject.Pull.HeadSHA, work.Status{}
	if err == nil && r.subject.Issue.IsPull {
		status, err = r.Client.Status(ctx, head)
	}
	if err != nil {
		return answer{}, err
	}
	return answer{text: render.Kept(head, status, statuses)}, nil
}

// discard closes the draft and deletes the work.
func (r request) discard(ctx context.Context) (answer, error) {
	statuses, err := r.session.Backlog.StatusesOf(ctx, r.subject)
	if err == nil && len(statuses) == 0 {
		err = fault.Refuse("Salvage keeps no work for this, so there is nothing to discard")
	}
	text := ""
	for _, status := range statuses {
		discarded, err := r.session.GitHub.Discard(ctx, status)
		if err != nil {
			return answer{}, err
		}
		r.warn(discarded.IssueErr)
		done := fmt.Sprintf("deleted %d refs", len(status.Refs))
		if discarded.ClosedDraft.Number != 0 {
			done = fmt.Sprintf("closed [its draft](%s), %s", discarded.ClosedDraft.URL, done)
		}
		if discarded.DeletedBranch {
			done += ", deleted its branch"
		}
		text += fmt.Sprintf("**Discarded** the task %s: %s.\n\n", render.Code(status.Slug), done)
	}
	text += "Sweeps pass it over until its text changes. `/salvage run` on its issue starts afresh."
	return answer{text: text}, err
}

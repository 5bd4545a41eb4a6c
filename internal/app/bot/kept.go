package bot

import (
	"context"
	"fmt"
	"strings"

	"salvage/internal/backlog/plan"
	"salvage/internal/text/render"
	"salvage/internal/work/fault"
)

// status shows what is kept for the issue or pull request.
func (r request) status(ctx context.Context) (answer, error) {
	statuses, err := r.session.Backlog.StatusesOf(ctx, r.subject)
	if err != nil {
		return answer{}, err
	}
	var parts []string
	if head := r.subject.Pull.HeadSHA; r.subject.Issue.IsPull {
		status, err := r.Client.Status(ctx, head)
		if err != nil {
			return answer{}, err
		}
		text := "has no verdict. `/salvage verify` gives it one."
		if status.State != "" {
			text = fmt.Sprintf("has the status %s: %s", render.Code(status.State), render.Text(status.Description))
		}
		parts = append(parts, fmt.Sprintf("The head %s %s", shortSHA(head), text))
	}
	const tasksShown = 10
	for _, status := range statuses[:min(len(statuses), tasksShown)] {
		parts = append(parts, describe(status))
	}
	if len(statuses) == 0 {
		parts = append(parts, "Salvage keeps no work for this. `/salvage run` starts the agent on it.")
	}
	return answer{text: strings.Join(parts, "\n\n")}, nil
}

func describe(status plan.Status) string {
	text := "**Task " + render.Code(status.Slug) + "**"
	if draft := status.Draft(); draft.Open {
		text += fmt.Sprintf(" has [an open draft](%s).", draft.URL)
	}
	const runsShown = 10
	text += "\n\n| Run | Outcome | Ending | Verdict | Proof | Kept in |\n|---|---|---|---|---|---|"
	for _, record := range status.Records[max(0, len(status.Records)-runsShown):] {
		kept, outcome := "", string(record.Outcome)
		if status.Holds(record) {
			kept = render.Text(record.Ref)
		}
		if record.Discarded {
			outcome = "discarded"
		}
		text += fmt.Sprintf("\n| %s | %s | %s | %s | %s | %s |", render.Text(record.Run), render.Text(outcome),
			render.Text(string(record.Ending)), render.Text(string(record.Verdict)),
			render.Text(render.ProofWord(record.Proved(), record.Warnings)), kept)
	}
	if record, found := status.Unfinished(); found {
		text += fmt.Sprintf("\n\nThe newest work that is in no draft is %s. "+
			"`/salvage continue` goes on from it, and this fetches it:\n\n%s",
			shortSHA(record.Commit), render.Block(render.FetchCommand(record.Ref, record.Commit)))
	}
	return text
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

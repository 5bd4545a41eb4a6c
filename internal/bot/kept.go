package bot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"salvage/internal/app"
	"salvage/internal/history"
	"salvage/internal/render"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// status shows what is kept for the issue or pull request.
func (r *request) status(ctx context.Context) (answer, error) {
	standings, err := r.standings(ctx)
	if err != nil {
		return answer{}, err
	}
	var parts []string
	if r.issue.IsPull {
		status, err := r.forge.Status(ctx, r.pull.HeadSHA)
		if err != nil {
			return answer{}, err
		}
		text := "has no verdict. `/salvage verify` gives it one."
		if status.State != "" {
			text = fmt.Sprintf("has the status %s: %s", render.Code(status.State), render.Text(status.Description))
		}
		parts = append(parts, fmt.Sprintf("The head %s %s", render.Code(fmt.Sprintf("%.7s", r.pull.HeadSHA)), text))
	}
	const tasksShown = 10
	for _, standing := range standings[:min(len(standings), tasksShown)] {
		parts = append(parts, r.describe(standing))
	}
	if len(standings) == 0 {
		parts = append(parts, "Salvage keeps no work for this. `/salvage run` starts the agent on it.")
	}
	return answer{text: strings.Join(parts, "\n\n")}, nil
}

func (r *request) describe(standing history.Standing) string {
	text := "**Task " + render.Code(standing.Slug) + "**"
	if draft, open := standing.Draft(); open {
		text += fmt.Sprintf(" has [an open draft](%s).", draft.URL)
	}
	const runsShown = 10
	text += "\n\n| Run | Outcome | Ending | Verdict | Kept in |\n|---|---|---|---|---|"
	for _, record := range standing.Records[max(0, len(standing.Records)-runsShown):] {
		kept, outcome := "", string(record.Outcome)
		if standing.Holds(record) {
			kept = render.Text(record.Ref)
		}
		if record.Discarded {
			outcome = "discarded"
		}
		text += fmt.Sprintf("\n| %s | %s | %s | %s | %s |", render.Text(record.Run), render.Text(outcome),
			render.Text(string(record.Ending)), render.Text(string(record.Verdict)), kept)
	}
	if record, found := standing.Unfinished(); found {
		text += fmt.Sprintf("\n\nThe newest work that is in no draft is %s. `/salvage continue` goes on from it, and this fetches it:\n\n%s",
			render.Code(fmt.Sprintf("%.7s", record.Commit)), render.Block(render.FetchCommand(record.Ref, record.Commit)))
	}
	return text
}

// discard closes the draft and deletes the work. It leaves one record, so that no sweep starts the task again.
func (r *request) discard(ctx context.Context) (answer, error) {
	standings, err := r.standings(ctx)
	switch {
	case err != nil:
		return answer{}, err
	case len(standings) == 0:
		return answer{}, app.Refuse("Salvage keeps no work for this, so there is nothing to discard")
	}
	var parts []string
	for _, standing := range standings {
		text, err := r.discardTask(ctx, standing)
		if err != nil {
			return answer{}, err
		}
		parts = append(parts, text)
	}
	return answer{text: strings.Join(parts, "\n\n") + "\n\nSweeps pass it over until its text changes. `/salvage run` on its issue starts afresh."}, nil
}

func (r *request) discardTask(ctx context.Context, standing history.Standing) (string, error) {
	var done []string
	draft, open := standing.Draft()
	if open {
		if err := r.forge.ClosePull(ctx, draft.Number); err != nil {
			return "", err
		}
		done, draft.Open = append(done, fmt.Sprintf("closed [its draft](%s)", draft.URL)), false
		standing.Pulls = []work.Pull{draft}
	}
	last := standing.Last()
	marker := history.Record{
		Format: history.Format, Run: standing.FreeRun(r.site.Run), Time: time.Now().UTC(), Discarded: true,
		Task: cmp.Or(last.Task, standing.Slug), Title: last.Title, Hash: last.Hash, File: last.File, Issue: last.Issue, Prompt: last.Prompt,
		OwnIssue: standing.OwnIssue(), Outcome: work.Skipped, Reason: "The work was discarded.",
	}
	note, err := r.session.Vault.EmptyCommit(ctx, marker.Message())
	if err != nil {
		return "", err
	}
	updates := []vault.Update{{Ref: history.RecordRef(marker.Task, marker.Run), New: note}}
	for _, ref := range slices.Sorted(maps.Keys(standing.Refs)) {
		updates = append(updates, vault.Update{Ref: ref, Old: standing.Refs[ref]})
	}
	done = append(done, fmt.Sprintf("deleted %d refs", len(standing.Refs)))
	// A branch with somebody's commit that no pull request holds is not Salvage's to delete.
	if standing.BranchHead != "" && !standing.InUse() {
		updates = append(updates, vault.Update{Ref: "refs/heads/" + work.BranchPrefix + standing.Slug, Old: standing.BranchHead})
		done = append(done, "deleted its branch")
	}
	if _, err := r.session.Vault.Push(ctx, updates...); err != nil {
		return "", fmt.Errorf("delete the refs of %s: %w", standing.Slug, err)
	}
	if marker.OwnIssue != 0 {
		if err := r.forge.CloseIssue(ctx, marker.OwnIssue); err != nil {
			r.Console.Warn("%s", app.Explain(err))
		}
	}
	return fmt.Sprintf("**Discarded** the task %s: %s.", render.Code(standing.Slug), strings.Join(done, ", ")), nil
}

package forge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/work"
)

// Discarded is what Discard did besides deleting the task's refs.
type Discarded struct {
	ClosedDraft   work.Pull
	DeletedBranch bool
	// IssueErr is why the task's own issue is still open.
	IssueErr error
}

// Discard closes a task's draft and deletes its work. It leaves one record, so that no sweep starts the task again.
func (g *GitHub) Discard(ctx context.Context, s plan.Status) (done Discarded, err error) {
	if draft := s.Draft(); draft.Open {
		if err := g.client.ClosePull(ctx, draft.Number); err != nil {
			return done, err
		}
		draft.Open = false
		done.ClosedDraft, s.Pulls = draft, []work.Pull{draft}
	}
	last := s.Last()
	record := history.Record{
		Format: history.Format, Run: s.FreeRun(g.links.Run), Time: time.Now().UTC(), Discarded: true, ListsPoints: true,
		Task: cmp.Or(last.Task, s.Slug), Title: last.Title, Hash: last.Hash, File: last.File,
		Issue: last.Issue, Prompt: last.Prompt, OwnIssue: s.OwnIssue(), DiscardedParcels: s.Parcels(),
		Facts: work.Facts{Outcome: work.Skipped, Reason: "The work was discarded."},
	}
	commit, err := g.Vault.EmptyCommit(ctx, record.Message())
	if err != nil {
		return done, err
	}
	updates := []vault.Update{{Ref: history.RecordRef(record.Task, record.Run), New: commit}}
	for _, ref := range slices.Sorted(maps.Keys(s.Refs)) {
		updates = append(updates, vault.Update{Ref: ref, Old: s.Refs[ref]})
	}
	// A branch with somebody's commit that no pull request holds is not Salvage's to delete.
	if s.BranchHead != "" && !s.BranchHasWork() {
		updates = append(updates, vault.Update{Ref: "refs/heads/" + work.BranchPrefix + s.Slug, Old: s.BranchHead})
		done.DeletedBranch = true
	}
	if _, err := g.Vault.Push(ctx, updates...); err != nil {
		return done, fmt.Errorf("delete the refs of %s: %w", s.Slug, err)
	}
	if record.OwnIssue != 0 {
		done.IssueErr = g.client.CloseIssue(ctx, record.OwnIssue)
	}
	return done, nil
}

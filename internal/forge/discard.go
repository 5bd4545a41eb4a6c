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
	"salvage/internal/work/fault"
)

// Discarded is what Discard did besides deleting the task's refs.
type Discarded struct {
	ClosedDraft   work.Pull
	DeletedBranch bool
	// IssueErr is why the task's own issue is still open.
	IssueErr error
}

// Discard also closes the issue that Salvage opened for the task.
func (g *GitHub) Discard(ctx context.Context, s plan.Status) (done Discarded, err error) {
	drafts := s.Drafts()
	if draft := s.Draft(); draft.Open {
		if err := g.client.ClosePull(ctx, draft.Number); err != nil {
			return done, err
		}
		draft.Open = false
		done.ClosedDraft, s.Pulls = draft, []work.Pull{draft}
	}
	// A branch with somebody's commit that no pull request holds is not Salvage's to delete. And GitHub would close the
	// drafts of other tasks along with the branch that they target.
	done.DeletedBranch = s.BranchHead != "" && !s.BranchHasWork() && len(plan.ChildrenOf(g.History, s.Slug)) == 0
	err = g.deleteWork(ctx, s, drafts, done.DeletedBranch)
	if err == nil && s.OwnIssue() != 0 {
		done.IssueErr = g.client.CloseIssue(ctx, s.OwnIssue())
	}
	return done, err
}

// Discard refuses a branch that holds the only copy of a person's commit.
func (l Local) Discard(ctx context.Context, s plan.Status) (Discarded, error) {
	if s.InReview() && !s.Made(s.BranchHead) {
		return Discarded{}, fault.Refuse("%s has a commit that Salvage did not make; to lose that too, first run: "+
			"git branch -D %[1]s", work.BranchPrefix+s.Slug)
	}
	done := Discarded{DeletedBranch: s.BranchHead != ""}
	return done, l.deleteWork(ctx, s, s.Drafts(), done.DeletedBranch)
}

// deleteWork puts one record in the place of all of a task's refs.
func (r Repository) deleteWork(ctx context.Context, s plan.Status, drafts []history.Draft, andBranch bool) error {
	last := s.Last()
	record := history.Record{
		Format: history.Format, Run: s.FreeRun(r.Run), Time: time.Now().UTC(), Discarded: true, ListsPoints: true,
		Task: cmp.Or(last.Task, s.Slug), Title: last.Title, Hash: last.Hash, File: last.File,
		Issue: last.Issue, Prompt: last.Prompt, OwnIssue: s.OwnIssue(), DiscardedParcels: s.Parcels(), Drafts: drafts,
		Facts: work.Facts{Outcome: work.Skipped, Reason: "The work was discarded."},
	}
	commit, err := r.Vault.EmptyCommit(ctx, record.Message())
	if err != nil {
		return err
	}
	updates := []vault.Update{{Ref: history.RecordRef(record.Task, record.Run), New: commit}}
	for _, ref := range slices.Sorted(maps.Keys(s.Refs)) {
		updates = append(updates, vault.Update{Ref: ref, Old: s.Refs[ref]})
	}
	if andBranch {
		updates = append(updates, vault.Update{Ref: "refs/heads/" + work.BranchPrefix + s.Slug, Old: s.BranchHead})
	}
	if _, err := r.Vault.Push(ctx, updates...); err != nil {
		return fmt.Errorf("delete the refs of %s: %w", s.Slug, err)
	}
	return nil
}

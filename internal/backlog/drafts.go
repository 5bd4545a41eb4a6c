package backlog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"salvage/internal/backlog/plan"
	"salvage/internal/backlog/stack"
	"salvage/internal/work"
)

// recallRecent reads whether some tasks' recent drafts were merged or closed, which their pruned refs no longer tell.
func (b Backlog) recallRecent(ctx context.Context, all statuses, slugs []string) {
	slugs = slices.DeleteFunc(slugs, func(slug string) bool {
		last, _ := all[slug].PendingDraft()
		known := all[slug].InReview() || all[slug].DraftOf(last).Number != 0
		return known || last.Pull == 0 || time.Since(last.Time) > plan.Month
	})
	b.warnIf(b.Tracker.Recall(ctx, all, slugs), "Whether some drafts were merged or closed could not be read")
}

// recallNeeded reads the closed drafts that a task may wait for or stand on, however old they are. A need that was
// merged is met, and one that was closed is not.
func (b Backlog) recallNeeded(ctx context.Context, requests []plan.Request, all statuses) error {
	seen, unread := map[work.ParentDraft]bool{}, map[string]bool{}
	var want func(draft work.ParentDraft)
	want = func(draft work.ParentDraft) {
		slug := work.Slug(draft.Task)
		last, _ := all[slug].PendingDraft()
		number := cmp.Or(draft.Pull, last.Pull)
		if draft.Task == "" || number == 0 || seen[draft] {
			return
		}
		seen[draft] = true
		i := slices.IndexFunc(all[slug].Pulls, func(p work.Pull) bool { return p.Number == number })
		if i < 0 {
			unread[slug] = true
		}
		// Unless it is open, it may have been merged into its own parent.
		if i < 0 || !all[slug].Pulls[i].Open {
			want(last.Parent)
		}
	}
	for _, s := range all {
		if last, kept := s.PendingDraft(); kept {
			want(last.Parent)
		}
	}
	for _, r := range requests {
		if r.Skip.Reason == plan.Due {
			for _, need := range r.Task.Needs {
				want(work.ParentDraft{Task: need})
			}
		}
	}
	return b.Tracker.Recall(ctx, all, slices.Sorted(maps.Keys(unread)))
}

// findDraftsToUpdate marks the swept tasks' open drafts that a person could not merge as they are: they conflict with
// their target, or would bring back a commit that it has dropped.
func (b Backlog) findDraftsToUpdate(ctx context.Context, requests []plan.Request, all statuses) error {
	tipAndHead := map[string][2]string{}
	for _, r := range requests {
		s := all.of(r)
		last, tip := s.LastDrafted(), b.History.Branches[s.Draft().BaseBranch]
		nothingMoved := s.BranchHead == last.Commit && tip == last.Upstream
		if r.Swept && s.BranchHead != "" && tip != "" && !nothingMoved {
			tipAndHead[s.Slug] = [2]string{tip, s.BranchHead}
		}
	}
	// One fetch serves all drafts.
	if _, err := b.Vault.ForkPoints(ctx, slices.Collect(maps.Values(tipAndHead))); err != nil {
		return err
	}
	var failure error
	for slug, pair := range tipAndHead {
		s := all[slug]
		combined, err := stack.Combine(ctx, b.Vault, stack.Work{Head: s.BranchHead, Upstream: s.Upstream()}, pair[0])
		if !errors.Is(err, stack.ErrUnrelated) {
			failure = cmp.Or(failure, err)
		}
		s.NeedsUpdate = err == nil && !combined.UpToDate && (combined.Any() || combined.Rewritten())
		all[slug] = s
	}
	return failure
}

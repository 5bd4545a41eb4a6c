package stack

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/git/vault"
)

// Held is how much of some work a branch has.
type Held struct {
	// All says that it has the whole, and Adapted that somebody changed it as they merged it.
	All, Adapted bool
	// Rest is the part of the work that it lacks.
	Rest Work
}

// Holds returns how much of a task's work has been merged into a tip, whatever was edited since. It tells that by
//
//  1. the work's head being in the tip's history;
//  2. the tip's files having all of the work's changes;
//  3. a commit with the task's trailer, which has the changes of the work or of an earlier part of it.
func Holds(ctx context.Context, v *vault.Vault, tip, slug string, w Work) (Held, error) {
	start, err := FindStart(ctx, v, w, tip)
	switch {
	case errors.Is(err, ErrUnrelated):
		return Held{Rest: w}, nil
	case err != nil:
		return Held{}, err
	case start.MergeBase == w.Head || hasChanges(ctx, v, tip, start.Commit, w.Head):
		return Held{All: true}, nil
	}
	marked, err := v.Read().Marked(ctx, slug, w.Head, tip)
	if err != nil || len(marked) == 0 {
		return Held{Rest: w}, err
	}
	ownCommits, err := v.Read().Line(ctx, start.Commit, w.Head)
	for _, own := range ownCommits {
		hasThisPart := func(m vault.Dated) bool { return hasChanges(ctx, v, m.Commit, start.Commit, own.Commit) }
		if slices.ContainsFunc(marked, hasThisPart) {
			return Held{All: own.Commit == w.Head, Rest: Work{Head: w.Head, Upstream: own.Commit}}, nil
		}
	}
	// A marked commit that is newer than the work was made from it.
	adapted := len(ownCommits) > 0 && marked[0].Time >= ownCommits[0].Time
	return Held{All: adapted, Adapted: adapted, Rest: w}, err
}

// HoldsDraft reports whether all of a task's draft has been merged into a tip, also if its branch has been deleted
// since.
func HoldsDraft(ctx context.Context, v *vault.Vault, tip string, h history.History) (bool, error) {
	last := h.LastDrafted()
	head := cmp.Or(h.BranchHead, last.Commit)
	if head == "" {
		return false, nil
	}
	if collected := v.Read().Resolve(ctx, head+"^{commit}") == ""; collected {
		marked, err := v.Read().Marked(ctx, h.Slug, last.Base, tip)
		return len(marked) > 0, err
	}
	held, err := Holds(ctx, v, tip, h.Slug, Work{Head: head, Upstream: last.Upstream})
	return held.All, err
}

// hasChanges reports whether applying the change from one commit to another would leave a third as it is.
func hasChanges(ctx context.Context, v *vault.Vault, holder, from, to string) bool {
	merged, err := v.Merge(ctx, from, to, holder)
	return err == nil && !merged.Any() && merged.Tree == v.Read().Resolve(ctx, holder+"^{tree}")
}

// Reverted reports whether a tip, into which some work was merged, has had all of it taken out again. It goes back
// through the commits that touch the work's files, until one has all of the work or none of it.
func Reverted(ctx context.Context, v *vault.Vault, tip, slug string, w Work) (bool, error) {
	changed, err := v.Read().Diff(ctx, w.Upstream, w.Head)
	if err != nil || len(changed) == 0 {
		return false, err
	}
	// A revert touches all of the files, so some are enough to find it.
	const enough = 100
	paths := slices.Sorted(maps.Keys(changed))
	commits, err := v.Read().Touching(ctx, w.Upstream, tip, paths[:min(len(paths), enough)])
	marked, unread := v.Read().Marked(ctx, slug, w.Upstream, tip)
	if err := errors.Join(err, unread); err != nil {
		return false, err
	}
	for _, c := range commits {
		switch {
		case hasChanges(ctx, v, c.Commit, w.Head, w.Upstream):
			return true, nil
		case slices.Contains(marked, c) || hasChanges(ctx, v, c.Commit, w.Upstream, w.Head):
			return false, nil
		}
	}
	return false, nil
}

package stack

import (
	"context"
	"fmt"

	"salvage/internal/backlog/history"
	"salvage/internal/git/vault"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// This file makes the commits that an agent starts from, where that is not simply a branch's tip.

// Update is a draft with its target merged in:
//
//	U---W1---W2---X   the draft, and the update X
//	 \           /
//	  T1-------T2     its target
//
// No commit of the draft is rewritten, so a reviewer's checkout and comments stay valid.
type Update struct {
	// Commit is X, and Tip is T2. Commit is empty if there is nothing to merge, or nothing left of the draft.
	Commit, Tip string
	work.Conflicts
	// UpToDate says that the draft has all of its target. AllInTarget says that the target has all of the draft.
	UpToDate, AllInTarget bool
}

// MergeTarget merges a tip into a draft. The work is the draft's head, or kept work that stands on that head.
func MergeTarget(ctx context.Context, v *vault.Vault, draftHead string, w Work, tip string) (Update, error) {
	const message = "Merge the draft's target\n"
	combined, err := Combine(ctx, v, w, tip)
	if err != nil || combined.UpToDate {
		return Update{Tip: tip, UpToDate: combined.UpToDate}, err
	}
	if !combined.Any() && combined.Tree == v.Read().Resolve(ctx, tip+"^{tree}") {
		return Update{Tip: tip, AllInTarget: true}, nil
	}
	parents := []string{draftHead, tip}
	if v.Read().IsAncestor(ctx, tip, draftHead) { // the target has only lost commits
		parents = parents[:1]
	}
	commit, err := v.Commit(ctx, combined.Tree, message, parents...)
	return Update{Commit: commit, Tip: tip, Conflicts: combined.Conflicts}, err
}

// JoinMessage is that of the commit that Join makes. A job that publishes makes that commit again, and comes to the
// same one only with the same words.
const JoinMessage = "Merge the base branch\n"

// Join returns a parent draft's head with the base branch merged in, for a task that needs the work of both. It returns
// "" if the parent has all of the base.
func Join(ctx context.Context, v *vault.Vault, parent Work, base vault.Branch) (string, error) {
	combined, err := Combine(ctx, v, parent, base.Tip)
	switch {
	case err != nil || combined.UpToDate:
		return "", err
	case combined.Any():
		return "", fmt.Errorf("merging %s into it gives conflicts in %s", base.Name, spell.Few(combined.Conflicting))
	}
	return v.Commit(ctx, combined.Tree, JoinMessage, parent.Head, base.Tip)
}

// ApplyKept puts the work that a run kept onto a base: the target's tip, or the head of the task's draft. It returns
// either the commit, or the files in which the work no longer fits.
func ApplyKept(ctx context.Context, v *vault.Vault, kept history.Record, base string) (string, []string, error) {
	if err := v.EnsureCommit(ctx, kept.Commit, kept.Ref, 2); err != nil {
		return "", nil, fmt.Errorf("fetch the work preserved in %s: %w", kept.Ref, err)
	}
	// Of work that holds a merge, a base that has the merged commit lacks only what came after that.
	from := kept.Base
	if kept.Merged != "" {
		shared, err := v.FetchForkPoint(ctx, kept.Merged, base)
		if err != nil {
			return "", nil, fmt.Errorf("fetch the commit that the work in %s merged: %w", kept.Ref, err)
		}
		if shared == kept.Merged {
			from = kept.Merged
		}
	}
	merged, err := v.Merge(ctx, from, kept.Commit, base)
	if err != nil || merged.Any() {
		return "", merged.Conflicting, err
	}
	applied, err := v.SnapshotOfMerge(ctx, base, kept.Merged, merged.Tree, "Resume earlier work\n")
	return applied.Commit, nil, err
}

package engine

import (
	"context"
	"slices"

	"salvage/internal/deliver/publish"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// mostCarries bounds how often one push, or one task's draft, follows a base whose workflow files keep changing.
const mostCarries = 3

// amend gives a snapshot that mends what the remote refused in another.
func (s saver) amend(ctx context.Context, snapshot work.Snapshot, r publish.Refusal) (work.Snapshot, error) {
	if r.Said != "" {
		s.console.Warn("An upload failed, since %s", r.Said)
	}
	if len(r.Files) > 0 {
		return s.trim(ctx, snapshot, r)
	}
	// The agent has resolved the conflicts of its merge, which carrying its commit would bring back.
	if snapshot.Merged != "" && !r.BaseLost {
		if tree, tip, err := s.publisher.MergeTip(ctx, snapshot); err == nil {
			snapshot.Tree, snapshot.Merged = tree, tip
			return s.recommit(ctx, snapshot)
		}
	}
	tree, carry, err := s.publisher.Carry(ctx, s.state.FirstBase(), snapshot)
	if err != nil {
		return snapshot, err
	}
	if !slices.ContainsFunc(s.state.Carries, func(c work.Carry) bool { return c.Onto == carry.Onto }) {
		s.console.Say("%s", render.Carried(*carry))
	}
	snapshot.Tree, snapshot.Merged, snapshot.Carry = tree, "", carry
	return s.recommit(ctx, snapshot)
}

// trim gives a snapshot with the base's versions of the files that the remote refused, now and from now on.
func (s saver) trim(ctx context.Context, snapshot work.Snapshot, r publish.Refusal) (work.Snapshot, error) {
	refused := r.Files
	for _, left := range refused {
		what := "it"
		if left.Replaced {
			what = "that value"
		}
		s.console.Warn("The remote refuses %s (%s), so %s is left out.", left.Path, left.Reason, what)
	}
	if snapshot.Place.Kind == "" { // the worktree's own version of a file in side work may be harmless
		s.tree.Withhold(refused)
	}
	tree, err := s.git.Revert(ctx, s.state.Against(snapshot), snapshot.Commit, work.PathsOf(refused), r.Contents)
	if err != nil {
		return snapshot, err
	}
	listedAgain := func(l work.LeftOut) bool { return slices.Contains(work.PathsOf(refused), l.Path) }
	others := slices.DeleteFunc(slices.Clone(snapshot.LeftOut), listedAgain)
	snapshot.Tree, snapshot.LeftOut = tree, slices.Concat(others, refused)
	return s.recommit(ctx, snapshot)
}

// recommit makes the commit of a snapshot whose tree, base or merged tip has been changed.
func (s saver) recommit(ctx context.Context, changed work.Snapshot) (work.Snapshot, error) {
	made, err := s.git.Recommit(ctx, changed.Commit, s.state.BaseOf(changed), changed.Merged, changed.Tree)
	changed.Commit, changed.Merged, changed.Lines, changed.Changes = made.Commit, made.Merged, made.Lines, nil
	return changed, err
}

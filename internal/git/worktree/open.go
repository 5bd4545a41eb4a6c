package worktree

import (
	"context"
	"slices"

	"salvage/internal/git/worktree/workdir"
)

// Create checks a commit out into an empty directory.
func Create(ctx context.Context, c Config, commit, branch string) (*CheckedOut, error) {
	w := c.newDir()
	state, err := w.Create(ctx, commit, branch, func(state *workdir.State) (ignoreRules []byte, err error) {
		if c.Lender != nil {
			err = c.Lender.dir.LendSubmodules(ctx, c.Lender.origin, w, state)
		}
		if err != nil || len(c.Links) == 0 {
			return nil, err
		}
		return c.Lender.linkEarlierFiles(c.Dir, slices.Clone(c.Links))
	})
	if err != nil {
		return nil, err
	}
	return &CheckedOut{checkout: newCheckout(ctx, c, w, state), commit: commit, disk: state.Disk}, nil
}

// OpenCheckout takes over a checkout of a commit. It returns the tracked paths that differ from the commit: CheckOut
// replaces them, since a verdict is about a commit, and PutBack returns them.
func OpenCheckout(ctx context.Context, c Config, commit string) (_ *Checkout, changed []string, err error) {
	w := c.newDir()
	root, leave, err := w.Enter()
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	state, changed, err := w.TakeOver(ctx, root, commit)
	if err != nil {
		return nil, nil, err
	}
	return newCheckout(ctx, c, w, state), changed, nil
}

// OpenForRescue takes over a worktree in which another tool has worked: all that differs from a commit is work.
// Until a commit is checked out or pinned in it, nothing there is written.
func OpenForRescue(ctx context.Context, c Config, since string) (*Checkout, *Baseline, error) {
	w := c.newDir()
	root, leave, err := w.Enter()
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	state, err := w.TakeOverForRescue(ctx, root, since)
	if err != nil {
		return nil, nil, err
	}
	checkout := newCheckout(ctx, c, w, state)
	return checkout, checkout.baseline, nil
}

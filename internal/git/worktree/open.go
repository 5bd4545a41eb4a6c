package worktree

import (
	"context"
	"slices"

	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/workdir"
)

type (
	// Config says where a tree is and what may be published from it.
	Config = workdir.Config
	// Owner is the user to whom files that Salvage writes in the worktree must belong.
	Owner = scan.Owner
	// Extras is what a new checkout gets from the user's.
	Extras = workdir.Extras
	// Copy is one of those files.
	Copy = workdir.Copy
)

// Create checks a commit out into an empty directory. From a lender, unless that is nil, it takes submodules, and
// links to some of its earlier files.
func Create(
	ctx context.Context, c Config, commit, branch string, lender *Checkout, links ...string,
) (*CheckedOut, error) {
	w := workdir.New(c)
	state, err := w.Create(ctx, commit, branch, func(state *workdir.State) (ignored []string, err error) {
		if lender == nil {
			return nil, w.LendSubmodules(ctx, state, nil, nil)
		}
		if err := w.LendSubmodules(ctx, state, lender.dir, lender.origin); err != nil || len(links) == 0 {
			return nil, err
		}
		return lender.linkEarlierFiles(c.Path, slices.Clone(links))
	})
	if err != nil {
		return nil, err
	}
	return &CheckedOut{checkout: newCheckout(ctx, w, state), commit: commit, disk: state.Disk}, nil
}

// OpenCheckout takes over a checkout of a commit. It returns the tracked paths that differ from the commit: CheckOut
// replaces them, since a verdict is about a commit, and PutBack returns them.
func OpenCheckout(ctx context.Context, c Config, commit string) (_ *Checkout, changed []string, err error) {
	w := workdir.New(c)
	root, leave, err := w.Enter()
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	state, changed, err := w.TakeOver(ctx, root, commit)
	if err != nil {
		return nil, nil, err
	}
	return newCheckout(ctx, w, state), changed, nil
}

// OpenForRescue takes over a worktree in which another tool has worked: all that differs from a commit is work.
// Until a commit is checked out or pinned in it, nothing there is written.
func OpenForRescue(ctx context.Context, c Config, since string) (*Checkout, *Baseline, error) {
	w := workdir.New(c)
	root, leave, err := w.Enter()
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	state, err := w.TakeOverForRescue(ctx, root, since)
	if err != nil {
		return nil, nil, err
	}
	checkout := newCheckout(ctx, w, state)
	return checkout, checkout.baseline, nil
}

// OpenFromBaseline reads the baseline that an earlier process saved, for taking the last snapshot.
func OpenFromBaseline(c Config) (*Baseline, error) {
	w := workdir.New(c)
	state, err := w.LoadBaseline()
	if err != nil {
		return nil, err
	}
	c.Secrets.Add(state.Secrets...)
	b := newBaseline(w, state)
	b.sides.AfterKill()
	return b, nil
}

// Unpin puts back what a process that was killed had moved out of a worktree for the gates, and returns those paths.
// Later steps of the job may have worked there since, so it deletes only what is still as Salvage wrote it. Anything
// else that is in the way goes to the store.
func Unpin(dir, store string) (returned []string, err error) {
	return workdir.New(Config{Path: dir, Store: store}).Recover()
}

// PutBackFound is PutBack for a checkout that a killed process had taken over.
func PutBackFound(ctx context.Context, c Config) error { return workdir.New(c).PutBackFound(ctx) }

// SetAside reports whether a store holds something that was taken out of its worktree and is not back there.
func SetAside(store string) bool {
	return workdir.HoldsAside(store) || Displaced(store) != "" || workdir.OwesPutBack(store)
}

// Displaced returns the directory of what could not stay in a worktree or go back there, or "" if there is nothing.
func Displaced(store string) string {
	if dir := workdir.Displaced(store); confined.Exists(dir) {
		return dir
	}
	return ""
}

package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/machine/rundir"
	"salvage/internal/text/glob"
	"salvage/internal/text/logs"
	"salvage/internal/text/spell"
	"salvage/internal/work/fault"
)

func (w *Workspace) treeConfig(tree rundir.Worktree) worktree.Config {
	w.learning.Do(w.learnSecrets)
	c := worktree.Config{Path: tree.Path, Vault: w.Vault, Store: tree.Store, Secrets: w.Secrets}
	c.Excluded = func(path string) bool { return glob.Match(w.Options.Exclude, path) }
	c.NoteLFS = w.noteLFS
	if w.box != nil {
		c.Owner = (*worktree.Owner)(w.box.User)
	}
	return c
}

func (w *Workspace) noteLFS(f vault.Fetched) {
	if f.Bytes > 0 {
		w.Console.Say("Downloaded %d bytes of LFS objects, which count toward the repository's quota. "+
			"lfs.fetchexclude in .lfsconfig spares those that the gates do not need.", f.Bytes)
	}
	why := "they are not in the repository's own store, or are past the limit on downloads"
	if f.Err != nil {
		why = logs.Brief(w.Secrets, f.Err.Error(), 300)
	}
	if f.Missing > 0 {
		w.lfsWarning.Do(func() {
			w.Console.Warn("%d LFS files are checked out as pointers: %s. If the gates need them, fetch them in `setup`.",
				f.Missing, why)
		})
	}
}

// CheckOut puts the run's worktree at a commit.
func (w *Workspace) CheckOut(ctx context.Context, commit, branch string) (*worktree.CheckedOut, error) {
	if err := w.prepare(ctx); err != nil {
		return nil, err
	}
	switch c := w.treeConfig(w.worktree()); {
	case w.checkout != nil:
	case w.InPlace():
		checkout, changed, err := worktree.OpenCheckout(ctx, c, w.Source.Head)
		if err != nil {
			return nil, err
		}
		if len(changed) > 0 {
			w.Console.Warn("Earlier steps changed %d tracked files (%s). A verdict is about a commit, so those changes are "+
				"set aside until this step ends. If the gates need them, make them in `setup`.", len(changed), spell.Few(changed))
		}
		w.checkout = checkout
	default:
		tree, err := w.create(ctx, c, commit, branch, nil)
		if err == nil {
			w.checkout = tree.Checkout()
		}
		return tree, err
	}
	return w.checkout.CheckOut(ctx, commit, branch)
}

// EarlierFiles lists what the run's worktree held that a fresh one lacks, if it is the user's checkout: ignored or
// untracked files, and checked-out submodules. It is empty until that worktree is opened.
func (w *Workspace) EarlierFiles() []string {
	if w.checkout == nil || !w.InPlace() {
		return nil
	}
	return w.checkout.EarlierFiles()
}

// Fresh makes another checkout for setup and gates only, with nothing in it but the commit and links to some of the
// earlier files. What is written through a link changes the run's worktree. The caller removes the checkout, which for
// a large one goes on in the background.
func (w *Workspace) Fresh(
	ctx context.Context, commit, branch string, links ...string,
) (*worktree.CheckedOut, func(), error) {
	if err := w.prepare(ctx); err != nil {
		return nil, nil, err
	}
	name := w.newName("fresh")
	c := w.treeConfig(rundir.Worktree{Path: w.scratchCheckout(name), Store: w.Folder.Private(name)})
	c.Throwaway = true
	// What this fails to remove goes with the run's folder.
	remove := func() {
		w.box.Forget(c.Path)
		_, _ = confined.RemoveAll(filepath.Dir(c.Path)), confined.RemoveAll(c.Store)
	}
	tree, err := w.create(ctx, c, commit, branch, w.checkout, links...)
	if err != nil {
		remove()
		return nil, remove, err
	}
	w.noteFresh(tree, len(links) > 0)
	return tree, func() {
		if tree.Checkout().Large() {
			go remove()
		} else {
			remove()
		}
	}, nil
}

// OpenForRescue takes over the user's checkout, in which another tool has worked since a commit. Cancelling ctx does
// not keep it from that. Nothing is checked out or put back in one that is moving.
func (w *Workspace) OpenForRescue(ctx context.Context, since string, moving bool) (*worktree.Baseline, error) {
	// Gates that lack their packages say so themselves, once the work is saved.
	if err := w.installPackages(ctx); err != nil {
		w.Console.Warn("%s", fault.Explain(err))
	}
	ctx = context.WithoutCancel(ctx)
	if err := w.enter(ctx); err != nil {
		return nil, err
	}
	if !w.InPlace() {
		c := w.treeConfig(rundir.Worktree{Path: w.Source.Root, Store: w.Folder.Private("found")})
		c.ReadOnly = true
		_, tree, err := worktree.OpenForRescue(ctx, c, since)
		return tree, err
	}
	checkout, tree, err := worktree.OpenForRescue(ctx, w.treeConfig(w.worktree()), since)
	if !moving {
		w.checkout = checkout
	}
	return tree, err
}

// Reopen gives the worktree of a process that was killed, for its last snapshot.
func (w *Workspace) Reopen() (*worktree.Baseline, error) {
	return worktree.OpenFromBaseline(w.treeConfig(w.worktree()))
}

// LeaveAt puts the worktree at a commit for the job's later steps, if they will see it.
func (w *Workspace) LeaveAt(ctx context.Context, commit, branch string) (err error) {
	if w.checkout != nil && w.InPlace() {
		_, err = w.checkout.CheckOut(ctx, commit, branch)
	}
	return err
}

// Discard moves large checkouts into a trash directory, where a person would otherwise wait for their removal.
func (w *Workspace) Discard(trash string) {
	if w.box == nil || w.OwnsCheckout {
		return
	}
	var dirs []string
	left, _ := os.ReadDir(w.scratch) // what is not found here goes with the run's folder
	for _, entry := range left {
		if strings.HasPrefix(entry.Name(), "fresh-") {
			dirs = append(dirs, filepath.Join(w.scratch, entry.Name()))
		}
	}
	if w.checkout != nil && w.checkout.Large() {
		for _, tree := range w.Folder.Worktrees() {
			dirs = append(dirs, tree.Path)
		}
	}
	confined.Discard(trash, dirs...)
}

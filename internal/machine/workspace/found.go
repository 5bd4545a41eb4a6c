package workspace

import (
	"context"

	"salvage/internal/git/worktree"
	"salvage/internal/machine/rundir"
)

// Look reads the user's checkout, in which another tool has worked since a commit, and changes nothing there.
func (w *Workspace) Look(ctx context.Context, since string) (*worktree.Baseline, error) {
	c := w.treeConfig(rundir.Worktree{Path: w.Source.Root, Store: w.Folder.Private(w.newName("look"))})
	c.ReadOnly = true
	_, tree, err := worktree.OpenForRescue(ctx, c, since)
	return tree, err
}

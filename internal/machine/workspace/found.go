package workspace

import (
	"context"

	"salvage/internal/git/worktree"
)

// Look reads the user's checkout, in which another tool has worked since a commit, and changes nothing there.
func (w *Workspace) Look(ctx context.Context, since string) (*worktree.Baseline, error) {
	c := w.treeConfig(w.Source.Root, w.newName("look"))
	c.ReadOnly = true
	_, tree, err := worktree.OpenForRescue(ctx, c, since)
	return tree, err
}

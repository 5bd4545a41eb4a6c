package engine

import (
	"context"
	"errors"

	"salvage/internal/work"
)

// sideWork gives snapshots of the side work that is no candidate yet, and the places whose work the worktree lacks.
// With an error it still gives all that it could read.
func (s saver) sideWork(ctx context.Context, subjects []string) (news []work.Snapshot, apart []work.Place, _ error) {
	sides, err := s.tree.SideWork(ctx)
	for _, side := range sides {
		snapshot, failure := s.snapshot(ctx, side.Capture, subjects)
		// Rescued side work that does not fit the draft's base is kept as it is.
		if errors.Is(failure, errDoesNotFit) {
			snapshot, failure = s.commit(ctx, side.Capture, subjects)
			side.Place.Outgrown = true
		}
		snapshot.Place, err = side.Place, errors.Join(err, failure)
		if failure != nil || snapshot.Empty() && !snapshot.LeavesOutWork() {
			continue
		}
		if side.Apart {
			apart = append(apart, side.Place)
		}
		if !s.state.Keeps(snapshot) {
			news = append(news, snapshot)
		}
	}
	return news, apart, err
}

// backUpSideWork pushes what has changed in other worktrees, on branches and in stashes since the last backup.
func (w *watcher) backUpSideWork(ctx context.Context) {
	sides, _, err := w.loop.saver().sideWork(ctx, nil)
	w.complain(ctx, "A backup failed", err)
	for _, side := range sides {
		label := w.loop.State.Runs.Last().SideLabel(side.Place)
		if side.Empty() || w.sidesBackedUp[label] == side.Tree {
			continue
		}
		w.note(side)
		if w.push(ctx, label, side) {
			w.sidesBackedUp[label] = side.Tree
		}
	}
}

package engine

import (
	"context"
	"errors"
	"slices"
	"syscall"

	"salvage/internal/policy"
	"salvage/internal/render"
	"salvage/internal/work"
	"salvage/internal/worktree"
)

func (e *Engine) capture(ctx context.Context) policy.Event {
	event, err := e.captureAll(ctx)
	if errors.Is(err, syscall.ENOSPC) {
		e.FreeSpace()
		if retried, again := e.captureAll(ctx); again == nil {
			retried.Problem = e.problem("saved the work in the space it had reserved, and stopped", err)
			return retried
		}
	}
	switch {
	case err == nil:
	case event.Snapshot == nil:
		event.Problem = e.problem("could not take a snapshot of the worktree", err)
	default:
		// The tree is captured and will be preserved. What the agent put aside is not, so nothing may be rolled back.
		event.Problem = e.problem("could not read the agent's stashes", err)
	}
	return event
}

func (e *Engine) captureAll(ctx context.Context) (policy.Event, error) {
	event := policy.Event{Kind: policy.Captured}
	if e.Tree == nil {
		return event, errors.New("its baseline is gone")
	}
	capture, err := e.Tree.Capture(ctx)
	if err != nil {
		return event, err
	}
	for _, subject := range capture.Subjects {
		event.Subjects = append(event.Subjects, e.Secrets.String(subject))
	}
	snapshot, err := e.snapshot(ctx, capture, event.Subjects)
	if err != nil {
		return event, err
	}
	event.Snapshot = &snapshot
	for _, path := range capture.Ignored {
		event.Ignored = append(event.Ignored, e.Secrets.String(path))
	}
	shelves, err := e.Tree.StashedWork(ctx, snapshot.Empty())
	for _, capture := range shelves {
		shelf, shelfErr := e.snapshot(ctx, capture, event.Subjects)
		if err = errors.Join(err, shelfErr); shelfErr == nil && !shelf.Empty() && shelf.Tree != snapshot.Tree {
			event.Shelves = append(event.Shelves, shelf)
		}
	}
	return event, err
}

// snapshot makes a captured tree into one commit on the base.
func (e *Engine) snapshot(ctx context.Context, capture worktree.Capture, subjects []string) (policy.Snapshot, error) {
	tree := capture.Tree
	if e.state.Since != "" {
		var err error
		if tree, err = e.Vault.MergeOnto(ctx, e.state.Since, tree, e.state.Base); err != nil {
			return policy.Snapshot{}, err
		}
	}
	return e.commit(ctx, tree, capture.LeftOut, subjects)
}

func (e *Engine) commit(ctx context.Context, tree string, leftOut []work.LeftOut, subjects []string) (policy.Snapshot, error) {
	all := e.state.Subjects(len(e.state.Runs) - 1)
	for _, subject := range subjects {
		if !slices.Contains(all, subject) {
			all = append(all, subject)
		}
	}
	made, err := e.Vault.Snapshot(ctx, e.state.Base, tree, e.Secrets.String(render.CommitMessage(e.state.Task, all)))
	snapshot := policy.Snapshot{Commit: made.Commit, Tree: tree, Lines: made.Lines()}
	for _, left := range leftOut {
		snapshot.LeftOut = append(snapshot.LeftOut, work.LeftOut{Path: e.Secrets.String(left.Path), Reason: left.Reason})
	}
	return snapshot, err
}

// trim gives a snapshot with the base's versions of the files that the remote refused, now and from now on.
func (e *Engine) trim(ctx context.Context, snapshot policy.Snapshot, refused []work.LeftOut) (policy.Snapshot, error) {
	paths := make([]string, len(refused))
	for i, left := range refused {
		paths[i] = left.Path
		e.Console.Warn("The remote refuses %s (%s), so it is left out.", left.Path, left.Reason)
	}
	if e.Tree != nil {
		e.Tree.Withhold(refused)
	}
	tree, err := e.revert(ctx, e.state.Base, snapshot.Commit, paths, nil)
	if err != nil {
		return snapshot, err
	}
	return e.commit(ctx, tree, slices.Concat(snapshot.LeftOut, refused), nil)
}

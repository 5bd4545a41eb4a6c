package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"salvage/internal/git/worktree"
	"salvage/internal/task/policy"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// saver gets a task's work from the worktree to the remote. It changes no state: each of its actions gives an event.
type saver struct {
	state     policy.State
	target    work.Target
	tree      Tree
	git       Git
	publisher Publisher
	folder    Folder
	console   *logs.Console
	secrets   *redact.Secrets
}

func (l *loop) saver() saver {
	return saver{l.State, l.Target, l.Tree, l.Git, l.publisher, l.Folder, l.Console, l.Secrets}
}

func (s saver) capture(ctx context.Context) policy.Event {
	event, err := s.captureAll(ctx)
	if errors.Is(err, syscall.ENOSPC) {
		s.folder.FreeReserve()
		if retried, again := s.captureAll(ctx); again == nil {
			retried.Problem = failure(s.secrets, "saved the work in the space it had reserved, and stopped", err)
			return retried
		}
	}
	switch {
	case err == nil:
	case event.Snapshot == nil:
		event.Problem = failure(s.secrets, "could not take a snapshot of the worktree", err)
	default:
		event.Problem, event.SidesUnread = failure(s.secrets, "could not read all of the side work", err), true
	}
	return event
}

func (s saver) captureAll(ctx context.Context) (policy.Event, error) {
	event := policy.Event{Kind: policy.Captured}
	capture, err := s.tree.Capture(ctx)
	if err != nil {
		return event, err
	}
	snapshot, err := s.snapshot(ctx, capture, capture.Subjects)
	if err != nil {
		return event, err
	}
	event.Snapshot, event.Subjects, event.Ignored = &snapshot, capture.Subjects, capture.Ignored
	event.Sides, snapshot.Apart, err = s.sideWork(ctx, event.Subjects)
	return event, err
}

var errDoesNotFit = errors.New("the work does not fit the base")

// snapshot makes a captured tree into one commit on the base. Rescued work may have been done on another commit, and is
// then moved over.
func (s saver) snapshot(ctx context.Context, c worktree.Capture, subjects []string) (work.Snapshot, error) {
	if s.state.Since == "" {
		return s.commit(ctx, c, subjects)
	}
	moved, err := s.git.Merge(ctx, s.state.Since, c.Tree, s.state.Base)
	if err != nil {
		return work.Snapshot{}, err
	}
	if moved.Any() {
		return work.Snapshot{}, fmt.Errorf("%w: conflicts in %s", errDoesNotFit, spell.Few(moved.Conflicting))
	}
	c.Tree, c.Merged = moved.Tree, ""
	return s.commit(ctx, c, subjects)
}

func (s saver) commit(ctx context.Context, c worktree.Capture, subjects []string) (work.Snapshot, error) {
	all := s.state.Subjects(s.state.Runs.Last())
	for _, subject := range subjects {
		if !slices.Contains(all, subject) {
			all = append(all, subject)
		}
	}
	words := render.CommitWords{Task: s.state.Task, Description: s.state.Describe(s.state.Runs.Last(), all), Subjects: all}
	snapshot, err := s.publisher.Commit(ctx, s.state.Base, c.Merged, c.Tree, words)
	snapshot.LeftOut, snapshot.Changes = c.LeftOut, nil // the state would keep each checkpoint's list to the end
	snapshot.Carry = s.state.Carry
	return snapshot, err
}

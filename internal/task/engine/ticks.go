package engine

import (
	"context"

	"salvage/internal/config"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/task/checklist"
	"salvage/internal/task/policy"
)

// withTicks returns a capture in which the plan's file has just the boxes of the finished parts ticked, whichever the
// agent has ticked itself. It takes the capture again if that changes the file.
func (l *loop) withTicks(ctx context.Context, captured policy.Event) policy.Event {
	s := l.State
	// Ticks alone are no work, unless they add to a draft.
	if len(s.Plan.Open) == 0 || captured.Problem != nil || captured.Snapshot.Empty() && s.Upstream == "" {
		return captured
	}
	file, err := l.Tree.ReadFile(s.Task.File, config.MaxTaskSize)
	if err != nil { // the plan is an issue, or lies outside the repository
		return captured
	}
	wanted := checklist.Read(s.Task.Prompt).TickedThrough(policy.Apply(s, captured).TickedThrough())
	ticked := checklist.Read(string(file)).TickedLike(checklist.Read(wanted))
	if ticked == string(file) {
		return captured
	}
	if err := confined.Overwrite(l.Tree.Dir(), s.Task.File, []byte(ticked)); err != nil {
		l.Console.Warn("The boxes in %s could not be ticked: %v", s.Task.File, err)
		return captured
	}
	again := l.saver().capture(ctx)
	if again.Snapshot == nil {
		captured.Problem = again.Problem
		return captured
	}
	again.Unchanged = captured.Unchanged
	return again
}

package report

import (
	"context"
	"errors"

	"salvage/internal/backlog"
	"salvage/internal/backlog/stack"
	"salvage/internal/git/vault"
	"salvage/internal/task/verify"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Head runs a task's gates on a pull request's head. Its changes are measured from where it left its target.
func (c Command) Head(ctx context.Context, s backlog.Subject, task work.Task) (work.Evidence, error) {
	v, pull := c.Backlog.Vault, s.Pull
	tip, err := c.Backlog.Tip(ctx, pull.BaseBranch)
	if err != nil {
		return work.Evidence{}, err
	}
	status := c.Backlog.StatusOfPull(s)
	start, err := stack.FindStart(ctx, v, stack.Work{Head: pull.HeadSHA, Upstream: status.Upstream()}, tip)
	if errors.Is(err, stack.ErrUnrelated) {
		err = fault.Refuse("this pull request shares no history with %s", pull.BaseBranch)
	}
	if err != nil {
		return work.Evidence{}, err
	}
	if changes, err := v.Changes(ctx, start.Commit, pull.HeadSHA); err != nil || len(changes) == 0 {
		return work.Evidence{Commit: pull.HeadSHA, Verdict: work.NoChanges}, err
	}
	return c.Gates.VerifyStored(ctx, verify.Stored{
		Task: task, Purpose: verify.ForReview, History: status.History, Head: pull.HeadSHA, Pull: pull,
		Base: start.Commit, Commit: pull.HeadSHA, Target: vault.Branch{Name: pull.BaseBranch, Tip: tip},
	})
}

// Record stores the verdict on a pull request's head, without which no comment can merge it.
func (c Command) Record(ctx context.Context, s backlog.Subject, e work.Evidence) error {
	return c.Destination.RecordVerdict(ctx, s.Pull.Number, e)
}

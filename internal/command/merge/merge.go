// Package merge is `salvage merge` and `/salvage merge`. Both take the same way:
//
//  1. Combine the work with the branch's tip, and stop if a check or a review objects.
//  2. Verify the result.
//  3. Land it, unless the tip has moved. Then begin again.
//
// Only the landing differs: ToBranch fast-forwards a branch of the user's, and PullRequest asks GitHub to merge.
package merge

import (
	"cmp"
	"context"
	"errors"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/stack"
	"salvage/internal/command"
	"salvage/internal/git/vault"
	"salvage/internal/task/verify"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// Result says what became of one task.
type Result string

// The results. Each but the first two stops the command.
const (
	Merged        Result = "merged"
	AlreadyMerged Result = "already-merged"
	NoWork        Result = "no-work"
	Waits         Result = "waits"      // for the draft that it stands on
	Objected      Result = "objected"   // by the checks or the reviews in Detail
	Unrelated     Result = "unrelated"  // it shares no history with the branch
	Conflict      Result = "conflict"   // in Paths
	NoGates       Result = "no-gates"   // nothing could verify it
	InTheWay      Result = "in-the-way" // the user's own edits, in Paths
	Busy          Result = "busy"       // the git command in Detail has not ended
	NotGreen      Result = "not-green"
	BranchMoving  Result = "branch-moving"
	Cancelled     Result = "cancelled"
	Failed        Result = "failed" // Detail says how
	NotTried      Result = "not-tried"
)

// Done reports whether the branch has the work.
func (r Result) Done() bool { return r == Merged || r == AlreadyMerged }

// Merge is one task's way onto a branch.
type Merge struct {
	Task   work.Task
	Result Result
	// Branch is the target, and Onto its tip before the merge.
	Branch, Onto string `mask:"-"`
	// Work is the commit that was to be merged, and Commit the two together.
	Work, Commit string `mask:"-"`
	Changes      []work.Change
	// Evidence is the verdict on Commit. It is the zero Evidence if the verdict on Work holds for the result.
	Evidence work.Evidence
	Paths    []string
	Detail   string

	OnBranch

	// own is the part of the work that the branch lacks, and history has the task's records.
	own     stack.Work
	history history.History
	// pull is the pull request whose checks and reviews have a say, or the zero Pull.
	pull work.Pull
	// workIsGreen says that Work has a green verdict of its own.
	workIsGreen bool
}

// lander is where a merge goes. Each method may stop the merge by returning a Result.
type lander interface {
	// look fills in the branch as it is now, and the work that is to go onto it.
	look(ctx context.Context, m *Merge) (Result, error)
	// commit makes the commit of a combination. It comes just before the gates run on that.
	commit(ctx context.Context, m *Merge, combined stack.Combination) (Result, error)
	// land moves the branch. It fails with vault.ErrBranchMoved if the tip is no longer the one that it looked at.
	land(ctx context.Context, m *Merge) (Result, error)
}

// Command is what every merge needs.
type Command struct {
	Backlog backlog.Backlog
	Gates   command.Gates
	// Force merges over checks and reviews, though never over the gates.
	Force bool
}

// mergeRounds bounds how often a result is verified again for a branch that keeps moving.
const mergeRounds = 3

func (c Command) merge(ctx context.Context, task work.Task, to lander) (m Merge, err error) {
	for range mergeRounds {
		m = Merge{Task: task}
		m.Result, err = c.try(ctx, &m, to)
		if !errors.Is(err, vault.ErrBranchMoved) {
			return m, err
		}
		c.Backlog.Console.Say("%s has moved, or its checkout has changed, since %s was verified on it.", m.Branch, task.Name)
	}
	m.Result = BranchMoving
	return m, nil
}

// try merges a task into the branch as that is now.
func (c Command) try(ctx context.Context, m *Merge, to lander) (Result, error) {
	if stop, err := to.look(ctx, m); stop != "" || err != nil {
		return stop, err
	}
	combined, stop, err := c.combine(ctx, m)
	if stop != "" || err != nil {
		return stop, err
	}
	if c.objected(ctx, m) {
		return Objected, nil
	}
	if verdictHolds := m.workIsGreen && combined.UpToDate; !verdictHolds {
		if len(m.Task.Gates) == 0 {
			return NoGates, nil
		}
		if stop, err := to.commit(ctx, m, combined); stop != "" || err != nil {
			return stop, err
		}
		if stop, err := c.verify(ctx, m); stop != "" || err != nil {
			return stop, err
		}
		if c.objected(ctx, m) { // while the gates ran
			return Objected, nil
		}
	}
	return to.land(ctx, m)
}

// objected reports whether a check or a review speaks against the merge, and names them in Detail.
func (c Command) objected(ctx context.Context, m *Merge) bool {
	if c.Force || m.pull.Number == 0 {
		return false
	}
	objections := c.Backlog.FeedbackOn(ctx, m.pull.Number, m.pull.HeadSHA).Objections()
	m.Detail = render.Objections(objections)
	return objections.Any()
}

func (c Command) combine(ctx context.Context, m *Merge) (stack.Combination, Result, error) {
	combined, err := stack.Combine(ctx, c.Backlog.Vault, m.own, m.Onto)
	switch {
	case errors.Is(err, stack.ErrUnrelated):
		return combined, Unrelated, nil
	case err != nil:
		return combined, "", err
	case combined.Any():
		m.Paths = combined.Conflicting
		return combined, Conflict, nil
	}
	m.Changes, err = c.Backlog.Vault.Changes(ctx, m.Onto, combined.Tree)
	if err == nil && len(m.Changes) == 0 {
		return combined, AlreadyMerged, nil
	}
	return combined, "", err
}

func (c Command) verify(ctx context.Context, m *Merge) (_ Result, err error) {
	c.Backlog.Console.Say("Verifying %s merged into %s at %.7s.", m.Task.Name, m.Branch, m.Onto)
	m.Evidence, err = c.Gates.VerifyStored(ctx, verify.Stored{
		Task: m.Task, Purpose: verify.ForMerge, History: m.history, Head: m.Work,
		Base: m.Onto, Commit: m.Commit, Target: vault.Branch{Name: m.Branch, Tip: m.Onto},
	})
	if err := cmp.Or(err, ctx.Err()); err != nil || m.Evidence.Verdict == work.Green {
		return "", err
	}
	return NotGreen, nil
}

// Package plan decides about a run as a whole: which tasks are due and in what order, where each starts and where its
// work goes, when a sweep halts, and the exit code. It is pure, and its reasons are codes.
package plan

import (
	"cmp"
	"slices"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// Request is a task that a run is asked to take on.
type Request struct {
	Task work.Task
	// Issue is the task's issue, if it has been read.
	Issue work.Issue
	// Swept marks a task from `tasks` or `issue_label`, which runs only when it is due.
	Swept bool
	// FromPreserved starts the agent from the task's preserved work, if there is any.
	FromPreserved bool
	// Notes are for the agent. Only writers' words belong in them.
	Notes string
	// Recheck is set if kept work may need no agent, but only a base that has been mended.
	Recheck *policy.Recheck
	// StackBase is nil until a Board has placed the request.
	StackBase *StackBase
	// Update asks only that the target of the task's draft be merged into it.
	Update bool
	// CatchUp has that merged before the agent goes on with the task.
	CatchUp bool
	Skip    Skip
}

// SkipReason is the code of a reason to pass a task over.
type SkipReason int

// The reasons to pass a task over.
const (
	Due SkipReason = iota
	DraftOpen
	BranchAwaits
	StatusDone
	Discarded
	DraftMerged
	DraftClosed
	DraftGone
	BranchGone
	AwaitsAnswer
	NothingToChange
	RunsUsed
	UntrustedAuthor
	MatrixFull
	RunCancelled
	SweepHalted
	TooLate
	CannotStart
	// NeedPending, NeedUnfinished, NeedRejected and NeedsApart are why a task waits: a need has no draft yet, has one
	// that is not completed, had it closed, or lies beside another need's.
	NeedPending
	NeedUnfinished
	NeedRejected
	NeedsApart
	// UpdateFailed is for an open draft that could not be brought up to date within max_runs.
	UpdateFailed
	// Claimed is for an issue that another open pull request says it closes.
	Claimed
	// HeldBack is for a task that a matrix does not get, since the last runs would have halted a sweep.
	HeldBack
	// UpToDate and AllInTarget are for a draft that an update finds nothing to merge into, or nothing left of.
	UpToDate
	AllInTarget
)

// Waits reports whether the reason lies with another task.
func (r SkipReason) Waits() bool { return r >= NeedPending && r <= NeedsApart }

// Skip says why a task is passed over. The zero Skip is that of a task that is due.
type Skip struct {
	Reason SkipReason
	// Draft is the pull request that the reason speaks of, and Detail another party's words.
	Draft  int
	Detail string
	Halt   Halt
	// Needs names the tasks that it waits for.
	Needs []string
	// Claim is the pull request that says it closes the task's issue.
	Claim work.Pull
	// AnswerOn is an issue or pull request on which a writer's comment would make the task due, or 0.
	AnswerOn int
}

// NotDue says why a sweep passes a task over.
func NotDue(task work.Task, s Status) Skip {
	runs := s.runsThatCount(task)
	skip := s.notDue(task, runs)
	if len(runs) == 0 {
		return skip
	}
	last := runs[len(runs)-1]
	asked := last.Question != "" && (skip.Reason == DraftOpen || skip.Reason == DraftMerged)
	parked := skip.Reason == AwaitsAnswer || skip.Reason == NothingToChange || skip.Reason == RunsUsed
	if task.Status == "done" || !asked && !parked {
		return skip
	}
	if slices.ContainsFunc(s.Comments, func(c work.Comment) bool { return isNewTo(last, c) }) {
		return Skip{}
	}
	skip.AnswerOn = cmp.Or(s.Conversations(task)...)
	return skip
}

// runsThatCount lists the runs on a task's present text. An outage or a bad key says nothing about the task, so a run
// that it ended counts only for the draft that it opened. So does a run with no agent, or one that Ctrl-C stopped.
// An update is no run on the text, unless its record is the one that pruning has left.
func (s Status) runsThatCount(task work.Task) []history.Record {
	var runs []history.Record
	for _, r := range s.Records {
		switch {
		case r.Updated && (len(runs) > 0 || !s.drafted(r)):
		case r.Hash != task.Hash:
			runs = nil
		case !r.ProviderFailed && !r.Rechecked && !r.ByHand || s.drafted(r):
			runs = append(runs, r)
		}
	}
	return runs
}

func (s Status) notDue(task work.Task, runs []history.Record) Skip {
	switch {
	case s.Draft().Open:
		return Skip{Reason: DraftOpen, Draft: s.Draft().Number}
	case s.InReview():
		return Skip{Reason: BranchAwaits}
	case task.Status == "done":
		return Skip{Reason: StatusDone}
	}
	for i, r := range slices.Backward(runs) {
		// A run that a later one followed was answered, or was run again by hand.
		switch last := i == len(runs)-1; {
		case r.Discarded:
			return Skip{Reason: Discarded}
		case s.drafted(r) && (last || r.Question == ""):
			return Skip{Reason: s.fate(r.Pull), Draft: r.Pull}
		case last && r.Question != "":
			return Skip{Reason: AwaitsAnswer}
		case last && r.Outcome == work.Unchanged && !r.Undeclared():
			return Skip{Reason: NothingToChange}
		}
	}
	if len(runs) >= task.Policy.MaxRuns {
		return Skip{Reason: RunsUsed}
	}
	return Skip{}
}

// recheck gives the check of kept work that failed only as its base did, if the base has moved.
// It is made whatever max_runs says, but once: the run that makes it leaves a newer record.
func recheck(task work.Task, s Status, skip Skip) *policy.Recheck {
	kept, found := s.Unfinished()
	waits := found && kept.SameOnBase && !kept.Rechecked && kept.Hash == task.Hash && kept.Question == ""
	if !waits || !s.BaseMoved || task.Policy.BaseCheck == work.BaseOff || skip.Reason != Due && skip.Reason != RunsUsed {
		return nil
	}
	check := &policy.Recheck{Ending: kept.Ending, Complete: kept.Complete, Only: skip.Reason == RunsUsed}
	for _, gate := range kept.Failing {
		check.Gates = append(check.Gates, gate.Command)
	}
	return check
}

// HasNews reports whether the last run never saw one of some comments.
func (s Status) HasNews(comments []work.Comment) bool {
	return slices.ContainsFunc(comments, func(c work.Comment) bool { return isNewTo(s.Last(), c) })
}

// isNewTo reports whether a run's agent never saw a comment. Ids need no clock, and tell of a comment that was written
// while the agent worked.
func isNewTo(r history.Record, c work.Comment) bool {
	if r.LastCommentID != nil {
		return c.ID > *r.LastCommentID
	}
	return c.Created.After(r.Time)
}

// Conversations lists where people talk about a task: its issue, its own issue and its open draft.
func (s Status) Conversations(task work.Task) []int {
	return slices.DeleteFunc([]int{task.Issue, s.OwnIssue(), s.Draft().Number}, func(n int) bool { return n == 0 })
}

func (s Status) fate(draft int) SkipReason {
	switch pull := s.numbered(draft); {
	case s.BranchIsDraft:
		return BranchGone
	case pull.Number == 0:
		return DraftGone
	case pull.Merged:
		return DraftMerged
	}
	return DraftClosed
}

// Order marks the swept tasks that are not due, and puts the least recently tried first. Statuses are by slug.
func Order(requests []Request, statuses map[string]Status) []Request {
	requests, tried := slices.Clone(requests), map[string]time.Time{}
	for i, r := range requests {
		if status := statuses[work.Slug(r.Task.Name)]; r.Swept {
			requests[i].Skip, tried[r.Task.Name] = NotDue(r.Task, status), status.Last().Time
			requests[i].Recheck = recheck(r.Task, status, requests[i].Skip)
		}
		if requests[i].Recheck != nil {
			requests[i].Skip = Skip{}
		}
	}
	slices.SortStableFunc(requests, func(a, b Request) int { return tried[a.Task.Name].Compare(tried[b.Task.Name]) })
	return requests
}

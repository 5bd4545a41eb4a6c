// Package plan decides about a run as a whole: which tasks are due and in what order, where each starts and where its
// work goes, when a sweep halts, and the exit code. It is pure, and its reasons are codes.
package plan

import (
	"slices"
	"time"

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
	Skip  Skip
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
	NothingToChange
	RunsUsed
	UntrustedAuthor
	MatrixFull
	RunCancelled
	SweepHalted
	CannotStart
)

// Skip says why a task is passed over. The zero Skip is that of a task that is due.
type Skip struct {
	Reason SkipReason
	// Draft is the pull request that the reason speaks of, and Detail another party's words.
	Draft  int
	Detail string
	Halt   Halt
}

// NotDue says why a sweep passes a task over.
func NotDue(task work.Task, s Status) Skip {
	switch {
	case s.Draft().Open:
		return Skip{Reason: DraftOpen, Draft: s.Draft().Number}
	case s.InReview():
		return Skip{Reason: BranchAwaits}
	case task.Status == "done":
		return Skip{Reason: StatusDone}
	}
	spent := 0
	for _, r := range slices.Backward(s.Records) {
		if r.Hash != task.Hash {
			break
		}
		switch {
		case r.Discarded:
			return Skip{Reason: Discarded}
		case s.drafted(r):
			return Skip{Reason: s.fate(r.Pull), Draft: r.Pull}
		case r.Outcome == work.Unchanged:
			return Skip{Reason: NothingToChange}
		case r.Ending != work.ProviderError: // an outage or a bad key says nothing about the task
			spent++
		}
	}
	if spent >= task.Policy.MaxRuns {
		return Skip{Reason: RunsUsed}
	}
	return Skip{}
}

func (s Status) fate(draft int) SkipReason {
	switch pull := s.pull(func(p work.Pull) bool { return p.Number == draft }); {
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
		}
	}
	slices.SortStableFunc(requests, func(a, b Request) int { return tried[a.Task.Name].Compare(tried[b.Task.Name]) })
	return requests
}

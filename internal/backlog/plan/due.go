package plan

import (
	"cmp"
	"math"
	"slices"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// Order marks the swept tasks that are not due, and puts the least recently tried first. Statuses are by slug.
func Order(requests []Request, statuses map[string]Status) []Request {
	requests = slices.Clone(requests)
	lastTried := map[string]time.Time{}
	for i := range requests {
		r := &requests[i]
		if !r.Swept {
			continue
		}
		status := statuses[work.Slug(r.Task.Name)]
		lastTried[r.Task.Name] = status.Last().Time
		r.Skip = NotDue(r.Task, status)
		if status.LostInARow() >= LostTooOften { // whatever would run after it is lost with it
			r.Task.Priority = math.MinInt32
		}
		r.Recheck = recheck(r.Task, status, r.Skip.Reason)
		if r.Recheck != nil {
			r.Intent, r.Skip = Recheck, Skip{}
		}
	}
	slices.SortStableFunc(requests, func(a, b Request) int {
		return lastTried[a.Task.Name].Compare(lastTried[b.Task.Name])
	})
	return requests
}

// NotDue returns why a sweep passes a task over, or the zero Skip. A task that waits for a person is due again once a
// writer has commented.
func NotDue(task work.Task, s Status) Skip {
	runs := s.runsThatCount(task)
	skip := s.notDueByItsRuns(task, runs)
	if len(runs) == 0 || task.Status == "done" {
		return skip
	}
	if skip.Reason != Due {
		skip.DueAgain = s.dueAgain(task, runs)
	}
	last := runs[len(runs)-1]
	draftAsks := last.Question != "" && (skip.Reason == DraftOpen || skip.Reason == DraftMerged)
	parked := skip.Reason == AwaitsAnswer || skip.Reason == NothingToChange || skip.Reason == RunsUsed
	if !draftAsks && !parked {
		return skip
	}
	if s.personSpoke(task) {
		return Skip{}
	}
	skip.AnswerOn = cmp.Or(s.Conversations(task)...)
	return skip
}

// runsThatCount lists the runs on a task's present text that say something about the task. Under `every`, those of
// earlier times are over.
func (s Status) runsThatCount(task work.Task) []history.Record {
	var runs []history.Record
	for _, r := range s.Records {
		// An update is no run on the text, unless its record is the only one that pruning has left of the draft.
		onlyAnUpdate := r.Updated && (len(runs) > 0 || !s.drafted(r))
		// Nor is a run that an outage, a lost runner or Ctrl-C ended, or one with no agent, unless it opened a draft.
		saysNothing := r.SaysNothing() || r.ByHand || r.Rechecked
		switch {
		case onlyAnUpdate:
		case !task.HasHash(r.Hash):
			runs = nil
		case !saysNothing || s.drafted(r):
			runs = append(s.unlessDueAgain(task, runs, r.Time), r)
		}
	}
	return s.unlessDueAgain(task, runs, s.Now)
}

// notDueByItsRuns is NotDue before anybody's comments are considered.
func (s Status) notDueByItsRuns(task work.Task, runs []history.Record) Skip {
	switch since, unfinished := s.unfinishedPlan(runs); {
	case unfinished && task.Status != "done":
		return notDueInPlan(task, runs[len(runs)-1], since)
	case s.InReview():
		return Skip{Reason: DraftOpen, Draft: s.Draft().Number}
	case task.Status == "done":
		return Skip{Reason: StatusDone}
	}
	for i, r := range slices.Backward(runs) {
		// A question that a later run followed has been answered.
		isLast := i == len(runs)-1
		switch {
		case r.Discarded:
			return Skip{Reason: Discarded}
		case s.drafted(r) && (isLast || r.Question == ""):
			return Skip{Reason: s.fateOfDraft(r), Draft: r.Pull}
		case isLast && r.Question != "":
			return Skip{Reason: AwaitsAnswer}
		case isLast && r.FoundNothingToDo() && r.IsRound(): // it found the draft right as it was
			draft, _ := s.PendingDraft()
			return Skip{Reason: s.fateOfDraft(draft), Draft: draft.Pull}
		case isLast && r.FoundNothingToDo():
			return Skip{Reason: NothingToChange}
		}
	}
	if spent(runs) >= task.Policy.MaxRuns {
		return Skip{Reason: RunsUsed}
	}
	return Skip{}
}

// spent counts the runs that spend max_runs. One that asked a question does not: a person decides whether another
// follows.
func spent(runs []history.Record) (count int) {
	for _, r := range runs {
		if r.Question == "" {
			count++
		}
	}
	return count
}

// LostTooOften is the number of runners lost in a row from which the task itself may be the cause.
const LostTooOften = 3

// LostInARow counts the task's newest runs whose runner was lost.
func (s Status) LostInARow() (count int) {
	for _, r := range slices.Backward(s.Records) {
		if !r.Lost {
			break
		}
		count++
	}
	return count
}

// fateOfDraft returns what became of a run's draft, which is not open.
func (s Status) fateOfDraft(r history.Record) SkipReason {
	switch draft := s.DraftOf(r); {
	case draft.Merged:
		return DraftMerged
	case draft.Number != 0:
		return DraftClosed
	}
	return DraftGone
}

// recheck returns the check of kept work that needs no agent, whatever max_runs says. That is green work for which
// GitHub refused a pull request, and, once, work that failed only as its base did if the base has moved since.
func recheck(task work.Task, s Status, skip SkipReason) *policy.Recheck {
	kept, found := s.Unfinished()
	lacksOnlyDraft := kept.Outcome.Delivered() && kept.Branch != ""
	baseMayBeMended := kept.SameOnBase && !kept.Rechecked && s.BaseMoved && task.Policy.BaseCheck != work.BaseOff
	mayRun := found && task.HasHash(kept.Hash) && kept.Question == "" && (skip == Due || skip == RunsUsed)
	if !mayRun || kept.Parts.Left() || !lacksOnlyDraft && !baseMayBeMended {
		return nil
	}
	check := &policy.Recheck{Ending: kept.Ending, Complete: kept.Complete && !kept.Undeclared(), Only: skip == RunsUsed}
	if lacksOnlyDraft {
		return check
	}
	for _, gate := range kept.Failing {
		check.Gates = append(check.Gates, gate.Command)
	}
	return check
}

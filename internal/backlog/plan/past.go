package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

// Month is how long the fate and the cost of a draft are remembered.
const Month = 30 * 24 * time.Hour

// Drafts lists, oldest first, a task's newest draft and the others that were open within the last Month.
func (s Status) Drafts() []history.Draft {
	var drafts []history.Draft
	// newest identifies the last of the drafts, unless that is summed up already. Its cost and that of later runs follow.
	newest, cost, later := "", work.Cost{}, work.Cost{}
	for _, r := range s.Records {
		pull := s.DraftOf(r)
		switch identity := fmt.Sprint(r.Pull, pull.Commits); {
		case len(r.Drafts) > 0:
			drafts, newest, later = slices.Clone(r.Drafts), "", work.Cost{}
			continue
		case s.drafted(r) && identity != newest:
			drafts = append(drafts, history.Draft{Opened: r.Time, Closed: pull.ClosedAt, Merged: pull.Merged})
			newest, cost = identity, work.Cost{}
		case s.drafted(r):
		case !r.IsRound():
			later = later.Plus(r.Cost())
			continue
		case newest == "":
			continue
		}
		cost, later = cost.Plus(later).Plus(r.Cost()), work.Cost{}
		drafts[len(drafts)-1].CostUSD = nil
		if cost.Unknown == 0 {
			drafts[len(drafts)-1].CostUSD = cost.CostUSD
		}
	}
	for len(drafts) > 1 && s.Now.Sub(cmp.Or(drafts[0].Closed, drafts[0].Opened)) > Month {
		drafts = drafts[1:]
	}
	return drafts
}

// dueAgain returns when a task with `every` is due again after some runs. It is zero while they await a person.
func (s Status) dueAgain(task work.Task, runs []history.Record) time.Time {
	if task.Every == 0 || len(runs) == 0 {
		return time.Time{}
	}
	last := runs[len(runs)-1]
	dealtWith, awaitsPerson := last.Time, last.Question != ""
	for _, r := range runs {
		if !s.drafted(r) {
			continue
		}
		closed := s.DraftOf(r).ClosedAt
		if len(r.Drafts) > 0 {
			closed = cmp.Or(closed, r.Drafts[len(r.Drafts)-1].Closed)
		}
		if closed.After(dealtWith) {
			dealtWith = closed
		}
		awaitsPerson = s.DraftOf(r).Open
	}
	if awaitsPerson {
		return time.Time{}
	}
	return dealtWith.Add(task.Every)
}

// unlessDueAgain returns some runs, or none if the task had come round again by a time.
func (s Status) unlessDueAgain(task work.Task, runs []history.Record, by time.Time) []history.Record {
	if again := s.dueAgain(task, runs); !again.IsZero() && !again.After(by) {
		return nil
	}
	return runs
}

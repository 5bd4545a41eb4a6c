package plan

import (
	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// Request is a task that a run is asked to take on.
type Request struct {
	Task work.Task
	// Issue is the task's issue, if it has been read.
	Issue  work.Issue
	Intent Intent
	// Swept marks a task from `tasks` or `issue_label`, which runs only when it is due.
	Swept bool
	// Notes are for the agent. Only writers' words belong in them.
	Notes string
	// Root, if set, is the branch that the work is for, in place of the option `base`.
	Root string
	// Recheck says what to look for, under the intent Recheck.
	Recheck *policy.Recheck
	// StackBase is nil until a Board has placed the request.
	StackBase *StackBase
	Skip      Skip
}

// Intent is what a run is to do with a task.
type Intent int

// The intents.
const (
	// Fresh starts the agent on the base or the draft's head, whatever work is kept.
	Fresh Intent = iota
	// FromKept starts the agent on the kept work, if there is any. It is what a sweep does.
	FromKept
	// Continue does that on a person's word. It first merges the draft's target into it, and repeats the last verdict.
	Continue
	// ContinueOrUpdate is Continue if the agent has anything to go on with, and else Update.
	ContinueOrUpdate
	// Update only merges the draft's target into it. An agent runs for conflicts or a failing gate.
	Update
	// Recheck verifies kept work again if its base has been mended, and is otherwise FromKept.
	Recheck
	// Rescue saves and judges work that another tool has made.
	Rescue
)

// UsesKeptWork reports whether the run begins with the newest work that is in no draft.
func (i Intent) UsesKeptWork() bool { return i != Fresh && i != Update && i != Rescue }

// CatchesUp reports whether an open draft gets its target's newer commits first.
func (i Intent) CatchesUp() bool { return i == Continue || i == ContinueOrUpdate || i == Update }

// ChooseIntent settles the intents that depend on the feedback, and on whether the draft lacks commits of its target or
// has to leave its parent. It never returns ContinueOrUpdate.
func ChooseIntent(r Request, s Status, targetMoved bool) Intent {
	peopleSpoke := r.Notes != "" || s.CommentsUnread || s.Unread != "" || s.hasOpenPoints(r.Task)
	switch r.Intent {
	case ContinueOrUpdate:
		_, hasKeptWork := s.Unfinished()
		taskIsDone := s.LastDrafted().TaskDone() && !hasKeptWork
		if taskIsDone && targetMoved && !peopleSpoke {
			return Update
		}
		return Continue
	case Recheck:
		// What people have said is for an agent, and a recheck runs none.
		if peopleSpoke && !r.Recheck.Only {
			return FromKept
		}
	}
	return r.Intent
}

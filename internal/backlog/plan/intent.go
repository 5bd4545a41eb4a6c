package plan

import (
	"slices"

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

// News is what has happened to a task since its last run.
type News struct {
	// Comments are all that writers have said on it. Unread says that there may be more.
	Comments []work.Comment
	Unread   bool
	// TargetMoved says that its draft lacks commits of its target, or has to leave its parent.
	TargetMoved bool
}

// ChooseIntent settles the intents that depend on the news. It never returns ContinueOrUpdate.
func ChooseIntent(r Request, s Status, news News) Intent {
	peopleSpoke := r.Notes != "" || news.Unread || s.hasUnheard(news.Comments)
	switch r.Intent {
	case ContinueOrUpdate:
		_, hasKeptWork := s.Unfinished()
		draft := s.LastDrafted()
		taskIsDone := draft.TaskDone() && r.Task.HasHash(draft.Hash) && !hasKeptWork
		if taskIsDone && news.TargetMoved && !peopleSpoke {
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

// hasUnheard reports whether one of some comments is new to the last run that had an agent for them. An update is given
// no comments.
func (s Status) hasUnheard(comments []work.Comment) bool {
	last := s.Last()
	for _, r := range slices.Backward(s.Records) {
		if !r.Updated {
			last = r
			break
		}
	}
	return slices.ContainsFunc(comments, func(c work.Comment) bool { return isNewTo(last, c) })
}

package plan

import (
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

// RoundsEnd is the code of a reason that sweeps leave a draft's feedback to a person.
type RoundsEnd string

// The reasons.
const (
	RoundsGoOn      RoundsEnd = ""
	PersonPushed    RoundsEnd = "person-pushed"     // the branch is no longer only Salvage's
	RoundsUsed      RoundsEnd = "rounds-used"       // it has had max_runs rounds in a row with no word from a person
	CheckStillFails RoundsEnd = "check-still-fails" // and has had its round on this head
)

// Tend is NotDue for a sweep that goes on with open drafts. It says whether a draft is due for a round, or else why its
// rounds have ended. They always do: each takes a point that no round has answered, and only a person's words can
// bring more than max_runs in a row.
func Tend(task work.Task, s Status) Skip {
	skip := NotDue(task, s)
	if skip.Reason != DraftOpen || task.Status == "done" {
		return skip
	}
	switch open := s.hasOpenPoints(task); {
	case !open && len(s.failedChecks()) == 0:
	case s.personPushed():
		skip.RoundsEnd = PersonPushed
	case s.personSpoke(task):
		return Skip{}
	case lastWithAgent(s.attended()).Question != "": // another round would bury the agent's question
	case s.unpromptedRounds() >= task.Policy.MaxRuns:
		skip.RoundsEnd = RoundsUsed
	case !open:
		skip.RoundsEnd = CheckStillFails
	default:
		return Skip{}
	}
	return skip
}

// personPushed reports whether the draft's head is, or at the start of any run was, a commit that Salvage did not make.
func (s Status) personPushed() bool {
	isPersons := func(head string) bool {
		madeByRun := slices.ContainsFunc(s.Records, func(r history.Record) bool { return r.Commit == head && r.Base != head })
		return head != "" && !madeByRun && !s.Made(head)
	}
	return isPersons(s.BranchHead) ||
		slices.ContainsFunc(s.OpenRuns(), func(r history.Record) bool { return isPersons(r.Round.Head) })
}

// unpromptedRounds counts the rounds since a person last spoke.
func (s Status) unpromptedRounds() (count int) {
	for _, r := range slices.Backward(s.attended()) {
		if r.Round.Unprompted {
			count++
		} else if !r.Updated {
			break
		}
	}
	return count
}

// NothingToAnswer says why a request that is only for feedback needs no agent after all, or returns the zero Skip. A
// check may have passed, or a comment been deleted, since a sweep found the draft due.
func NothingToAnswer(r Request, s Status) Skip {
	_, hasKeptWork := s.Unfinished()
	switch {
	case r.Swept && s.InReview():
		return Tend(r.Task, s)
	case r.Task.PullBranch != "" && !hasKeptWork && len(Brief(r, s).Round.Points) == 0:
		return Skip{Reason: NothingToFix}
	}
	return Skip{}
}

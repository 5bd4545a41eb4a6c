package policy

import (
	"slices"
	"time"

	"salvage/internal/work"
)

// Phase is how far a task has come.
type Phase int

// The phases. A task goes back to Deciding after each run of the agent, and when its decision is voided.
const (
	Deciding Phase = iota
	AgentAtWork
	Decided
	Published
	Announced
)

// State is everything that has happened to a task.
type State struct {
	TaskInput
	// Events counts the events applied so far, and LastID the candidates.
	Events int
	LastID ID
	Now    time.Time
	// Transcript is the address of the artifact that has it, if any.
	Transcript string
	// TotalSpent says that the run's tasks together have spent their budget. Like Now, it is set before each decision.
	TotalSpent bool
	Phase      Phase

	Attempt int
	Runs    Runs
	// Judges are the runs of the judge. They leave no work, and so are none of Runs.
	Judges Runs
	// Superseded lists the refs that hold the whole of a candidate which was trimmed or carried later.
	Superseded []string
	// Replaced lists the commits that were trimmed or carried. A resume that changed nothing shares one with the run
	// before it.
	Replaced []string
	// CheckedOut is the commit last checked out, and OnDisk the candidate that the worktree holds.
	CheckedOut string
	OnDisk     ID
	// Carry is set if that commit stands on another base than the first. Carries lists all such bases, oldest first.
	Carry   *work.Carry
	Carries []work.Carry
	// CarriedAfterVerdict counts the verdicts that carrying has cost.
	CarriedAfterVerdict int
	// BasesChecked lists the bases that the gates have run on.
	BasesChecked []string
	// Ignored lists the ignored paths that agents have written since that checkout.
	Ignored []string

	Cancelled bool
	// Failure says why no more work can be done, if setup failed or Salvage did.
	Failure Stop
	// Decision is the action that fixed the outcome, from the phase Decided on.
	Decision Action
	Delivery work.Delivery
	Spans    []work.Span
	Pauses   work.Pauses
}

// Begin gives the state in which a task starts.
func Begin(b TaskInput, now time.Time) State {
	s := State{TaskInput: b, Now: now}
	if b.Received != nil {
		s.receive(b.Received)
	} else if b.Rescued != "" {
		s.takeUp(b.Rescued)
	}
	return s
}

// takeUp stands in for the run of an agent that made the work elsewhere. No agent runs after it.
func (s *State) takeUp(ending work.Ending) {
	s.Phase, s.Attempt, s.Rescued = AgentAtWork, 1, ending
	s.Runs = Runs{{AgentRun: work.AgentRun{Ending: ending}, Step: work.StepCode, Attempt: 1, Label: "1"}}
}

// isRecheck reports whether the task's work is kept work that is being verified again.
func (s State) isRecheck() bool { return s.Recheck != nil && s.Rescued != "" }

// Safe reports whether all work has left the machine, so that the worktree may be rolled back.
func (s State) Safe() bool {
	uncaptured := slices.ContainsFunc(s.Runs, func(r Run) bool { return !r.Captured })
	return !uncaptured && s.Runs.newest(Candidate.Unsaved).ID == 0
}

// AllRuns lists every start of an agent, the judge's last.
func (s State) AllRuns() Runs { return slices.Concat(s.Runs, s.Judges) }

// Failed reports whether setup or Salvage itself has failed.
func (s State) Failed() bool { return s.Failure.Reason != "" }

// NeedsFinalCheckout reports whether the worktree holds other work than was decided on, and may be rolled back to that.
func (s State) NeedsFinalCheckout() bool {
	chosen := s.Runs.Candidate(s.Decision.Candidate)
	return !chosen.Empty() && s.OnDisk != 0 && !s.Failed() && s.Safe() && chosen.Tree != s.Runs.Candidate(s.OnDisk).Tree
}

// Subjects lists the subjects of the agent's own commits that went into a run's tree.
func (s State) Subjects(of Run) []string {
	var subjects []string
	for _, run := range s.Runs {
		for _, subject := range run.Subjects {
			if (run.Attempt == of.Attempt || run.prepares()) && !slices.Contains(subjects, subject) {
				subjects = append(subjects, subject)
			}
		}
		if run.Label == of.Label {
			break
		}
	}
	return subjects
}

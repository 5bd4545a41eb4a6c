package policy

import (
	"slices"
	"time"

	"salvage/internal/work"
)

// Run is one run of the agent.
type Run struct {
	work.AgentRun
	Step    work.Step
	Attempt int
	Label   string
	// From is the candidate that the run began with, and that the task falls back to if nothing comes of the run.
	From ID
	// Why it was started. Resume counts the earlier runs of the same step that it goes on from.
	Why    Reason
	Resume int
	// StepBegan is when the first of those began, and Began and Ended are the run's own times.
	StepBegan, Began, Ended time.Time
	// WaitEnded is set once Salvage has waited for the provider after the run.
	WaitEnded time.Time
	// Done says that the agent declared the task done.
	Done bool
	// Candidates are the snapshots of its work, oldest first.
	Candidates []Candidate
	// Captured is set once all that it left, on disk and in stashes, is among the candidates.
	Captured bool
	Subjects []string
}

// Work is the tree that the run left, or none if that is not captured.
func (r Run) Work() Candidate {
	return Runs{r}.newest(func(c Candidate) bool { return c.Origin == Final })
}

// prepares reports whether the run only lays the ground for the coding step.
func (r Run) prepares() bool { return r.Step == work.StepPlan || r.Step == work.StepTests }

// Runs are runs of the agent, oldest first.
type Runs []Run

// Last is the newest run, or the zero Run.
func (runs Runs) Last() Run {
	if len(runs) == 0 {
		return Run{}
	}
	return runs[len(runs)-1]
}

// Of gives the runs of some steps.
func (runs Runs) Of(steps ...work.Step) Runs {
	return runs.where(func(r Run) bool { return slices.Contains(steps, r.Step) })
}

// started counts the times that a step was begun, not resumed.
func (runs Runs) started(step work.Step) int {
	return len(runs.where(func(r Run) bool { return r.Step == step && r.Resume == 0 }))
}

// coding gives an attempt's coding and repair runs.
func (runs Runs) coding(attempt int) Runs {
	return runs.Of(work.StepCode, work.StepRepair).where(func(r Run) bool { return r.Attempt == attempt })
}

func (runs Runs) where(test func(Run) bool) Runs {
	return slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return !test(r) })
}

// Saw reports whether any run had the ending.
func (runs Runs) Saw(ending work.Ending) bool {
	return slices.ContainsFunc(runs, func(r Run) bool { return r.Ending == ending })
}

// Spent adds up their usage.
func (runs Runs) Spent() work.Usage {
	var total work.Usage
	for _, run := range runs {
		total = total.Plus(run.Usage)
	}
	return total
}

// Candidates lists their candidates, newest first.
func (runs Runs) Candidates() []Candidate {
	var all []Candidate
	for _, run := range runs {
		all = append(all, run.Candidates...)
	}
	slices.Reverse(all)
	return all
}

// newest finds the latest candidate that passes a test, or none.
func (runs Runs) newest(test func(Candidate) bool) Candidate {
	for _, run := range slices.Backward(runs) {
		for _, c := range slices.Backward(run.Candidates) {
			if test(c) {
				return c
			}
		}
	}
	return Candidate{}
}

// Candidate finds a candidate, or none.
func (runs Runs) Candidate(id ID) Candidate {
	return runs.newest(func(c Candidate) bool { return c.ID == id })
}

// Maker is the run that made a candidate, or the zero Run.
func (runs Runs) Maker(c Candidate) Run {
	for _, run := range runs {
		if (Runs{run}).Candidate(c.ID).ID != 0 {
			return run
		}
	}
	return Run{}
}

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
	Phase  Phase

	Attempt int
	Runs    Runs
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
}

// Begin gives the state in which a task starts.
func Begin(b TaskInput, now time.Time) State {
	s := State{TaskInput: b, Now: now}
	if b.Rescued != "" {
		s.takeUp(b.Rescued)
	}
	return s
}

// takeUp stands in for the run of an agent that made the work elsewhere. No agent runs after it.
func (s *State) takeUp(ending work.Ending) {
	s.Phase, s.Attempt, s.Rescued = AgentAtWork, 1, ending
	s.Runs = Runs{{AgentRun: work.AgentRun{Ending: ending}, Step: work.StepCode, Attempt: 1, Label: "1"}}
}

// rechecks reports whether the task's work is kept work that is being verified again.
func (s State) rechecks() bool { return s.Recheck != nil && s.Rescued != "" }

// Safe reports whether all work has left the machine, so that the worktree may be rolled back.
func (s State) Safe() bool {
	uncaptured := slices.ContainsFunc(s.Runs, func(r Run) bool { return !r.Captured })
	return !uncaptured && s.Runs.newest(Candidate.Unsaved).ID == 0
}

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

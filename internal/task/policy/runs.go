package policy

import (
	"cmp"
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
	// Part is the number of the plan's part that it is for, or 0.
	Part int
	// From is the candidate that the run began with, and that the task falls back to if nothing comes of the run.
	From ID
	// Why it was started. Resume counts the earlier runs of the same step that it goes on from.
	Why    Reason
	Resume int
	// Continued says that it was to go on with a conversation, and Renewed that its step has had a new one in place of
	// one that failed.
	Continued, Renewed bool
	// Idle says that it finished with no tool call, change or declaration, so that nothing shows that a model was there.
	Idle bool
	// StepBegan is when the first of those began, and Began and Ended are the run's own times.
	StepBegan, Began, Ended time.Time
	// WaitEnded is set once Salvage has waited for the provider after the run.
	WaitEnded time.Time
	// Done says that the agent declared the task done.
	Done bool
	// Output is what it wrote to its report file.
	Output string
	// A judge's run has an Opinion or says why that is Unreadable. It came After so many of the task's other runs.
	Opinion    *work.Opinion
	Unreadable string
	After      int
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
func (r Run) prepares() bool { return r.when() == BeforeCoding }

func (r Run) when() When { return StepNamed(r.Step).When }

// output returns what the run has for later steps: its report file, or else its closing message.
func (r Run) output() string { return cmp.Or(r.Output, r.FinalMessage) }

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

// stepOrigin returns the candidate that a run's step began with, before any resume.
func (runs Runs) stepOrigin(run Run) Candidate {
	from := runs.Candidate(run.From)
	if run.Resume > 0 {
		return runs.stepOrigin(runs.Maker(from))
	}
	return from
}

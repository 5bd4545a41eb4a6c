// Package policy decides what happens to a task. It is pure: Next gives an action for a state, Apply folds the
// resulting event into the state, and Report derives the result. Time arrives with the events.
//
// Brief, Action and Event are written to the journal. Their JSON names are a stored format: add to them, never rename.
package policy

import (
	"slices"
	"time"

	"salvage/internal/work"
)

// none stands for no candidate.
const none = -1

// Brief is what is known about a task before anything runs.
type Brief struct {
	Task work.Task `json:"task"`
	// Base is the parent of every commit made. Start is what the first attempt begins with: the base, or earlier
	// work carried onto it.
	Base  string `json:"base"`
	Start string `json:"start"`
	// BaseEvidence is set when an earlier task has already gated this base with these gates.
	BaseEvidence *work.Evidence `json:"base_evidence,omitempty"`
	// Deadline is when the whole step must end, and Allowed how long it was given. Both are zero for no limit.
	Deadline time.Time     `json:"deadline,omitzero"`
	Allowed  time.Duration `json:"allowed,omitempty"`
	// Rescued is the ending of work that another tool left. No agent runs for such a task.
	Rescued work.Ending `json:"rescued,omitempty"`
	// Since is the commit on which rescued work was done, if that is not the base.
	Since string `json:"since,omitempty"`
	// InPlace says that rescued work can be judged where it lies, without being laid down again.
	InPlace bool `json:"in_place,omitempty"`
}

// Origin says where a candidate comes from.
type Origin string

// The origins.
const (
	// Final is the tree that an agent run left.
	Final Origin = "final"
	// Shelf is a stash, or a commit that the agent left behind.
	Shelf Origin = "shelf"
	// Checkpoint is a snapshot from the middle of a run.
	Checkpoint Origin = "checkpoint"
)

// Snapshot is a commit of work. Its diffstat is left to git, so that a journal stays small.
type Snapshot struct {
	Commit  string         `json:"commit"`
	Tree    string         `json:"tree"`
	Lines   int            `json:"lines"`
	LeftOut []work.LeftOut `json:"left_out,omitempty"`
}

// Empty reports whether the snapshot equals the base.
func (s Snapshot) Empty() bool { return s.Lines == 0 }

// Candidate is a snapshot that could be published.
type Candidate struct {
	Snapshot
	Origin Origin
	// Run is the index of the agent run that made it.
	Run int
	// Label tells its ref from the others of this run of the task.
	Label string
	// Wanted means that it must be preserved, Tried that this was attempted, and Safe that it has left the machine.
	Wanted, Tried, Safe bool
	Ref                 string
	Evidence            *work.Evidence
	// Trimmed is set when the remote refused some of its files after it had been judged.
	Trimmed bool
}

// Run is one run of the agent.
type Run struct {
	work.AgentRun
	Step    work.Step
	Attempt int
	Label   string
	// Declared says that the agent declared the task done.
	Declared bool
	Captured bool
	// Work is the index of the candidate that it left, or none.
	Work     int
	Subjects []string
	// Ignored lists the ignored paths that it wrote.
	Ignored []string
}

// Choice is the decision on what becomes of a task.
type Choice struct {
	Candidate int
	Outcome   work.Outcome
	Reason    string
	Hindrance string
}

func choiceOf(a Action) *Choice {
	return &Choice{Candidate: a.Candidate, Outcome: a.Outcome, Reason: a.Reason, Hindrance: a.Hindrance}
}

// State is everything that has happened to a task.
type State struct {
	Brief
	// Events counts the events applied so far.
	Events     int
	Now        time.Time
	Attempt    int
	Runs       []Run
	Candidates []Candidate
	// Laid is the commit last laid down, and OnDisk the candidate that the worktree holds, or none.
	Laid   string
	OnDisk int
	// LaidBefore is the index of the first run after that.
	LaidBefore int
	// Reviewed is the candidate that the review started from.
	Reviewed int

	Cancelled bool
	// Blocked says why no more work can be done: setup failed, or Salvage did.
	Blocked string

	Choice    *Choice
	Published bool
	Concluded bool
	Delivery  work.Delivery
	Spans     []work.Span
}

// Begin gives the state in which a task starts.
func Begin(b Brief, now time.Time) State {
	s := State{Brief: b, Now: now, OnDisk: none}
	if b.Rescued != "" {
		s.Attempt = 1
		s.Runs = []Run{{AgentRun: work.AgentRun{Ending: b.Rescued}, Step: work.StepCode, Attempt: 1, Label: "1", Work: none}}
	}
	return s
}

// GatesBy is when the gates must have ended to leave time for publishing. It is zero if there is no deadline.
func (s State) GatesBy() time.Time {
	if s.Deadline.IsZero() {
		return time.Time{}
	}
	return s.Deadline.Add(-min(5*time.Minute, s.Allowed/10))
}

// AgentsBy is when an agent must have ended to leave time for the gates too.
func (s State) AgentsBy() time.Time {
	if s.Deadline.IsZero() {
		return time.Time{}
	}
	reserve := time.Duration(len(s.Task.Gates)) * s.Task.Limits.Verify
	if s.BaseEvidence != nil {
		seconds := 0.0
		for _, gate := range s.BaseEvidence.Gates {
			seconds += gate.Seconds
		}
		// Gates that take no time still have to wait for the agent to be stopped and its work to be pushed.
		const handover = 30 * time.Second
		reserve = max(time.Duration(2*seconds*float64(time.Second)), handover)
	}
	return s.GatesBy().Add(-min(reserve, s.Allowed/4))
}

func (s State) before(limit time.Time) bool { return limit.IsZero() || s.Now.Before(limit) }

// Spent adds up the usage of all runs.
func (s State) Spent() work.Usage {
	var total work.Usage
	for _, run := range s.Runs {
		total = total.Plus(run.Usage)
	}
	return total
}

// Latest is the newest run of one of the steps, or the zero Run.
func (s State) Latest(steps ...work.Step) (Run, bool) {
	for _, run := range slices.Backward(s.Runs) {
		if slices.Contains(steps, run.Step) {
			return run, true
		}
	}
	return Run{}, false
}

// count counts the runs of a step in one attempt, or in all if attempt is 0.
func (s State) count(step work.Step, attempt int) int {
	n := 0
	for _, run := range s.Runs {
		if run.Step == step && (attempt == 0 || run.Attempt == attempt) {
			n++
		}
	}
	return n
}

// Saw reports whether any run had the ending.
func (s State) Saw(ending work.Ending) bool {
	return slices.ContainsFunc(s.Runs, func(run Run) bool { return run.Ending == ending })
}

// Safe reports whether all work has left the machine, so that the worktree may be rolled back.
func (s State) Safe() bool {
	lost := slices.ContainsFunc(s.Runs, func(run Run) bool { return run.Work == none })
	return !lost && !slices.ContainsFunc(s.Candidates, func(c Candidate) bool { return c.Wanted && !c.Empty() && !c.Safe })
}

// Astray reports whether the worktree holds other work than the task settled on, and may be rolled back to that.
func (s State) Astray() bool {
	if s.Choice == nil || s.Choice.Candidate == none || s.OnDisk == none || s.Blocked != "" || !s.Safe() {
		return false
	}
	chosen := s.Candidates[s.Choice.Candidate]
	return !chosen.Empty() && chosen.Tree != s.Candidates[s.OnDisk].Tree
}

// newest finds the latest candidate that passes a test, or none.
func (s State) newest(test func(Candidate) bool) int {
	for i, c := range slices.Backward(s.Candidates) {
		if test(c) {
			return i
		}
	}
	return none
}

func (c Candidate) verdict() work.Verdict {
	switch {
	case c.Empty():
		return work.NoChanges
	case c.Evidence == nil || c.Evidence.Commit != c.Commit:
		return work.Unverified
	}
	return c.Evidence.Verdict
}

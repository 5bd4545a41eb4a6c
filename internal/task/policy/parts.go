package policy

import (
	"cmp"
	"slices"
	"strings"

	"salvage/internal/work"
)

// Plan is the parts of a task that is worked part by part. Each part has attempts, resumes and repairs of its own, and
// begins with the green work of the part before.
type Plan struct {
	Total int `json:"total"`
	// Open lists the numbers of the parts that are still to do, in order.
	Open []int `json:"open"`
}

// part returns the number of the part at hand, or 0 for a task that is no plan.
func (s State) part() int {
	if len(s.Runs) > 0 || len(s.Plan.Open) == 0 {
		return s.Runs.Last().Part
	}
	return s.Plan.Open[0]
}

// nextPart returns the open part after the one at hand, or 0.
func (s State) nextPart() int {
	if i := slices.Index(s.Plan.Open, s.part()); i >= 0 && i+1 < len(s.Plan.Open) {
		return s.Plan.Open[i+1]
	}
	return 0
}

// PartOf returns the number of the part that an action is about, or 0. For a judge, that is the last one which its
// candidate has work on.
func (s State) PartOf(a Action) int {
	if a.Step == work.StepJudge {
		return s.Runs.Maker(s.Runs.Candidate(a.Candidate)).Part
	}
	return a.Part
}

// StartPlan has a task be worked part by part. Done counts the parts that are known to be finished, ticked or not.
func (in *TaskInput) StartPlan(total int, unticked []int, done int) {
	// A plan whose parts are all done is only gone on with for some other reason, such as a person's notes.
	if open := unticked[max(0, len(unticked)-max(0, total-done)):]; len(open) > 0 {
		in.Plan = Plan{total, open}
		in.Task.Policy.Rewind = 0 // a checkpoint is half a part, and has the agent's own ticks
	}
}

// partRuns lists the runs on the part at hand.
func (s State) partRuns() Runs {
	part := s.part()
	return s.Runs.where(func(r Run) bool { return r.Part == part })
}

// AttemptInPart counts the attempts at the part at hand, from 1. For a task that is no plan, that is all of them.
func (s State) AttemptInPart(a Action) int {
	if runs := s.partRuns(); len(runs) > 0 && a.Why != NextPart {
		return a.Attempt - runs[0].Attempt + 1
	}
	return 1
}

// lastFinishedPart returns the work that the part at hand began with, if this run has finished an earlier one.
func (s State) lastFinishedPart() Candidate {
	if runs := s.partRuns(); len(runs) > 0 && runs[0].Why == NextPart {
		return s.Runs.Candidate(runs[0].From)
	}
	return Candidate{}
}

// startNextPart returns the next action towards the part after a finished one, and false if there is none or it cannot
// start.
func (s State) startNextPart(c Candidate) (Action, bool) {
	if s.nextPart() == 0 || !s.finishesPart(c) {
		return Action{}, false
	}
	a, ok := s.runFrom(c, work.StepCode, NextPart)
	if a.Kind == RunAgent {
		a.Part, a.Attempt = s.nextPart(), s.Attempt+1
	}
	return a, ok
}

// finishesPart reports whether a candidate is all of the part at hand. An agent that exits with no change and no word
// has finished nothing.
func (s State) finishesPart(c Candidate) bool {
	changed := !c.Empty() && c.Tree != s.lastFinishedPart().Tree
	return s.isWhole(c) && !s.partIsBlocked() && (s.declaredDone() || changed && !s.MustDeclare)
}

// partIsBlocked leaves out the objections of steps that follow green work, which are about the plan as a whole.
func (s State) partIsBlocked() bool {
	return s.objection().Step != "" && s.objection().when() != OnceGreen
}

// TickedThrough returns the last part whose boxes are to be ticked in the tree that the last run has left. The ticks go
// in before the gates run, so that the commit which they pass is the one that is published.
func (s State) TickedThrough() int {
	if s.finishesPart(s.Runs.Last().Work()) {
		return s.part()
	}
	return s.part() - 1
}

// EarlierParts returns what the agent has said of the parts before that of an action.
func (s State) EarlierParts(a Action) string {
	if a.Part == 0 {
		return ""
	}
	said := []string{s.Earlier.Description.Summary}
	for _, run := range s.codingOfEachPart(s.Runs.Last()) {
		if run.Part < a.Part {
			said = append(said, cmp.Or(run.Output, s.closingMessage(run)))
		}
	}
	return strings.TrimSpace(strings.Join(said, "\n\n"))
}

// partsOf says how much of the plan a candidate holds.
func (s State) partsOf(c Candidate) work.Parts {
	if s.part() == 0 {
		return s.Earlier.Parts
	}
	firstLeft := max(s.Runs.Maker(c).Part, s.Plan.Open[0])
	passed := c.verdict().Drafts() || c.verdict() == work.NoChanges
	if c.ID != 0 && passed && (c.ID == s.lastFinishedPart().ID || s.finishesPart(c)) {
		firstLeft++
	}
	left := slices.DeleteFunc(slices.Clone(s.Plan.Open), func(part int) bool { return part < firstLeft })
	return work.Parts{Done: s.Plan.Total - len(left), Total: s.Plan.Total}
}

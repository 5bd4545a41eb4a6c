package policy

import (
	"slices"

	"salvage/internal/work"
)

// mostAsks is how often a judge is asked one question, if it fails or writes nothing readable.
const mostAsks = 2

// settle takes green work through its last steps, and decides on it. Stop is why the task went no further, if it did
// not.
//
//  1. The judge reads it.
//  2. Open points get one repair. If that is green, it is the work from then on, and comes back here.
//  3. The judge looks at those points once more.
//  4. The commit gets the judge's words.
func (s State) settle(green Candidate, stop Reason) Action {
	if a, due := s.judge(green); due {
		return a
	}
	if why := s.whyAmend(green); why != "" && stop == "" {
		if a, ok := s.runFrom(green, work.StepAmend, why); ok {
			return a
		}
	}
	if s.opinionOf(green).Judgement.Given() && !green.Reworded && !s.Failed() {
		return s.act(Reword, green, Described)
	}
	a := s.decide(green, work.Salvaged, WorkGreen)
	a.Stop = stop
	if s.isComplete(green) {
		a.Outcome = work.Completed
	}
	return a
}

// wantsJudge reports whether the task's work is to be judged in this run. An update leaves the work as it was judged.
func (s State) wantsJudge() bool {
	judgedBefore := s.isRecheck() && s.Earlier.Judgement.Given()
	return s.Judge && !s.isUpdate() && !judgedBefore
}

// judge returns the next action towards the judge's word on a candidate, and false if none is due.
func (s State) judge(c Candidate) (Action, bool) {
	why := WorkGreen
	if s.isAmended(c) && s.opinionOf(s.Runs.stepOrigin(s.amendment())).Judgement.Given() {
		why = Amended
	}
	asked := s.Judges.where(func(r Run) bool { return r.From == c.ID && r.Why == why })
	last := asked.Last()
	tries := asked.where(func(r Run) bool { return r.HandsOverTo == "" })
	if !s.wantsJudge() || last.Opinion != nil || len(tries) >= mostAsks || s.whyNoJudge() != "" {
		return Action{}, false
	}
	if last.awaitsProvider() {
		if wait, fits := s.waitForProvider(last); fits {
			wait.Step = work.StepJudge
			return wait, true
		}
	}
	a := s.act(RunAgent, c, why)
	a.Step, a.Resume = work.StepJudge, len(asked)
	return a, true
}

// whyNoJudge returns the reason that no judge may start, or "". It may have another provider than the agent's, and it
// may read kept work that no agent is to change.
func (s State) whyNoJudge() Reason {
	switch {
	case s.Failed():
		return s.Failure.Reason
	case s.budgetSpent():
		return BudgetSpent
	case !s.TimeForGates(s.Now): // no pass of the gates has to follow it
		return NoTime
	}
	return ""
}

// whyAmend returns the reason that green work gets the one repair on its open points, or "".
func (s State) whyAmend(c Candidate) Reason {
	// An agent that is blocked would only ask its question again, and one whose plan is unfinished has more to do.
	canAmend := s.amendment().Step == "" && s.objection().Step == "" && !s.isUpdate() && !s.partsOf(c).Left()
	switch {
	case !canAmend:
		return ""
	case s.opinionOf(c).Judgement.OpenPoints() > 0:
		return JudgeObjects
	case c.hasWarning(work.WarnOutsidePaths) && s.Task.Policy.Repairs > 0:
		return OutsidePaths
	}
	return ""
}

// amendment returns the last run of the repair on open points, or the zero Run.
func (s State) amendment() Run { return s.Runs.Of(work.StepAmend).Last() }

// isAmended reports whether a candidate is what that repair left. One that changed nothing may have said why.
func (s State) isAmended(c Candidate) bool {
	return s.amendment().Ending.ByItself() && s.amendment().Work().Tree == c.Tree
}

// opinionOf returns the judge's newest word on a candidate. Until there is one on amended work, that on the work before
// holds, and so its points stay open.
func (s State) opinionOf(c Candidate) work.Opinion {
	if said := s.Judges.where(func(r Run) bool { return r.From == c.ID && r.Opinion != nil }); len(said) > 0 {
		return *said.Last().Opinion
	}
	if maker := s.Runs.Maker(c); maker.Step == work.StepAmend {
		return s.opinionOf(s.Runs.stepOrigin(maker))
	}
	return work.Opinion{}
}

// OpinionFor returns what the judge has said of the work that the step of an action begins with, and the commit that it
// said it of.
func (s State) OpinionFor(a Action) (work.Opinion, string) {
	c := s.StepOrigin(a)
	switch {
	case a.Step == work.StepJudge && a.Why == Amended:
		c = s.Runs.stepOrigin(s.amendment())
	case a.Step != work.StepAmend:
		return work.Opinion{}, ""
	}
	return s.opinionOf(c), c.Commit
}

// judged notes how a start of the judge has ended.
func (s *State) judged(e Event) {
	s.Judges = append(slices.Clone(s.Judges), Run{
		AgentRun: *e.Run, Step: work.StepJudge, Attempt: s.Attempt, From: e.Action.Candidate, Why: e.Action.Why,
		Resume: e.Action.Resume, StepBegan: e.Spans[0].Start, Began: e.Spans[0].Start, Ended: e.Time,
		Opinion: e.Opinion, Unreadable: e.Unreadable, After: len(s.Runs),
	})
	s.Cancelled = s.Cancelled || e.Run.Ending == work.Cancelled
}

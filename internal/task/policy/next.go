package policy

import (
	"cmp"

	"salvage/internal/work"
)

// Next decides what to do. Saving comes before all else: what an agent left is captured, and then preserved, before it
// is judged or changed.
func Next(s State) Action {
	unsaved := s.Runs.newest(func(c Candidate) bool { return c.Save == SavePending })
	chosen := s.Runs.Candidate(s.Decision.Candidate)
	mustPublish := s.Phase == Decided && s.Decision.Outcome.Delivered() && s.Delivery.Branch == ""
	switch {
	case s.Phase == Announced:
		return s.act(Done, Candidate{}, NothingToDo)
	case s.Phase == AgentAtWork:
		return s.act(Capture, Candidate{}, AgentStopped)
	case unsaved.ID != 0:
		return s.act(Preserve, unsaved, SaveFirst)
	case s.Phase == Deciding:
		return s.choose()
	case mustPublish && s.Sign && !chosen.SignTried:
		return s.act(Sign, chosen, MustBeSigned)
	case mustPublish:
		return s.act(Publish, chosen, cmp.Or(s.Decision.Why, WorkGreen))
	}
	return s.act(Announce, chosen, OutcomeFixed)
}

func (s State) act(kind ActionKind, c Candidate, why Reason) Action {
	return Action{Kind: kind, Why: why, Candidate: c.ID, Commit: c.Commit, Attempt: s.Attempt, Part: s.part()}
}

// choose returns the next action of a task whose work is all preserved, and whose outcome is open.
func (s State) choose() Action {
	last := s.Runs.Last()
	switch again, resumes := s.resume(last); {
	case len(s.Runs) == 0:
		return s.begin()
	case s.Received != nil:
		return s.decideReceived()
	case s.Cancelled:
		return s.giveUp("")
	case last.Attempt < s.Attempt:
		return s.startStep(work.StepCode, AttemptBegins)
	case resumes:
		return again
	case !last.prepares():
		return s.afterCoding(last)
	case last.Ending == work.Finished:
		return s.startStep(s.nextStepTowardsCoding(), StepFinished)
	}
	return s.giveUp(s.Failure.Reason)
}

// whyNoAgent returns the reason that no agent may run again, or "".
func (s State) whyNoAgent() Reason {
	providerStillDown := s.NoAgentLeft() && s.Runs.Last().WaitEnded.IsZero()
	if providerStillDown && !s.Failed() {
		return ProviderFailed
	}
	return s.limitReached()
}

// limitReached returns the reason that no agent may run again even if its provider serves, or "".
func (s State) limitReached() Reason {
	switch {
	case s.Failed():
		return s.Failure.Reason
	case s.Rescued != "":
		return InRescue
	case s.budgetSpent():
		return BudgetSpent
	case s.Runs.Last().Rejected() && s.Runs.Last().Renewed:
		return RejectedTwice
	case !s.TimeForAgent():
		return NoTime
	}
	return ""
}

func (s State) budgetSpent() bool {
	return s.TotalSpent || s.AllRuns().Saw(work.OverBudget) || s.AllRuns().Spent().Reaches(s.Task.Limits)
}

// startStep runs the agent on the worktree as it is, or gives up if no agent may run.
func (s State) startStep(step work.Step, why Reason) Action {
	if stop := s.whyNoAgent(); stop != "" {
		return s.giveUp(stop)
	}
	a := s.act(RunAgent, s.Runs.Candidate(s.OnDisk), why)
	a.Step = step
	return a
}

// runFrom returns the next action towards running a step on a candidate, and false if that cannot be done. The
// candidate is preserved first, since the task falls back to it if nothing green comes of the run.
func (s State) runFrom(c Candidate, step work.Step, why Reason) (Action, bool) {
	// An agent that is resumed keeps its worktree, on whichever base. One that is told a verdict needs the verdict's.
	needsCheckout := s.OnDisk != c.ID || c.tried() && !s.holds(c)
	switch {
	case s.whyNoAgent() != "":
		return Action{}, false
	case c.Save == SaveNotNeeded && !c.Empty():
		return s.act(Preserve, c, SaveFirst), true
	case needsCheckout:
		return s.act(Restore, c, why), s.Safe()
	}
	a := s.startStep(step, why)
	if maker := s.Runs.Maker(c); StepNamed(step).KeepsConversation && !maker.Rejected() {
		a.Conversation = maker.Conversation
	}
	return a, true
}

func (s State) decide(c Candidate, outcome work.Outcome, why Reason) Action {
	a := s.act(Decide, c, why)
	a.Outcome = outcome
	return a
}

// giveUp decides that the task is incomplete, and names the work that the next run goes on from. Of a plan, the parts
// that are finished still get their draft.
func (s State) giveUp(stop Reason) Action {
	if finished := s.lastFinishedPart(); !s.Cancelled {
		if a, ok := s.verify(finished); ok {
			return a
		}
		if finished.verdict() == work.Green {
			return s.settle(finished, cmp.Or(stop, PartFailed))
		}
	}
	kept := s.workToKeep()
	unverified := kept.ID != 0 && s.verdictOf(kept) == work.Unverified
	if stop == "" && unverified && !s.Cancelled && !s.TimeForGates(s.Now) {
		stop = NoTime
	}
	a := s.decide(kept, work.Incomplete, NothingGreen)
	a.Stop = stop
	return a
}

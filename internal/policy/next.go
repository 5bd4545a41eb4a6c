package policy

import (
	"cmp"
	"slices"

	"salvage/internal/work"
)

// Next decides what to do.
func Next(s State) Action {
	pending := s.Runs.newest(func(c Candidate) bool { return c.Save == SavePending })
	chosen := s.Runs.Candidate(s.Decision.Candidate)
	switch {
	case s.Phase == Announced:
		return s.act(Done, Candidate{}, NothingToDo)
	case s.Phase == AgentAtWork:
		return s.act(Capture, Candidate{}, AgentStopped)
	case pending.ID != 0:
		return s.act(Preserve, pending, SaveFirst)
	case s.Phase == Deciding:
		return s.choose()
	case s.Phase == Decided && s.Decision.Outcome.Delivered() && s.Sign && !chosen.SignTried:
		return s.act(Sign, chosen, MustBeSigned)
	case s.Phase == Decided && s.Decision.Outcome.Delivered():
		return s.act(Publish, chosen, cmp.Or(s.Decision.Why, WorkGreen))
	}
	return s.act(Announce, chosen, OutcomeFixed)
}

func (s State) act(kind ActionKind, c Candidate, why Reason) Action {
	return Action{Kind: kind, Why: why, Candidate: c.ID, Commit: c.Commit, Attempt: s.Attempt}
}

// choose gives the next action of a task whose work is all preserved, and whose outcome is open.
func (s State) choose() Action {
	last := s.Runs.Last()
	switch again, resumes := s.resume(last); {
	case len(s.Runs) == 0:
		return s.begin()
	case s.Cancelled:
		return s.giveUp("")
	case last.Attempt < s.Attempt:
		return s.startStep(work.StepCode, AttemptBegins)
	case resumes:
		return again
	case !last.prepares():
		return s.afterCoding(last)
	case last.Ending == work.Finished:
		return s.startStep(s.stepAfter(last.Step), StepFinished)
	}
	return s.giveUp(s.Failure.Reason)
}

// begin prepares the first agent run.
func (s State) begin() Action {
	skip := func(why Reason) Action {
		a := s.decide(Candidate{}, work.Skipped, why)
		a.Stop = why
		return a
	}
	unchecked := s.BaseEvidence == nil && s.Task.Policy.BaseCheck != work.BaseOff && len(s.Task.Gates) > 0
	switch {
	case s.Cancelled:
		return skip(CancelledEarly)
	case s.refusal() != "":
		return skip(s.refusal())
	case !s.TimeForAgent():
		return skip(NoTime)
	case unchecked && s.Merge != nil:
		return s.checkTarget()
	case unchecked && s.CheckedOut != s.Base && !s.Task.Policy.CleanVerify:
		return Action{Kind: Restore, Why: FromBase, Commit: s.Base, Attempt: 1}
	case unchecked:
		return Action{Kind: CheckBase, Why: SpareAgent, Commit: s.Base, Attempt: s.Attempt}
	case s.Recheck != nil && s.Recheck.Only && !s.baseMended():
		return skip(BaseNotMended)
	case s.CheckedOut == s.Start && s.baseMended():
		return s.act(TakeUp, Candidate{}, BaseMended)
	case s.CheckedOut == s.Start && s.updates() && len(s.Merge.Conflicts) == 0:
		return s.act(TakeUp, Candidate{}, TargetMerged)
	case s.CheckedOut == s.Start:
		return s.startStep(s.stepAfter(""), TaskBegins)
	case s.Merge != nil:
		return Action{Kind: Restore, Why: TargetMerged, Commit: s.Start, Attempt: 1}
	case s.Start == s.Base:
		return Action{Kind: Restore, Why: FromBase, Commit: s.Start, Attempt: 1}
	}
	return Action{Kind: Restore, Why: FromPreserved, Commit: s.Start, Attempt: 1}
}

// baseMended reports whether each gate that kept work failed together with its base passes on the base now.
func (s State) baseMended() bool {
	if s.Recheck == nil || s.BaseEvidence == nil || s.Start == s.Base || len(s.BaseEvidence.Gates) < len(s.Task.Gates) {
		return false
	}
	stillFails := func(g work.GateRun) bool { return slices.Contains(s.Recheck.Gates, g.Command) }
	return !slices.ContainsFunc(s.BaseEvidence.Failing(), stillFails)
}

// refusal says why no agent should be paid for, if there is a reason.
func (s State) refusal() Reason {
	switch check, base := s.Task.Policy.BaseCheck, s.BaseEvidence; {
	case s.Failed():
		return s.Failure.Reason
	case check == work.BaseGreen && len(s.Task.Gates) == 0:
		return NoGates
	case check == work.BaseOff || base == nil:
	case slices.ContainsFunc(base.Gates, work.GateRun.NeverStarted):
		return GateCannotStart
	case base.Verdict == work.Void:
		return BaseVoid
	case check == work.BaseGreen && base.Verdict != work.Green && base.Verdict != work.Unverified:
		return BaseNotGreen
	}
	return ""
}

// Refused reports whether the task was skipped for a fault in its environment, which somebody has to mend.
func (s State) Refused() bool { return len(s.Runs) == 0 && !s.Cancelled && s.refusal() != "" }

func (s State) stepAfter(step work.Step) work.Step {
	switch p := s.Task.Policy; {
	case step == "" && p.PlanPrompt != "":
		return work.StepPlan
	case step != work.StepTests && p.TestsPrompt != "":
		return work.StepTests
	}
	return work.StepCode
}

// noAgent says why no agent may run again, or gives "".
func (s State) noAgent() Reason {
	if s.ProviderFailed() && s.Runs.Last().WaitEnded.IsZero() && !s.Failed() {
		return ProviderFailed
	}
	return s.limitReached()
}

// limitReached says why no agent may run again, even if its provider serves.
func (s State) limitReached() Reason {
	switch {
	case s.Failed():
		return s.Failure.Reason
	case s.Rescued != "":
		return InRescue
	case s.Runs.Saw(work.OverBudget) || s.Runs.Spent().Reaches(s.Task.Limits):
		return BudgetSpent
	case !s.TimeForAgent():
		return NoTime
	}
	return ""
}

// startStep runs the agent on the worktree as it is, or gives up if no agent may run.
func (s State) startStep(step work.Step, why Reason) Action {
	if stop := s.noAgent(); stop != "" {
		return s.giveUp(stop)
	}
	a := s.act(RunAgent, s.Runs.Candidate(s.OnDisk), why)
	a.Step = step
	return a
}

// runFrom gives the next action towards running the agent on a candidate, if it can be run. The candidate is preserved
// first, and the task falls back to it if nothing green comes of the run.
func (s State) runFrom(c Candidate, step work.Step, why Reason) (Action, bool) {
	switch {
	case s.noAgent() != "":
		return Action{}, false
	case c.Save == SaveNotNeeded && !c.Empty():
		return s.act(Preserve, c, SaveFirst), true
	// An agent that is resumed keeps its worktree, on whichever base. One that is told a verdict needs the verdict's.
	case s.OnDisk != c.ID || c.tried() && !s.holds(c):
		return s.act(Restore, c, why), s.Safe()
	}
	a := s.startStep(step, why)
	if step == work.StepRepair { // a reviewer comes to the work fresh
		a.Conversation = s.Runs.Maker(c).Conversation
	}
	return a, true
}

// sameWasTried reports whether the attempt has had a verdict on a candidate's tree. A repair may have mended something
// outside the tree, so its own is always verified.
func (s State) sameWasTried(c Candidate) bool {
	if last := s.Runs.Last(); c.Trimmed || last.Step == work.StepRepair && c.ID == last.Work().ID {
		return false
	}
	attempt := s.Runs.where(func(r Run) bool { return r.Attempt == s.Attempt })
	return attempt.newest(func(other Candidate) bool { return other.Tree == c.Tree && other.tried() }).ID != 0
}

// verify gives the next action towards a verdict on a candidate, if it lacks one and can still get one.
func (s State) verify(c Candidate, why Reason) (Action, bool) {
	switch check, unchecked := s.checkNewBase(c); {
	case c.Empty() || c.Evidence != nil || s.Failed() || s.Untrusted || s.sameWasTried(c):
		return Action{}, false
	case slices.Contains(s.Replaced, c.Commit):
		return Action{}, false
	case len(s.Task.Gates) == 0:
	case !s.TimeForGates(s.Now):
		return Action{}, false
	case unchecked:
		return check, true
	case !s.holds(c) && !s.Task.Policy.CleanVerify:
		return s.act(Restore, c, why), s.Safe()
	}
	return s.act(Verify, c, why), true
}

package policy

import (
	"slices"

	"salvage/internal/work"
)

// begin returns the next action of a task on which no agent has run yet:
//
//  1. Skip it, if an agent would be paid in vain.
//  2. Run the gates on the base.
//  3. Check out what the task starts from.
//  4. Start the first step, unless the work that is there only has to be verified.
func (s State) begin() Action {
	needsBaseCheck := s.BaseEvidence == nil && s.Task.Policy.BaseCheck != work.BaseOff && len(s.Task.Gates) > 0
	switch {
	case s.Cancelled:
		return s.skip(CancelledEarly)
	case s.refusal() != "":
		return s.skip(s.refusal())
	case !s.TimeForAgent():
		return s.skip(NoTime)
	case needsBaseCheck:
		return s.checkBase()
	case s.Recheck != nil && s.Recheck.Only && !s.baseMended():
		return s.skip(BaseNotMended)
	case s.CheckedOut != s.Start:
		return Action{Kind: Restore, Why: s.whyStartThere(), Commit: s.Start, Attempt: 1}
	case s.baseMended():
		return s.act(TakeUp, Candidate{}, BaseMended)
	case s.isUpdate() && !s.Merge.Any():
		return s.act(TakeUp, Candidate{}, TargetMerged)
	}
	return s.startStep(s.nextStepTowardsCoding(), TaskBegins)
}

func (s State) skip(why Reason) Action {
	a := s.decide(Candidate{}, work.Skipped, why)
	a.Stop = why
	return a
}

// checkBase returns the next action towards the base check. Its base is the commit that work is measured from.
func (s State) checkBase() Action {
	base, why := s.MeasuredFrom(work.Snapshot{}), FromBase
	if base != s.Base {
		why = SpareAgent
	}
	if s.CheckedOut != base && s.Task.Policy.CleanVerify != work.On {
		return Action{Kind: Restore, Why: why, Commit: base, Attempt: 1}
	}
	return Action{Kind: CheckBase, Why: SpareAgent, Commit: base, Attempt: s.Attempt}
}

func (s State) whyStartThere() Reason {
	switch {
	case s.Merge != nil:
		return TargetMerged
	case s.Start == s.Base:
		return FromBase
	}
	return FromPreserved
}

// baseMended reports whether each gate that kept work failed together with its base passes on the base now.
func (s State) baseMended() bool {
	hasKeptWork := s.Recheck != nil && s.Start != s.Base
	if hasKeptWork && len(s.Recheck.Gates) == 0 { // it was green, and lacks only its draft
		return true
	}
	if !hasKeptWork || s.BaseEvidence == nil || len(s.BaseEvidence.Gates) < len(s.Task.Gates) {
		return false
	}
	stillFails := func(g work.GateRun) bool { return slices.Contains(s.Recheck.Gates, g.Command) }
	return !slices.ContainsFunc(s.BaseEvidence.Failing(), stillFails)
}

// Refusal returns the reason that no agent should be paid for a task, or "". Base is the result of its base check, or
// nil before that. Both `salvage run` and `salvage check` go by this.
func Refusal(task work.Task, base *work.Evidence) Reason {
	wantsGreen := task.Policy.BaseCheck == work.BaseGreen
	switch {
	case wantsGreen && len(task.Gates) == 0:
		return NoGates
	case base == nil:
		return ""
	case base.SetupFailed():
		return SetupFailed
	case task.Policy.BaseCheck == work.BaseOff:
		return ""
	case slices.ContainsFunc(base.Gates, work.GateRun.NeverStarted):
		return GateCannotStart
	case base.Verdict == work.Void:
		return BaseVoid
	case wantsGreen && base.Verdict != work.Green && base.Verdict != work.Unverified:
		return BaseNotGreen
	}
	return ""
}

func (s State) refusal() Reason {
	if s.Failed() {
		return s.Failure.Reason
	}
	return Refusal(s.Task, s.BaseEvidence)
}

// Refused reports whether the task was skipped for a fault in its environment, which somebody has to mend.
func (s State) Refused() bool { return len(s.Runs) == 0 && !s.Cancelled && s.refusal() != "" }

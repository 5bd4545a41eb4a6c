package policy

import (
	"cmp"
	"slices"

	"salvage/internal/work"
)

// afterCoding decides after a coding, repair or review run. Unless something keeps the work from the gates, it looks
// for a green candidate.
func (s State) afterCoding(last Run) Action {
	switch onTimeout := s.onTimeout(); {
	case s.Failed():
		// What has a verdict already may still be published.
	case s.Moving:
		return s.giveUp(TreeMoving)
	case last.Step == work.StepCode && s.choseToChangeNothing(last):
		return s.afterNoChange(last.Work())
	case s.Untrusted:
		return s.giveUp(UntrustedCode)
	case onTimeout == work.Defer:
		return s.giveUp(PolicyDefers)
	case onTimeout == work.Retry:
		return s.nextAttempt(PolicyRetries)
	case onTimeout == work.SalvageIfDone && !s.endingRun().Done:
		return s.nextAttempt(NotDone)
	}
	if a, found := s.searchForGreen(last); found {
		return a
	}
	if s.Failed() || last.when() == OnceGreen {
		return s.giveUp(s.Failure.Reason)
	}
	return s.nextAttempt("")
}

// afterNoChange decides on a task that needs no change. If only its first part needs none, the plan goes on.
func (s State) afterNoChange(c Candidate) Action {
	if a, ok := s.startNextPart(c); ok {
		return a
	}
	if s.nextPart() != 0 && s.finishesPart(c) {
		return s.giveUp(s.whyNoAgent())
	}
	return s.decide(c, work.Unchanged, NothingToDo)
}

// onTimeout returns the value of on_timeout that applies. It is about interruptions, so any other ending is salvaged.
func (s State) onTimeout() work.OnTimeout {
	coding := s.endingRun()
	interrupted := coding.resumable() || coding.Ending == work.Ceiling
	if !interrupted || s.isRecheck() {
		return work.Salvage
	}
	return s.Task.Policy.OnTimeout
}

// searchForGreen goes through the attempt's candidates, best first. It returns false once all have been tried in vain.
//
//  1. Verify each in turn. Green ends the search, and red gets a repair if one is due.
//  2. Settle for one that is no worse than the base.
//  3. Repair side work. That comes last, since any other piece of it might have been green.
func (s State) searchForGreen(last Run) (Action, bool) {
	mayMend := s.onTimeout() == work.Salvage
	candidates := s.fallbacks(last)
	noWorse := slices.IndexFunc(candidates, func(c Candidate) bool { return c.verdict() == work.NoWorse })
	// Where the base fails too, no checkpoint is likely to have mended it.
	if mayMend && noWorse < 0 {
		candidates = append(candidates, s.rewinds()...)
	}

	for _, c := range candidates {
		if a, ok := s.verify(c); ok {
			return a, true
		}
		switch {
		case c.verdict() == work.Green:
			return s.afterGreen(c), true
		case c.verdict() == work.NotVerifiable:
			return s.giveUp(""), true
		case mayMend && s.whyRepair(c) != "":
			if a, ok := s.runFrom(c, work.StepRepair, s.whyRepair(c)); ok {
				return a, true
			}
		case c.verdict() == work.NoWorse && c.Origin == Checkpoint:
			return s.decide(c, work.Salvaged, NoWorse), true
		}
	}

	if noWorse >= 0 {
		return s.decide(candidates[noWorse], work.Salvaged, NoWorse), true
	}

	redSideWork := slices.IndexFunc(candidates, func(c Candidate) bool {
		return c.Origin == Side && !c.Place.Outgrown && s.whyRepairable(c) != ""
	})
	if !mayMend || redSideWork < 0 || last.Step != work.StepCode {
		return Action{}, false
	}
	return s.runFrom(candidates[redSideWork], work.StepRepair, s.whyRepairable(candidates[redSideWork]))
}

// choseToChangeNothing reports whether the agent meant to leave no changes. It did not if every change had to be left
// out, if a resume undid earlier work, or if git has dropped the draft's side of a conflict without being asked.
func (s State) choseToChangeNothing(run Run) bool {
	endedWell := run.Ending == work.Finished || run.Ending == work.External
	madeWork := slices.ContainsFunc(s.Runs.coding(s.Attempt), func(r Run) bool {
		wasInterrupted := r.Label != run.Label && r.Ending != work.Finished
		keptCheckpoint := wasInterrupted && Runs{r}.furthest().kept()
		return !r.Work().Empty() || len(r.sideWork()) > 0 || keptCheckpoint
	})
	undecided := len(s.ConflictsIn(run.Work()).Undecided()) > 0
	return endedWell && !madeWork && !undecided && !run.Work().Lacks(work.LeftPreExisting)
}

// verify returns the next action towards a verdict on a candidate, and false if it has one or can get none.
func (s State) verify(c Candidate) (Action, bool) {
	needsNoVerdict := c.Empty() || c.Evidence != nil || s.sameWasTried(c) || slices.Contains(s.Replaced, c.Commit)
	switch check, unchecked := s.checkNewBase(c); {
	case needsNoVerdict || s.Failed() || s.Untrusted:
		return Action{}, false
	case len(s.Task.Gates) == 0:
		// The verdict is `not-verifiable`, which takes neither time nor a checkout.
	case !s.TimeForGates(s.Now):
		return Action{}, false
	case unchecked:
		return check, true
	case !s.holds(c) && s.Task.Policy.CleanVerify != work.On:
		return s.act(Restore, c, s.whyVerify(c)), s.Safe()
	}
	return s.act(Verify, c, s.whyVerify(c)), true
}

// sameWasTried reports whether the attempt has had a verdict on a candidate's tree. A repair may have mended something
// outside the tree, so its own is always verified.
func (s State) sameWasTried(c Candidate) bool {
	last := s.Runs.Last()
	justRepaired := last.Step == work.StepRepair && c.ID == last.Work().ID
	if c.Trimmed || justRepaired {
		return false
	}
	attempt := s.Runs.where(func(r Run) bool { return r.Attempt == s.Attempt })
	return attempt.newest(func(other Candidate) bool { return other.Tree == c.Tree && other.tried() }).ID != 0
}

func (s State) whyVerify(c Candidate) Reason {
	switch {
	case c.Trimmed && c.Carry != nil:
		return BaseMoved
	case c.Trimmed:
		return FilesRefused
	case c.Origin == Side:
		return PutAside
	case c.Origin == Checkpoint:
		return MayBeGreen
	case s.Runs.Maker(c).Step == work.StepReview:
		return ReviewChanged
	case c.ID != s.Runs.Last().Work().ID:
		return FallBack
	}
	return LeftChanges
}

func (s State) repairs() int { return s.Runs.coding(s.Attempt).started(work.StepRepair) }

// whyRepair returns the reason that a candidate gets a repair now, provided that an agent may run, or "". Repairs go on
// from the last tree. If that was not worth one, the tree at an interruption gets it. An interrupted repair is the
// last.
func (s State) whyRepair(c Candidate) Reason {
	last := s.Runs.Last()
	isFirst := last.Step == work.StepCode && c.Origin == Final
	followsRepair := last.Step == work.StepRepair && last.Ending == work.Finished && c.ID == last.Work().ID
	if !isFirst && !followsRepair {
		return ""
	}
	return s.whyRepairable(c)
}

// whyRepairable returns what a repair of a candidate would be for, or "" if it needs none or none is left.
func (s State) whyRepairable(c Candidate) Reason {
	timedOutAnew := func(g work.GateRun) bool { return g.Status == work.GateTimedOut && !g.FailsOnBase }
	switch verdict := c.verdict(); {
	case s.repairs() >= s.Task.Policy.Repairs:
		return ""
	case verdict == work.Red || verdict == work.NoWorse:
		return GateRed
	case verdict == work.Void:
		return Voided
	case verdict == work.CouldNotRun && s.BaseEvidence != nil && slices.ContainsFunc(c.Evidence.Gates, timedOutAnew):
		return GateTimedOut
	}
	return ""
}

// afterGreen goes on to a plan's next part, or else runs the steps that follow green work.
func (s State) afterGreen(green Candidate) Action {
	if a, ok := s.startNextPart(green); ok {
		return a
	}
	if s.nextPart() != 0 && s.finishesPart(green) {
		return s.settle(green, s.whyNoAgent())
	}
	// Half a part stays out of the draft of the parts before it, even if the gates pass.
	if s.part() > 1 && s.partIsBlocked() && green.Tree != s.lastFinishedPart().Tree {
		return s.giveUp("")
	}
	// A review comes before the judge, and not in the midst of a plan.
	if step := s.nextOptionalStep(OnceGreen); step != "" && len(s.Judges) == 0 && !s.partsOf(green).Left() {
		if a, ok := s.runFrom(green, step, WorkGreen); ok {
			return a
		}
	}
	return s.settle(green, "")
}

// nextAttempt starts again, or gives up if it cannot. Stop says why the work at hand was not verified, if it was not.
func (s State) nextAttempt(stop Reason) Action {
	// An agent that is blocked would only ask its question again.
	attempts := s.AttemptInPart(Action{Attempt: s.Attempt})
	attemptIsDue := attempts < s.Task.Policy.MaxAttempts && s.endingRun().Ending != work.Blocked
	agentIsWanted := attemptIsDue || s.whyRepair(s.Runs.Last().Work()) != ""
	switch noAgent := s.whyNoAgent(); {
	case agentIsWanted && noAgent != "" && noAgent != InRescue:
		return s.giveUp(cmp.Or(stop, noAgent))
	case !attemptIsDue || noAgent != "":
		return s.giveUp(stop)
	case !s.Safe():
		return s.giveUp(cmp.Or(stop, WorkUnsaved))
	}
	// The plan, the tests and the earlier parts are the coding step's input, and are not paid for twice.
	start := s.Base
	if s.part() > 1 {
		start = s.Start
	}
	start = cmp.Or(s.lastFinishedPart().Commit, s.Runs.where(Run.prepares).Last().Work().Commit, start)
	return Action{Kind: Restore, Why: NextAttempt, Stop: stop, Commit: start, Attempt: s.Attempt + 1}
}

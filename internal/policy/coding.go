package policy

import (
	"cmp"
	"slices"

	"salvage/internal/work"
)

// afterCoding decides after a coding, repair or review run. It goes through the attempt's candidates, best first,
// until one is green.
func (s State) afterCoding(last Run) Action {
	final, code := last.Work(), s.Runs.Of(work.StepCode).Last()
	onTimeout := s.Task.Policy.OnTimeout
	if !code.resumable() && code.Ending != work.Ceiling || s.rechecks() {
		onTimeout = work.Salvage
	}
	switch {
	case s.Failed():
	case s.Moving:
		return s.giveUp(TreeMoving)
	case last.Step == work.StepCode && s.unchanged(last):
		return s.decide(final, work.Unchanged, NothingToDo)
	case s.Untrusted:
		return s.giveUp(UntrustedCode)
	case onTimeout == work.Defer:
		return s.giveUp(PolicyDefers)
	case onTimeout == work.Retry:
		return s.nextAttempt(PolicyRetries)
	case onTimeout == work.SalvageIfDone && !code.Done:
		return s.nextAttempt(NotDone)
	}
	salvages := onTimeout == work.Salvage
	options := s.fallbacks(last)
	noWorse := slices.IndexFunc(options, func(c Candidate) bool { return c.verdict() == work.NoWorse })
	if salvages && noWorse < 0 { // no checkpoint is likely to have mended the base
		options = append(options, s.rewinds()...)
	}
	for _, c := range options {
		if a, ok := s.verify(c, s.whyVerify(c)); ok {
			return a
		}
		switch {
		case c.verdict() == work.Green:
			return s.afterGreen(c)
		case c.verdict() == work.NotVerifiable:
			return s.giveUp("")
		case salvages && s.whyRepair(c) != "":
			if a, ok := s.runFrom(c, work.StepRepair, s.whyRepair(c)); ok {
				return a
			}
		case c.verdict() == work.NoWorse && c.Origin == Checkpoint:
			return s.decide(c, work.Salvaged, NoWorse)
		}
	}
	if noWorse >= 0 {
		return s.decide(options[noWorse], work.Salvaged, NoWorse)
	}
	// Side work gets its repair only now, since any other piece of it might have been green.
	mendable := func(c Candidate) bool { return c.Origin == Side && !c.Place.Outgrown && s.whyRepairable(c) != "" }
	if i := slices.IndexFunc(options, mendable); salvages && i >= 0 && last.Step == work.StepCode {
		if a, ok := s.runFrom(options[i], work.StepRepair, s.whyRepairable(options[i])); ok {
			return a
		}
	}
	if s.Failed() || last.Step == work.StepReview {
		return s.giveUp(s.Failure.Reason)
	}
	return s.nextAttempt("")
}

// unchanged reports whether the agent chose to change nothing. One whose every change had to be left out did not.
func (s State) unchanged(run Run) bool {
	chose := run.Ending == work.Finished || run.Ending == work.External
	// What a resume undid was still work, which not resuming would have kept.
	undone := slices.ContainsFunc(s.Runs.coding(s.Attempt), func(r Run) bool {
		interrupted := r.Label != run.Label && r.Ending != work.Finished
		return !r.Work().Empty() || len(r.sideWork()) > 0 || interrupted && Runs{r}.newest(Candidate.kept).ID != 0
	})
	return chose && !undone && !run.Work().Lacks(work.LeftPreExisting)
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

// whyRepair says why a candidate gets a repair, provided that an agent may run, or gives "". Repairs go on from the
// last tree. If that was not worth one, the tree at an interruption gets it. An interrupted repair is the last one.
func (s State) whyRepair(c Candidate) Reason {
	last := s.Runs.Last()
	follows := last.Step == work.StepRepair && last.Ending == work.Finished && c.ID == last.Work().ID
	first := last.Step == work.StepCode && c.Origin == Final
	if !first && !follows {
		return ""
	}
	return s.whyRepairable(c)
}

// whyRepairable says what a repair of a candidate would be for, if one is left.
func (s State) whyRepairable(c Candidate) Reason {
	switch verdict := c.verdict(); {
	case s.repairs() >= s.Task.Policy.Repairs:
	case verdict == work.Red || verdict == work.NoWorse:
		return GateRed
	case verdict == work.Void:
		return Voided
	case verdict == work.CouldNotRun && s.BaseEvidence != nil && slices.ContainsFunc(c.Evidence.Gates, timedOutAnew):
		return GateTimedOut
	}
	return ""
}

func timedOutAnew(g work.GateRun) bool { return g.Status == work.GateTimedOut && !g.FailsOnBase }

func (s State) afterGreen(green Candidate) Action {
	if s.Task.Policy.ReviewPrompt != "" && s.Runs.Last().Step != work.StepReview {
		if a, ok := s.runFrom(green, work.StepReview, WorkGreen); ok {
			return a
		}
	}
	if s.whole(green) {
		return s.decide(green, work.Completed, WorkGreen)
	}
	return s.decide(green, work.Salvaged, WorkGreen)
}

// whole reports whether a candidate is all the work of an agent that finished.
func (s State) whole(c Candidate) bool {
	// In a rescue, nothing tells what another tool changed from what an earlier step left.
	lacks := c.Lacks(work.LeftPreExisting) || s.Rescued == "" && c.Lacks() || s.rechecks() && !s.Recheck.Complete
	lacks = lacks || s.updates() && !s.Merge.Update.Complete
	return s.ending().Ending == work.Finished && s.stemsFrom(c, s.ending()) && !lacks && len(c.Apart) == 0
}

// stemsFrom reports whether a candidate is the tree that a run left, or was built on that by runs that all left theirs.
func (s State) stemsFrom(c Candidate, run Run) bool {
	maker := s.Runs.Maker(c)
	return c.Origin == Final && (maker.Label == run.Label || s.stemsFrom(s.Runs.Candidate(maker.From), run))
}

// reviewedSource is the candidate itself or, for a review's, the green one that was reviewed.
func (s State) reviewedSource(c Candidate) Candidate {
	if run := s.Runs.Maker(c); run.Step == work.StepReview {
		return s.reviewedSource(s.Runs.Candidate(run.From))
	}
	return c
}

// nextAttempt starts again, or gives up if it cannot. stop says why the work at hand was not verified, if so.
func (s State) nextAttempt(stop Reason) Action {
	// An agent that is blocked would only ask its question again.
	more := s.Attempt < s.Task.Policy.MaxAttempts && s.ending().Ending != work.Blocked
	switch noAgent := s.noAgent(); {
	case more && noAgent == "" && !s.Safe():
		return s.giveUp(cmp.Or(stop, WorkUnsaved))
	case (more || s.whyRepair(s.Runs.Last().Work()) != "") && noAgent != "" && noAgent != InRescue:
		return s.giveUp(cmp.Or(stop, noAgent))
	case !more || noAgent != "":
		return s.giveUp(stop)
	}
	// The plan and the tests are the coding step's input, and are not paid for twice.
	start := cmp.Or(s.Runs.where(Run.prepares).Last().Work().Commit, s.Base)
	return Action{Kind: Restore, Why: NextAttempt, Stop: stop, Commit: start, Attempt: s.Attempt + 1}
}

func (s State) decide(c Candidate, outcome work.Outcome, why Reason) Action {
	a := s.act(Decide, c, why)
	a.Outcome = outcome
	return a
}

// giveUp decides that the task is incomplete, and names the work to carry on from.
func (s State) giveUp(stop Reason) Action {
	kept := s.workToKeep()
	if stop == "" && kept.ID != 0 && s.verdictOf(kept) == work.Unverified && !s.Cancelled && !s.TimeForGates(s.Now) {
		stop = NoTime
	}
	a := s.decide(kept, work.Incomplete, NothingGreen)
	a.Stop = stop
	return a
}

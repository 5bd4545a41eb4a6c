package policy

import (
	"cmp"
	"fmt"
	"slices"

	"salvage/internal/work"
)

// judge decides after a coding or repair run that has not yet led to green.
func (s State) judge(last Run) Action {
	code, _ := s.Latest(work.StepCode)
	final := s.Candidates[last.Work]
	if last.Step == work.StepCode && s.unchanged(last) {
		return s.settle(last.Work, work.Unchanged, s.unchangedReason(last))
	}
	policy := s.Task.Policy.OnTimeout
	if slices.Contains([]work.Ending{work.Finished, work.ProviderError, work.OverBudget, work.External}, code.Ending) {
		policy = work.Salvage
	}
	switch {
	case policy == work.Defer:
		return s.keep("on_timeout is defer")
	case policy == work.Retry:
		return s.nextAttempt("on_timeout is retry")
	case policy == work.SalvageIfDone && !code.Declared:
		return s.nextAttempt("the agent had not declared the task done")
	}
	if a, ok := s.check(last.Work, "the agent left changes"); ok {
		return a
	}
	if final.verdict() == work.NotVerifiable {
		return s.keep("")
	}
	if policy == work.Salvage && s.wouldRepair() && s.OnDisk == last.Work && s.noAgent() == "" {
		return s.run(work.StepRepair, "a gate is red")
	}
	if final.Empty() && last.Ending != work.Finished {
		for i, c := range slices.Backward(s.Candidates) {
			if c.Origin == Shelf && c.Run == final.Run {
				if a, ok := s.check(i, "the agent left no changes on disk, but it put work aside"); ok {
					return a
				}
			}
		}
	}
	if policy == work.Salvage {
		if a, ok := s.check(s.rewindTarget(), "an earlier checkpoint may be green"); ok {
			return a
		}
	}
	return s.nextAttempt("")
}

// unchanged reports whether the agent chose to change nothing. One whose every change had to be left out did not.
func (s State) unchanged(run Run) bool {
	final := s.Candidates[run.Work]
	shelved := s.newest(func(c Candidate) bool { return c.Origin == Shelf && !c.Empty() }) != none
	blocked := slices.ContainsFunc(final.LeftOut, func(l work.LeftOut) bool {
		return l.Reason != work.LeftExcluded && l.Reason != work.LeftPreExisting
	})
	return final.Empty() && !blocked && (run.Ending == work.Finished || run.Ending == work.External && !shelved)
}

// check gives the next action towards a verdict on a candidate, if it lacks one and can still get one.
func (s State) check(candidate int, reason string) (Action, bool) {
	if candidate == none || s.Candidates[candidate].Empty() || s.Candidates[candidate].Evidence != nil || s.Blocked != "" {
		return Action{}, false
	}
	switch {
	case len(s.Task.Gates) == 0:
	case !s.before(s.GatesBy()):
		return Action{}, false
	case s.OnDisk != candidate && !s.Task.Policy.CleanVerify:
		return s.on(Restore, candidate, reason), s.Safe()
	}
	return s.on(Verify, candidate, reason), true
}

// wouldRepair reports whether the latest run's work is due a repair, provided that an agent may run.
func (s State) wouldRepair() bool {
	last := s.Runs[len(s.Runs)-1]
	return s.Candidates[last.Work].verdict() == work.Red && s.count(work.StepRepair, s.Attempt) < s.Task.Policy.Repairs &&
		(last.Step == work.StepCode || last.Ending == work.Finished)
}

// coded reports whether a candidate comes from a coding or repair run of an attempt.
func (s State) coded(c Candidate, attempt int) bool {
	run := s.Runs[c.Run]
	return run.Attempt == attempt && (run.Step == work.StepCode || run.Step == work.StepRepair)
}

// fullest is the furthest that an attempt got: its last tree with changes or, if the agent undid them all, its last
// snapshot with any.
func (s State) fullest(attempt int) int {
	if i := s.newest(func(c Candidate) bool { return s.coded(c, attempt) && c.Origin == Final && !c.Empty() }); i != none {
		return i
	}
	return s.newest(func(c Candidate) bool { return s.coded(c, attempt) && !c.Empty() })
}

// rewindTarget is the newest checkpoint of this attempt that is worth the gates' time, or none.
func (s State) rewindTarget() int {
	fullest := s.fullest(s.Attempt)
	if fullest == none {
		return none
	}
	judged, tried := map[string]bool{}, 0
	for _, c := range s.Candidates {
		if (c.Evidence != nil || c.Trimmed) && s.coded(c, s.Attempt) {
			judged[c.Tree] = true
			if c.Origin == Checkpoint {
				tried++
			}
		}
	}
	if tried >= s.Task.Policy.Rewind {
		return none
	}
	return s.newest(func(c Candidate) bool {
		return c.Origin == Checkpoint && s.coded(c, s.Attempt) && !c.Empty() && !judged[c.Tree] &&
			2*c.Lines >= s.Candidates[fullest].Lines
	})
}

// nextAttempt starts again, or keeps the work if it cannot. why says why the work at hand was not judged, if so.
func (s State) nextAttempt(why string) Action {
	switch more := s.Attempt < s.Task.Policy.MaxAttempts; {
	case more && s.noAgent() == "" && !s.Safe():
		return s.keep(cmp.Or(why, "another attempt would roll back work that has not left the machine"))
	case (more || s.wouldRepair()) && s.noAgent() != "" && s.Rescued == "":
		return s.keep(cmp.Or(why, s.noAgent()))
	case !more || s.noAgent() != "":
		return s.keep(why)
	}
	// The plan and the tests are the coding step's input, and are not paid for twice.
	start := s.Base
	if prepared, ok := s.Latest(work.StepPlan, work.StepTests); ok {
		start = s.Candidates[prepared.Work].Commit
	}
	if why == "" {
		why = "nothing green came of it"
	}
	return s.restore(start, s.Attempt+1, fmt.Sprintf("attempt %d is preserved, and %s", s.Attempt, why))
}

// green is the newest candidate that passed, or none.
func (s State) green() int {
	return s.newest(func(c Candidate) bool { return c.verdict() == work.Green })
}

func (s State) afterGreen(green int) Action {
	switch c := s.Candidates[green]; {
	case s.Task.Policy.ReviewPrompt == "" || s.noAgent() != "":
	case !c.Tried:
		return s.on(Preserve, green, "green work is preserved before it is reviewed")
	case s.OnDisk == green:
		return s.run(work.StepReview, "the work is green")
	case s.Safe():
		return s.on(Restore, green, "the green commit is to be reviewed")
	}
	return s.deliver(green)
}

func (s State) afterReview(review Run) Action {
	green := s.green()
	if review.Work != none && (green == none || s.Candidates[review.Work].Tree != s.Candidates[green].Tree) {
		if a, ok := s.check(review.Work, "the review changed the work"); ok {
			return a
		}
	}
	if green == none {
		return s.keep("")
	}
	return s.deliver(green)
}

func (s State) settle(candidate int, outcome work.Outcome, reason string) Action {
	a := s.on(Settle, candidate, reason)
	a.Outcome = outcome
	return a
}

// deliver settles on a green candidate.
func (s State) deliver(green int) Action {
	outcome := work.Salvaged
	if s.ending().Ending == work.Finished && s.coding(green).Origin == Final {
		outcome = work.Completed
	}
	return s.settle(green, outcome, s.greenReason(green))
}

// coding is the candidate itself or, for a review's, the green one that was reviewed.
func (s State) coding(candidate int) Candidate {
	if c := s.Candidates[candidate]; s.Runs[c.Run].Step != work.StepReview {
		return c
	}
	return s.Candidates[s.Reviewed]
}

// keep settles on the newest work as incomplete.
func (s State) keep(why string) Action {
	kept := none
	if last := len(s.Runs) - 1; !s.Runs[last].Captured { // the agent is still at work, and this is for a backup's record
		kept = s.newest(func(c Candidate) bool { return c.Run == last && !c.Empty() })
	}
	for attempt := s.Attempt; attempt > 0 && kept == none; attempt-- {
		if i := s.fullest(attempt); i != none && s.Candidates[i].Wanted {
			kept = i
		}
	}
	if kept == none {
		kept = s.newest(func(c Candidate) bool { return c.Wanted && !c.Empty() })
	}
	if kept == none {
		kept = s.Runs[len(s.Runs)-1].Work
	}
	if why == "" && kept != none && s.verdictOf(kept) == work.Unverified && !s.Cancelled && !s.before(s.GatesBy()) {
		why = "too little time was left before the deadline"
	}
	a := s.settle(kept, work.Incomplete, s.keptReason(kept, why))
	a.Hindrance = why
	return a
}

package policy

import (
	"math"
	"slices"

	"salvage/internal/work"
)

// fallbacks lists the tree that a run left, then the one that it began with, and so on back to the start of the coding
// step. A review that was cut short has left half an edit to work that was green without it, so its tree is passed
// over.
func (s State) fallbacks(run Run) []Candidate {
	if run.Step == "" || run.prepares() {
		return nil
	}
	var list []Candidate
	if run.when() != OnceGreen || run.Ending.ByItself() {
		list = append(list, run.Work())
	}
	if run.when() != OnceGreen && run.Work().Empty() {
		list = append(list, run.sideWork()...)
	}
	if run.Why == NextPart { // what the part before left is no answer to this one
		return list
	}
	from := s.Runs.Candidate(run.From)
	if from.ID != 0 && from.Origin != Final {
		return append(list, from)
	}
	return append(list, s.fallbacks(s.Runs.Maker(from))...)
}

// rewinds lists the attempt's checkpoints that are worth the gates' time, newest first. Each coding run, with the
// repairs after it, has `rewind` to itself, so that a resume takes none from the run before.
func (s State) rewinds() []Candidate {
	var list []Candidate
	var group Runs
	for _, run := range slices.Backward(s.Runs.coding(s.Attempt)) {
		group = slices.Insert(group, 0, run)
		if run.Step == work.StepCode {
			list = append(list, group.checkpoints(s.Task.Policy.Rewind)...)
			group = nil
		}
	}
	return list
}

// checkpoints returns those that were tried and, while fewer than limit were, those with half the lines of the work.
func (runs Runs) checkpoints(limit int) []Candidate {
	all := slices.DeleteFunc(runs.Candidates(), func(c Candidate) bool { return c.Origin != Checkpoint })
	for _, c := range all {
		if c.tried() {
			limit--
		}
	}
	lines := runs.latestWork().Lines
	return slices.DeleteFunc(all, func(c Candidate) bool {
		worthTrying := limit > 0 && 2*c.Lines >= lines
		return !c.tried() && !worthTrying
	})
}

// latestWork returns the furthest that some runs got: their last tree with changes or, if the agent undid them all,
// their last snapshot with any.
func (runs Runs) latestWork() Candidate {
	if c := runs.newest(func(c Candidate) bool { return c.Origin == Final && !c.Empty() }); c.ID != 0 {
		return c
	}
	return runs.furthest()
}

// furthest returns the last snapshot with changes. A backup of side work comes after all others, since it may be any
// scrap.
func (runs Runs) furthest() Candidate {
	if c := runs.newest(func(c Candidate) bool { return c.Origin != SideBackup && c.couldBeDraft() }); c.ID != 0 {
		return c
	}
	return runs.newest(Candidate.couldBeDraft)
}

// workToKeep returns the candidate that an incomplete task names, and that its next run goes on from.
func (s State) workToKeep() Candidate {
	// While the agent is at work, this is for the record beside a backup.
	if c := (Runs{s.Runs.Last()}).furthest(); s.Phase == AgentAtWork && c.ID != 0 {
		return c
	}
	for attempt := s.Attempt; attempt > 0; attempt-- {
		runs := s.Runs.coding(attempt)
		switch latest := runs.latestWork(); {
		case latest.kept() && s.Cancelled:
			return latest
		case latest.kept():
			return runs.failsLeast(latest)
		}
	}
	if c := s.Runs.newest(func(c Candidate) bool { return c.kept() && c.couldBeDraft() }); c.ID != 0 {
		return c
	}
	return s.Runs.Last().Work()
}

// failsLeast returns the latest work, unless the gates found an earlier candidate better. A repair or a resume can
// make things worse. Only a resume can have thrown away what a checkpoint holds, so only then do checkpoints compete.
func (runs Runs) failsLeast(latest Candidate) Candidate {
	resumed := len(runs.Of(work.StepCode)) > 1
	if latest.Evidence == nil && !resumed {
		return latest
	}
	best := latest
	for _, c := range runs.Candidates() {
		if (resumed || c.Origin == Final) && c.betterThan(best) {
			best = c
		}
	}
	return best
}

// betterThan compares two candidates that are not green: by their failing gates, then a run's last tree before a
// checkpoint, then by their failing tests.
func (c Candidate) betterThan(other Candidate) bool {
	gates, otherGates := c.failingGates(), other.failingGates()
	if gates != otherGates || gates == math.MaxInt {
		return gates < otherGates
	}
	if isFinal := c.Origin == Final; isFinal != (other.Origin == Final) {
		return isFinal
	}
	return c.failingTests() < other.failingTests()
}

// failingGates counts them. A candidate that the gates could not judge is worse than any other.
func (c Candidate) failingGates() int {
	judged := c.verdict() == work.Red || c.verdict() == work.CouldNotRun && !c.Evidence.SetupFailed()
	if !judged {
		return math.MaxInt
	}
	return len(c.Evidence.Failing())
}

// failingTests counts those that the gates name. Code that does not build fails all of its tests.
func (c Candidate) failingTests() (count int) {
	for _, gate := range c.Evidence.Failing() {
		if gate.Unbuilt {
			return math.MaxInt
		}
		if gate.Tests != nil {
			count += gate.Tests.Failed
		}
	}
	return count
}

// beforeReview returns the candidate itself or, for one that a review made, the green one that was reviewed.
func (s State) beforeReview(c Candidate) Candidate {
	if run := s.Runs.Maker(c); run.when() == OnceGreen {
		return s.beforeReview(s.Runs.Candidate(run.From))
	}
	return c
}

// laterWork returns the work that a green candidate lacks, or the zero Candidate.
func (s State) laterWork(source Candidate) Candidate {
	runs := s.Runs.coding(s.Runs.Maker(source).Attempt)
	later := runs.latestWork()
	if source.ID == s.lastFinishedPart().ID {
		later = s.workToKeep()
	} else if source.Origin == Final {
		later = runs.where(func(r Run) bool { return !s.stemsFrom(source, r) && !r.Work().Empty() }).Last().Work()
	}
	onlyOtherSideWork := source.Origin == Side && later.Origin != Final
	if later.Tree == source.Tree || onlyOtherSideWork {
		return Candidate{}
	}
	return later
}

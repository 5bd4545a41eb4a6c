package policy

import (
	"math"
	"slices"

	"salvage/internal/work"
)

// fallbacks lists what a run left, then what it began with, and so on back to the start of the coding step.
func (s State) fallbacks(run Run) []Candidate {
	if run.Step == "" || run.prepares() {
		return nil
	}
	list, from := []Candidate{run.Work()}, s.Runs.Candidate(run.From)
	if run.Step != work.StepReview && run.Work().Empty() {
		list = append(list, run.sideWork()...)
	}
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
			list, group = append(list, group.checkpoints(s.Task.Policy.Rewind)...), nil
		}
	}
	return list
}

// checkpoints gives those that were tried and, while fewer than limit were, those with half the lines of the work.
func (runs Runs) checkpoints(limit int) []Candidate {
	all := slices.DeleteFunc(runs.Candidates(), func(c Candidate) bool { return c.Origin != Checkpoint })
	for _, c := range all {
		if c.tried() {
			limit--
		}
	}
	lines := runs.latestWork().Lines
	return slices.DeleteFunc(all, func(c Candidate) bool { return !c.tried() && (limit <= 0 || 2*c.Lines < lines) })
}

// latestWork is the furthest that some runs got: their last tree with changes or, if the agent undid them all, their
// last snapshot with any.
func (runs Runs) latestWork() Candidate {
	if c := runs.newest(func(c Candidate) bool { return c.Origin == Final && !c.Empty() }); c.ID != 0 {
		return c
	}
	return runs.furthest()
}

// furthest is the last snapshot with changes. A backup of side work comes after all others, since it may be any scrap.
func (runs Runs) furthest() Candidate {
	if c := runs.newest(func(c Candidate) bool { return c.Origin != SideBackup && !c.Empty() }); c.ID != 0 {
		return c
	}
	return runs.newest(hasChanges)
}

// workToKeep is the candidate that an incomplete task names.
func (s State) workToKeep() Candidate {
	// While the agent is at work, this is for the record beside a backup.
	if c := (Runs{s.Runs.Last()}).furthest(); s.Phase == AgentAtWork && c.ID != 0 {
		return c
	}
	for attempt := s.Attempt; attempt > 0; attempt-- {
		runs := s.Runs.coding(attempt)
		if c := runs.latestWork(); c.kept() && len(runs.Of(work.StepCode)) > 1 && !s.Cancelled {
			return runs.failsLeast(c)
		} else if c.kept() {
			return c
		}
	}
	if c := s.Runs.newest(Candidate.kept); c.ID != 0 {
		return c
	}
	return s.Runs.Last().Work()
}

// failsLeast gives the candidate with the fewest gates against it. Between equals, a tree that a run left goes before
// a checkpoint, and the newer before the older.
func (runs Runs) failsLeast(best Candidate) Candidate {
	rank := func(c Candidate) int {
		if verdict := c.verdict(); verdict != work.Red && verdict != work.CouldNotRun || c.Evidence.SetupFailed() {
			return math.MaxInt
		}
		if c.Origin == Final {
			return 2 * len(c.Evidence.Failing())
		}
		return 2*len(c.Evidence.Failing()) + 1
	}
	for _, c := range runs.Candidates() {
		if rank(c) < rank(best) {
			best = c
		}
	}
	return best
}

// laterWork is the work that a green candidate lacks, or none.
func (s State) laterWork(source Candidate) Candidate {
	runs := s.Runs.coding(s.Runs.Maker(source).Attempt)
	later := runs.latestWork()
	if source.Origin == Final {
		later = runs.where(func(r Run) bool { return !s.stemsFrom(source, r) && !r.Work().Empty() }).Last().Work()
	}
	if later.Tree == source.Tree || source.Origin == Side && later.Origin != Final {
		return Candidate{}
	}
	return later
}

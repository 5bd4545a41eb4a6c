package policy

import (
	"slices"

	"salvage/internal/work"
)

// isComplete is the one definition of `completed`: a green candidate is completed if this holds, and salvaged if not.
func (s State) isComplete(c Candidate) bool {
	story := s.storyOf(c)
	nothingLeft := !story.Parts.Left() && !c.hasWarning(work.WarnBoxesLeft)
	nobodyObjects := s.objection().Step == "" && story.Judgement.OpenPoints() == 0
	return s.isWhole(c) && nothingLeft && nobodyObjects && !c.hasWarning(work.WarnOutsidePaths)
}

// isWhole reports whether a candidate holds all the work of a coding step that has finished.
func (s State) isWhole(c Candidate) bool {
	coding := s.endingRun()
	// An idle run finishes nothing that an earlier one left half done.
	lastAtWork := s.Runs.Of(work.StepCode).where(func(r Run) bool { return !r.Idle && r.Attempt == coding.Attempt }).Last()
	codingFinished := coding.Ending == work.Finished && lastAtWork.Ending == work.Finished && s.stemsFrom(c, coding)
	return codingFinished && s.unfinishedStep(c) == nil && s.holdsAllWork(c)
}

// unfinishedStep returns the newest step that changed a candidate's tree and did not end by itself, or nil. A step that
// was resumed is judged by its last run.
func (s State) unfinishedStep(c Candidate) *work.UnfinishedStep {
	for run := s.Runs.Maker(c); run.Step != ""; run = s.Runs.Maker(c) {
		before := s.Runs.stepOrigin(run)
		if c.Tree != before.Tree && !run.Ending.ByItself() {
			return &work.UnfinishedStep{Step: run.Step, Ending: run.Ending}
		}
		c = before
	}
	return nil
}

// objection returns the newest run of the last attempt that declared itself blocked, in any step, or the zero Run.
func (s State) objection() Run {
	attempt := s.endingRun().Attempt
	return s.Runs.where(func(r Run) bool { return r.Attempt == attempt && r.Ending == work.Blocked }).Last()
}

// holdsAllWork reports whether nothing that belongs to the task is missing from a candidate's commit.
func (s State) holdsAllWork(c Candidate) bool {
	switch {
	case s.isRecheck() && !s.Recheck.Complete, s.isUpdate() && !s.Merge.Update.Complete,
		s.isOnlyMerge(c) && s.Merge.Salvaged:
		return false // verifying or merging makes work no more complete than it was
	case len(c.Apart) > 0:
		return false
	case s.Rescued != "":
		// Nothing tells the files that another tool left from those of an earlier step, so they do not count as missing.
		return !c.Lacks(work.LeftPreExisting)
	}
	return !c.Lacks()
}

// stemsFrom reports whether a candidate is the tree that a run left, or was built on that by runs that all left theirs.
func (s State) stemsFrom(c Candidate, run Run) bool {
	if c.Origin != Final {
		return false
	}
	maker := s.Runs.Maker(c)
	return maker.Label == run.Label || s.stemsFrom(s.Runs.Candidate(maker.From), run)
}

// endingRun returns the run that the task's ending describes: the last coding run, or the step that never got that far.
func (s State) endingRun() Run {
	if code := s.Runs.Of(work.StepCode); len(code) > 0 {
		return code.Last()
	}
	return s.Runs.Last()
}

// isIdle reports whether the coding step finished, and yet no run of it showed a model at work.
func (s State) isIdle() bool {
	atWork := func(r Run) bool { return !r.Idle && r.Ending != work.ProviderError }
	return s.endingRun().Step == work.StepCode && s.endingRun().Idle && len(s.Runs.Of(work.StepCode).where(atWork)) == 0
}

// isUndeclared reports whether an agent that has to say so finished without saying that the task is done.
func (s State) isUndeclared() bool {
	coding := s.endingRun()
	return s.MustDeclare && coding.Step == work.StepCode && coding.Ending == work.Finished && !s.declaredDone()
}

// declaredDone reports whether a run of the last attempt has said that its task, or its part of a plan, is done.
func (s State) declaredDone() bool {
	attempt := s.endingRun().Attempt
	return slices.ContainsFunc(s.Runs, func(r Run) bool { return r.Attempt == attempt && r.Done && !r.prepares() })
}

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
	if slices.Contains([]work.Ending{work.Finished, work.ProviderError, work.OverBudget, work.External}, code.Ending) {
		onTimeout = work.Salvage
	}
	switch {
	case s.Failed():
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
	if salvages {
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
		case salvages && s.dueRepair(c):
			if a, ok := s.runFrom(c, work.StepRepair, GateRed); ok {
				return a
			}
		}
	}
	if s.Failed() || last.Step == work.StepReview {
		return s.giveUp(s.Failure.Reason)
	}
	return s.nextAttempt("")
}

// unchanged reports whether the agent chose to change nothing. One whose every change had to be left out did not.
func (s State) unchanged(run Run) bool {
	stashed := s.Runs.newest(func(c Candidate) bool { return c.Origin == Stash && !c.Empty() }).ID != 0
	chose := run.Ending == work.Finished || run.Ending == work.External && !stashed
	return chose && run.Work().Empty() && !run.Work().LacksWork()
}

// fallbacks lists what a run left, then what it began with, and so on back to the coding step.
func (s State) fallbacks(run Run) []Candidate {
	if run.Step == "" || run.prepares() {
		return nil
	}
	left, from := run.Work(), s.Runs.Candidate(run.From)
	var list []Candidate
	if run.Step != work.StepReview || left.Tree != from.Tree {
		list = append(list, left)
	}
	if run.Step != work.StepReview && left.Empty() && run.Ending != work.Finished {
		list = append(list, slices.DeleteFunc(Runs{run}.Candidates(), func(c Candidate) bool { return c.Origin != Stash })...)
	}
	if from.ID != 0 && from.Origin != Final {
		return append(list, from)
	}
	return append(list, s.fallbacks(s.Runs.maker(from))...)
}

// rewinds lists the attempt's checkpoints that are worth the gates' time, newest first.
func (s State) rewinds() []Candidate {
	runs := s.Runs.coding(s.Attempt)
	tried, left := map[string]bool{}, s.Task.Policy.Rewind
	for _, c := range runs.Candidates() {
		tried[c.Tree] = tried[c.Tree] || c.tried()
		if c.Origin == Checkpoint && c.tried() {
			left--
		}
	}
	lines := runs.latestWork().Lines
	return slices.DeleteFunc(runs.Candidates(), func(c Candidate) bool {
		worthIt := left > 0 && !tried[c.Tree] && 2*c.Lines >= lines
		return c.Origin != Checkpoint || !c.tried() && !worthIt
	})
}

// latestWork is the furthest that some runs got: their last tree with changes or, if the agent undid them all, their
// last snapshot with any.
func (runs Runs) latestWork() Candidate {
	if c := runs.newest(func(c Candidate) bool { return c.Origin == Final && !c.Empty() }); c.ID != 0 {
		return c
	}
	return runs.newest(hasChanges)
}

func (s State) whyVerify(c Candidate) Reason {
	switch {
	case c.Trimmed:
		return FilesRefused
	case c.Origin == Stash:
		return PutAside
	case c.Origin == Checkpoint:
		return MayBeGreen
	case s.Runs.maker(c).Step == work.StepReview:
		return ReviewChanged
	}
	return LeftChanges
}

func (s State) repairs() int { return len(s.Runs.coding(s.Attempt).Of(work.StepRepair)) }

// dueRepair reports whether a candidate gets a repair, provided that an agent may run. An interrupted repair is the
// last one.
func (s State) dueRepair(c Candidate) bool {
	last := s.Runs.Last()
	mayFollow := last.Step == work.StepCode || last.Step == work.StepRepair && last.Ending == work.Finished
	return c.ID == last.Work().ID && c.verdict() == work.Red && mayFollow && s.repairs() < s.Task.Policy.Repairs
}

func (s State) afterGreen(green Candidate) Action {
	if s.Task.Policy.ReviewPrompt != "" && s.Runs.Last().Step != work.StepReview {
		if a, ok := s.runFrom(green, work.StepReview, WorkGreen); ok {
			return a
		}
	}
	if s.ending().Ending == work.Finished && s.reviewedSource(green).Origin == Final {
		return s.decide(green, work.Completed, WorkGreen)
	}
	return s.decide(green, work.Salvaged, WorkGreen)
}

// reviewedSource is the candidate itself or, for a review's, the green one that was reviewed.
func (s State) reviewedSource(c Candidate) Candidate {
	if run := s.Runs.maker(c); run.Step == work.StepReview {
		return s.Runs.Candidate(run.From)
	}
	return c
}

// nextAttempt starts again, or gives up if it cannot. stop says why the work at hand was not verified, if so.
func (s State) nextAttempt(stop Reason) Action {
	switch more, noAgent := s.Attempt < s.Task.Policy.MaxAttempts, s.noAgent(); {
	case more && noAgent == "" && !s.Safe():
		return s.giveUp(cmp.Or(stop, WorkUnsaved))
	case (more || s.dueRepair(s.Runs.Last().Work())) && noAgent != "" && noAgent != InRescue:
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
	if stop == "" && kept.ID != 0 && s.verdictOf(kept) == work.Unverified && !s.Cancelled && !s.timeForGates() {
		stop = NoTime
	}
	a := s.decide(kept, work.Incomplete, NothingGreen)
	a.Stop = stop
	return a
}

func (s State) workToKeep() Candidate {
	// While the agent is at work, this is for the record beside a backup.
	if c := (Runs{s.Runs.Last()}).newest(hasChanges); s.Phase == AgentAtWork && c.ID != 0 {
		return c
	}
	for attempt := s.Attempt; attempt > 0; attempt-- {
		if c := s.Runs.coding(attempt).latestWork(); c.kept() {
			return c
		}
	}
	if c := s.Runs.newest(Candidate.kept); c.ID != 0 {
		return c
	}
	return s.Runs.Last().Work()
}

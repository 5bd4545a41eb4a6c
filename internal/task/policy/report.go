package policy

import (
	"cmp"
	"slices"

	"salvage/internal/work"
)

// Summary is a task's result before it is put into words. Its report has no Reason, Timeline or diffstats yet.
type Summary struct {
	work.Report
	// Stop is what kept the task from going further, if anything did.
	Stop Stop
	// WhyUnjudged is set if green work was to be judged, and is not.
	WhyUnjudged Stop
	// Cancelled is set when a signal came. Agent is then still the run as it had ended, if it had.
	Cancelled bool
	// Source is where the work comes from, and Repaired says that a repair made it.
	Source   Origin
	Repaired bool
	// FellBack says that the work stems from the tree at an interruption, not from the last one.
	FellBack bool
	// KeptOther says that some work is preserved, even if the report's own is empty.
	KeptOther bool
	Trail     []Entry
	// Received says that another job made the work, and has put its report into words already.
	Received   bool
	HandedOver HandedOverAt
}

// Interim describes a task as if it were cancelled now. That is what the record beside preserved work must say, since
// it is the last word if the machine is lost.
func Interim(s State) Summary {
	s.cancel()
	r := Report(s)
	r.Lost = true
	return r
}

// Report derives the result. Before the outcome is decided it is the interim one.
func Report(s State) Summary {
	if s.Phase < Decided {
		s.Cancelled = true
		s.Decision = s.choose()
	}
	r := Summary{Stop: Stop{Reason: s.Decision.Stop}, Cancelled: s.Cancelled}
	if r.Stop.Reason == s.Failure.Reason {
		r.Stop = s.Failure
	}
	r.Task, r.Base, r.Carries, r.Delivery = s.Task, s.Base, s.Carries, s.Delivery
	r.Outcome, r.Untrusted = s.Decision.Outcome, s.Untrusted
	s.describeSpending(&r)
	if len(s.Runs) == 0 {
		// The base's verdict explains a refusal, but green would be taken for a verdict on work.
		if s.Refused() && s.BaseEvidence != nil && s.BaseEvidence.Verdict != work.Green {
			r.Evidence, r.Verdict = *s.BaseEvidence, s.BaseEvidence.Verdict
		}
		return r
	}

	chosen := s.Runs.Candidate(s.Decision.Candidate)
	s.describeCommit(&r, chosen)
	if s.Received != nil {
		s.describeReceived(&r, chosen)
	} else {
		s.describeRuns(&r, chosen)
	}
	if s.isUpdate() {
		s.describeUpdate(&r)
	}
	notPublished := s.Phase >= Published && s.Delivery.Branch == ""
	if r.Outcome.Delivered() && notPublished {
		r.Outcome = work.Incomplete
	}
	return r
}

func (s State) describeSpending(r *Summary) {
	r.Attempts = s.Runs.where(func(r Run) bool { return r.Why != NextPart }).started(work.StepCode)
	r.Repairs = s.Runs.started(work.StepRepair) + s.Runs.started(work.StepAmend)
	r.Resumes = len(s.Runs.where(Run.spendsResume))
	last := s.Runs.Last()
	stalledInOutage := last.Ending == work.Stalled && last.Fault != nil
	r.ProviderFailed, r.Idle = s.ProviderFailed() || stalledInOutage, s.isIdle()
	r.Usage = s.AllRuns().Spent()
	r.UsagePartial = slices.ContainsFunc(s.AllRuns(), func(r Run) bool { return r.Usage.CostUSD == nil || r.CostPartial })
	r.Spans = s.Spans
}

// describeCommit adds the candidate that was decided on, with its verdict, and the refs of all others.
func (s State) describeCommit(r *Summary, chosen Candidate) {
	r.Work, r.Ref, r.Verdict = chosen.Snapshot, chosen.Ref, s.verdictOf(chosen)
	if chosen.ID != 0 {
		r.Base = s.BaseOf(chosen.Snapshot)
	}
	r.Upstream = s.upstreamOf(chosen)
	r.OfWholeDraft = s.Upstream != "" && s.MeasuredFrom(chosen.Snapshot) != r.Base
	r.Evidence = work.Evidence{Commit: chosen.Commit, Verdict: r.Verdict, Unresolved: r.Verdict == work.Void}
	if chosen.Evidence != nil && chosen.Evidence.Verdict == r.Verdict {
		r.Evidence, r.Warnings = *chosen.Evidence, chosen.Evidence.Warnings
	}
	for _, c := range slices.Backward(s.Runs.Candidates()) {
		if c.Ref != "" {
			r.Preserved = append(r.Preserved, c.Ref)
		}
	}
	r.Preserved = append(r.Preserved, s.Superseded...)
	r.KeptOther = s.Runs.newest(Candidate.kept).ID != 0
}

// upstreamOf returns the commit after which the task's own changes begin in a candidate: the newest tip that was merged
// into it, else that of the draft which it adds to, else its base.
func (s State) upstreamOf(c Candidate) string {
	mergedBySalvage := ""
	if s.Merge != nil {
		mergedBySalvage = s.Merge.Tip
	}
	return cmp.Or(c.Merged, mergedBySalvage, s.Upstream, s.BaseOf(c.Snapshot))
}

// verdictOf never calls the work of a cancelled run green, since nothing of it is published.
func (s State) verdictOf(c Candidate) work.Verdict {
	verdict := c.verdict()
	wouldPass := verdict.Drafts() || verdict == work.NoChanges
	switch {
	case s.Cancelled && wouldPass, c.ID == 0, s.endingRun().Step != work.StepCode:
		return work.Unverified
	case verdict == work.NoChanges && len(s.ConflictsIn(c).Undecided()) > 0:
		return work.Void // the tree equals the target's only because git dropped the draft's side
	}
	return verdict
}

// describeRuns adds how the agent's runs went, and how they led to the candidate that was decided on.
func (s State) describeRuns(r *Summary, chosen Candidate) {
	ending := s.endingRun()
	r.Agent, r.Step, r.Ending = ending.AgentRun, ending.Step, ending.Ending
	r.Agent.FinalMessage = s.closingMessage(ending)
	if s.Cancelled {
		r.Ending = work.Cancelled
	}
	r.Trail, r.SideWork = s.trail(), s.sideWorkBeside(chosen)
	r.Question, r.AskedBy = s.objection().Question, s.objection().Step.Public()
	r.Story, r.WhyUnjudged = s.storyOf(chosen), s.whyUnjudged(chosen)
	if s.isUndeclared() && !s.Cancelled {
		r.Warnings = append(slices.Clone(r.Warnings), work.Warning{Kind: work.WarnUndeclared})
	}
	r.Complete = s.isComplete(chosen) && !r.Undeclared()
	r.Rechecked, r.Transcript = s.isRecheck(), s.Transcript
	// The ending tells of the coding step already.
	if step := s.unfinishedStep(chosen); step != nil && step.Step != ending.Step {
		r.Unfinished = step
	}
	if !r.Outcome.Delivered() {
		r.Conflicts = s.ConflictsIn(chosen)
	}
	if chosen.ID != 0 {
		s.describeSource(r, chosen)
	}
}

// describeSource says which of the agent's work a candidate is, and what later work it lacks.
func (s State) describeSource(r *Summary, chosen Candidate) {
	source := s.beforeReview(chosen)
	maker := s.Runs.Maker(source)
	coding := s.Runs.coding(maker.Attempt)
	r.Subjects = s.Subjects(s.Runs.Maker(chosen))
	r.Source, r.FoundIn = source.Origin, s.rootOf(source).Place
	r.Repaired = maker.Step == work.StepRepair || s.Runs.Maker(chosen).Step == work.StepAmend
	r.FellBack = source.Origin == Final && len(coding) > 0 && !s.stemsFrom(source, coding.Of(work.StepCode).Last())
	if later := s.laterWork(source); r.Outcome.Delivered() && later.ID != 0 {
		r.Rewound = &work.Rewind{Commit: later.Commit, Ref: later.Ref}
	}
	lastTree := coding.Last().Work()
	agentEmptiedDisk := lastTree.ID != 0 && lastTree.Empty()
	isEarlierWork := source.Origin != Final || r.FellBack
	r.Recovered = agentEmptiedDisk && isEarlierWork && r.Rewound == nil
}

// Entry is one thing that was tried: a run of the agent or, if Run has no step, the gates on earlier work.
type Entry struct {
	Run       Run
	Candidate Candidate
	// Verdict is empty for a run whose tree was not for the gates. Same says that the run changed nothing.
	Verdict work.Verdict
	Same    bool
	// Resumed is why the agent was started again after the run, if it was.
	Resumed Reason
}

// trail lists the runs and rewinds in order.
func (s State) trail() []Entry {
	var trail []Entry
	for i, run := range s.Runs {
		entry := Entry{Run: run, Candidate: run.Work(), Same: run.Work().Tree == s.Runs.Candidate(run.From).Tree}
		if wasResumed := i+1 < len(s.Runs) && s.Runs[i+1].Resume > 0; wasResumed {
			entry.Resumed = s.Runs[i+1].Why
		} else if entry.Candidate.ID != 0 && !run.prepares() {
			entry.Verdict = entry.Candidate.verdict()
		}
		trail = append(trail, entry)
		if coding := s.Runs.coding(run.Attempt); run.Label == coding.Last().Label {
			trail = append(trail, earlierWorkTried(coding)...)
		}
		for _, judge := range s.Judges.where(func(r Run) bool { return r.After == i+1 }) {
			trail = append(trail, Entry{Run: judge})
		}
	}
	return trail
}

// earlierWorkTried lists what the gates ran on after an attempt's last tree: the trees at its interruptions, and then
// its checkpoints and side work.
func earlierWorkTried(coding Runs) []Entry {
	wasResumedFrom := func(c Candidate) bool {
		return slices.ContainsFunc(coding, func(r Run) bool { return r.Resume > 0 && r.From == c.ID })
	}
	var trees, others []Entry
	for _, c := range coding.Candidates() {
		if c.Evidence == nil || len(c.Evidence.Gates) == 0 {
			continue
		}
		entry := Entry{Candidate: c, Verdict: c.verdict()}
		if c.Origin != Final {
			others = append(others, entry)
		} else if wasResumedFrom(c) {
			trees = append(trees, entry)
		}
	}
	return append(trees, others...)
}

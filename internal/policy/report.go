package policy

import (
	"slices"
	"strings"

	"salvage/internal/work"
)

// Summary is a task's result before it is put into words. Its report has no Reason, Timeline or diffstats yet.
type Summary struct {
	work.Report
	// Stop is what kept the task from going further, if anything did.
	Stop Stop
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

// Interim describes a task as if it were cancelled now. That is what the record beside preserved work must say, since
// it is the last word if the machine is lost.
func Interim(s State) Summary {
	s.cancel()
	return Report(s)
}

// Report derives the result. Before the outcome is decided it is the interim one.
func Report(s State) Summary {
	if s.Phase < Decided {
		s.Cancelled = true
		s.Decision = s.choose()
	}
	a := Summary{Stop: Stop{Reason: s.Decision.Stop}, Cancelled: s.Cancelled}
	if a.Stop.Reason == s.Failure.Reason {
		a.Stop = s.Failure
	}
	a.Report = work.Report{
		Task: s.Task, Base: s.Base, Delivery: s.Delivery, Carries: s.Carries,
		Facts: work.Facts{
			Outcome: s.Decision.Outcome, Untrusted: s.Untrusted, ProviderFailed: s.ProviderFailed(),
			Usage: s.Runs.Spent(),
		},
		Details: work.Details{
			Attempts: s.Runs.started(work.StepCode), Repairs: s.Runs.started(work.StepRepair),
			Resumes: len(s.Runs.where(Run.spendsResume)), Spans: s.Spans,
		},
	}
	a.UsagePartial = slices.ContainsFunc(s.Runs, func(r Run) bool { return r.Usage.CostUSD == nil || r.CostPartial })
	if len(s.Runs) == 0 {
		// The base's verdict explains a refusal, but green would be taken for a verdict on work.
		if s.Refused() && s.BaseEvidence != nil && s.BaseEvidence.Verdict != work.Green {
			a.Evidence, a.Verdict = *s.BaseEvidence, s.BaseEvidence.Verdict
		}
		return a
	}
	a.Agent, a.Step, a.Ending, a.Trail = s.ending().AgentRun, s.ending().Step, s.ending().Ending, s.trail()
	if s.Cancelled {
		a.Ending = work.Cancelled
	}
	for _, c := range slices.Backward(s.Runs.Candidates()) {
		if c.Ref != "" {
			a.Preserved = append(a.Preserved, c.Ref)
		}
	}
	a.Preserved, a.KeptOther = append(a.Preserved, s.Superseded...), s.Runs.newest(Candidate.kept).ID != 0
	s.describe(&a, s.Runs.Candidate(s.Decision.Candidate))
	a.SideWork = s.sideWorkBeside(s.Runs.Candidate(s.Decision.Candidate))
	s.declaration(&a)
	a.Complete, a.Rechecked = s.whole(s.Runs.Candidate(s.Decision.Candidate)) && !a.Undeclared(), s.rechecks()
	s.describeUpdate(&a)
	if a.Outcome.Delivered() && s.Phase >= Published && s.Delivery.Branch == "" {
		a.Outcome = work.Incomplete
	}
	return a
}

// ending is the run that the task's ending describes: the last coding run, or the step that never got that far.
func (s State) ending() Run {
	if code := s.Runs.Of(work.StepCode); len(code) > 0 {
		return code.Last()
	}
	return s.Runs.Last()
}

// declaration adds what the agent said of the task, or that it said nothing.
func (s State) declaration(a *Summary) {
	ending, done := s.ending(), false
	for _, run := range s.Runs.where(func(r Run) bool { return r.Attempt == ending.Attempt }) {
		done = done || run.Done && !run.prepares()
		if run.Ending == work.Blocked && run.Step != work.StepReview {
			a.Question = run.Question
		}
		// A bare declaration says less than the words that came before the request for it.
		if run.Label == ending.Label && run.Why == Undeclared {
			said := []string{s.Runs.Maker(s.Runs.Candidate(run.From)).FinalMessage, run.FinalMessage}
			a.Agent.FinalMessage = strings.TrimSpace(strings.Join(slices.Compact(said), "\n\n"))
		}
	}
	if s.MustDeclare && a.Step == work.StepCode && a.Ending == work.Finished && !done {
		a.Warnings = append(slices.Clone(a.Warnings), work.Warning{Kind: work.WarnUndeclared})
	}
}

// verdictOf never calls the work of a cancelled run green, since nothing of it is published.
func (s State) verdictOf(c Candidate) work.Verdict {
	verdict := c.verdict()
	voided := s.Cancelled && (verdict.Drafts() || verdict == work.NoChanges)
	if voided || c.ID == 0 || s.ending().Step != work.StepCode {
		return work.Unverified
	}
	return verdict
}

// describe adds the candidate that was decided on.
func (s State) describe(a *Summary, c Candidate) {
	a.Work, a.Ref, a.Verdict = c.Snapshot, c.Ref, s.verdictOf(c)
	a.Evidence = work.Evidence{Commit: c.Commit, Verdict: a.Verdict}
	if c.ID == 0 {
		return
	}
	a.Base = s.BaseOf(c.Snapshot)
	if c.Evidence != nil && c.Evidence.Verdict == a.Verdict {
		a.Evidence, a.Warnings = *c.Evidence, c.Evidence.Warnings
	}
	source := s.reviewedSource(c)
	run := s.Runs.Maker(source)
	a.Subjects, a.Source, a.Repaired = s.Subjects(s.Runs.Maker(c)), source.Origin, run.Step == work.StepRepair
	coding := s.Runs.coding(run.Attempt)
	a.FellBack = source.Origin == Final && len(coding) > 0 && !s.stemsFrom(source, coding.Of(work.StepCode).Last())
	if later := s.laterWork(source); a.Outcome.Delivered() && later.ID != 0 {
		a.Rewound = &work.Rewind{Commit: later.Commit, Ref: later.Ref}
	}
	emptied := coding.Last().Work().ID != 0 && coding.Last().Work().Empty()
	a.Recovered = emptied && a.Rewound == nil && (source.Origin != Final || a.FellBack)
	a.FoundIn = s.rootOf(source).Place
}

// trail lists the runs and rewinds in order.
func (s State) trail() []Entry {
	var trail []Entry
	for i, run := range s.Runs {
		entry := Entry{Run: run, Candidate: run.Work(), Same: run.Work().Tree == s.Runs.Candidate(run.From).Tree}
		if i+1 < len(s.Runs) && s.Runs[i+1].Resume > 0 {
			entry.Resumed = s.Runs[i+1].Why
		} else if entry.Candidate.ID != 0 && !run.prepares() {
			entry.Verdict = entry.Candidate.verdict()
		}
		trail = append(trail, entry)
		if coding := s.Runs.coding(run.Attempt); run.Label == coding.Last().Label {
			trail = append(trail, s.earlierWorkTried(coding)...)
		}
	}
	return trail
}

func (s State) earlierWorkTried(coding Runs) []Entry {
	interrupted := func(c Candidate) bool {
		return slices.ContainsFunc(coding, func(r Run) bool { return r.Resume > 0 && r.From == c.ID })
	}
	var trees, others []Entry
	for _, c := range coding.Candidates() {
		switch entry := (Entry{Candidate: c, Verdict: c.verdict()}); {
		case c.Evidence == nil || len(c.Evidence.Gates) == 0:
		case c.Origin != Final:
			others = append(others, entry)
		case interrupted(c):
			trees = append(trees, entry)
		}
	}
	return append(trees, others...)
}

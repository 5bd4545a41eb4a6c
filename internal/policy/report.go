package policy

import (
	"slices"

	"salvage/internal/work"
)

// ending is the run that the task's ending describes: the last coding run, or the step that never got that far.
func (s State) ending() Run {
	if run, ok := s.Latest(work.StepCode); ok {
		return run
	}
	return s.Runs[len(s.Runs)-1]
}

// verdictOf never calls the work of a cancelled run green, since nothing of it is published.
func (s State) verdictOf(candidate int) work.Verdict {
	if candidate == none || s.ending().Step != work.StepCode {
		return work.Unverified
	}
	verdict := s.Candidates[candidate].verdict()
	if s.Cancelled && (verdict == work.Green || verdict == work.NoChanges) {
		return work.Unverified
	}
	return verdict
}

// Interim describes a task as if it were cancelled now. That is what the record beside preserved work must say, since
// it is the last word if the machine is lost.
func Interim(s State) work.Report {
	s.cancelled()
	return Report(s)
}

// Report derives the result. Before the outcome is settled it is the interim one. Diffstats are left for the caller to
// fill in.
func Report(s State) work.Report {
	if s.Choice == nil {
		s.Cancelled = true
		s.Choice = choiceOf(s.decide())
	}
	r := work.Report{
		Task: s.Task, Outcome: s.Choice.Outcome, Reason: s.Choice.Reason, Base: s.Base, Delivery: s.Delivery,
		Attempts: s.count(work.StepCode, 0), Repairs: s.count(work.StepRepair, 0), Usage: s.Spent(), Spans: s.Spans,
	}
	if len(s.Runs) == 0 {
		// The base's verdict explains a refusal, but green would be taken for a verdict on work.
		if s.Refused() && s.BaseEvidence != nil && s.BaseEvidence.Verdict != work.Green {
			r.Evidence, r.Verdict = *s.BaseEvidence, s.BaseEvidence.Verdict
		}
		return r
	}
	r.Agent, r.Step, r.Timeline = s.ending().AgentRun, s.ending().Step, s.story()
	if s.Cancelled && r.Agent.Ending != work.Cancelled {
		r.Agent = work.AgentRun{Ending: work.Cancelled, Detail: "after the agent " + ended(r.Agent), FinalMessage: r.Agent.FinalMessage}
	}
	r.Ending, r.Verdict = r.Agent.Ending, s.verdictOf(s.Choice.Candidate)
	for _, c := range s.Candidates {
		if c.Ref != "" {
			r.Preserved = append(r.Preserved, c.Ref)
		}
	}
	r.Evidence = work.Evidence{Verdict: r.Verdict}
	if s.Choice.Candidate != none {
		s.describe(&r, s.Choice.Candidate)
	}
	switch hindrance := s.Choice.Hindrance; {
	case hindrance == "" || slices.ContainsFunc(s.Delivery.Problems, func(p work.Problem) bool { return p.What == hindrance }):
	case r.Verdict == work.Unverified && r.Evidence.Detail == "" && r.Work.Commit != "" && r.Work.Commit != s.Base:
		r.Evidence.Detail = hindrance
	default:
		r.Timeline = append(r.Timeline, sentence("Salvage went no further: "+hindrance))
	}
	if r.Outcome.Delivered() && s.Published && s.Delivery.Branch == "" {
		r.Outcome = work.Incomplete
		r.Reason = r.Reason[:len(r.Reason)-1] + ", but it could not be published."
	}
	return r
}

func (s State) describe(r *work.Report, candidate int) {
	c := s.Candidates[candidate]
	r.Work, r.Ref = work.Snapshot{Commit: c.Commit, Tree: c.Tree, LeftOut: c.LeftOut}, c.Ref
	r.Evidence.Commit, r.Subjects = c.Commit, s.Subjects(c.Run)
	if c.Evidence != nil && c.Evidence.Verdict == r.Verdict {
		r.Evidence, r.Warnings = *c.Evidence, c.Evidence.Warnings
	}
	coding := s.coding(candidate)
	if r.Outcome.Delivered() && coding.Origin == Checkpoint {
		if later := s.Candidates[s.fullest(s.Runs[coding.Run].Attempt)]; later.Tree != coding.Tree {
			r.Rewound = &work.Rewind{Commit: later.Commit, Ref: later.Ref}
		}
	}
	final := s.Runs[coding.Run].Work
	r.Recovered = coding.Origin != Final && r.Rewound == nil && final != none && s.Candidates[final].Empty()
}

// lineage is the runs whose work went into a run's tree, itself included.
func (s State) lineage(run int) []Run {
	return slices.DeleteFunc(slices.Clone(s.Runs[:run+1]), func(r Run) bool {
		return r.Attempt != s.Runs[run].Attempt && r.Step != work.StepPlan && r.Step != work.StepTests
	})
}

// Subjects lists the subjects of the agent's own commits up to a run.
func (s State) Subjects(run int) []string {
	var subjects []string
	for _, r := range s.lineage(run) {
		for _, subject := range r.Subjects {
			if !slices.Contains(subjects, subject) {
				subjects = append(subjects, subject)
			}
		}
	}
	return subjects
}

// Ignored lists the ignored paths that agents have written since the worktree was last laid down.
func (s State) Ignored() []string {
	var paths []string
	for _, run := range s.Runs[s.LaidBefore:] {
		paths = append(paths, run.Ignored...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

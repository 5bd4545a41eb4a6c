package render

import (
	"cmp"
	"slices"

	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// narrateReceived keeps the words of the job that ran the agent, and adds what went otherwise in the job that
// publishes.
func narrateReceived(s policy.Summary, r work.Report) work.Report {
	if r.Work.Carry != nil {
		r.Timeline = append(slices.Clip(r.Timeline), Carried(*r.Work.Carry))
	}
	// This job has written a bundle of its own, which takes the place of the first job's in the verdict.
	if first := s.HandedOver.Artifact; first != "" && first != r.Delivery.Artifact {
		what := "The files that were left out are in the run's artifact " + first + "."
		r.Delivery = r.Delivery.With(work.Problem{Kind: work.ProblemLeftOut, What: what})
	}
	switch agent := Ended("the agent", r.Agent); {
	case s.Cancelled:
		r.Reason = "The job that publishes did not get to its end."
	case s.Stop.Reason != "":
		r.Reason = sentence(agent + ", and its work could not be published as it was verified")
		r.Evidence.Detail = "the first job's verdict does not hold"
		r.Delivery = r.Delivery.With(work.Problem{
			Kind: work.ProblemHandoff,
			What: "The work is kept with no draft, since " + cmp.Or(s.Stop.Detail, reason(s.Stop.Reason)) + ".",
			Remedy: "A sweep, or the command to continue, goes on from what is kept and verifies it. " +
				"The work as it was is in " + s.HandedOver.Place + ".",
		})
	case r.Verdict.Drafts() && !r.Outcome.Delivered():
		r.Reason = sentence(agent + ", and " + Say("verdicts", r.Verdict, nil) + ", but the work could not be published")
	}
	return r
}

// Sentence makes one of an error's text.
func Sentence(clause string) string { return sentence(clause) }

// BranchMoved says why work is not on a branch that has changed under it.
func BranchMoved(branch string) string {
	return "Somebody else moved the branch " + branch + " while the agent worked, and their commits were not overwritten."
}

// Lost returns the report of a task whose job has ended before it handed anything over.
func Lost(task work.Task) work.Report {
	r := work.Report{Task: task, Facts: work.Facts{
		Outcome: work.Incomplete, Ending: work.Cancelled, Verdict: work.Unverified,
		Reason: "Its job was lost.", Lost: true,
	}}
	r.Evidence.Verdict = r.Verdict
	r.Delivery.Problems = []work.Problem{{
		Kind: work.ProblemHandoff, Fatal: true,
		What:   "The job that began this task ended before it had handed anything over, so whatever the agent did is lost.",
		Remedy: "See the log of the job that ran it. The next sweep takes the task up again.",
	}}
	return r
}

package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"salvage/internal/task/policy"
	"salvage/internal/work"
)

const addedOneCommit = "This run added one commit to the draft. The changes listed here are only that commit's."

// Narrate puts an account of a task into words: its reason and its timeline.
func Narrate(a policy.Summary, target work.Target) work.Report {
	r := a.Report
	r.BaseBranch, r.IssueIsPull, r.Parent = target.BaseBranch, target.IssueIsPull, target.Parent
	if a.Received {
		return narrateReceived(a, r)
	}
	r = withAnswers(r, target.Round, a.Trail)
	r.LastCommentID = target.LastCommentID
	if r.Outcome == work.Skipped {
		r.Reason = refusal(a)
		return r
	}
	switch {
	case a.Cancelled && r.Agent.Ending != work.Cancelled:
		after := "after " + Ended("the agent", r.Agent)
		r.Agent = work.AgentRun{Ending: r.Ending, Detail: after, FinalMessage: r.Agent.FinalMessage}
	case a.Cancelled:
		r.Agent.Detail = cmp.Or(r.Agent.Detail, "Salvage itself was stopped")
	}
	r.Agent.Detail, r.Interruptions, r.Warnings = detail(r.Agent), interruptions(a.Trail), slices.Clone(r.Warnings)
	if i := slices.IndexFunc(r.Warnings, func(w work.Warning) bool { return w.Kind == work.WarnUndeclared }); i >= 0 {
		r.Warnings[i].Detail = "the agent did not say that the task is done, so parts of it may be missing"
	}
	noteUnjudged(&r, a.WhyUnjudged)
	for _, entry := range a.Trail {
		if resumed(entry) != "" {
			r.Resumed = append(r.Resumed, sentence(tried(entry)))
		}
	}
	stop := cmp.Or(a.Stop.Detail, reason(a.Stop.Reason))
	r.Reason, r.Timeline = sentence(whatStopped(a)+whatCameOfIt(a, stop)), timeline(a.Trail)
	switch {
	case stop == "" || a.Stop.Reason == policy.SalvageFailed: // which is listed as a problem
	case r.Verdict == work.Unverified && r.Evidence.Detail == "" && !r.Work.Empty():
		r.Evidence.Detail = stop
	default:
		r.Timeline = append(r.Timeline, sentence("Salvage went no further: "+stop))
	}
	if r.Work.Carry != nil {
		r.Timeline = append(r.Timeline, Carried(*r.Work.Carry))
	}
	if a.Rechecked && !a.Updated {
		r.Timeline = slices.Insert(r.Timeline, 0, sentence("no agent ran this time: "+reason(policy.BaseMended)))
	}
	if target.Preface != "" {
		r.Timeline = slices.Insert(r.Timeline, 0, target.Preface)
	}
	if r.Outcome.Delivered() && target.Draft != 0 {
		r.Timeline = slices.Insert(r.Timeline, 0, addedOneCommit)

	}
	return r
}

// Earlier words the warnings about earlier commits of a draft.
func Earlier(warnings []work.Warning) []work.Warning {
	warnings = slices.Clone(warnings)
	for i, w := range warnings {
		if w.Commit != "" {
			warnings[i].Detail = fmt.Sprintf("in the earlier commit %.7s: %s", w.Commit, w.Detail)
		}
	}
	return warnings
}

func sentence(clause string) string { return capital(strings.TrimSuffix(clause, ".")) + "." }

// ending says how somebody's run ended.
func ending(who string, e work.Ending) string {
	return cmp.Or(Say("endings", e, who), who+" did not get to the task")
}

// Ended says how somebody's run ended, with its detail.
func Ended(who string, run work.AgentRun) string {
	if detail(run) == "" || run.Ending == work.Finished {
		return ending(who, run.Ending)
	}
	return fmt.Sprintf("%s (%s)", ending(who, run.Ending), detail(run))
}

func whatStopped(a policy.Summary) string {
	switch {
	case a.Cancelled:
		return ending("the run", work.Cancelled)
	case a.Updated && a.Rechecked:
		return "the draft's target was merged into it with no agent"
	case a.Step != work.StepCode:
		return Ended(fmt.Sprintf("the %s step", a.Step), a.Agent)
	case a.Idle:
		return "the agent finished with no tool call and without declaring the task done"
	case a.Undeclared():
		return "the agent finished without declaring the task done"
	}
	return Ended("the agent", a.Agent)
}

func whatCameOfIt(a policy.Summary, stop string) string {
	said := Say("verdicts", a.Verdict, nil)
	switch {
	case a.Outcome == work.Unchanged && a.KeptOther:
		return " and left no changes on disk; what it had put aside or tried before is preserved"
	case a.Outcome == work.Unchanged:
		return " and left no changes"
	case a.Outcome == work.Salvaged && a.Parts.Left() && a.Parts.Done > 0:
		said += fmt.Sprintf(" on %d of the plan's %d parts", a.Parts.Done, a.Parts.Total)
	case a.Outcome == work.Salvaged && a.Judgement.OpenPoints() > 0:
		said += " on " + source(a) + ", but the judge found " + found(a.Judgement)
	case a.Outcome == work.Salvaged && work.WarnOutsidePaths.In(a.Warnings):
		said += " on " + source(a) + ", but it changes files outside allowed_paths"
	case a.Outcome == work.Salvaged && work.WarnBoxesLeft.In(a.Warnings):
		said += " on " + source(a) + ", but it left some of the task's boxes unticked, or did nothing but tick them"
	case a.Outcome == work.Salvaged && a.Unfinished != nil:
		step := fmt.Sprintf("the %s step", a.Unfinished.Step.Public())
		said += " on " + source(a) + ", but " + ending(step, a.Unfinished.Ending)
	case a.Outcome == work.Salvaged && a.AskedBy != "" && a.AskedBy != a.Step:
		said += " on " + source(a) + fmt.Sprintf(", but the %s step objected", a.AskedBy)
	case a.Evidence.Unresolved:
		said = "the conflicts of its merge are not resolved, so the verdict is void"
	case a.Outcome == work.Salvaged && a.Work.Lacks():
		said += " on " + source(a) + ", some of which had to be left out"
	case a.Outcome == work.Salvaged && len(a.Work.Apart) > 0:
		said += " on " + source(a) + ", but it left more in a " + string(a.Work.Apart[0].Kind)
	case a.Outcome.Delivered():
		said += " on " + source(a)
	case a.Verdict.Drafts():
		said += " on " + source(a) + ", but it could not be published"
	case a.Evidence.SameOnBase:
		said += ", as it does on the base"
	case a.Work.Commit == "":
		said = "its work could not be captured"
	case a.Work.Empty() && len(a.Work.LeftOut) > 0:
		said = "all that it changed had to be left out"
	case a.Work.Empty():
		said = Say("verdicts", work.NoChanges, nil)
	case a.Cancelled:
		said = strings.Replace(said, "its work", "the agent's work", 1)
	}
	switch {
	case stop == "":
	case a.Verdict == work.Unverified:
		said += ": " + stop
	default:
		said += "; " + stop
	}
	return ", and " + said
}

func source(a policy.Summary) string {
	switch {
	case a.Source == policy.Side || a.FoundIn.Kind != "":
		return "the work that it had put aside"
	case a.Source == policy.Checkpoint:
		return "an earlier checkpoint of its work"
	case a.FellBack:
		return "its work up to an earlier interruption"
	case a.Repaired:
		return "its work after a repair"
	}
	return "its work"
}

// timeline tells the runs and rewinds in order. One run that was verified as it stood needs none.
func timeline(trail []policy.Entry) []string {
	onlyJudged := len(trail) == 2 && trail[1].Run.Opinion != nil
	if len(trail) == 0 || (len(trail) == 1 || onlyJudged) && resumed(trail[0]) == "" && trail[0].Run.By == "" {
		return nil
	}
	lines := make([]string, len(trail))
	for i, entry := range trail {
		line := tried(entry)
		if entry.Run.By != "" { // the task had a choice of agents
			line = "with " + entry.Run.By + ", " + line
		}
		lines[i] = sentence(line)
	}
	return lines
}

func tried(e policy.Entry) string {
	who, said := fmt.Sprintf("the %s step", e.Run.Step.Public()), Say("verdicts", e.Verdict, nil)
	switch {
	case e.Candidate.Origin == policy.Side:
		return fmt.Sprintf("tried the work put aside in %.7s: %s", e.Candidate.Commit, said)
	case e.Candidate.Origin == policy.Checkpoint:
		return fmt.Sprintf("tried the checkpoint %.7s: %s", e.Candidate.Commit, said)
	case e.Run.Step == "":
		return fmt.Sprintf("tried the tree at an earlier interruption, %.7s: %s", e.Candidate.Commit, said)
	case e.Run.Why == policy.TargetMerged:
		return "tried the merge as it was: " + said
	case e.Run.Opinion != nil:
		return "the judge found " + found(e.Run.Opinion.Judgement)
	case e.Run.Step == work.StepJudge:
		return "the judge gave no opinion: " + e.Run.Unreadable
	case e.Run.Step == work.StepCode && e.Run.Resume > 0:
		who = "the resumed agent"
	case e.Run.Step == work.StepCode && e.Run.Part > 0:
		who = fmt.Sprintf("part %d", e.Run.Part)
	case e.Run.Step == work.StepCode:
		who = fmt.Sprintf("attempt %d", e.Run.Attempt)
	case e.Run.Step == work.StepRepair:
		who = "a repair"
	case e.Verdict != "" && e.Same:
		said = "it changed nothing"
	case e.Verdict != "" && e.Verdict != work.Green:
		said += ", so its changes are not published"
	}
	clauses := []string{Ended(who, e.Run.AgentRun), resumed(e), said}
	if e.Run.Waited >= time.Second {
		clauses[0] += ", having waited " + elapsed(e.Run.Waited) + " for its provider"
	}
	return strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), "; ")
}

package render

import (
	"cmp"
	"fmt"
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/task/policy"
	"salvage/internal/work"
)

var reasons = map[policy.Reason]string{
	policy.FromBase:        "the task starts from its base",
	policy.FromPreserved:   "the task goes on from preserved work",
	policy.SpareAgent:      "a broken environment should cost no agent run",
	policy.TaskBegins:      "the task begins",
	policy.StepFinished:    "the step before it finished",
	policy.Interrupted:     "the agent was interrupted, and half a change is often green",
	policy.Undeclared:      "the agent has not declared the task done or blocked",
	policy.ProviderDown:    "the provider may serve again by then",
	policy.WaitOver:        "the wait for the provider is over",
	policy.NextAgent:       "another agent can go on",
	policy.NewConversation: "the conversation failed, and a new one may not",
	policy.FallBack:        "the tree at an earlier interruption may be green",
	policy.AgentStopped:    "the agent has ended",
	policy.SaveFirst:       "work leaves the machine before it is verified or changed",
	policy.LeftChanges:     "the agent left changes",
	policy.ReviewChanged:   "the review changed the work",
	policy.FilesRefused:    "files that the remote refused were taken out",
	policy.PutAside:        "the agent left no changes on disk, but it put work aside",
	policy.MayBeGreen:      "an earlier checkpoint may be green",
	policy.BaseMended:      "it lacks only its draft, or failed only gates that its base failed too and passes now",
	policy.BaseMoved:       "the work was carried to a newer base",
	policy.TargetMerged:    "the draft's target has been merged into it",
	policy.Voided:          "the gates did not see the commit as it is",
	policy.GateTimedOut:    "a gate timed out, which it does not on the base",
	policy.NoWorse:         "the work fails only tests that the base fails too",
	policy.GateRed:         "a gate is red",
	policy.WorkGreen:       "the work is green",
	policy.NextPart:        "the part before it is finished",
	policy.JudgeObjects:    "the judge found open points",
	policy.OutsidePaths:    "the work changes files outside allowed_paths",
	policy.Amended:         "its points have had a repair",
	policy.Described:       "the judge has described the work",
	policy.PartFailed:      "nothing green came of the next part",
	policy.JudgeFailed:     "the judge failed",
	policy.HandedOver:      "the job that ran the agent has decided",
	policy.MustBeSigned:    "the commit is to be signed",
	policy.NothingToDo:     "nothing is left to do",
	policy.NothingGreen:    "nothing green came of it",
	policy.OutcomeFixed:    "the outcome is decided",

	policy.CancelledEarly:  "the run was cancelled before the agent started",
	policy.NoGates:         "base_check is green, and there are no gates",
	policy.GateCannotStart: "a gate cannot start on the base",
	policy.BaseNotGreen:    "base_check is green, and the base is not",
	policy.BaseVoid:        "the gates change the base's files",
	policy.BaseNotMended:   "it has used max_runs, and its work still waits for the base to pass the gates",
	policy.SetupFailed:     "setup failed",
	policy.SalvageFailed:   "Salvage itself failed",
	policy.NoTime:          "too little time was left before the deadline",
	policy.BudgetSpent:     "the budget is spent",
	policy.ProviderFailed:  "the model's provider failed",
	policy.RejectedTwice:   "a new conversation was turned down too",
	policy.UntrustedCode:   "the code may be a fork's, and Salvage never runs a fork's code",
	policy.TreeMoving:      "another process was still changing the files",
	policy.PolicyDefers:    "on_timeout is defer",
	policy.PolicyRetries:   "on_timeout is retry",
	policy.NotDone:         "the agent had not declared the task done",
	policy.WorkUnsaved:     "another attempt would roll back work that has not left the machine",
	policy.ChangedOnTheWay: "GitHub refuses some of its files",
	policy.BaseRefused:     "GitHub refuses the workflow files of its base",
}

// reason returns a lower-case clause. A reason that is no code stands for itself.
func reason(r policy.Reason) string { return cmp.Or(reasons[r], string(r)) }

// Why puts the reason for an action into a lower-case clause.
func Why(a policy.Action, p work.Policy) string {
	switch a.Why {
	case policy.NextPart:
		return fmt.Sprintf("the plan goes on with part %d", a.Part)
	case policy.NextAttempt:
		return fmt.Sprintf("attempt %d is preserved, and %s", a.Attempt-1, reason(cmp.Or(a.Stop, policy.NothingGreen)))
	case policy.AttemptBegins:
		if a.Part > 0 {
			return fmt.Sprintf("another attempt at part %d", a.Part)
		}
		return fmt.Sprintf("attempt %d of %d", a.Attempt, p.MaxAttempts)
	}
	return reason(cmp.Or(a.Stop, a.Why))
}

// refusal says why a task that had begun got no agent.
func refusal(a policy.Summary) string {
	switch a.Stop.Reason {
	case policy.SetupFailed, policy.SalvageFailed:
		return sentence("no agent ran, because " + a.Stop.Detail)
	case policy.NoGates, policy.GateCannotStart, policy.BaseVoid, policy.BaseNotGreen:
		return sentence("no agent ran, because " + Refusal(a.Stop.Reason, a.Evidence))
	}
	return sentence(cmp.Or(reason(a.Stop.Reason), "no agent ran"))
}

// Refusal puts the result of policy.Refusal into a clause, with its remedy. Base is the result of the base check.
func Refusal(why policy.Reason, base work.Evidence) string {
	if i := slices.IndexFunc(base.Gates, func(g work.GateRun) bool { return g.Closed != "" }); i >= 0 {
		return whyRefused(why, base) + ". But " + base.Gates[i].Closed
	}
	return whyRefused(why, base)
}

func whyRefused(why policy.Reason, base work.Evidence) string {
	switch why {
	case policy.NoGates:
		return "base_check is green, and there are no gates; set verify, or set base_check to off"
	case policy.SetupFailed:
		return base.Detail + "; mend setup"
	case policy.GateCannotStart:
		gate := base.Gates[slices.IndexFunc(base.Gates, work.GateRun.NeverStarted)]
		return fmt.Sprintf("the gate %q cannot start on the base (exit code %d); install what it needs in setup or "+
			"packages or, if the agent is to create it, set base_check to off", gate.Command, gate.ExitCode)
	case policy.BaseVoid:
		return fmt.Sprintf("while the gates ran on the base, %s, which voids every verdict; "+
			"make them leave tracked files alone, or name such a file in exclude", base.Detail)
	}
	return fmt.Sprintf("base_check is green and the base is %s; mend the base or set base_check to report", base.Verdict)
}

// VouchRemedy is what makes a stranger's issue count as a task.
const VouchRemedy = "somebody with write permission must read it and label it anew"

// Skip says in a sentence why a task is passed over.
func Skip(task work.Task, s plan.Skip) string {
	if s.Reason.Waits() {
		return waiting(s)
	}
	remedy := "; change its text to run it again."
	if s.AnswerOn != 0 {
		remedy = fmt.Sprintf("; comment on issue %d, or change its text, to run it again.", s.AnswerOn)
	}
	draftIsOnlyABranch := s.Draft == 0
	switch {
	case draftIsOnlyABranch && s.Reason == plan.DraftOpen:
		return fmt.Sprintf("Its branch %s awaits review; merge or delete it.", task.Branch())
	case draftIsOnlyABranch && (s.Reason == plan.DraftMerged || s.Reason == plan.DraftGone):
		return "Its branch was merged or deleted" + remedy
	}
	return map[plan.SkipReason]string{
		plan.AwaitsAnswer: "The agent is blocked" + remedy,
		plan.DraftOpen:    fmt.Sprintf("Its draft %d is open.", s.Draft) + roundsEnded(task, s.RoundsEnd),
		plan.NothingToFix: "It has no failed check and no unanswered comment; say what to do, as in /salvage fix NOTES.",

		plan.StatusDone:  "Its status is done.",
		plan.Discarded:   "It was discarded" + remedy,
		plan.DraftMerged: fmt.Sprintf("Its draft %d was merged", s.Draft) + remedy,
		plan.DraftClosed: fmt.Sprintf("Its draft %d was closed", s.Draft) + remedy,
		plan.DraftGone:   fmt.Sprintf("Its draft %d was merged or closed", s.Draft) + remedy,

		plan.NothingToChange: "The agent found nothing to change" + remedy,
		plan.RunsUsed:        fmt.Sprintf("It has used max_runs (%d)", task.Policy.MaxRuns) + remedy,
		plan.UntrustedAuthor: "Its text does not count, because " + s.Detail + "; " + VouchRemedy + ".",
		plan.MatrixFull:      "It is due, but a matrix holds 256 jobs; a later run takes it.",
		plan.RunCancelled:    "The run was cancelled before it started.",
		plan.SweepHalted:     "The sweep halted before it: " + Halt(s.Halt) + ".",
		plan.TooLate:         sentence(reason(policy.NoTime)),
		plan.TotalSpent:      "The run has spent max_total_cost_usd, or met a model with no known price. A later run takes it.",
		plan.OtherRun:        "Another run on this repository has taken it.",
		plan.CannotStart:     "It could not start: " + s.Detail,
		plan.UpdateFailed:    updateFailed(task, s),
		plan.UpToDate:        "Its draft already has all of " + s.Detail + ", which it targets.",
		plan.AllInTarget:     sentence("its target, " + s.Detail + ", already has all of its work; close the draft"),
		plan.Claimed:         claimed(s.Claim),
		plan.HeldBack:        "It is due, but a matrix gets no more tasks than a halt allows: " + Halt(s.Halt) + ".",
	}[s.Reason]
}

// Halt says in a lower-case clause why a sweep halted, or gives "".
func Halt(h plan.Halt) string {
	switch h.Reason {
	case plan.ProviderFailed:
		return reason(policy.ProviderFailed)
	case plan.AgentIdle:
		return "on two tasks in a row the agent ended with no tool call, change or declaration; check its login and its model"
	case plan.WorkUnsaved:
		return fmt.Sprintf("the work on %s could not be saved, and the next task would roll it back", h.Task)
	case plan.SalvageFailed:
		return reason(policy.SalvageFailed)
	case plan.TooManyIncomplete:
		return fmt.Sprintf("%d tasks in a row were incomplete", h.Streak)
	}
	return ""
}

// RunnersLost says in a sentence that a task's runner keeps being lost, or returns "" if it does not.
func RunnersLost(times int) string {
	if times < plan.LostTooOften {
		return ""
	}
	return fmt.Sprintf("Its runner was lost %d times in a row, so it runs after the other tasks; "+
		"see whether it uses up the runner's memory or disk.", times)
}

// LastQuestion tells an agent what an earlier run asked, or is "" if none did.
func LastQuestion(question string) string {
	if question == "" {
		return ""
	}
	return "An earlier run could not go on. It said:\n\n" + Block(question)
}

// LastVerdict tells an agent how the previous run went.
func LastVerdict(record history.Record) string {
	text := "The last verdict: " + record.Reason
	for _, gate := range record.Failing {
		text += fmt.Sprintf("\n\n`%s` exited with code %d:\n\n%s", gate.Command, gate.ExitCode, gate.Tail)
	}
	return text
}

package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/backlog/plan"
	"salvage/internal/task/policy"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// reason returns a lower-case clause. A reason that is no code stands for itself.
func reason(r policy.Reason) string { return cmp.Or(Say("reasons", r, nil), string(r)) }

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
	facts := struct {
		work.Evidence
		Unstarted work.GateRun
	}{Evidence: base}
	if i := slices.IndexFunc(base.Gates, work.GateRun.NeverStarted); i >= 0 {
		facts.Unstarted = base.Gates[i]
	}
	if i := slices.IndexFunc(base.Gates, func(g work.GateRun) bool { return g.Closed != "" }); i >= 0 {
		return Say("refusals", why, facts) + ". But " + base.Gates[i].Closed
	}
	return Say("refusals", why, facts)
}

// VouchRemedy is what makes a stranger's issue count as a task.
const VouchRemedy = "somebody with write permission must read it and label it anew"

// Skip says in a sentence why a task is passed over.
func Skip(task work.Task, s plan.Skip) string { return Say("skips", s.Reason, passedOver{s, task}) }

// passedOver is a task that is passed over, with the phrases that several reasons share.
type passedOver struct {
	plan.Skip
	Task work.Task
}

func (s passedOver) Awaited() string     { return strings.Join(s.Needs, " and ") }
func (s passedOver) Halted() string      { return Halt(s.Halt) }
func (s passedOver) RoundsEnded() string { return roundsEnded(s.Task, s.RoundsEnd) }

func (s passedOver) ToRunAgain() string {
	if !s.DueAgain.IsZero() {
		return "; it is due again from " + s.DueAgain.UTC().Format("2006-01-02 15:04 UTC.")
	}
	if s.AnswerOn == 0 {
		return "; change its text to run it again."
	}
	return fmt.Sprintf("; comment on issue %d, or change its text, to run it again.", s.AnswerOn)
}

// Halt says in a lower-case clause why a sweep halted, or gives "".
func Halt(h plan.Halt) string { return Say("halts", h.Reason, h) }

// Carried says why work stands on another base than it began on.
func Carried(c work.Carry) string {
	if c.Kind == work.OntoRewritten {
		return Say("carries", c.Kind, c)
	}
	return fmt.Sprintf("GitHub refused the workflow files of %.7s, where the work began, since %s has others now. %s",
		c.From, cmp.Or(c.Branch, "the default branch"), Say("carries", c.Kind, c))
}

// Replaced is for a draft that GitHub closed because its target was deleted.
func Replaced(old, by work.Pull) string {
	return fmt.Sprintf("This draft was closed because its target, %s, was deleted. The work goes on in #%d.",
		Code(old.BaseBranch), by.Number)
}

// MergedIn tells people which merge a run began with. From is the draft that the work has left, if any.
func MergedIn(branch, tip string, conflicts work.Conflicts, from work.ParentDraft) string {
	text := fmt.Sprintf("Merged %s, at %.7s, into the draft.", branch, tip)
	if from.Task != "" {
		text = fmt.Sprintf("Carried the work from the draft of %s to %s, at %.7s.", from.Task, branch, tip)
	}
	if conflicts.Any() {
		text += " That left conflicts in " + spell.Few(conflicts.Conflicting) + " to the agent."
	}
	return text
}

// BuiltOn tells people that work began on another task's draft.
func BuiltOn(lower work.ParentDraft) string {
	text := fmt.Sprintf("Built on the draft of %s, at %.7s, which has to be merged first.", lower.Task, lower.Head)
	if lower.Joined != "" {
		text += " The base was merged into that, since the task needs its work too."
	}
	return text
}

// RunnersLost says in a sentence that a task's runner keeps being lost, or returns "" if it does not.
func RunnersLost(times int) string {
	if times < plan.LostTooOften {
		return ""
	}
	return fmt.Sprintf("Its runner was lost %d times in a row, so it runs after the other tasks; "+
		"see whether it uses up the runner's memory or disk.", times)
}

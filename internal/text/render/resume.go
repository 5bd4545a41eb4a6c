package render

import (
	"fmt"
	"strings"
	"time"

	"salvage/internal/task/policy"
	"salvage/internal/work"
)

func moment(t time.Time) string { return t.UTC().Format("15:04:05 UTC on 2006-01-02") }

// detail completes an ending, with the time at which the provider said that it would serve again.
func detail(run work.AgentRun) string {
	if run.Fault == nil || run.Fault.Resets.IsZero() {
		return run.Detail
	}
	return strings.TrimPrefix(run.Detail+"; it resets at "+moment(run.Fault.Resets), "; ")
}

// Waiting is the live log's line before a wait.
func Waiting(after policy.Run, now, until time.Time) string {
	return fmt.Sprintf("%s Waiting %s, until %s.",
		sentence(Ended("the agent", after.AgentRun)), elapsed(until.Sub(now)), moment(until))
}

// Resuming is the live log's line before the agent is started again.
func Resuming(after policy.Run, a policy.Action) string {
	how := fmt.Sprintf("Resuming the %s step", a.Step.Public())
	if a.Conversation != "" {
		how += " in the same conversation"
	}
	switch a.Why {
	case policy.WaitOver:
		return "The wait is over. " + how + "."
	case policy.NextAgent:
		how += " with " + after.HandsOverTo
	case policy.NewConversation:
		how += " in a new conversation"
	case policy.Undeclared:
		return "The agent finished without declaring the task done. " + how + ", to ask it."
	}
	return sentence(Ended("the agent", after.AgentRun)) + " " + how + "."
}

// resumed says what Salvage did after a run that it waited after or went on from, or gives "".
func resumed(e policy.Entry) string {
	waited := "Salvage waited " + elapsed(e.Run.WaitAfter())
	switch {
	case e.Resumed == policy.WaitOver:
		return waited + " and resumed it"
	case e.Resumed == policy.NextAgent:
		return e.Run.HandsOverTo + " took over"
	case e.Resumed == policy.Undeclared:
		return "it had not declared the task done, so Salvage asked it"
	case e.Resumed == policy.NewConversation:
		return "Salvage resumed it in a new conversation"
	case e.Resumed != "":
		return "Salvage resumed it"
	case e.Run.WaitAfter() > 0:
		return waited
	}
	return ""
}

// interruptions lists the runs of the agent that were cut short, in any step.
func interruptions(trail []policy.Entry) []work.Interruption {
	var all []work.Interruption
	for _, e := range trail {
		if e.Run.Step == "" || e.Run.Ending.ByItself() || e.Run.Ending == work.External {
			continue
		}
		who := "the agent"
		if e.Run.Step != work.StepCode {
			who = fmt.Sprintf("the %s step", e.Run.Step.Public())
		}
		all = append(all, work.Interruption{Ending: e.Run.Ending, Reason: sentence(Ended(who, e.Run.AgentRun))})
	}
	return all
}

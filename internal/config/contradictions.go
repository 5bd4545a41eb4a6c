package config

import (
	"fmt"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// Contradictions lists options that defeat each other. They are advice: a run goes on all the same.
func (o Options) Contradictions() []work.Problem {
	var problems []work.Problem
	advise := func(applies bool, what, remedy string) {
		if applies {
			problems = append(problems, work.Problem{What: what, Remedy: remedy})
		}
	}
	l, p := o.Limits, o.Policy
	stall := fmt.Sprintf("%s (%s)", o.Spell("stall_timeout"), spell.Duration(l.Stall))
	tool := fmt.Sprintf("%s (%s)", o.Spell("tool_timeout"), spell.Duration(l.Tool))
	timeout := fmt.Sprintf("%s (%s)", o.Spell("timeout"), spell.Duration(l.Timeout))
	deadline := fmt.Sprintf("%s (%s)", o.Spell("deadline"), spell.Duration(o.Deadline))

	advise(l.Streams && l.Tool < l.Stall,
		fmt.Sprintf("%s is shorter than %s, so a running tool gets no extra time.", tool, stall),
		fmt.Sprintf("Raise %s, or leave it unset.", o.Spell("tool_timeout")))
	advise(l.Streams && l.Timeout > 0 && l.Timeout <= l.Stall,
		fmt.Sprintf("%s is not longer than %s, so the ceiling comes before any stall is noticed.", timeout, stall),
		fmt.Sprintf("Lower %s, or leave %s unset so that a working agent can go on.",
			o.Spell("stall_timeout"), o.Spell("timeout")))
	advise(l.Streams && o.Deadline > 0 && o.Deadline <= l.Stall,
		fmt.Sprintf("%s is not longer than %s, so a stalled agent uses up the whole step.", deadline, stall),
		fmt.Sprintf("Lower %s.", o.Spell("stall_timeout")))
	advise(!o.derived.timeout && o.Deadline > 0 && l.Timeout >= o.Deadline,
		fmt.Sprintf("%s is never reached, since %s comes first.", timeout, deadline),
		fmt.Sprintf("Lower %s, or raise %s and the job's timeout-minutes.", o.Spell("timeout"), o.Spell("deadline")))
	advise(!l.Streams && l.Timeout == 0 && o.Deadline == 0,
		fmt.Sprintf("With %s false and no ceiling, nothing stops an agent that hangs.", o.Spell("streams")),
		fmt.Sprintf("Set %s.", o.Spell("timeout")))
	advise(p.OnTimeout == work.Retry && p.MaxAttempts == 1,
		fmt.Sprintf("%s is retry, but %s is 1, so nothing is ever retried.", o.Spell("on_timeout"), o.Spell("max_attempts")),
		fmt.Sprintf("Raise %s, or leave it unset.", o.Spell("max_attempts")))
	advise(o.IgnoreOutput != nil && o.IgnoreOutput.MatchString("any line") && o.IgnoreOutput.MatchString("0"),
		o.Spell("ignore_output")+" matches nearly every line, so output is no sign of progress.",
		"Narrow it to the agent's heartbeat, and look for an empty alternative such as a trailing |.")
	return problems
}

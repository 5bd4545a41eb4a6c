// Package guard decides whether an agent must be stopped. It is pure: it reads no clock, file or process.
package guard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// Facts is what is known of a running agent. A zero time means never.
type Facts struct {
	Now, Started time.Time
	// StepBegan, if set, is when the timeout counts from in place of Started.
	StepBegan time.Time
	// WaitsUntil is when a wait for the provider that it has announced, and is allowed, will end.
	WaitsUntil time.Time
	// Progress is when it last gave output that counts, or changed a file.
	Progress time.Time
	// Tool is when a tool was last seen running.
	Tool time.Time
	// Final is when it gave its final event, provided that no background task is open and it has not gone back to work.
	Final time.Time
	// StopBy is the deadline, less the time reserved for what follows the agent.
	StopBy time.Time
	// Pauses count toward no limit but StopBy.
	Pauses work.Pauses
	// Looping is the finding of a Loops.
	Looping bool
	// Spent is what the task has used, this run included.
	Spent work.Usage
}

// Decision is the guard's answer. Its zero value lets the agent go on.
type Decision struct {
	// Ending is Finished for an agent that gave its final event and merely failed to exit. That event then says how
	// the run went.
	Ending work.Ending
	// Detail completes the ending in a lower-case clause.
	Detail string
}

// Stop reports whether the agent must be stopped.
func (d Decision) Stop() bool { return d.Ending != "" }

// Decide is the guard.
func Decide(l work.Limits, f Facts) Decision {
	ceiling, why := Ceiling(l, f)
	atCeiling := !ceiling.IsZero() && !f.Now.Before(ceiling)
	switch {
	case !f.Final.IsZero():
		// The work is over, so no limit can have interrupted it.
		if atCeiling || !f.Now.Before(graceEnd(l, f)) {
			return Decision{work.Finished, "it did not exit after its final event"}
		}
	case f.Spent.Reaches(l):
		return Decision{work.OverBudget, overspent(l, f.Spent)}
	case atCeiling:
		return Decision{work.Ceiling, why}
	case !l.Streams:
	case f.Looping:
		return Decision{work.Looping, "it kept making the same tool calls, with the same results, and changed no file"}
	case !f.Now.Before(StallAt(l, f)):
		detail := "no progress for " + spell.Roughly(f.Quiet())
		if f.Since(f.Tool) < l.Stall {
			detail += " while a tool ran"
		}
		return Decision{work.Stalled, detail}
	}
	return Decision{}
}

// LastProgress is when the agent last made progress. Starting counts.
func (f Facts) LastProgress() time.Time { return Latest(f.Started, f.Progress) }

// Quiet is the time on the stall clock, which starts at progress or at the end of a wait.
func (f Facts) Quiet() time.Duration { return f.Since(f.quietSince()) }

// Since is the time from a moment until now, less the pauses.
func (f Facts) Since(moment time.Time) time.Duration { return f.Pauses.Between(moment, f.Now) }

func (f Facts) quietSince() time.Time { return Latest(f.LastProgress(), f.WaitsUntil) }

// StallAt is when a streaming agent will have stalled if nothing more is seen. A running tool puts that off, and
// leaves a whole stall window after it ends, but never beyond the tool allowance.
func StallAt(l work.Limits, f Facts) time.Time {
	quiet := f.quietSince()
	return earliest(f.Pauses.After(Latest(quiet, f.Tool), l.Stall), f.Pauses.After(quiet, toolAllowance(l)))
}

// Ceiling is when the run ends whatever the agent does, and why. It is zero if there is no such time.
func Ceiling(l work.Limits, f Facts) (at time.Time, why string) {
	timeout := f.Pauses.After(cmp.Or(f.StepBegan, f.Started), l.Timeout)
	if l.Timeout > 0 && (f.StopBy.IsZero() || !f.StopBy.Before(timeout)) {
		return timeout, "it reached the timeout of " + spell.Roughly(l.Timeout)
	}
	return f.StopBy, "the deadline left it no more time"
}

// graceEnd is when to stop waiting for an exit. Files that go on changing put it off, but only as long as a tool
// could: a server that the agent left behind may write its log for ever.
func graceEnd(l work.Limits, f Facts) time.Time {
	grace := min(time.Minute, l.Stall)
	return earliest(f.Pauses.After(Latest(f.Final, f.Progress), grace), f.Pauses.After(f.Final, toolAllowance(l)))
}

func toolAllowance(l work.Limits) time.Duration { return max(l.Tool, l.Stall) }

// Busy reports whether this much CPU time in this much wall time is a tool at work. Idle agents stay near 2%.
func Busy(cpu, wall time.Duration) bool { return wall > 0 && cpu > wall/10 }

func overspent(l work.Limits, u work.Usage) string {
	if u.Reaches(work.Limits{MaxTokens: l.MaxTokens}) {
		return fmt.Sprintf("the task used %d tokens, and max_tokens is %d", *u.Tokens, l.MaxTokens)
	}
	return fmt.Sprintf("the task cost $%.4g, and max_cost_usd is %g", *u.CostUSD, l.MaxCostUSD)
}

// Latest is the last of these times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

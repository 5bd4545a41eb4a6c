package guard

import (
	"flag"
	"testing"
	"time"

	"pgregory.net/rapid"

	"salvage/internal/work"
)

// TestMain fixes the seed, so that every run tries the same cases unless -rapid.seed says otherwise.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func at(minutes int) time.Time { return start.Add(time.Duration(minutes) * time.Minute) }

func TestDecide(t *testing.T) {
	usual := work.Limits{Stall: 20 * time.Minute, Tool: time.Hour, Streams: true, MaxTokens: 100, MaxCostUSD: 2}
	silent := work.Limits{Stall: 20 * time.Minute, Tool: time.Hour, Timeout: 4 * time.Hour}
	tokens, cost := work.Usage{Tokens: new(int64(100))}, work.Usage{CostUSD: new(2.5)}
	night := work.Pauses{{From: at(10), To: at(490)}}
	lingers := Decision{work.Finished, "it did not exit after its final event"}
	for name, c := range map[string]struct {
		limits work.Limits
		facts  Facts
		want   Decision
	}{
		"slow to start":  {usual, Facts{Now: at(19)}, Decision{}},
		"never starts":   {usual, Facts{Now: at(20)}, Decision{work.Stalled, "no progress for 20m"}},
		"slow but alive": {usual, Facts{Now: at(9000), Progress: at(8990)}, Decision{}},
		"a tool runs":    {usual, Facts{Now: at(59), Tool: at(59)}, Decision{}},
		"a tool hangs": {usual, Facts{Now: at(60), Tool: at(60)},
			Decision{work.Stalled, "no progress for 1h while a tool ran"}},
		"asleep":               {usual, Facts{Now: at(499), Pauses: night}, Decision{}},
		"silent after it":      {usual, Facts{Now: at(500), Pauses: night}, Decision{work.Stalled, "no progress for 20m"}},
		"a tool that slept":    {usual, Facts{Now: at(539), Tool: at(539), Pauses: night}, Decision{}},
		"a timeout that slept": {silent, Facts{Now: at(719), Pauses: night}, Decision{}},
		"a grace that slept":   {usual, Facts{Now: at(490), Final: at(10), Pauses: night}, Decision{}},
		"the deadline never sleeps": {usual, Facts{Now: at(490), StopBy: at(300), Pauses: night},
			Decision{work.Ceiling, "the deadline left it no more time"}},
		"waiting": {usual, Facts{Now: at(109), WaitsUntil: at(90)}, Decision{}},
		"silent after a wait": {usual, Facts{Now: at(110), WaitsUntil: at(90)},
			Decision{work.Stalled, "no progress for 20m"}},
		"timeout of a resumed step": {silent, Facts{Now: at(40), StepBegan: at(-200)},
			Decision{work.Ceiling, "it reached the timeout of 4h"}},
		"just after a tool": {usual, Facts{Now: at(49), Tool: at(30)}, Decision{}},
		"long after a tool": {usual, Facts{Now: at(50), Tool: at(30)}, Decision{work.Stalled, "no progress for 50m"}},
		"not streaming":     {silent, Facts{Now: at(239), Looping: true}, Decision{}},
		"timeout": {silent, Facts{Now: at(240), StopBy: at(300)},
			Decision{work.Ceiling, "it reached the timeout of 4h"}},
		"deadline": {silent, Facts{Now: at(9), StopBy: at(9)},
			Decision{work.Ceiling, "the deadline left it no more time"}},
		"tokens": {usual, Facts{Now: at(1), Spent: tokens},
			Decision{work.OverBudget, "the task used 100 tokens, and max_tokens is 100"}},
		"cost": {usual, Facts{Now: at(1), Spent: cost},
			Decision{work.OverBudget, "the task cost $2.5, and max_cost_usd is 2"}},
		"in grace":           {usual, Facts{Now: at(5), Final: at(5), Spent: cost}, Decision{}},
		"grace over":         {usual, Facts{Now: at(6), Final: at(5)}, lingers},
		"writing in grace":   {usual, Facts{Now: at(9), Final: at(5), Progress: at(9)}, Decision{}},
		"writing for ever":   {usual, Facts{Now: at(65), Final: at(5), Progress: at(65)}, lingers},
		"deadline, in grace": {usual, Facts{Now: at(5), Final: at(5), StopBy: at(5)}, lingers},
	} {
		c.facts.Started = start
		if got := Decide(c.limits, c.facts); got != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
	if got := Decide(usual, Facts{Started: start, Now: at(1), Looping: true}); got.Ending != work.Looping {
		t.Errorf("a loop: %+v", got)
	}
}

func duration(t *rapid.T, label string, least, most time.Duration) time.Duration {
	return time.Duration(rapid.Int64Range(int64(least), int64(most)).Draw(t, label))
}

func limits(t *rapid.T) work.Limits {
	stall := duration(t, "stall", time.Second, time.Hour)
	return work.Limits{Stall: stall, Tool: duration(t, "tool", stall, 10*stall), Streams: true}
}

func TestABusyAgentIsNeverStopped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, f := limits(t), Facts{Started: start, Now: start}
		for range rapid.IntRange(1, 50).Draw(t, "steps") {
			// A tool runs, perhaps for no time at all, then the agent thinks, then it makes progress.
			tool := duration(t, "tool time", 0, l.Tool-1)
			f.Tool = f.Now.Add(tool)
			f.Now = f.Tool.Add(duration(t, "thinking", 0, min(l.Stall, l.Tool-tool)-1))
			if d := Decide(l, f); d.Stop() {
				t.Fatalf("%+v at %+v", d, f)
			}
			f.Progress = f.Now
		}
	})
}

func TestAStalledAgentIsAlwaysStopped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, f := limits(t), Facts{Started: start, Progress: start.Add(duration(t, "progress", 0, 99*time.Hour))}
		f.Now = f.Progress.Add(duration(t, "quiet", l.Stall, 2*l.Tool))
		if f.Quiet() >= l.Tool {
			f.Tool = f.Now.Add(-duration(t, "since any tool", 0, l.Tool))
		} else {
			f.Tool = f.Now.Add(-duration(t, "since an old tool", l.Stall, 2*l.Tool))
		}
		if d := Decide(l, f); d.Ending != work.Stalled {
			t.Fatalf("%+v at %+v", d, f)
		}
	})
}

func TestANonStreamingAgentIsStoppedOnlyAtTheCeiling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := limits(t)
		l.Streams, l.Timeout = false, duration(t, "timeout", 1, 9*time.Hour)
		elapsed := duration(t, "elapsed", 0, 2*l.Timeout)
		d := Decide(l, Facts{Started: start, Now: start.Add(elapsed), Looping: rapid.Bool().Draw(t, "looping")})
		if d.Stop() != (elapsed >= l.Timeout) || d.Stop() && d.Ending != work.Ceiling {
			t.Fatalf("%+v after %v", d, elapsed)
		}
	})
}

func TestBusy(t *testing.T) {
	if Busy(540*time.Millisecond, 30*time.Second) || !Busy(4*time.Second, 30*time.Second) || Busy(1, 0) {
		t.Error("the line is not at a tenth of a core")
	}
}

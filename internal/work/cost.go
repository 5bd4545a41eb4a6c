package work

import "time"

// Cost is what some runs of Salvage spent on agents.
type Cost struct {
	// Usage adds up all that is known.
	Usage
	// Runs counts those in which an agent ran, and Unknown those of them whose price is unknown, wholly or in part.
	Runs, Unknown int
}

// CostOf is the cost of one run in which an agent ran. Partial says that some start of it reported no price.
func CostOf(u Usage, partial bool) Cost {
	if partial || u.CostUSD == nil {
		return Cost{u, 1, 1}
	}
	return Cost{u, 1, 0}
}

// Plus adds two costs.
func (c Cost) Plus(d Cost) Cost {
	return Cost{c.Usage.Plus(d.Usage), c.Runs + d.Runs, c.Unknown + d.Unknown}
}

// Cost is what a run spent on its task. Work that was only verified again may still have had a judge.
func (f Facts) Cost() Cost {
	if f.Outcome == Skipped || f.Rechecked && f.Usage == (Usage{}) {
		return Cost{}
	}
	return CostOf(f.Usage, f.UsagePartial)
}

// Spent is the time from the start of the task's first span to the end of its last.
func (r Report) Spent() time.Duration {
	var start, end time.Time
	for i, span := range r.Spans {
		if i == 0 || span.Start.Before(start) {
			start = span.Start
		}
		if span.End.After(end) {
			end = span.End
		}
	}
	return end.Sub(start)
}

// Budget is max_total_cost_usd, which all tasks of a run draw on. The nil Budget has no limit.
type Budget struct {
	Limit, spent float64
	// unknown says that the tokens of some task have no price, so that the limit cannot be kept.
	unknown bool
}

// Charge counts one start of an agent.
func (b *Budget) Charge(u Usage) {
	if b != nil && u.CostUSD != nil {
		b.spent += *u.CostUSD
	}
}

// Settle notes what a task has cost in all. One start of an agent may report the cost of those before it.
func (b *Budget) Settle(u Usage) {
	if b != nil && u.CostUSD == nil && u.Tokens != nil && *u.Tokens > 0 {
		b.unknown = true
	}
}

// Spent reports whether no more agents may start.
func (b *Budget) Spent() bool { return b != nil && b.Limit > 0 && (b.spent >= b.Limit || b.unknown) }

package render

import (
	"testing"
	"time"

	"salvage/internal/work"
)

func TestARunEndsWithItsOverrunsAndItsTotal(t *testing.T) {
	limits := work.Limits{MaxCostUSD: 2, MaxTokens: 1000}
	spent := func(name string, tokens int64, cost float64) work.Report {
		usage := work.Usage{Tokens: &tokens, CostUSD: &cost}
		return work.Report{
			Task:  work.Task{Name: name, Limits: limits},
			Facts: work.Facts{Outcome: work.Completed, Usage: usage},
		}
	}
	reports := []work.Report{
		spent("within", 1000, 2), spent("over", 1500, 2.5), {Facts: work.Facts{Outcome: work.Skipped}},
		{Task: work.Task{Name: "it's"}, Facts: work.Facts{Outcome: work.Incomplete}},
	}
	const want = `TASK    OUTCOME     GATES  TIME  COST   WORK
within  completed   -      0s    $2.00  -
over    completed   -      0s    $2.50  -
it's    incomplete  -      0s    -      -
over overran its budget: $2.50, where max_cost_usd is 2.
over overran its budget: 1,500 tokens, where max_tokens is 1,000.
To continue:  salvage continue 'it'\''s' --agent codex
Total: 3 tasks in 1m 30s, 2,500 tokens, at least $4.50 (the cost of 1 run is unknown).
`
	if got := Closing(reports, work.RunLinks{ContinueFlags: "--agent codex"}, 90*time.Second, false); got != want {
		t.Errorf("got:\n%s", got)
	}
}

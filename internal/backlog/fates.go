package backlog

import (
	"context"
	"slices"
	"time"

	"salvage/internal/backlog/plan"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// fateMemory bounds how far back closed pull requests are read only to say what became of a draft.
const fateMemory = 30 * 24 * time.Hour

// recallRecent reads whether some tasks' recent drafts were merged or closed, which their pruned refs no longer tell.
func (b Backlog) recallRecent(ctx context.Context, statuses map[string]plan.Status, slugs []string) {
	slugs = slices.DeleteFunc(slugs, func(slug string) bool {
		last, _ := statuses[slug].PendingDraft()
		known := slices.ContainsFunc(statuses[slug].Pulls, func(p work.Pull) bool { return p.Open || p.Number == last.Pull })
		return known || last.Pull == 0 || time.Since(last.Time) > fateMemory
	})
	if err := b.Tracker.Recall(ctx, statuses, slugs); err != nil {
		b.Console.Warn("Whether some drafts were merged or closed could not be read: %s", fault.Explain(err))
	}
}

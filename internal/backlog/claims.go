package backlog

import (
	"context"
	"slices"

	"salvage/internal/backlog/plan"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// skipClaimed skips the labelled issues that another open pull request says it closes. One whose own draft is open is
// past that.
func (b Backlog) skipClaimed(ctx context.Context, requests []plan.Request, statuses map[string]plan.Status) {
	exposed := func(r plan.Request) bool { return dueIssue(r) && !statuses[work.Slug(r.Task.Name)].InReview() }
	if !slices.ContainsFunc(requests, exposed) {
		return
	}
	claims, err := b.Tracker.Claims(ctx)
	if err != nil {
		b.Console.Warn("Pull requests could not be read, so an issue that has one may get another: %s", fault.Explain(err))
	}
	for i, r := range requests {
		if by := claims[r.Task.Issue]; exposed(r) && len(by) > 0 {
			requests[i].Skip = plan.Skip{Reason: plan.Claimed, Claim: by[0]}
		}
	}
}

func dueIssue(r plan.Request) bool { return r.Swept && r.Task.File == "" && r.Skip.Reason == plan.Due }

package backlog

import (
	"context"
	"slices"

	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

// isDueIssue reports whether a request is for a labelled issue that a sweep would run.
func isDueIssue(r plan.Request) bool {
	return r.Swept && r.Task.File == "" && r.Skip.Reason == plan.Due
}

// skipUntrusted skips the labelled issues whose text no writer vouches for.
func (b Backlog) skipUntrusted(ctx context.Context, requests []plan.Request) error {
	var issues []work.Issue
	for _, r := range requests {
		if isDueIssue(r) {
			issues = append(issues, r.Issue)
		}
	}
	if len(issues) == 0 {
		return nil
	}
	doubts, err := b.Tracker.Vouched(ctx, issues, b.Tasks.Options.IssueLabel)
	for i, r := range requests {
		if doubt := doubts[r.Task.Issue]; isDueIssue(r) && doubt != "" {
			requests[i].Skip = plan.Skip{Reason: plan.UntrustedAuthor, Detail: doubt}
		}
	}
	return err
}

// skipClaimed skips the labelled issues that another open pull request says it closes. One whose own draft is open is
// past that.
func (b Backlog) skipClaimed(ctx context.Context, requests []plan.Request, all statuses) {
	mayBeClaimed := func(r plan.Request) bool { return isDueIssue(r) && !all.of(r).InReview() }
	if !slices.ContainsFunc(requests, mayBeClaimed) {
		return
	}
	claims, err := b.Tracker.Claims(ctx)
	b.warnIf(err, "Pull requests could not be read, so an issue that has one may get another")
	for i, r := range requests {
		if by := claims[r.Task.Issue]; mayBeClaimed(r) && len(by) > 0 {
			requests[i].Skip = plan.Skip{Reason: plan.Claimed, Claim: by[0]}
		}
	}
}

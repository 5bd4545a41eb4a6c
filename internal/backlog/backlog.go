package backlog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"salvage/internal/history"
	"salvage/internal/logs"
	"salvage/internal/plan"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// Backlog is a run's tasks with their past.
type Backlog struct {
	Tasks   Tasks
	Tracker Tracker
	History *history.Index
	Console *logs.Console
}

// Read gives the tasks in their order, and says which are not due. It also lists the refs that nobody needs any more:
// those of these tasks or, with everyTask, of all.
func (b Backlog) Read(ctx context.Context, everyTask bool) ([]plan.Request, []vault.Update, error) {
	requests, err := b.Tasks.All(ctx)
	for _, r := range requests {
		for _, advice := range r.Task.Advice {
			b.Console.Warn("%s", advice)
		}
	}
	if err != nil || len(requests) == 1 && !requests[0].Swept && !everyTask {
		return requests, nil, err
	}
	requests, statuses, err := b.decide(ctx, requests, everyTask)
	var stale []vault.Update
	for _, slug := range slices.Sorted(maps.Keys(statuses)) {
		for _, ref := range statuses[slug].Stale() {
			stale = append(stale, vault.Update{Ref: ref, Old: statuses[slug].Refs[ref]})
		}
	}
	return requests, stale, err
}

// decide puts tasks in their order and says which are not due. It also gives the statuses that it went by.
func (b Backlog) decide(
	ctx context.Context, requests []plan.Request, everyTask bool,
) ([]plan.Request, map[string]plan.Status, error) {
	statuses, err := b.statuses(ctx, requests, everyTask)
	if err != nil {
		return nil, nil, err
	}
	for slug, status := range statuses {
		// On a detached HEAD, the base is no branch.
		kept, _ := status.Unfinished()
		status.BaseMoved = cmp.Or(b.History.Branches[kept.BaseBranch], b.Tasks.Vault.Source().Head) != kept.Base
		statuses[slug] = status
	}
	b.readAnswers(ctx, requests, statuses)
	requests = plan.Order(requests, statuses)
	return requests, statuses, b.checkTrustedAuthors(ctx, requests)
}

func (b Backlog) statuses(ctx context.Context, requests []plan.Request, all bool) (map[string]plan.Status, error) {
	if !all && len(requests) == 1 && b.Tasks.Options.IssueLabel == "" {
		status, err := b.Tracker.Status(ctx, requests[0].Task.Name)
		return map[string]plan.Status{status.Slug: status}, err
	}
	// The task of a merged draft is often gone: its issue was closed, or its file deleted.
	slugs := b.History.Slugs()
	for _, r := range requests {
		slugs = append(slugs, work.Slug(r.Task.Name))
	}
	slices.Sort(slugs)
	return b.Tracker.Statuses(ctx, slices.Compact(slugs))
}

// checkTrustedAuthors skips the labelled issues whose text no writer vouches for. It asks only about due ones.
func (b Backlog) checkTrustedAuthors(ctx context.Context, requests []plan.Request) error {
	labelled := func(r plan.Request) bool { return r.Swept && r.Task.File == "" && r.Skip.Reason == plan.Due }
	var issues []work.Issue
	for _, r := range requests {
		if labelled(r) {
			issues = append(issues, r.Issue)
		}
	}
	if len(issues) == 0 {
		return nil
	}
	doubts, err := b.Tracker.Vouched(ctx, issues, b.Tasks.Options.IssueLabel)
	for i, r := range requests {
		if doubt := doubts[r.Task.Issue]; labelled(r) && doubt != "" {
			requests[i].Skip = plan.Skip{Reason: plan.UntrustedAuthor, Detail: doubt}
		}
	}
	return err
}

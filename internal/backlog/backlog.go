package backlog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/text/logs"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Backlog is a run's tasks with their past.
type Backlog struct {
	Tasks   Tasks
	Tracker Tracker
	History *history.Index
	Console *logs.Console
}

// Agenda is a run's tasks in their order.
type Agenda struct {
	// Requests say which tasks are not due for reasons of their own. The Board adds those that lie with other tasks.
	Requests []plan.Request
	Board    *plan.Board
	// Stale lists the refs that nobody needs any more.
	Stale    []vault.Update
	statuses map[string]plan.Status
}

// Placed gives the requests as things stand, before any has run.
func (a Agenda) Placed() []plan.Request {
	placed := make([]plan.Request, len(a.Requests))
	for i, r := range a.Requests {
		placed[i] = a.Place(r)
	}
	return placed
}

// Place leaves a task that no sweep takes for Backlog.Place, since its drafts may not have been read.
func (a Agenda) Place(r plan.Request) plan.Request {
	if !r.Swept {
		return r
	}
	return a.Board.Place(r)
}

// Read gives the tasks in their order. The stale refs are those of these tasks or, with everyTask, of all.
func (b Backlog) Read(ctx context.Context, everyTask bool) (Agenda, error) {
	requests, err := b.Tasks.All(ctx)
	for _, r := range requests {
		for _, advice := range r.Task.Advice {
			b.Console.Warn("%s", advice)
		}
	}
	if err != nil || len(requests) == 1 && !requests[0].Swept && !everyTask {
		return Agenda{Requests: requests, Board: plan.NewBoard(nil, nil)}, err
	}
	a, err := b.agenda(ctx, requests, everyTask)
	for _, slug := range slices.Sorted(maps.Keys(a.statuses)) {
		if s := a.statuses[slug]; !a.Board.Orphaned(s) {
			for _, ref := range s.Stale() {
				a.Stale = append(a.Stale, vault.Update{Ref: ref, Old: s.Refs[ref]})
			}
		}
	}
	return a, err
}

// Place finds the footing of one task that is to run whether or not it is due, or why it has to wait.
func (b Backlog) Place(ctx context.Context, r plan.Request) (plan.Request, error) {
	if len(r.Task.Needs) == 0 && len(b.related([]work.Task{r.Task})) == 1 {
		r.StackBase = &plan.StackBase{}
		return r, nil
	}
	r.Swept = false
	a, err := b.agenda(ctx, []plan.Request{r}, false)
	if err != nil {
		return r, err
	}
	return a.Board.Place(a.Requests[0]), nil
}

// decide puts tasks in their order and says which are not due. It also gives the statuses that it went by.
func (b Backlog) decide(
	ctx context.Context, requests []plan.Request, everyTask bool,
) ([]plan.Request, map[string]plan.Status, error) {
	a, err := b.agenda(ctx, requests, everyTask)
	return a.Placed(), a.statuses, err
}

func (b Backlog) agenda(ctx context.Context, requests []plan.Request, everyTask bool) (Agenda, error) {
	requests = slices.Clone(requests)
	tasks, err := b.withNeeds(requests)
	if err != nil {
		return Agenda{}, err
	}
	statuses, err := b.statuses(ctx, b.related(tasks), everyTask || len(requests) != 1)
	if err != nil {
		return Agenda{}, err
	}
	for slug, status := range statuses {
		// On a detached HEAD, the base is no branch.
		kept, _ := status.Unfinished()
		status.BaseMoved = cmp.Or(b.History.Branches[kept.BaseBranch], b.Tasks.Vault.Source().Head) != kept.Base
		statuses[slug] = status
	}
	slugs := make([]string, len(requests))
	for i, r := range requests {
		slugs[i] = work.Slug(r.Task.Name)
	}
	b.recallRecent(ctx, statuses, slugs)
	b.readAnswers(ctx, requests, statuses)
	requests = plan.Order(requests, statuses)
	if err := cmp.Or(b.checkTrustedAuthors(ctx, requests), b.recallFates(ctx, requests, statuses)); err != nil {
		return Agenda{}, err
	}
	b.skipClaimed(ctx, requests, statuses)
	if b.Tasks.Options.UpdateDrafts {
		if err := b.findConflicts(ctx, requests, statuses); err != nil {
			b.Console.Warn("A draft that conflicts may be left as it is: %s", fault.Explain(err))
		}
	}
	board := plan.NewBoard(tasks, statuses)
	return Agenda{Requests: board.Sequence(requests), Board: board, statuses: statuses}, nil
}

func (b Backlog) statuses(ctx context.Context, slugs []string, all bool) (map[string]plan.Status, error) {
	all = all || b.Tasks.Options.IssueLabel != ""
	if !all && len(slugs) == 1 {
		status, err := b.Tracker.Status(ctx, slugs[0])
		return map[string]plan.Status{status.Slug: status}, err
	} else if !all {
		return b.Tracker.Statuses(ctx, slugs)
	}
	// The task of a merged draft is often gone: its issue was closed, or its file deleted.
	slugs = append(slugs, b.History.Slugs()...)
	slices.Sort(slugs)
	return b.Tracker.Statuses(ctx, slices.Compact(slugs))
}

// checkTrustedAuthors skips the labelled issues whose text no writer vouches for. It asks only about due ones.
func (b Backlog) checkTrustedAuthors(ctx context.Context, requests []plan.Request) error {
	var issues []work.Issue
	for _, r := range requests {
		if dueIssue(r) {
			issues = append(issues, r.Issue)
		}
	}
	if len(issues) == 0 {
		return nil
	}
	doubts, err := b.Tracker.Vouched(ctx, issues, b.Tasks.Options.IssueLabel)
	for i, r := range requests {
		if doubt := doubts[r.Task.Issue]; dueIssue(r) && doubt != "" {
			requests[i].Skip = plan.Skip{Reason: plan.UntrustedAuthor, Detail: doubt}
		}
	}
	return err
}

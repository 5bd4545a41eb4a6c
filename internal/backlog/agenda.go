package backlog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

// Agenda is a run's tasks in their order.
type Agenda struct {
	// Requests say which tasks are not due for reasons of their own. The Board adds those that lie with other tasks.
	Requests []plan.Request
	Board    *plan.Board
	// Stale lists the tasks with refs that nobody needs any more.
	Stale []plan.Status

	statuses statuses
}

// statuses are those of some tasks, by slug.
type statuses map[string]plan.Status

func (all statuses) of(r plan.Request) plan.Status { return all[work.Slug(r.Task.Name)] }

// Placed returns the requests as things stand, before any has run.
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

// Read returns the tasks in their order. The stale refs are those of these tasks or, with everyTask, of all.
func (b Backlog) Read(ctx context.Context, everyTask bool) (Agenda, error) {
	requests, err := b.Tasks.All(ctx)

	runsAnyway := len(requests) == 1 && !requests[0].Swept
	if err != nil || runsAnyway && !everyTask {
		return Agenda{Requests: requests, Board: plan.NewBoard(nil, nil)}, err
	}
	tends := b.Tasks.Options.Tend && !b.Tasks.Options.Publishes() // the job that publishes starts no round
	a, err := b.agenda(ctx, requests, scope{everyTask: everyTask, drafts: tends})
	for _, slug := range slices.Sorted(maps.Keys(a.statuses)) {
		// An orphaned draft is closed, but will be opened again.
		if s := a.statuses[slug]; !a.Board.Orphaned(s) && len(s.Stale()) > 0 {
			a.Stale = append(a.Stale, s)
		}
	}
	return a, err
}

// Place finds what one task stands on, or why it has to wait, whether or not it is due.
func (b Backlog) Place(ctx context.Context, r plan.Request) (plan.Request, error) {
	standsAlone := len(r.Task.Needs) == 0 && len(b.withParents([]work.Task{r.Task})) == 1
	if standsAlone {
		r.StackBase = &plan.StackBase{}
		return r, nil
	}
	r.Swept = false
	a, err := b.agenda(ctx, []plan.Request{r}, scope{})
	if err != nil {
		return r, err
	}
	return a.Board.Place(a.Requests[0]), nil
}

// scope is how much an agenda reads beyond what says whether its tasks are due.
type scope struct {
	// everyTask adds the statuses of all tasks that have a history, and drafts the feedback on open drafts.
	everyTask, drafts bool
}

// agenda reads all that package plan needs to decide about some tasks. The dearer questions come later, so that they
// are asked only about the tasks that are still due.
func (b Backlog) agenda(ctx context.Context, requests []plan.Request, read scope) (Agenda, error) {
	requests = slices.Clone(requests)
	tasks, err := b.withNeeds(requests)
	if err != nil {
		return Agenda{}, err
	}
	all, err := b.readStatuses(ctx, b.withParents(tasks), read.everyTask || len(requests) != 1)
	if err != nil {
		return Agenda{}, err
	}
	slugs := make([]string, len(requests))
	for i, r := range requests {
		slugs[i] = work.Slug(r.Task.Name)
	}
	b.recallRecent(ctx, all, slugs)
	b.readFeedback(ctx, listening(requests, all, read), all)

	requests = plan.Order(requests, all)
	for i, r := range requests {
		if r.Skip.Reason == plan.DraftOpen && b.Tasks.Options.Tend {
			requests[i].Skip = plan.Tend(r.Task, all.of(r))
		}
	}
	if err := cmp.Or(b.skipUntrusted(ctx, requests), b.recallNeeded(ctx, requests, all)); err != nil {
		return Agenda{}, err
	}
	b.skipClaimed(ctx, requests, all)
	if b.Tasks.Options.UpdateDrafts {
		b.warnIf(b.findDraftsToUpdate(ctx, requests, all), "A draft that conflicts may be left as it is")
	}

	board := plan.NewBoard(tasks, all)
	return Agenda{Requests: board.Sequence(requests), Board: board, statuses: all}, nil
}

// listening returns, by slug, the tasks whose feedback bears on an agenda: the swept ones that a comment would make
// due, and those with open drafts.
func listening(requests []plan.Request, all statuses, read scope) map[string]work.Task {
	tasks := map[string]work.Task{}
	for slug, s := range all {
		if read.everyTask && read.drafts && s.InReview() {
			tasks[slug] = work.Task{Issue: s.Last().Issue}
		}
	}
	for _, r := range requests {
		s := all.of(r)
		// Without a record, nothing shows that a draft is Salvage's, or what it has answered.
		tended := read.drafts && s.InReview() && len(s.Records) > 0
		if r.Swept && (tended || plan.NotDue(r.Task, s).AnswerOn != 0) {
			tasks[s.Slug] = r.Task
		}
	}
	return tasks
}

// readStatuses returns those of some tasks or, with everyTask, also of all that have a history. The task of a merged
// draft is often gone: its issue was closed, or its file deleted.
func (b Backlog) readStatuses(ctx context.Context, slugs []string, everyTask bool) (all statuses, err error) {
	everyTask = everyTask || b.Tasks.Options.IssueLabel != ""
	if everyTask {
		// A person's pull request is no task of the backlog, though `/salvage fix` has left records for it.
		isFix := func(slug string) bool { return b.History.Of(slug).Last().PullBranch != "" }
		slugs = slices.Compact(slices.Sorted(slices.Values(append(slugs, slices.DeleteFunc(b.History.Slugs(), isFix)...))))
	}
	if len(slugs) == 1 && !everyTask {
		all = statuses{}
		all[slugs[0]], err = b.Tracker.Status(ctx, slugs[0])
	} else {
		all, err = b.Tracker.Statuses(ctx, slugs)
	}
	for slug, s := range all {
		kept, _ := s.Unfinished()
		// On a detached HEAD, the base is no branch.
		s.BaseMoved = cmp.Or(b.History.Branches[kept.BaseBranch], b.Vault.Source().Head) != kept.Base
		all[slug] = s
	}
	return all, err
}

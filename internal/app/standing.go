package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"salvage/internal/history"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// Standing gives one task's history and drafts. A task that never had a branch costs no request.
func (s *Session) Standing(ctx context.Context, task string) (history.Standing, error) {
	standing := history.Standing{History: s.Ledger.Of(task), Local: s.Forge == nil}
	_, awaiting := standing.Awaiting()
	var err error
	switch {
	case standing.BranchHead == "" && !awaiting:
	case s.Forge != nil:
		standing.Pulls, err = s.Forge.PullsFrom(ctx, work.BranchPrefix+standing.Slug)
	case standing.BranchHead != "":
		standing.BranchMerged, err = s.merged(ctx, standing)
	}
	return standing, err
}

// merged reports whether the local home branch has a task's branch, by a merge or a squash.
func (s *Session) merged(ctx context.Context, standing history.Standing) (bool, error) {
	home, err := s.Home(ctx)
	if err != nil {
		return false, err
	}
	objects := s.Vault.Read()
	fork := objects.ForkPoint(ctx, home.Commit, standing.BranchHead)
	if fork == "" || fork == standing.BranchHead {
		return fork != "", nil
	}
	tree, err := s.Vault.MergeOnto(ctx, fork, standing.BranchHead, home.Commit)
	return err == nil && tree == objects.Resolve(ctx, home.Commit+"^{tree}"), nil
}

// standings gives a way to look up any task's standing, for a number of requests that does not grow with the tasks.
func (s *Session) standings(ctx context.Context) (func(task string) (history.Standing, error), error) {
	if s.Forge == nil {
		return func(task string) (history.Standing, error) { return s.Standing(ctx, task) }, nil
	}
	// Closed drafts matter only until their refs are pruned. The margin is for a runner whose clock is ahead.
	since, wanted := time.Now(), false
	for _, past := range s.Ledger.All() {
		if record, awaiting := (history.Standing{History: past}).Awaiting(); awaiting {
			since, wanted = slices.MinFunc([]time.Time{since, record.Time.Add(-time.Hour)}, time.Time.Compare), true
		}
	}
	for branch := range s.Ledger.Branches {
		wanted = wanted || strings.HasPrefix(branch, work.BranchPrefix)
	}
	byBranch := map[string][]work.Pull{}
	if wanted {
		pulls, err := s.Forge.SalvagePulls(ctx, since)
		if err != nil {
			return nil, err
		}
		for _, pull := range pulls {
			byBranch[pull.HeadBranch] = append(byBranch[pull.HeadBranch], pull)
		}
	}
	return func(task string) (history.Standing, error) {
		past := s.Ledger.Of(task)
		return history.Standing{History: past, Pulls: byBranch[work.BranchPrefix+past.Slug]}, nil
	}, nil
}

// plan gathers the tasks, says which are not due, and puts the least recently tried first. It also lists the refs
// that nobody needs any more: those of these tasks or, with everyTask, of all.
func (s *Session) plan(ctx context.Context, everyTask bool) (offers []offer, stale []vault.Update, err error) {
	if offers, err = s.offers(ctx); err != nil || len(offers) == 1 && !offers[0].swept && !everyTask {
		return offers, nil, err
	}
	lookUp := func(task string) (history.Standing, error) { return s.Standing(ctx, task) }
	if everyTask = everyTask || len(offers) != 1 || s.Options.IssueLabel != ""; everyTask {
		if lookUp, err = s.standings(ctx); err != nil {
			return nil, nil, err
		}
	}
	seen := map[string]bool{}
	note := func(standing history.Standing) {
		if seen[standing.Slug] {
			return
		}
		seen[standing.Slug] = true
		for _, ref := range standing.Stale() {
			stale = append(stale, vault.Update{Ref: ref, Old: standing.Refs[ref]})
		}
	}
	tried := map[string]time.Time{}
	for i, next := range offers {
		standing, err := lookUp(next.task.Name)
		if err != nil {
			return nil, nil, err
		}
		if note(standing); next.swept {
			offers[i].notDue, tried[next.task.Name] = standing.NotDue(next.task), standing.Last().Time
		}
	}
	// The task of a merged draft is often gone: its issue was closed, or its file deleted.
	for _, past := range s.Ledger.All() {
		if everyTask && !seen[past.Slug] {
			if standing, err := lookUp(past.Slug); err == nil {
				note(standing)
			}
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return tried[a.task.Name].Compare(tried[b.task.Name]) })
	return offers, stale, s.vouch(ctx, offers)
}

// prune deletes refs, each only if it is still where the ledger saw it.
func (s *Session) prune(ctx context.Context, stale []vault.Update) {
	for batch := range slices.Chunk(stale, 200) {
		if _, err := s.Vault.Push(ctx, batch...); err != nil {
			s.Console.Warn("Old refs could not be pruned, and stay for the next run: %v", err)
			return
		}
	}
	if len(stale) > 0 {
		s.Console.Say("Pruned %d refs of drafts that were merged or closed.", len(stale))
	}
}

package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// PullOf reads the issue only if it has to.
func (g *GitHub) PullOf(ctx context.Context, number int, issue work.Issue) (_ work.Pull, err error) {
	if number != 0 && issue.Number != number {
		issue, err = g.Issue(ctx, number)
	}
	if err != nil || number == 0 || !issue.IsPull {
		return work.Pull{}, err
	}
	return g.client.Pull(ctx, number)
}

// Status costs no request for a task that never had a branch.
func (g *GitHub) Status(ctx context.Context, task string) (s plan.Status, err error) {
	s.History = g.History.Of(task)
	if _, pending := s.PendingDraft(); pending || s.BranchHead != "" {
		s.Pulls, err = g.client.PullsFrom(ctx, work.BranchPrefix+s.Slug)
	}
	return s, err
}

// clockMargin is for a runner whose clock is ahead of GitHub's.
const clockMargin = time.Hour

// Statuses lists Salvage's open pull requests, and the closed ones whose refs have not been pruned yet.
func (g *GitHub) Statuses(ctx context.Context, tasks []string) (map[string]plan.Status, error) {
	all := map[string]plan.Status{}
	since, anyDraft := time.Now(), false
	for _, task := range tasks {
		s := plan.Status{History: g.History.Of(task)}
		all[s.Slug] = s
		record, pending := s.PendingDraft()
		if pending {
			since = earlier(since, record.Time.Add(-clockMargin))
		}
		anyDraft = anyDraft || pending || s.BranchHead != ""
	}
	if !anyDraft {
		return all, nil
	}
	bySlug, err := g.pullsBySlug(ctx, since)
	for slug, s := range all {
		s.Pulls = bySlug[slug]
		all[slug] = s
	}
	return all, err
}

// Recall lists Salvage's pull requests as far back as the oldest of the tasks' records.
func (g *GitHub) Recall(ctx context.Context, statuses map[string]plan.Status, slugs []string) error {
	if len(slugs) == 0 {
		return nil
	}
	since := time.Now()
	for _, slug := range slugs {
		var oldest time.Time // a task whose records are gone may have had its draft at any time
		if records := statuses[slug].Records; len(records) > 0 {
			oldest = records[0].Time.Add(-clockMargin)
		}
		since = earlier(since, oldest)
	}
	bySlug, err := g.pullsBySlug(ctx, since)
	if err != nil {
		return err
	}
	for _, slug := range slugs {
		s := statuses[slug]
		s.Pulls = bySlug[slug]
		statuses[slug] = s
	}
	return nil
}

func (g *GitHub) pullsBySlug(ctx context.Context, closedSince time.Time) (map[string][]work.Pull, error) {
	pulls, err := g.client.SalvagePulls(ctx, closedSince)
	bySlug := map[string][]work.Pull{}
	for _, pull := range pulls {
		slug := strings.TrimPrefix(pull.HeadBranch, work.BranchPrefix)
		bySlug[slug] = append(bySlug[slug], pull)
	}
	return bySlug, err
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// CommitStatus returns a commit's status under Salvage's context.
func (g *GitHub) CommitStatus(ctx context.Context, sha string) (work.Status, error) {
	return g.client.Status(ctx, sha)
}

// Retarget comes before the draft is restacked, so that nobody can merge it into a branch that is done with, whatever
// comes of that. GitHub reopens no pull request whose target is gone, so such a draft is replaced.
func (g *GitHub) Retarget(ctx context.Context, s plan.Status, branch string) (plan.Status, error) {
	switch draft := currentDraft(s); {
	case !draft.Open:
		return g.replaceDraft(ctx, s, draft, branch)
	case draft.BaseBranch != branch:
		return Retargeted(s, branch), g.client.RetargetPull(ctx, draft.Number, branch)
	default:
		return s, g.recordNumber(ctx, &s, draft.Number)
	}
}

// replaceDraft opens a draft with the title and the description of a closed one, and so with what people wrote there.
func (g *GitHub) replaceDraft(ctx context.Context, s plan.Status, old work.Pull, branch string) (plan.Status, error) {
	pull, err := g.client.CreateDraft(ctx, old.Title, old.Body, old.HeadBranch, branch)
	if err != nil {
		return s, err
	}
	// The draft is there, and none of this is worth failing for.
	_ = g.Reply(ctx, old.Number, render.Replaced(old, pull))
	_ = g.client.AddLabels(ctx, pull.Number, g.Options.PRLabels)
	_ = g.client.RequestReviewers(ctx, pull.Number, g.Options.PRReviewers)
	s.Pulls = append([]work.Pull{pull}, s.Pulls...)
	return s, g.recordNumber(ctx, &s, pull.Number)
}

// recordNumber has the records of a task's newest draft name a pull request, if they name another.
func (g *GitHub) recordNumber(ctx context.Context, s *plan.Status, number int) error {
	last, _ := s.PendingDraft()
	err := g.amendRecords(ctx, s.Slug, func(r *history.Record) {
		if r.Pull == last.Pull && r.Pull != 0 {
			r.Pull = number
		}
	})
	if err != nil {
		return fmt.Errorf("record that the draft is now %d: %w", number, err)
	}
	s.History = g.History.Of(s.Slug)
	return nil
}

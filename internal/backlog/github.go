package backlog

import (
	"context"
	"slices"
	"strings"
	"time"

	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

// Forge is what tracking tasks needs of GitHub.
type Forge interface {
	Issues
	Repository(ctx context.Context) (work.Repository, error)
	Pull(ctx context.Context, number int) (work.Pull, error)
	Status(ctx context.Context, sha string) (work.Status, error)
	PullsFrom(ctx context.Context, branch string) ([]work.Pull, error)
	SalvagePulls(ctx context.Context, since time.Time) ([]work.Pull, error)
	Claims(ctx context.Context) (map[int][]work.Pull, error)
	CommentsOn(ctx context.Context, numbers []int) ([]work.Comment, error)
	CommentsSince(ctx context.Context, since time.Time) ([]work.Comment, error)
	ByWriters(ctx context.Context, comments []work.Comment) ([]work.Comment, error)
}

type gitHub struct {
	Forge
	repo Repository
	// branch is the base's, once it is known.
	branch string
}

// GitHub tracks tasks in issues and pull requests.
func GitHub(f Forge, r Repository) Tracker { return &gitHub{f, r, r.Facts.Branch()} }

func (g *gitHub) Base(ctx context.Context) (plan.Base, error) {
	if g.branch == "" {
		repository, err := g.Repository(ctx)
		if err != nil {
			return plan.Base{}, err
		}
		g.branch = repository.DefaultBranch
	}
	return g.repo.baseOn(ctx, g.branch)
}

func (g *gitHub) PullOf(ctx context.Context, number int, issue work.Issue) (_ work.Pull, err error) {
	if number != 0 && issue.Number != number {
		issue, err = g.Issue(ctx, number)
	}
	if err != nil || number == 0 || !issue.IsPull {
		return work.Pull{}, err
	}
	return g.Pull(ctx, number)
}

// Status costs no request for a task that never had a branch.
func (g *gitHub) Status(ctx context.Context, task string) (s plan.Status, err error) {
	s.History = g.repo.History.Of(task)
	if _, pending := s.PendingDraft(); pending || s.BranchHead != "" {
		s.Pulls, err = g.PullsFrom(ctx, work.BranchPrefix+s.Slug)
	}
	return s, err
}

func (g *gitHub) Statuses(ctx context.Context, tasks []string) (map[string]plan.Status, error) {
	all, since, wanted := map[string]plan.Status{}, time.Now(), false
	for _, task := range tasks {
		s := plan.Status{History: g.repo.History.Of(task)}
		// Closed drafts matter only until their refs are pruned. The margin is for a runner whose clock is ahead.
		record, pending := s.PendingDraft()
		if from := record.Time.Add(-time.Hour); pending && from.Before(since) {
			since = from
		}
		all[s.Slug], wanted = s, wanted || pending || s.BranchHead != ""
	}
	if !wanted {
		return all, nil
	}
	pulls, err := g.SalvagePulls(ctx, since)
	for _, pull := range pulls {
		if s, known := all[strings.TrimPrefix(pull.HeadBranch, work.BranchPrefix)]; known {
			s.Pulls = append(s.Pulls, pull)
			all[s.Slug] = s
		}
	}
	return all, err
}

func (g *gitHub) Recall(ctx context.Context, statuses map[string]plan.Status, slugs []string) (err error) {
	const fewEnoughToAskForEach = 5
	var all []work.Pull
	if len(slugs) > fewEnoughToAskForEach {
		since := time.Now()
		for _, slug := range slugs {
			since = slices.MinFunc([]time.Time{since, statuses[slug].Records[0].Time}, time.Time.Compare)
		}
		all, err = g.SalvagePulls(ctx, since.Add(-time.Hour))
		if err != nil {
			return err
		}
	}
	byBranch := map[string][]work.Pull{}
	for _, pull := range all {
		byBranch[pull.HeadBranch] = append(byBranch[pull.HeadBranch], pull)
	}
	for _, slug := range slugs {
		s := statuses[slug]
		s.Pulls = byBranch[work.BranchPrefix+slug]
		if len(slugs) <= fewEnoughToAskForEach {
			s.Pulls, err = g.PullsFrom(ctx, work.BranchPrefix+slug)
		}
		if err != nil {
			return err
		}
		statuses[slug] = s
	}
	return nil
}

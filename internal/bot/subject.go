package bot

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"salvage/internal/history"
	"salvage/internal/work"
)

// isDraft reports whether the comment is on one of Salvage's own pull requests.
func (r *request) isDraft() bool {
	slug, ours := strings.CutPrefix(r.pull.HeadBranch, work.BranchPrefix)
	return ours && !r.pull.Fork && work.Slug(slug) == slug
}

// histories gives the tasks that the comment is about, the most recently run first: a draft's own, or those whose
// verdicts go to this issue or pull request.
func (r *request) histories() []history.History {
	if r.isDraft() {
		return []history.History{r.session.Ledger.Of(strings.TrimPrefix(r.pull.HeadBranch, work.BranchPrefix))}
	}
	histories := slices.DeleteFunc(r.session.Ledger.All(), func(h history.History) bool {
		return h.Last().Issue != r.issue.Number && h.OwnIssue() != r.issue.Number
	})
	slices.SortStableFunc(histories, func(a, b history.History) int { return b.Last().Time.Compare(a.Last().Time) })
	return histories
}

// taskOf rebuilds a task from its history, with the workflow's settings and the default branch's task file.
func (r *request) taskOf(ctx context.Context, past history.History) (work.Task, error) {
	record := past.Last()
	// A draft whose records are gone still has its title.
	record.Task, record.Title = cmp.Or(record.Task, past.Slug), cmp.Or(record.Title, r.issue.Title)
	return r.session.TaskOf(ctx, record)
}

// gated is the task whose gates judge the pull request.
func (r *request) gated(ctx context.Context) (work.Task, error) {
	if r.isDraft() {
		return r.taskOf(ctx, r.histories()[0])
	}
	return r.Options.IssueTask(r.issue), nil
}

// standings gives the histories with their drafts.
func (r *request) standings(ctx context.Context) ([]history.Standing, error) {
	var standings []history.Standing
	for _, past := range r.histories() {
		standing, err := r.session.Standing(ctx, past.Slug)
		if err != nil {
			return nil, err
		}
		standings = append(standings, standing)
	}
	return standings, nil
}

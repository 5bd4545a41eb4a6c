package bot

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

// isDraft reports whether the comment is on one of Salvage's own pull requests.
func (r request) isDraft() bool {
	slug, ours := strings.CutPrefix(r.pull.HeadBranch, work.BranchPrefix)
	return ours && !r.pull.Fork && work.Slug(slug) == slug
}

// histories gives the tasks that the comment is about, the most recently run first: a draft's own, or those whose
// verdicts go to this issue or pull request.
func (r request) histories() []history.History {
	if r.isDraft() {
		return []history.History{r.repo.History.Of(strings.TrimPrefix(r.pull.HeadBranch, work.BranchPrefix))}
	}
	histories := slices.DeleteFunc(r.repo.History.All(), func(h history.History) bool {
		return h.Last().Issue != r.issue.Number && h.OwnIssue() != r.issue.Number
	})
	slices.SortStableFunc(histories, func(a, b history.History) int { return b.Last().Time.Compare(a.Last().Time) })
	return histories
}

// taskOf rebuilds a task from its history, with the workflow's settings and the default branch's task file.
func (r request) taskOf(ctx context.Context, past history.History) (work.Task, error) {
	record := past.Last()
	// A draft whose records are gone still has its title.
	record.Task, record.Title = cmp.Or(record.Task, past.Slug), cmp.Or(record.Title, r.issue.Title)
	return r.repo.TaskOf(ctx, record)
}

// statuses gives the histories with their drafts.
func (r request) statuses(ctx context.Context) ([]plan.Status, error) {
	var statuses []plan.Status
	for _, past := range r.histories() {
		status, err := r.repo.Status(ctx, past.Slug)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

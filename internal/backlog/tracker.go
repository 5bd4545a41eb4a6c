// Package backlog reads what there is to do: the tasks, their drafts and their bases. Package plan decides from that.
package backlog

import (
	"cmp"
	"context"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Issues is what reading tasks needs of GitHub.
type Issues interface {
	Issue(ctx context.Context, number int) (work.Issue, error)
	LabelledIssues(ctx context.Context, label string) ([]work.Issue, error)
	Vouched(ctx context.Context, issues []work.Issue, label string) (doubts map[int]string, err error)
	CanWrite(ctx context.Context, login string) (bool, error)
}

// Tracker is where tasks are discussed and their drafts reviewed: GitHub, or the user's own repository.
type Tracker interface {
	Issues
	// Base gives the base of the tasks that are on no pull request, and makes sure that the vault has its commit.
	Base(ctx context.Context) (plan.Base, error)
	// PullOf gives the pull request that an issue is, or the zero Pull. The issue is read unless it is the known one.
	PullOf(ctx context.Context, number int, known work.Issue) (work.Pull, error)
	// Comments gives what people with write permission said in some conversations, oldest first, and never what Salvage
	// did. Those before since may be missing. Even with an error it gives what it could read.
	Comments(ctx context.Context, numbers []int, since time.Time) ([]work.Comment, error)
	// Status gives the status of the task with this name or slug.
	Status(ctx context.Context, task string) (plan.Status, error)
	// CommitStatus gives the status that carries a commit's verdict.
	CommitStatus(ctx context.Context, sha string) (work.Status, error)
	// Statuses gives those of many tasks, by slug, for a number of requests that does not grow with them.
	Statuses(ctx context.Context, tasks []string) (map[string]plan.Status, error)
	// Recall adds to the statuses with some slugs their closed drafts, however old.
	Recall(ctx context.Context, statuses map[string]plan.Status, slugs []string) error
	// Claims gives, by issue, the open pull requests that say they close it.
	Claims(ctx context.Context) (map[int][]work.Pull, error)
}

// Repository is what both trackers go by.
type Repository struct {
	Vault   *vault.Vault
	History *history.Index
	Facts   plan.BaseFacts
	// URL is the remote's, and BaseOption the option `base` as its user spells it.
	URL, BaseOption string
}

func (r Repository) baseOn(ctx context.Context, branch string) (plan.Base, error) {
	base := r.Facts.On(branch)
	if base.Commit == "" {
		return base, fault.Refuse("the branch %q does not exist in %s; push it, or name another with %s",
			branch, r.URL, r.BaseOption)
	}
	return base, r.Vault.EnsureCommit(ctx, base.Commit, base.Commit, 1)
}

// local has no Issues, so CheckOptions refuses the options that need them.
type local struct {
	Issues
	Repository
}

// Local tracks tasks in the user's own repository. Unless a base is named, work starts from what is checked out.
func Local(r Repository) Tracker {
	if r.Facts.Named == "" {
		r.Facts.Named = cmp.Or(r.Facts.CheckedOut, "HEAD")
		r.Facts.Tips = map[string]string{r.Facts.Named: r.Facts.Head}
	}
	return local{Repository: r}
}

func (l local) Base(ctx context.Context) (plan.Base, error) { return l.baseOn(ctx, l.Facts.Named) }

func (local) PullOf(context.Context, int, work.Issue) (work.Pull, error) { return work.Pull{}, nil }

func (local) Recall(context.Context, map[string]plan.Status, []string) error { return nil }

func (local) Claims(context.Context) (map[int][]work.Pull, error) { return nil, nil }

func (local) Comments(context.Context, []int, time.Time) ([]work.Comment, error) { return nil, nil }

// Status counts a branch as merged if the base has its work, as Holds tells.
func (l local) Status(ctx context.Context, task string) (plan.Status, error) {
	s := plan.Status{History: l.History.Of(task), BranchIsDraft: true}
	err := l.noteMerged(ctx, &s)
	return s, err
}

func (l local) Statuses(ctx context.Context, tasks []string) (map[string]plan.Status, error) {
	all := map[string]plan.Status{}
	for _, task := range tasks {
		status, err := l.Status(ctx, task)
		if err != nil {
			return nil, err
		}
		all[status.Slug] = status
	}
	return all, nil
}

package forge

import (
	"cmp"
	"context"
	"errors"
	"time"

	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

// Local is the user's own repository, where a branch is the draft and the terminal has the verdict.
type Local struct {
	// Issues is nil. The options that would read one are refused beforehand.
	Issues
	Repository
}

// Base is the branch that is named, or else what is checked out.
func (l Local) Base(ctx context.Context, named string) (plan.Base, error) {
	facts := l.baseFacts(named)
	if facts.Named == "" {
		return l.fetched(ctx, plan.Base{Branch: cmp.Or(facts.CheckedOut, "HEAD"), Commit: facts.Head})
	}
	return l.fetched(ctx, facts.On(facts.Named))
}

// Statuses asks git about each task.
func (l Local) Statuses(ctx context.Context, tasks []string) (map[string]plan.Status, error) {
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

// Retarget has nothing to change: only the record of a run says what a branch is for.
func (Local) Retarget(_ context.Context, s plan.Status, branch string) (plan.Status, error) {
	return Retargeted(s, branch), nil
}

// Probe has no token to try.
func (Local) Probe(context.Context, string) (string, []error) {
	return "work goes to the local repository; to check a token, add --repo OWNER/NAME", nil
}

// PullOf finds none.
func (Local) PullOf(context.Context, int, work.Issue) (work.Pull, error) { return work.Pull{}, nil }

// Comments finds none.
func (Local) Comments(context.Context, []int, time.Time) ([]work.Comment, error) { return nil, nil }

// Reviews finds none.
func (Local) Reviews(context.Context, int) ([]work.Comment, error) { return nil, nil }

// Checks finds none.
func (Local) Checks(context.Context, string) ([]work.Check, error) { return nil, nil }

// Diagnose has nothing to add.
func (Local) Diagnose(_ context.Context, c work.Check) (work.Check, error) { return c, nil }

// Quiet finds none.
func (Local) Quiet(context.Context, []int) map[int]bool { return nil }

// Protected knows of no protection.
func (Local) Protected(context.Context, string) (bool, error) { return false, nil }

// PostOwed has nowhere to post.
func (Local) PostOwed(context.Context, plan.Status) error { return nil }

// Recall has nothing to add: a status has all drafts already.
func (Local) Recall(context.Context, map[string]plan.Status, []string) error { return nil }

// CommitStatus finds none.
func (Local) CommitStatus(context.Context, string) (work.Status, error) { return work.Status{}, nil }

// Claims finds none.
func (Local) Claims(context.Context) (map[int][]work.Pull, error) { return nil, nil }

// OpenDraft finds no pull request.
func (Local) OpenDraft(context.Context, string) work.Pull { return work.Pull{} }

// Draft has nothing to add to the branch.
func (Local) Draft(_ context.Context, r work.Report, _ work.Target) work.Delivery { return r.Delivery }

// PostVerdict has nowhere to post.
func (Local) PostVerdict(_ context.Context, r work.Report, _ work.Target) work.Delivery {
	return r.Delivery
}

// RecordVerdict is only for pull requests.
func (Local) RecordVerdict(context.Context, int, work.Evidence) error { return errors.ErrUnsupported }

// CreateCommit cannot sign.
func (Local) CreateCommit(context.Context, string, string, []string) (string, error) {
	return "", errors.ErrUnsupported
}

// Digest has no page.
func (Local) Digest(context.Context, overview.Overview, Occasion) (string, error) { return "", nil }

// BranchRules finds none.
func (Local) BranchRules(context.Context, string) ([]work.Rule, error) { return nil, nil }

// Bypass knows of no ruleset.
func (Local) Bypass(context.Context, int64) (work.Bypass, error) { return work.BypassUnknown, nil }

// Author leaves the name to Salvage.
func (Local) Author(context.Context) (work.Author, error) { return work.Author{}, nil }

// Signing says that nothing signs.
func (Local) Signing() Signing { return NothingSigns }

// TryDelivery finds nothing in the way.
func (Local) TryDelivery(context.Context, string) error { return nil }

package forge

import (
	"context"
	"time"

	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/github/rules"
	"salvage/internal/text/logs"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// GitHub is the forge with pull requests, issues and statuses.
type GitHub struct {
	Repository
	Replies
	asked
	// began is before the run read its tasks' histories.
	began time.Time
	// defaultBranch is set once it has been asked for.
	defaultBranch string
}

// asked is the part of a forge that GitHub's client is as it stands.
type asked interface {
	Issues
	rules.Source
	Author(ctx context.Context) (work.Author, error)
	Claims(ctx context.Context) (map[int][]work.Pull, error)
	CreateCommit(ctx context.Context, message, tree string, parents []string) (string, error)
}

// NewGitHub makes no request.
func NewGitHub(replies Replies, repo Repository, began time.Time) *GitHub {
	return &GitHub{Repository: repo, Replies: replies, asked: replies.client, began: began}
}

// Base asks GitHub only if neither the options, the checkout nor the event name a branch.
func (g *GitHub) Base(ctx context.Context, named string) (plan.Base, error) {
	facts := g.baseFacts(named)
	if branch := facts.Branch(); branch != "" {
		return g.fetched(ctx, facts.On(branch))
	}
	if g.defaultBranch == "" {
		repository, err := g.client.Repository(ctx)
		if err != nil {
			return plan.Base{}, err
		}
		g.defaultBranch = repository.DefaultBranch
	}
	return g.fetched(ctx, facts.On(g.defaultBranch))
}

// Protected asks GitHub for the default branch, which the event may not name.
func (g *GitHub) Protected(ctx context.Context, branch string) (bool, error) {
	repository, err := g.client.Repository(ctx)
	if err != nil || branch == repository.DefaultBranch || branch == g.Options.Base {
		return true, err
	}
	return g.client.Protected(ctx, branch)
}

// Signing says that GitHub signs for the job's token and for an App.
func (g *GitHub) Signing() Signing {
	if g.client.IsBot() {
		return Signs
	}
	return TokenCannotSign
}

// TryDelivery refuses a token that may not push. Any other failure may have passed by the time there is work to push,
// and the bundle is there if it has not.
func (g *GitHub) TryDelivery(ctx context.Context, commit string) error {
	err := g.Vault.CanPush(ctx, commit, work.RefPrefix+"check/push")
	if vault.CauseOf(err) != vault.Forbidden {
		return nil
	}
	return fault.Refuse("the token may not push to %s: %s. %s",
		g.links.RepoURL, logs.Brief(g.secrets, err.Error(), 300), vault.Remedy(err))
}

// Probe sends requests that can create nothing.
func (g *GitHub) Probe(ctx context.Context, baseBranch string) (string, []error) {
	const fine = "the token may push, and GitHub refused none of the requests for pull requests, issues and statuses"
	return fine, g.client.Probe(ctx, baseBranch)
}

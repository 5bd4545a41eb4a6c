package api

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

// Probe finds the permissions that publishing needs and the token lacks. GitHub does not list a job token's
// permissions, so Probe sends requests that can create nothing: one that is allowed fails validation, and one that is
// not fails before it.
func (c *Client) Probe(ctx context.Context, base string) []error {
	var lacking []error
	probe := func(what, needs string, send request[any]) {
		_, err := call(ctx, c.api, operation{what: what, needs: needs}, send)
		e, failed := errors.AsType[*Error](err)
		if failed && (e.Status != http.StatusUnprocessableEntity || e.says("draft pull requests are not supported")) {
			lacking = append(lacking, err)
		}
	}
	probe("open pull requests", writePulls, func(ctx context.Context, gh *github.Client) (any, *response, error) {
		head := work.BranchPrefix + "check.lock" // no branch can have this name
		pull := &github.NewPullRequest{Title: new("Salvage check"), Head: &head, Base: &base, Draft: new(true)}
		return gh.PullRequests.Create(ctx, c.owner, c.name, pull)
	})
	probe("open issues", "issues: write", func(ctx context.Context, gh *github.Client) (any, *response, error) {
		return gh.Issues.Create(ctx, c.owner, c.name, &github.IssueRequest{Title: new("")})
	})
	probe("set commit statuses", "statuses: write", func(ctx context.Context, gh *github.Client) (any, *response, error) {
		status := &github.RepoStatus{Context: new(work.StatusContext), State: new(work.StatusPending)}
		return gh.Repositories.CreateStatus(ctx, c.owner, c.name, strings.Repeat("0", 40), status)
	})
	return lacking
}

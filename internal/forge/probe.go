package forge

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
	probes := []struct {
		op   operation
		send request[struct{}]
	}{
		{operation{what: "open pull requests", needs: writePulls}, func(ctx context.Context, gh *github.Client) (struct{}, *github.Response, error) {
			// No branch can have this name.
			pull := &github.NewPullRequest{Title: new("Salvage check"), Head: new(work.BranchPrefix + "check.lock"), Base: &base, Draft: new(true)}
			_, reply, err := gh.PullRequests.Create(ctx, c.owner, c.name, pull)
			return struct{}{}, reply, err
		}},
		{operation{what: "open issues", needs: "issues: write"}, func(ctx context.Context, gh *github.Client) (struct{}, *github.Response, error) {
			_, reply, err := gh.Issues.Create(ctx, c.owner, c.name, &github.IssueRequest{Title: new("")})
			return struct{}{}, reply, err
		}},
		{operation{what: "set commit statuses", needs: "statuses: write"}, func(ctx context.Context, gh *github.Client) (struct{}, *github.Response, error) {
			status := &github.RepoStatus{Context: new(work.StatusContext), State: new(work.StatusPending)}
			_, reply, err := gh.Repositories.CreateStatus(ctx, c.owner, c.name, strings.Repeat("0", 40), status)
			return struct{}{}, reply, err
		}},
	}
	var lacking []error
	for _, probe := range probes {
		_, err := call(ctx, c.api, probe.op, probe.send)
		if e, ok := errors.AsType[*Error](err); ok && (e.Status != http.StatusUnprocessableEntity || e.says("draft pull requests are not supported")) {
			lacking = append(lacking, err)
		}
	}
	return lacking
}

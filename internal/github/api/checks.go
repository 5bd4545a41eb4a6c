package api

import (
	"context"
	"slices"

	"github.com/google/go-github/v60/github"
)

// Checks says of each status and check run on a commit whether its newest one has passed. With an error it may still
// have the statuses.
func (c *Client) Checks(ctx context.Context, sha string) (map[string]bool, error) {
	passed := map[string]bool{}
	note := func(name string, ok bool) {
		if _, newer := passed[name]; !newer {
			passed[name] = ok
		}
	}
	statuses := func(ctx context.Context, gh *github.Client, page paging) ([]*github.RepoStatus, *response, error) {
		return gh.Repositories.ListStatuses(ctx, c.owner, c.name, sha, &page)
	}
	op := operation{what: "read the commit's statuses", needs: "statuses: read"}
	for s, err := range items(ctx, c.api, op, statuses) {
		if err != nil {
			return passed, err
		}
		note(s.GetContext(), s.GetState() == "success")
	}
	runs := func(ctx context.Context, gh *github.Client, page paging) ([]*github.CheckRun, *response, error) {
		list, reply, err := gh.Checks.ListCheckRunsForRef(ctx, c.owner, c.name, sha,
			&github.ListCheckRunsOptions{ListOptions: page})
		if err != nil {
			return nil, reply, err
		}
		return list.CheckRuns, reply, nil
	}
	for run, err := range items(ctx, c.api, operation{what: "read the commit's checks", needs: "checks: read"}, runs) {
		if err != nil {
			return passed, err
		}
		note(run.GetName(), slices.Contains([]string{"success", "neutral", "skipped"}, run.GetConclusion()))
	}
	return passed, nil
}

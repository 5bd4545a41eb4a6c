package api

import (
	"context"
	"time"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

// StandingIssues lists Salvage's own issues that have a label and whose first line is the marker, open or not, oldest
// first. If none has the label, which a person can take off, it looks for the marker among the open ones.
func (c *Client) StandingIssues(ctx context.Context, label, marker string) (found []work.Issue, _ error) {
	list := func(ctx context.Context, gh *github.Client, page paging) ([]*github.Issue, *response, error) {
		options := github.IssueListByRepoOptions{State: "all", Labels: []string{label}, Direction: "asc", ListOptions: page}
		return gh.Issues.ListByRepo(ctx, c.owner, c.name, &options)
	}
	for issue, err := range items(ctx, c.api, operation{what: "list issues", needs: readIssues}, list) {
		if err != nil {
			return nil, err
		}
		if issue.IsPullRequest() || !marked(issue.GetBody(), marker) {
			continue
		}
		if ours, err := c.isOurs(ctx, issue.GetUser()); err != nil {
			return nil, err
		} else if ours {
			found = append(found, toIssue(issue))
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	issue, unlabelled, err := c.findIssue(ctx, marker, time.Time{})
	if unlabelled {
		found = append(found, issue)
	}
	return found, err
}

// RewriteIssue replaces an issue's body, and leaves it closed if it is.
func (c *Client) RewriteIssue(ctx context.Context, number int, body string) error {
	return c.editIssue(ctx, "edit", number, &github.IssueRequest{Body: &body})
}

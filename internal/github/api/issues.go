package api

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

const (
	readIssues  = "issues: read"
	writeIssues = "issues: write"
)

// Issue reads an issue, or the conversation of a pull request.
func (c *Client) Issue(ctx context.Context, number int) (work.Issue, error) {
	op := operation{what: fmt.Sprintf("read issue %d", number), needs: readIssues}
	issue, err := call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (*github.Issue, *response, error) {
		return gh.Issues.Get(ctx, c.owner, c.name, number)
	})
	if err == nil && issue.GetNumber() != number {
		// The redirect led to another repository. Here, its new number is some other issue's.
		message := "it was transferred to " + issue.GetHTMLURL()
		return work.Issue{}, &Error{Op: op.what, Message: message, Remedy: "Name an issue of this repository."}
	}
	return toIssue(issue), err
}

// LabelledIssues lists the open issues that have the label, oldest first and without pull requests.
func (c *Client) LabelledIssues(ctx context.Context, label string) ([]work.Issue, error) {
	var issues []work.Issue
	options := github.IssueListByRepoOptions{State: "open", Labels: []string{label}, Direction: "asc"}
	for item, err := range c.issues(ctx, options) {
		if err != nil {
			return nil, err
		}
		issue := toIssue(item)
		// GitHub reads a comma in the label as "and", and an empty label as no filter.
		labelled := slices.ContainsFunc(issue.Labels, func(name string) bool { return strings.EqualFold(name, label) })
		// An issue comes twice if an older one gains the label between two pages.
		fresh := len(issues) == 0 || issues[len(issues)-1].Number != issue.Number
		if labelled && fresh && !issue.IsPull {
			issues = append(issues, issue)
		}
	}
	return issues, nil
}

// FindIssue finds the newest open issue whose first line is the marker. Anyone can copy a marker, so only an
// issue by a bot or by the token's own user counts.
func (c *Client) FindIssue(ctx context.Context, marker string) (work.Issue, bool, error) {
	return c.findIssue(ctx, marker, time.Time{})
}

// FindRecentIssue is FindIssue among those that have changed since a moment, which seldom takes more than one request.
func (c *Client) FindRecentIssue(ctx context.Context, marker string, since time.Time) (work.Issue, bool, error) {
	// The hour allows for a clock that no reply has corrected yet.
	return c.findIssue(ctx, marker, c.api.clock.at(since).Add(-time.Hour).UTC())
}

func (c *Client) findIssue(ctx context.Context, marker string, since time.Time) (work.Issue, bool, error) {
	issue, found, err := first(c.ownIssues(ctx, marker, github.IssueListByRepoOptions{State: "open", Since: since}))
	return toIssue(issue), found, err
}

func (c *Client) ownIssues(
	ctx context.Context, marker string, options github.IssueListByRepoOptions,
) iter.Seq2[*github.Issue, error] {
	isMarked := func(issue *github.Issue) bool { return !issue.IsPullRequest() && marked(issue.GetBody(), marker) }
	return own(ctx, c, c.issues(ctx, options), isMarked)
}

func (c *Client) issues(
	ctx context.Context, options github.IssueListByRepoOptions,
) iter.Seq2[*github.Issue, error] {
	return items(ctx, c.api, operation{what: "list issues", needs: readIssues},
		func(ctx context.Context, gh *github.Client, page paging) ([]*github.Issue, *response, error) {
			options.ListOptions = page
			return gh.Issues.ListByRepo(ctx, c.owner, c.name, &options)
		})
}

// CreateIssue opens an issue whose first line is the marker, by which FindIssue knows it.
func (c *Client) CreateIssue(ctx context.Context, title, body, marker string, labels ...string) (work.Issue, error) {
	start := time.Now()
	op := operation{what: "open an issue", needs: writeIssues}
	return callOnce(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (work.Issue, *response, error) {
		request := &github.IssueRequest{Title: &title, Body: new(mark(body, marker))}
		if len(labels) > 0 {
			request.Labels = &labels
		}
		issue, reply, err := gh.Issues.Create(ctx, c.owner, c.name, request)
		return toIssue(issue), reply, err
	}, func() (work.Issue, bool, error) { return c.FindRecentIssue(ctx, marker, start) })
}

// EditIssue replaces an issue's body, and reopens it if it was closed.
func (c *Client) EditIssue(ctx context.Context, number int, body string) error {
	return c.editIssue(ctx, "edit", number, &github.IssueRequest{Body: &body, State: new("open")})
}

// CloseIssue closes an issue as completed.
func (c *Client) CloseIssue(ctx context.Context, number int) error {
	return c.editIssue(ctx, "close", number, &github.IssueRequest{State: new("closed"), StateReason: new("completed")})
}

func (c *Client) editIssue(ctx context.Context, verb string, number int, change *github.IssueRequest) error {
	op := operation{what: fmt.Sprintf("%s issue %d", verb, number), needs: writeIssues}
	_, err := call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (*github.Issue, *response, error) {
		return gh.Issues.Edit(ctx, c.owner, c.name, number, change)
	})
	return err
}

// marked reports whether the marker is the body's first line. An edit on the web gives that line a CR.
func marked(body, marker string) bool {
	first, _, _ := strings.Cut(body, "\n")
	return strings.TrimSpace(first) == strings.TrimSpace(marker)
}

// mark makes the marker the body's first line, unless it is that already.
func mark(body, marker string) string {
	if marked(body, marker) {
		return body
	}
	return strings.TrimSpace(marker) + "\n" + body
}

func toIssue(i *github.Issue) work.Issue {
	if i == nil {
		return work.Issue{}
	}
	issue := work.Issue{
		Number: i.GetNumber(), URL: i.GetHTMLURL(), Title: i.GetTitle(), Body: i.GetBody(),
		Author: i.GetUser().GetLogin(), Open: i.GetState() == "open", IsPull: i.IsPullRequest(),
	}
	for _, label := range i.Labels {
		issue.Labels = append(issue.Labels, label.GetName())
	}
	return issue
}

// StandingIssues lists Salvage's own issues that have a label and whose first line is the marker, open or not, oldest
// first. If none has the label, which a person can take off, it looks for the marker among the open ones.
func (c *Client) StandingIssues(ctx context.Context, label, marker string) (found []work.Issue, _ error) {
	options := github.IssueListByRepoOptions{State: "all", Labels: []string{label}, Direction: "asc"}
	for issue, err := range c.ownIssues(ctx, marker, options) {
		if err != nil {
			return nil, err
		}
		found = append(found, toIssue(issue))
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

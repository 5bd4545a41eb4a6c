package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

func readingReviews(number int) operation {
	return operation{what: fmt.Sprintf("read the reviews of pull request %d", number), needs: readPulls}
}

// Reviews lists the reviews of a pull request that stand, and then their comments on lines. A review does not stand if
// it is pending or dismissed, or if it requests changes and its author has approved since.
func (c *Client) Reviews(ctx context.Context, number int) ([]work.Comment, error) {
	list := func(ctx context.Context, gh *github.Client, page paging) ([]*github.PullRequestReview, *response, error) {
		return gh.PullRequests.ListReviews(ctx, c.owner, c.name, number, &page)
	}
	reviews, unread := all(items(ctx, c.api, readingReviews(number), list))
	lines, err := c.lineComments(ctx, number)

	var comments []work.Comment
	void, satisfied := map[int64]bool{}, map[string]bool{}
	for _, r := range slices.Backward(reviews) {
		state, author := r.GetState(), r.GetUser().GetLogin()
		// GitHub goes by each reviewer's last verdict, also when that has been dismissed.
		satisfied[author] = satisfied[author] || state == "APPROVED" || state == "DISMISSED"
		void[r.GetID()] = state == "PENDING" || state == "DISMISSED" || state == "CHANGES_REQUESTED" && satisfied[author]
		if !void[r.GetID()] {
			comments = append(comments, work.Comment{
				Source: work.FromReview, ID: r.GetID(), Issue: number, Body: r.GetBody(), Created: r.GetSubmittedAt().Time,
				Author: author, Bot: isBot(r.GetUser()),
				Approves: state == "APPROVED", RequestsChanges: state == "CHANGES_REQUESTED",
			})
		}
	}
	slices.Reverse(comments)
	for _, l := range lines {
		if !void[l.GetPullRequestReviewID()] {
			comments = append(comments, work.Comment{
				Source: work.FromLine, ID: l.GetID(), Issue: number, Body: l.GetBody(), Created: l.GetCreatedAt().Time,
				Author: l.GetUser().GetLogin(), Bot: isBot(l.GetUser()), Thread: threadOf(l),
				Path: l.GetPath(), Hunk: l.GetDiffHunk(),
				// A comment on a line that has since changed keeps only its original place.
				Line: cmp.Or(l.GetLine(), l.GetOriginalLine()), Outdated: l.GetLine() == 0 && l.GetOriginalLine() != 0,
			})
		}
	}
	return comments, cmp.Or(unread, err)
}

func (c *Client) lineComments(ctx context.Context, number int) ([]*github.PullRequestComment, error) {
	list := func(ctx context.Context, gh *github.Client, page paging) ([]*github.PullRequestComment, *response, error) {
		options := &github.PullRequestListCommentsOptions{ListOptions: page}
		return gh.PullRequests.ListComments(ctx, c.owner, c.name, number, options)
	}
	return all(items(ctx, c.api, readingReviews(number), list))
}

func threadOf(c *github.PullRequestComment) int64 { return cmp.Or(c.GetInReplyTo(), c.GetID()) }

// ReplyInThread answers a comment on a line of a pull request. The marker becomes the reply's first line. It posts
// nothing if a reply of Salvage's has that marker already, or if the pull request has no such comment.
func (c *Client) ReplyInThread(ctx context.Context, number int, comment int64, marker, body string) error {
	var thread int64
	look := func() (_ any, answered bool, _ error) {
		lines, err := c.lineComments(ctx, number)
		for _, l := range lines {
			if l.GetID() == comment {
				thread = threadOf(l) // GitHub takes no reply to a reply
			}
			if !answered && err == nil && marked(l.GetBody(), marker) {
				answered, err = c.isOurs(ctx, l.GetUser())
			}
		}
		return nil, answered, err
	}
	if _, answered, err := look(); err != nil || answered || thread == 0 {
		return err
	}
	op := operation{what: fmt.Sprintf("reply to a review of pull request %d", number), needs: writePulls}
	_, err := callOnce(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (any, *response, error) {
		address := fmt.Sprintf("repos/%s/%s/pulls/%d/comments/%d/replies", c.owner, c.name, number, thread)
		return send[any](ctx, gh, http.MethodPost, address, map[string]string{"body": mark(body, marker)})
	}, look)
	return err
}

const quietFields = `fragment pull on PullRequest {
  reviews(first: 1) { totalCount }
  reviewThreads(first: 1) { totalCount }
  commits(last: 1) { nodes { commit { statusCheckRollup { state } } } }
}`

// Quiet finds those of some pull requests that have no review, and no check that has not passed. It takes one request
// for each 100, where reading them takes four for each one. Even with an error it returns those that it has found.
func (c *Client) Quiet(ctx context.Context, numbers []int) (map[int]bool, error) {
	type count struct{ TotalCount int }
	type pull struct {
		Reviews, ReviewThreads count
		Commits                struct {
			Nodes []struct {
				Commit struct{ StatusCheckRollup *struct{ State string } }
			}
		}
	}
	quiet := map[int]bool{}
	op := operation{what: "look for feedback on the drafts", needs: readPulls}
	for batch := range slices.Chunk(numbers, pageSize) {
		pulls, err := byNumber[pull](ctx, c, op, batch, "pullRequest(number: %d) { ...pull }", quietFields)
		if err != nil {
			return quiet, err
		}
		for number, p := range pulls {
			if p == nil || len(p.Commits.Nodes) == 0 {
				continue
			}
			checks := p.Commits.Nodes[0].Commit.StatusCheckRollup
			quiet[number] = p.Reviews.TotalCount+p.ReviewThreads.TotalCount == 0 && (checks == nil || checks.State == "SUCCESS")
		}
	}
	return quiet, nil
}

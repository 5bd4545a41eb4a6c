package api

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

// MaxComments is the most comments that are read from one list, which is ten pages.
const MaxComments = 1000

// ErrTooManyComments comes with the first MaxComments of a longer list.
var ErrTooManyComments = fmt.Errorf("there are more than %d comments, and the rest were not read", MaxComments)

// CommentsOn lists the conversations of issues and pull requests together, oldest first. The number 0 stands for none.
// It reads the oldest MaxComments of each. Even with an error it gives all that it could read.
func (c *Client) CommentsOn(ctx context.Context, numbers []int) ([]work.Comment, error) {
	var all []work.Comment
	var failures []error
	for _, number := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		if number == 0 {
			continue
		}
		comments, err := collect(c.comments(ctx, number))
		if errors.Is(err, ErrTooManyComments) {
			err = fmt.Errorf("on number %d %w", number, err)
		}
		all, failures = append(all, comments...), append(failures, err)
	}
	return oldestFirst(all), errors.Join(failures...)
}

// CommentsSince lists the comments in all of the repository's conversations that were written or edited at or after a
// time, oldest first. It reads the newest MaxComments. Even with an error it gives all that it could read.
func (c *Client) CommentsSince(ctx context.Context, since time.Time) ([]work.Comment, error) {
	options := github.IssueListCommentsOptions{Sort: new("created"), Direction: new("desc")}
	if !since.IsZero() {
		options.Since = new(since.UTC())
	}
	newestFirst := func(ctx context.Context, gh *github.Client, page paging) ([]*github.IssueComment, *response, error) {
		const everyConversation = 0
		options.ListOptions = page
		return gh.Issues.ListComments(ctx, c.owner, c.name, everyConversation, &options)
	}
	op := operation{what: "list the repository's comments", needs: readIssues}
	comments, err := collect(items(ctx, c.api, op, newestFirst))
	return oldestFirst(comments), err
}

func collect(list iter.Seq2[*github.IssueComment, error]) (comments []work.Comment, _ error) {
	for comment, err := range list {
		if err != nil {
			return comments, err
		}
		if len(comments) == MaxComments {
			return comments, ErrTooManyComments
		}
		comments = append(comments, toComment(comment))
	}
	return comments, nil
}

// oldestFirst also drops the second copy of a comment that a newer one pushed on to the next page.
func oldestFirst(comments []work.Comment) []work.Comment {
	slices.SortFunc(comments, work.Comment.Compare)
	return slices.CompactFunc(comments, func(a, b work.Comment) bool { return a.ID == b.ID })
}

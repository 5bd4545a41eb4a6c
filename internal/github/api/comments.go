package api

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

// commenting is an operation on a conversation, whose permission depends on what kind of thing has the number.
func commenting(what string) operation {
	return operation{what: what, needs: writeIssues, advice: map[int]string{
		http.StatusForbidden: "Add `issues: write` (for an issue) or `pull-requests: write` (for a pull request) " +
			"to the job's `permissions`, or grant the same to the App or token in use.",
	}}
}

func (c *Client) comments(ctx context.Context, number int) iter.Seq2[*github.IssueComment, error] {
	return items(ctx, c.api, commenting(fmt.Sprintf("read the comments on number %d", number)),
		func(ctx context.Context, gh *github.Client, page paging) ([]*github.IssueComment, *response, error) {
			return gh.Issues.ListComments(ctx, c.owner, c.name, number, &github.IssueListCommentsOptions{ListOptions: page})
		})
}

// ownComment finds the oldest comment that matches and is by a bot or by the token's own user.
func (c *Client) ownComment(
	ctx context.Context, number int, match func(*github.IssueComment) bool,
) (work.Comment, bool, error) {
	comment, found, err := first(own(ctx, c, c.comments(ctx, number), match))
	return toComment(comment), found, err
}

// CreateComment adds a comment to an issue or a pull request.
func (c *Client) CreateComment(ctx context.Context, number int, body string) (work.Comment, error) {
	start := time.Now()
	// The same words from before this call, such as an earlier reply to the same command, are not its effect.
	isEffect := func(comment *github.IssueComment) bool {
		_, known := c.posted.Load(comment.GetID())
		recent := !comment.GetCreatedAt().Before(c.api.clock.at(start).Add(-2 * time.Second))
		return !known && recent && sameText(comment.GetBody(), body)
	}
	op := commenting(fmt.Sprintf("comment on number %d", number))
	create := func(ctx context.Context, gh *github.Client) (work.Comment, *response, error) {
		comment, reply, err := gh.Issues.CreateComment(ctx, c.owner, c.name, number, &github.IssueComment{Body: &body})
		return toComment(comment), reply, err
	}
	look := func() (work.Comment, bool, error) { return c.ownComment(ctx, number, isEffect) }
	comment, err := callOnce(ctx, c.api, op, create, look)
	if err == nil {
		c.posted.Store(comment.ID, true)
	}
	return comment, err
}

// UpsertComment keeps one comment whose first line is the marker: it edits the one that is there, or creates it.
// A stranger's copy of the marker is left alone.
func (c *Client) UpsertComment(ctx context.Context, number int, marker, body string) (work.Comment, error) {
	body = mark(body, marker)
	hasMarker := func(comment *github.IssueComment) bool { return marked(comment.GetBody(), marker) }
	old, found, err := c.ownComment(ctx, number, hasMarker)
	if err != nil || found && sameText(old.Body, body) {
		return old, err
	}
	if found {
		op := commenting(fmt.Sprintf("edit the comment on number %d", number))
		edit := func(ctx context.Context, gh *github.Client) (*github.IssueComment, *response, error) {
			return gh.Issues.EditComment(ctx, c.owner, c.name, old.ID, &github.IssueComment{Body: &body})
		}
		edited, err := call(ctx, c.api, op, edit)
		if !IsNotFound(err) {
			return toComment(edited), err
		}
	}
	return c.CreateComment(ctx, number, body)
}

// React adds a reaction, such as "eyes" or "rocket", to a comment. GitHub keeps one of each kind for each user.
func (c *Client) React(ctx context.Context, commentID int64, content string) error {
	_, err := call(ctx, c.api, commenting("react to the comment"),
		func(ctx context.Context, gh *github.Client) (*github.Reaction, *response, error) {
			return gh.Reactions.CreateIssueCommentReaction(ctx, c.owner, c.name, commentID, content)
		})
	return err
}

// sameText allows for what sending and storing do to a text: line endings, outer space and invalid UTF-8.
func sameText(a, b string) bool { return work.Hash(string([]rune(a))) == work.Hash(string([]rune(b))) }

func toComment(c *github.IssueComment) work.Comment {
	number, _ := strconv.Atoi(path.Base(c.GetIssueURL())) // GitHub gives the number nowhere else
	return work.Comment{
		ID: c.GetID(), URL: c.GetHTMLURL(), Body: c.GetBody(), Author: c.GetUser().GetLogin(), Bot: isBot(c.GetUser()),
		Source: work.FromComment, Issue: number, Created: c.GetCreatedAt().Time,
	}
}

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

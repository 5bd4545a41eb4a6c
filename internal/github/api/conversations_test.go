package api_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"salvage/internal/github/api"
	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func placed(comments []work.Comment) (texts []string) {
	for _, c := range comments {
		texts = append(texts, fmt.Sprint(c.Issue, " ", c.Body))
	}
	return texts
}

func TestCommentsOnSeveralConversationsComeOldestFirst(t *testing.T) {
	h, c := start(t)
	issue, pull, other := h.AddIssue(hub.Issue{}), h.AddPull(hub.Pull{Head: branch}, nil), h.AddIssue(hub.Issue{})
	edited := noon.Add(time.Hour)
	id := h.AddComment(hub.Comment{Number: pull, Author: hub.Bot, Body: "first", CreatedAt: noon, UpdatedAt: edited})
	h.AddComment(hub.Comment{Number: issue, Body: "in the same second", CreatedAt: noon})
	h.AddComment(hub.Comment{Number: other, Body: "elsewhere"})
	h.AddComment(hub.Comment{Number: pull, Path: "a", Line: 1, Body: "on a line"})
	h.AddComment(hub.Comment{Number: pull, Body: "last"})

	comments, err := c.CommentsOn(t.Context(), []int{issue, 0, 99, pull, issue})
	failed(t, err, 404, "number 99", "")
	equal(t, "the comments", placed(comments), []string{"2 first", "1 in the same second", "2 last"})
	equal(t, "the first", comments[0], work.Comment{
		ID: id, URL: fmt.Sprint(h.RepoURL, "/pull/2#issuecomment-", id), Issue: pull, Body: "first",
		Author: hub.Bot, Bot: true, Created: noon, Source: work.FromComment,
	})
	equal(t, "requests", len(h.Calls()), 3)
}

func TestCommentsSinceAreThoseWrittenOrEditedSince(t *testing.T) {
	h, c := start(t)
	issue, pull := h.AddIssue(hub.Issue{}), h.AddPull(hub.Pull{Head: branch}, nil)
	h.AddComment(hub.Comment{Number: issue, Body: "old", CreatedAt: noon.Add(-time.Second)})
	h.AddComment(hub.Comment{Number: issue, Body: "edited", CreatedAt: noon.Add(-time.Second), UpdatedAt: noon})
	h.AddComment(hub.Comment{Number: pull, Review: "COMMENTED", Body: "a review"})
	h.AddComment(hub.Comment{Number: pull, Body: "new"})
	comments, err := c.CommentsSince(t.Context(), noon.In(time.FixedZone("east", 3600)))
	check(t, err)
	equal(t, "the comments", placed(comments), []string{"1 edited", "2 new"})
}

func TestLongListsOfCommentsAreCut(t *testing.T) {
	h, c := start(t)
	issue := h.AddIssue(hub.Issue{})
	say := func(i int) { h.AddComment(hub.Comment{Number: issue, Body: fmt.Sprint(i)}) }
	ends := func(comments []work.Comment, err error) []any {
		cut := errors.Is(err, api.ErrTooManyComments)
		return []any{len(comments), comments[0].Body, comments[len(comments)-1].Body, cut}
	}
	for i := range api.MaxComments {
		say(i)
	}
	equal(t, "at the limit", ends(c.CommentsOn(t.Context(), []int{issue})), []any{1000, "0", "999", false})

	// The comment that arrives after the first page moves one of that page on to the second.
	h.Once(hub.On("GET", "/issues/comments"), hub.Fault{After: true, Do: func() { say(1000) }})
	equal(t, "with one twice", ends(c.CommentsSince(t.Context(), time.Time{})), []any{999, "1", "999", true})
	equal(t, "the newest", ends(c.CommentsSince(t.Context(), noon)), []any{1000, "1", "1000", true})
	equal(t, "the oldest", ends(c.CommentsOn(t.Context(), []int{issue})), []any{1000, "0", "999", true})
}

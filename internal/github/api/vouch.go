package api

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

// Vouched says which issues may not be given to an agent, and why, in a lower-case clause. An issue's text counts
// if its author has write permission, or if a writer applied the label (any label, if label is "") and nobody
// without that permission has edited its title or body since. Issues that count are absent from the result.
//
// It costs one request for each 100 issues by other authors, and one for each person whose permission matters.
func (c *Client) Vouched(ctx context.Context, issues []work.Issue, label string) (map[int]string, error) {
	var logins []string
	for _, issue := range issues {
		logins = append(logins, issue.Author)
	}
	writers, err := c.writersAmong(ctx, logins)
	if err != nil {
		return nil, err
	}
	doubted := slices.DeleteFunc(slices.Clone(issues), func(issue work.Issue) bool { return writers[issue.Author] })

	whyNot := map[int]string{}
	for batch := range slices.Chunk(doubted, pageSize) {
		histories, err := c.histories(ctx, batch)
		if err != nil {
			return nil, err
		}
		logins = logins[:0]
		for _, h := range histories {
			logins = append(logins, h.actors(label)...)
		}
		writers, err := c.writersAmong(ctx, logins)
		if err != nil {
			return nil, err
		}
		for _, issue := range batch {
			if why := histories[issue.Number].doubt(issue, label, writers); why != "" {
				whyNot[issue.Number] = why
			}
		}
	}
	return whyNot, nil
}

const historyFields = `{
  title body lastEditedAt
  userContentEdits(first: 100) { totalCount nodes { editedAt editor { __typename login } } }
  timelineItems(last: 100, itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]) { nodes {
    __typename
    ... on LabeledEvent { createdAt actor { __typename login } label { name } }
    ... on RenamedTitleEvent { createdAt actor { __typename login } }
  } }
}`

// histories reads who labelled and edited the issues, in one query. That of an issue that is gone is nil.
func (c *Client) histories(ctx context.Context, issues []work.Issue) (map[int]*history, error) {
	var numbers []int
	for _, issue := range issues {
		numbers = append(numbers, issue.Number)
	}
	op := operation{what: "read who labelled and edited the issues", needs: readIssues}
	return byNumber[history](ctx, c, op, numbers, "issueOrPullRequest(number: %d) { ...issue ...pull }",
		"fragment issue on Issue "+historyFields+"\nfragment pull on PullRequest "+historyFields)
}

type history struct {
	Title, Body      string
	LastEditedAt     time.Time
	UserContentEdits struct {
		TotalCount int
		Nodes      []struct {
			EditedAt time.Time
			Editor   actor
		}
	}
	// TimelineItems are the newest labellings and changes of title, oldest first.
	TimelineItems struct{ Nodes []event }
}

type event struct {
	Kind      string `json:"__typename"`
	CreatedAt time.Time
	Actor     actor
	Label     struct{ Name string }
}

func (e event) applies(label string) bool {
	return e.Kind == "LabeledEvent" && (label == "" || strings.EqualFold(e.Label.Name, label))
}

func (e event) renames() bool { return e.Kind == "RenamedTitleEvent" }

type actor struct {
	Kind  string `json:"__typename"`
	Login string
}

// user is empty for all but a person. GraphQL drops a bot's "[bot]", which leaves a login that a writer may have.
func (a actor) user() string {
	if a.Kind != "User" {
		return ""
	}
	return a.Login
}

// actors lists those whose permission doubt may ask about.
func (h *history) actors(label string) []string {
	if h == nil {
		return nil
	}
	var logins []string
	for _, e := range h.TimelineItems.Nodes {
		if e.applies(label) || e.renames() {
			logins = append(logins, e.Actor.user())
		}
	}
	for _, edit := range h.UserContentEdits.Nodes {
		logins = append(logins, edit.Editor.user())
	}
	return logins
}

// doubt says why the text of an issue whose author cannot write does not count, or "" if it does.
func (h *history) doubt(issue work.Issue, label string, writers map[string]bool) string {
	if h == nil {
		return "it no longer exists"
	}
	const since = " after a writer labelled it; a writer can apply the label again"
	renamed := false
	for _, e := range slices.Backward(h.TimelineItems.Nodes) {
		byWriter := writers[e.Actor.user()]
		renamed = renamed || e.renames() && !byWriter
		switch {
		case !e.applies(label) || !byWriter:
			continue
		case renamed:
			return "someone without write permission changed its title" + since
		case h.editedSince(e.CreatedAt, writers):
			return "someone without write permission edited it" + since
		case !sameText(h.Title, issue.Title) || !sameText(h.Body, issue.Body):
			// The history speaks for the text as it is now, which is not the one that the agent would get.
			return "its text changed after Salvage read it"
		}
		return ""
	}
	if label == "" {
		return "its author has no write permission, and nobody who has it has labelled it"
	}
	return fmt.Sprintf("its author has no write permission, and nobody who has it applied the label %q", label)
}

// editedSince reports whether a non-writer may have edited the body since a moment. Times are in whole seconds, so
// the same second counts, and so does a history that is too long to be seen whole.
func (h *history) editedSince(moment time.Time, writers map[string]bool) bool {
	if h.LastEditedAt.Before(moment) {
		return false
	}
	edits := h.UserContentEdits
	for _, edit := range edits.Nodes {
		if !edit.EditedAt.Before(moment) && !writers[edit.Editor.user()] {
			return true
		}
	}
	return len(edits.Nodes) == 0 || len(edits.Nodes) < edits.TotalCount
}

func isBot(user *github.User) bool { return user.GetType() == "Bot" }

// isOurs reports whether Salvage may have written as this user: a bot, which only the repository's owners can let
// in, or the token's own user.
func (c *Client) isOurs(ctx context.Context, user *github.User) (bool, error) {
	if isBot(user) {
		return true, nil
	}
	if c.login.Load() == nil && !c.IsBot() {
		self, err := call(ctx, c.api, operation{what: "find the token's own user"},
			func(ctx context.Context, gh *github.Client) (*github.User, *response, error) {
				return gh.Users.Get(ctx, "")
			})
		if err != nil && !refused(err, http.StatusForbidden, "not accessible by integration") {
			return false, err
		}
		c.login.Store(new(self.GetLogin()))
	}
	login := c.login.Load()
	return login != nil && *login != "" && strings.EqualFold(*login, user.GetLogin()), nil
}

// own yields those of a list's issues or comments that match and that Salvage may have written. Anyone can copy a
// marker, so a match alone shows nothing.
func own[T interface{ GetUser() *github.User }](
	ctx context.Context, c *Client, list iter.Seq2[T, error], match func(T) bool,
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range list {
			ours := false
			if err == nil && match(item) {
				ours, err = c.isOurs(ctx, item.GetUser())
			}
			if (ours || err != nil) && (!yield(item, err) || err != nil) {
				return
			}
		}
	}
}

// CanWrite reports whether a login has write permission, from whatever source. What is not a user has none.
// A failed lookup is an error, and is not remembered.
func (c *Client) CanWrite(ctx context.Context, login string) (bool, error) {
	if can, known := c.writers.Load(strings.ToLower(login)); known || login == "" {
		return can == true, nil
	}
	op := operation{what: "look up the permission of " + login, needs: "contents: read"}
	ask := func(ctx context.Context, gh *github.Client) (*github.RepositoryPermissionLevel, *response, error) {
		return gh.Repositories.GetPermissionLevel(ctx, c.owner, c.name, url.PathEscape(login))
	}
	level, err := call(ctx, c.api, op, ask)
	// Any other 404 means that the token cannot see the repository, which says nothing of the login.
	if err != nil && !refused(err, http.StatusNotFound, "is not a user") {
		return false, err
	}
	can := level.GetPermission() == "admin" || level.GetPermission() == "write"
	c.writers.Store(strings.ToLower(login), can)
	return can, nil
}

// writersAmong returns the logins that have write permission, at one request for each that is new to the client. The
// list of collaborators would be cheaper, but a workflow's token may not see those who have access through a team.
func (c *Client) writersAmong(ctx context.Context, logins []string) (map[string]bool, error) {
	writers := map[string]bool{}
	for _, login := range logins {
		can, err := c.CanWrite(ctx, login)
		if err != nil {
			return nil, err
		}
		writers[login] = can
	}
	return writers, nil
}

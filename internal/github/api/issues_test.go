package api_test

import (
	"strings"
	"testing"

	"salvage/internal/github/api"
	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

func bodies(comments []hub.Comment) (list []string) {
	for _, c := range comments {
		list = append(list, c.Author+": "+c.Body)
	}
	return list
}

func TestLabelledIssues(t *testing.T) {
	h, c := start(t)
	for range 130 {
		h.AddIssue(hub.Issue{Title: "Do", Body: "it", Labels: []string{"Agent"}})
	}
	h.AddIssue(hub.Issue{Labels: []string{"agent"}, Closed: true})
	h.AddIssue(hub.Issue{Labels: []string{"bug"}})
	pull := h.AddPull(hub.Pull{Head: branch, Labels: []string{"agent"}}, nil)

	issues, err := c.LabelledIssues(t.Context(), "agent")
	check(t, err)
	equal(t, "issues and requests", []int{len(issues), len(h.Calls())}, []int{130, 2})
	equal(t, "the first", issues[0], work.Issue{
		Number: 1, URL: h.RepoURL + "/issues/1", Title: "Do", Body: "it", Author: hub.Writer,
		Open: true, Labels: []string{"Agent"},
	})
	if issue, err := c.Issue(t.Context(), pull); err != nil || !issue.IsPull {
		t.Errorf("Issue = %+v, %v; want a pull request", issue, err)
	}
}

func TestOwnIssue(t *testing.T) {
	h, c := start(t)
	find := func() int {
		issue, found, err := c.FindIssue(t.Context(), marker)
		check(t, err)
		equal(t, "found", found, issue.Number != 0)
		return issue.Number
	}
	h.AddIssue(hub.Issue{Author: "stranger", Body: marker + "\nmine"})
	h.AddIssue(hub.Issue{Author: hub.Bot, Body: "see\n" + marker})
	h.AddPull(hub.Pull{Author: hub.Bot, Body: marker, Head: branch}, nil)
	equal(t, "before it is opened", find(), 0)

	issue, err := c.CreateIssue(t.Context(), "Incomplete", "red", marker)
	check(t, err)
	equal(t, "once opened", []any{find(), issue.Body}, []any{issue.Number, marker + "\nred"})
	check(t, c.CloseIssue(t.Context(), issue.Number))
	equal(t, "once closed", find(), 0)
	check(t, c.EditIssue(t.Context(), issue.Number, marker+"\r\nred again"))
	equal(t, "once edited", find(), issue.Number)
}

func TestUpsertKeepsOneCommentAndLeavesCopiesAlone(t *testing.T) {
	for _, login := range []string{hub.Bot, hub.Writer} {
		t.Run(login, func(t *testing.T) {
			h, c := start(t)
			if login != hub.Bot {
				c = connect(t, h, api.Config{Token: h.TokenFor(login)})
			}
			n := h.AddIssue(hub.Issue{})
			h.AddComment(hub.Comment{Number: n, Author: "stranger", Body: marker + "\nforged"})
			for range 110 {
				h.AddComment(hub.Comment{Number: n, Author: login, Body: "> " + marker})
			}
			for _, body := range []string{"first", marker + "\nsecond", "second"} {
				check(t, errorOf(c.UpsertComment(t.Context(), n, marker, body)))
			}
			all := bodies(h.Comments(n))
			equal(t, "the copy", all[0], "stranger: "+marker+"\nforged")
			equal(t, "the verdict", all[111:], []string{login + ": " + marker + "\nsecond"})
			equal(t, "edits", count(h, hub.On("PATCH", "/comments/*")), 1)
			equal(t, "lookups of the user", count(h, hub.On("GET", "/user")), map[string]int{hub.Writer: 1}[login])
		})
	}
}

func TestUpsertReplacesACommentThatIsDeletedMeanwhile(t *testing.T) {
	h, c := start(t)
	n := h.AddIssue(hub.Issue{})
	id := h.AddComment(hub.Comment{Number: n, Author: hub.Bot, Body: marker})
	h.Once(hub.On("PATCH", "/comments/*"), hub.Fault{Do: func() { h.DeleteComment(id) }})
	check(t, errorOf(c.UpsertComment(t.Context(), n, marker, "new")))
	equal(t, "comments", bodies(h.Comments(n)), []string{hub.Bot + ": " + marker + "\nnew"})
}

func TestRefusedComments(t *testing.T) {
	h, c := start(t)
	n := h.AddPull(hub.Pull{Head: branch}, nil)
	failed(t, errorOf(c.CreateComment(t.Context(), n, strings.Repeat("x", 65537))), 422, "maximum is 65536", "")
	h.Deny("pull-requests: write")
	const remedy = "`pull-requests: write` (for a pull request)"
	failed(t, errorOf(c.CreateComment(t.Context(), n, "x")), 403, "comment on number 1", remedy)
}

func TestAReactionIsAddedOnce(t *testing.T) {
	h, c := start(t)
	chat := h.AddComment(hub.Comment{Number: h.AddIssue(hub.Issue{}), Body: "chat"})
	h.Once(hub.On("POST", "/reactions"), hub.Fault{Status: 502, After: true})
	check(t, c.React(t.Context(), chat, "eyes"))
	equal(t, "reactions", h.Reactions(chat), []string{"eyes"})
}

package api_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"salvage/internal/github/api"
	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

func numbers(pulls []work.Pull) (list []int) {
	for _, p := range pulls {
		list = append(list, p.Number)
	}
	return list
}

func TestDraftFromOpeningToClosing(t *testing.T) {
	h, c := start(t)
	ctx := t.Context()
	pull, err := c.CreateDraft(ctx, "Fix", "body", branch, "main")
	check(t, err)
	equal(t, "the draft", pull, work.Pull{
		Number: 1, NodeID: "PR_1", URL: h.RepoURL + "/pull/1", Title: "Fix", Body: "body",
		Author: hub.Bot, Open: true, Draft: true,
		HeadBranch: branch, HeadSHA: h.Tip(branch), BaseBranch: "main",
	})
	check(t, c.AddLabels(ctx, 1, nil))
	check(t, c.RequestReviewers(ctx, 1, nil))
	equal(t, "requests so far", len(h.Calls()), 1)

	again, err := c.CreateDraft(ctx, "Other", "other", branch, "main")
	check(t, err)
	equal(t, "the second draft", again, pull)

	check(t, c.EditPull(ctx, 1, "Renamed", "new"))
	check(t, c.AddLabels(ctx, 1, []string{"agent"}))
	check(t, c.RequestReviewers(ctx, 1, []string{"@" + hub.Writer, "@acme/core"}))
	check(t, c.ClosePull(ctx, 1))
	got := h.Pull(1)
	equal(t, "the result", []any{got.Body, got.Labels, got.Reviewers, got.Closed, got.Merged},
		[]any{"new", []string{"agent"}, []string{hub.Writer, "acme/core"}, true, false})
}

func TestRefusedDraftsNameTheirRemedy(t *testing.T) {
	for name, c := range map[string]struct {
		arrange      func(*hub.Hub)
		status       int
		text, remedy string
	}{
		"setting":    {(*hub.Hub).RefusePulls, 403, "not permitted", "Settings > Actions > General"},
		"plan":       {(*hub.Hub).RefuseDrafts, 422, "Draft pull requests are not supported", "from the branch"},
		"permission": {func(h *hub.Hub) { h.Deny("pull-requests: write") }, 403, "not accessible", "`pull-requests: write`"},
		"no commits": {
			func(h *hub.Hub) { h.Git("branch", "-f", branch, "main") }, 422, "No commits between main", "already holds",
		},
		"no base": {func(h *hub.Hub) { h.Git("branch", "-m", "main", "trunk") }, 422, "base invalid", "Set base"},
	} {
		t.Run(name, func(t *testing.T) {
			h, client := start(t)
			c.arrange(h)
			failed(t, errorOf(client.CreateDraft(t.Context(), "Fix", "", branch, "main")), c.status, c.text, c.remedy)
			equal(t, "pull requests and requests", []int{len(h.Pulls()), len(h.Calls())}, []int{0, 1})
		})
	}
}

func TestListsOfPulls(t *testing.T) {
	h, c := start(t)
	longAgo, since := time.Now().AddDate(-1, 0, 0), time.Now().AddDate(0, -1, 0)
	oldOpen := h.AddPull(hub.Pull{Head: "salvage/open", CreatedAt: longAgo}, nil)
	justMerged := h.AddPull(hub.Pull{Head: branch, Merged: true, CreatedAt: longAgo, UpdatedAt: time.Now()}, nil)
	for i := range 350 {
		h.AddPull(hub.Pull{Head: fmt.Sprint("salvage/old-", i), Closed: true, CreatedAt: longAgo}, nil)
	}
	fork := h.AddPull(hub.Pull{Head: branch, Fork: true, Author: "stranger"}, nil)
	h.AddPull(hub.Pull{Head: "feature"}, nil)
	newest := h.AddPull(hub.Pull{Head: branch}, nil)

	recent, err := c.SalvagePulls(t.Context(), since)
	check(t, err)
	equal(t, "recent pull requests", numbers(recent), []int{newest, justMerged, oldOpen})
	equal(t, "merged, and requests", []any{recent[1].Merged, len(h.Calls())}, []any{true, 2})

	all, err := c.SalvagePulls(t.Context(), time.Time{})
	check(t, err)
	equal(t, "all, and requests", []int{len(all), len(h.Calls())}, []int{353, 2 + 4})

	from, err := c.PullsFrom(t.Context(), branch)
	check(t, err)
	equal(t, "those from the branch", numbers(from), []int{newest, justMerged})
	if pull, err := c.Pull(t.Context(), fork); err != nil || !pull.Fork {
		t.Errorf("Pull = %+v, %v; want a fork", pull, err)
	}
	if err := errorOf(c.Pull(t.Context(), 9999)); !api.IsNotFound(err) {
		t.Errorf("err = %v, want not found", err)
	}
}

func TestMergeSquashesTheNamedCommit(t *testing.T) {
	h, c := start(t)
	issue := h.AddIssue(hub.Issue{})
	pull, err := c.CreateDraft(t.Context(), "Fix", "`closes #1`", branch, "main")
	check(t, err)
	failed(t, errorOf(c.Merge(t.Context(), pull.Number, work.Squash, pull.HeadSHA, "Fix", "")), 405, "still a draft", "")
	check(t, c.MarkReady(t.Context(), pull.NodeID))
	check(t, c.ConvertToDraft(t.Context(), pull.NodeID))
	equal(t, "draft", h.Pull(pull.Number).Draft, true)
	check(t, c.MarkReady(t.Context(), pull.NodeID))

	sha, err := c.Merge(t.Context(), pull.Number, work.Squash, pull.HeadSHA, "Fix it", "")
	check(t, err)
	equal(t, "main", h.Git("log", "-1", "--format=%H %B", "main"), sha+" Fix it")
	equal(t, "the quoted issue is closed", h.Issue(issue).Closed, false)
}

func TestRefusedMerges(t *testing.T) {
	merging := hub.On("PUT", "/merge")
	for name, c := range map[string]struct {
		arrange    func(*hub.Hub)
		status     int
		text       string
		head, base bool
	}{
		"head moves during the call": {func(h *hub.Hub) {
			h.Once(merging, hub.Fault{Do: func() { h.Commit(branch, hub.Files{"b": "unverified"}) }})
		}, 409, "Head branch was modified", true, false},
		"base moved": {
			func(h *hub.Hub) { h.RefuseMerges("Base branch was modified. Review and try the merge again.") },
			405, "Base branch", false, true,
		},
		"review": {
			func(h *hub.Hub) { h.RefuseMerges("At least 1 approving review is required") },
			405, "1 approving review", false, false,
		},
		"conflict": {func(h *hub.Hub) { h.Commit("main", hub.Files{"a": "other\n"}) }, 405, "not mergeable", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			h, client := start(t)
			n, verified := h.AddPull(hub.Pull{Head: branch}, nil), h.Tip(branch)
			c.arrange(h)
			err := errorOf(client.Merge(t.Context(), n, work.Squash, verified, "Fix", ""))
			failed(t, err, c.status, c.text, "")
			equal(t, "head moved, base moved, merged, tries",
				[]any{errors.Is(err, api.ErrHeadMoved), errors.Is(err, api.ErrBaseMoved), h.Pull(n).Merged, count(h, merging)},
				[]any{c.head, c.base, false, 1})
		})
	}
}

func TestMergeWithoutASHAIsNeverSent(t *testing.T) {
	h, c := start(t)
	number := h.AddPull(hub.Pull{Head: branch}, nil)
	failed(t, errorOf(c.Merge(t.Context(), number, work.Squash, "", "Fix", "")), 0, "no verified commit", "")
	equal(t, "requests", len(h.Calls()), 0)
}

func TestGraphQLFailsInsideA200(t *testing.T) {
	h, c := start(t)
	h.AddPull(hub.Pull{Head: branch, Draft: true}, nil)
	failed(t, c.MarkReady(t.Context(), "PR_9"), 404, "Could not resolve", "")
	h.Deny("contents: write")
	failed(t, c.MarkReady(t.Context(), "PR_1"), 403, "not accessible", "`contents: write` and `pull-requests: write`")
	h.Mend()
	const broken = `{"errors":[{"message":"Something went wrong while executing your query."}]}`
	h.Once(hub.Of(hub.API), hub.Fault{Status: 200, Body: broken})
	h.Once(hub.Of(hub.API), hub.Fault{
		Status: 200, Body: `{"errors":[{"type":"RATE_LIMITED","message":"API rate limit exceeded"}]}`,
		Header: http.Header{"Retry-After": {"0"}},
	})
	check(t, c.MarkReady(t.Context(), "PR_1"))
	equal(t, "draft", h.Pull(1).Draft, false)
}

func TestStatus(t *testing.T) {
	h, c := start(t)
	sha := h.Tip(branch)
	none, err := c.Status(t.Context(), sha)
	check(t, err)
	equal(t, "no status", none, work.Status{})

	check(t, c.SetStatus(t.Context(), sha, work.StatusFailure, "red", ""))
	check(t, c.SetStatus(t.Context(), sha, work.StatusSuccess, "🎉 all\ngreen "+strings.Repeat("é", 200), h.URL))
	for range 120 {
		h.AddStatus(hub.Status{SHA: sha, Context: "ci", State: "pending"})
	}
	newest, err := c.Status(t.Context(), sha)
	check(t, err)
	cut := "all green " + strings.Repeat("é", 129) + "…"
	equal(t, "status", newest, work.Status{State: "success", Description: cut, URL: h.URL})

	h.Deny("statuses: write")
	failed(t, c.SetStatus(t.Context(), sha, work.StatusSuccess, "", ""), 403, "set the commit status", "`statuses: write`")
}

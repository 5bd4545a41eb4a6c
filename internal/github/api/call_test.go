package api_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"salvage/internal/github/api"
	"salvage/internal/machine/retry"
	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

// posts are the requests that must take effect once, each with the count of its effects.
// They expect an issue 1 and a pull request 2.
var posts = map[string]struct {
	match   hub.Match
	send    func(context.Context, *hub.Hub, *api.Client) error
	effects func(*hub.Hub) int
}{
	"draft": {hub.On("POST", "/pulls"), func(ctx context.Context, _ *hub.Hub, c *api.Client) error {
		return errorOf(c.CreateDraft(ctx, "Fix", "", branch, "main"))
	}, func(h *hub.Hub) int { return len(h.Pulls()) - 1 }},
	"comment": {hub.On("POST", "/comments"), func(ctx context.Context, _ *hub.Hub, c *api.Client) error {
		return errorOf(c.CreateComment(ctx, 1, "bad byte \xff\r\n"))
	}, func(h *hub.Hub) int { return len(h.Comments(1)) }},
	"verdict": {hub.On("POST", "/comments"), func(ctx context.Context, _ *hub.Hub, c *api.Client) error {
		return errorOf(c.UpsertComment(ctx, 1, marker, "red"))
	}, func(h *hub.Hub) int { return len(h.Comments(1)) }},
	"issue": {hub.On("POST", "/issues"), func(ctx context.Context, _ *hub.Hub, c *api.Client) error {
		return errorOf(c.CreateIssue(ctx, "Incomplete", "red", marker))
	}, func(h *hub.Hub) int { return len(h.Issues()) - 1 }},
	"status": {hub.On("POST", "/statuses/*"), func(ctx context.Context, h *hub.Hub, c *api.Client) error {
		return c.SetStatus(ctx, h.Tip(branch), "success", "green", "")
	}, func(h *hub.Hub) int { return len(h.Statuses("")) }},
	"merge": {hub.On("PUT", "/merge"), func(ctx context.Context, h *hub.Hub, c *api.Client) error {
		sha, err := c.Merge(ctx, 2, work.Squash, h.Tip("ready"), "Merge", "")
		if err == nil && sha != h.Tip("main") {
			return fmt.Errorf("merged as %q, but main is %s", sha, h.Tip("main"))
		}
		return err
	}, func(h *hub.Hub) int { return int(h.Git("rev-list", "--count", "main")[0] - '1') }},
}

func TestNothingIsPostedTwice(t *testing.T) {
	for name, post := range posts {
		for how, c := range map[string]struct {
			faults []hub.Fault
			tries  int
		}{
			"502 before":      {[]hub.Fault{{Status: 502}}, 2},
			"502 after":       {[]hub.Fault{{Status: 502, After: true}}, 1},
			"dropped before":  {[]hub.Fault{{Drop: true}}, 2},
			"dropped after":   {[]hub.Fault{{Drop: true, After: true}}, 1},
			"reply cut short": {[]hub.Fault{{Status: 201, Body: `{"id":`, After: true}}, 1},
			"on the last try": {
				[]hub.Fault{{Status: 500}, {Status: 503}, {Drop: true}, {Status: 504}, {Status: 502, After: true}}, 5,
			},
		} {
			t.Run(name+"/"+how, func(t *testing.T) {
				h, client := start(t)
				h.SkewClock(-10 * time.Minute)
				h.AddIssue(hub.Issue{})
				h.AddPull(hub.Pull{Head: "ready"}, hub.Files{"b": "1"})
				for _, fault := range c.faults {
					h.Once(post.match, fault)
				}
				check(t, post.send(t.Context(), h, client))
				equal(t, "effects and tries", []int{post.effects(h), count(h, post.match)}, []int{1, c.tries})
			})
		}
	}
}

func TestAPostIsNotRepeatedBlind(t *testing.T) {
	h, c := start(t)
	n := h.AddIssue(hub.Issue{})
	h.Once(hub.On("POST", "/comments"), hub.Fault{Status: 502, After: true})
	h.Always(hub.On("GET", "/comments"), hub.Fault{Status: 503})
	failed(t, errorOf(c.CreateComment(t.Context(), n, "x")), 502, "not repeated", "")
	equal(t, "comments and requests", []int{len(h.Comments(n)), len(h.Calls())}, []int{1, 1 + 5})
}

func TestEarlierWordsAreNotTakenForAPostsEffect(t *testing.T) {
	h, c := start(t)
	n := h.AddIssue(hub.Issue{})
	h.AddComment(hub.Comment{Number: n, Author: hub.Bot, Body: "help", CreatedAt: time.Now().Add(-time.Minute)})
	h.AddComment(hub.Comment{Number: n, Author: "stranger", Body: "help"})
	check(t, errorOf(c.CreateComment(t.Context(), n, "help")))
	h.Once(hub.On("POST", "/comments"), hub.Fault{Status: 502})
	check(t, errorOf(c.CreateComment(t.Context(), n, "help")))
	equal(t, "comments", len(h.Comments(n)), 4)
}

func TestARequestThatHangsIsTimedOutAndRepeated(t *testing.T) {
	h, _ := start(t)
	c := connect(t, h, api.Config{Token: hub.Token, Timeout: time.Second})
	n := h.AddIssue(hub.Issue{})
	h.Once(hub.On("POST", "/comments"), hub.Fault{Hang: true})
	check(t, errorOf(c.CreateComment(t.Context(), n, "x")))
	equal(t, "comments", len(h.Comments(n)), 1)
}

func TestRateLimits(t *testing.T) {
	const secondary = `{"message":"You have exceeded a secondary rate limit.",` +
		`"documentation_url":"https://docs.example/secondary-rate-limits"}`
	reset := func(remaining string, in time.Duration) http.Header {
		return http.Header{"X-RateLimit-Remaining": {remaining}, "X-RateLimit-Reset": {fmt.Sprint(time.Now().Add(in).Unix())}}
	}
	for _, status := range []int{403, 429} {
		for name, c := range map[string]struct {
			fault hub.Fault
			long  bool
		}{
			"primary":              {hub.Fault{Header: reset("0", 0)}, false},
			"secondary":            {hub.Fault{Body: secondary, Header: http.Header{"Retry-After": {"1"}}}, false},
			"primary for long":     {hub.Fault{Header: reset("0", time.Hour)}, true},
			"secondary, no length": {hub.Fault{Body: secondary, Header: reset("900", time.Hour)}, true},
		} {
			t.Run(fmt.Sprint(status, " ", name), func(t *testing.T) {
				h, _ := start(t)
				var waits []time.Duration
				onRateLimit := func(d time.Duration, _ error) { waits = append(waits, d) }
				client := connect(t, h, api.Config{Token: hub.Token, Retry: retry.Policy{OnWait: onRateLimit}})
				ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
				defer cancel()
				c.fault.Status = status
				h.Once(hub.Of(hub.API), c.fault)
				err := errorOf(client.CreateDraft(ctx, "Fix", "", branch, "main"))
				if c.long {
					failed(t, err, status, "past the deadline", "rate limit")
					// The limit must not be remembered: GitHub may have lifted it.
					err = errorOf(client.CreateDraft(ctx, "Fix", "", branch, "main"))
				}
				check(t, err)
				equal(t, "requests", len(h.Calls()), 2)
				equal(t, "waits", waits, map[bool][]time.Duration{false: {time.Second}}[c.long])
			})
		}
	}
}

func TestCancellingEndsAWaitAndARequest(t *testing.T) {
	h, _ := start(t)
	waiting, cancel := context.WithCancel(t.Context())
	c := connect(t, h, api.Config{Token: hub.Token, Retry: retry.Policy{OnWait: func(time.Duration, error) { cancel() }}})
	h.Once(hub.Of(hub.API), hub.Fault{Status: 429, Header: http.Header{"Retry-After": {"3000"}}})
	asking, stop := context.WithCancel(t.Context())
	h.Once(hub.Of(hub.API), hub.Fault{Do: stop, Hang: true})
	for _, ctx := range []context.Context{waiting, asking} {
		if err := errorOf(c.Repository(ctx)); !errors.Is(err, context.Canceled) {
			t.Errorf("err = %v, want cancelled", err)
		}
	}
	equal(t, "requests", len(h.Calls()), 2)
}

func TestRedirects(t *testing.T) {
	h, c := start(t)
	other := hub.New(t)
	h.AddIssue(hub.Issue{})
	h.AddIssue(hub.Issue{})
	redirect := func(status int, to *hub.Hub, path string) {
		location := to.APIURL + "/repos/" + hub.Repo + path
		h.Once(hub.Of(hub.API), hub.Fault{Status: status, Header: http.Header{"Location": {location}}})
	}
	redirect(301, other, "/issues/1")
	failed(t, errorOf(c.Issue(t.Context(), 1)), 301, "", "renamed or moved")
	redirect(307, other, "/issues/1/comments")
	failed(t, errorOf(c.CreateComment(t.Context(), 1, "x")), 307, "", "renamed or moved")
	equal(t, "requests to the other host", len(other.Calls()), 0)

	redirect(301, h, "/issues/1")
	failed(t, errorOf(c.CreateComment(t.Context(), 1, "x")), 301, "", "renamed or moved")
	redirect(301, h, "/issues/2")
	failed(t, errorOf(c.Issue(t.Context(), 1)), 0, "transferred", "this repository")

	redirect(301, h, "/issues/1")
	check(t, errorOf(c.Issue(t.Context(), 1)))
	redirect(307, h, "/issues/1/comments")
	check(t, errorOf(c.CreateComment(t.Context(), 1, "x")))
	equal(t, "comments", len(h.Comments(1)), 1)
}

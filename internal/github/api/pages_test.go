package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"salvage/internal/github/api"
	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

func TestALongListIsPagedByItsCursors(t *testing.T) {
	h, c := start(t)
	h.PageIssuesByCursor()
	oldest := h.AddIssue(hub.Issue{Body: marker, Author: hub.Bot})
	for range 250 {
		h.AddIssue(hub.Issue{Labels: []string{"agent"}})
	}
	h.Once(func(call hub.Call) bool { return call.Query.Has("after") }, hub.Fault{Status: 502})
	found, _, err := c.FindIssue(t.Context(), marker)
	check(t, err)
	labelled, err := c.LabelledIssues(t.Context(), "agent")
	check(t, err)
	equal(t, "the issue, the labelled ones and the requests",
		[]int{found.Number, len(labelled), len(h.Calls())}, []int{oldest, 250, 7})
}

func TestLinksAreFollowedOnlyOnTheAPIsOwnHost(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a request went to the other server")
	}))
	defer other.Close()
	const first = "/repos/acme/widgets/rules/branches/main"
	for links, want := range map[string]string{
		`<SELF/repositories/7/more?after=a%3D>; rel="next"`:                   "/repositories/7/more?after=a%3D",
		`<SELF/a?before=x>; rel="prev", <SELF/b?after=x,y>; type=z; REL=next`: "/b?after=x,y",
		`</relative?after=x>; rel="next last"`:                                "/relative?after=x",
		`<OTHER/repositories/7/more?after=x>; rel="next"`:                     first + "?after=x",
		`<SELF/moved?after=x>; rel="next"`:                                    "/there?after=x",
		`<SELF/a?page=1>; rel="first"`:                                        first + "?per_page=100",
		`<SELF/again>; rel="next"`:                                            "go round in a circle",
		`<SELF/away>; rel="next"`:                                             "302",
		`<%zz>; rel="next"`:                                                   "is broken",
	} {
		last := make(chan string, 9)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			last <- r.URL.RequestURI()
			if to := map[string]string{"/moved": "/there?after=x", "/away": other.URL}[r.URL.Path]; to != "" {
				http.Redirect(w, r, to, http.StatusFound)
				return
			}
			if r.URL.Query().Has("per_page") || r.URL.Path == "/again" {
				w.Header().Set("Link", strings.NewReplacer("SELF", "http://"+r.Host, "OTHER", other.URL).Replace(links))
			}
			fmt.Fprint(w, "[]")
		}))
		c, err := api.New(api.Config{APIURL: server.URL, Repo: hub.Repo, Token: hub.Token})
		check(t, err)
		_, err = c.BranchRules(t.Context(), "main")
		server.Close()
		got := ""
		for len(last) > 0 {
			got = <-last
		}
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s led to %s (%v), want %s", links, got, err, want)
		}
	}
}

func TestBranchRulesOfEveryTypeAreRead(t *testing.T) {
	h, c := start(t)
	h.AddRuleset(hub.Ruleset{Branches: "main", Rules: map[string]map[string]any{"deletion": nil}})
	h.AddRuleset(hub.Ruleset{Branches: "salvage/**", Bypass: []string{hub.Bot}, Rules: map[string]map[string]any{
		"branch_name_pattern": {"operator": "contains", "pattern": "x", "negate": true}, "of_next_year": {"a": []int{1}},
	}})
	rules, err := c.BranchRules(t.Context(), "salvage/new#1")
	check(t, err)
	equal(t, "rules", rules, []work.Rule{
		{Type: "branch_name_pattern", Ruleset: 2, Source: hub.Repo, Operator: "contains", Pattern: "x", Negate: true},
		{Type: "of_next_year", Ruleset: 2, Source: hub.Repo},
	})
	for id, want := range map[int64]work.Bypass{1: work.BypassRefused, 2: work.BypassAllowed, 3: work.BypassUnknown} {
		got, _ := c.Bypass(t.Context(), id)
		equal(t, "bypass", got, want)
	}

	const plan = "Upgrade to GitHub Pro or make this repository public to enable this feature."
	h.Once(hub.On("GET", "/main"), hub.Fault{Status: 403, Message: plan})
	rules, err = c.BranchRules(t.Context(), "main")
	check(t, err)
	equal(t, "rules on a plan that has none", len(rules), 0)
}

//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"salvage/internal/github/api"
	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

func client(t *testing.T, h *hub.Hub, cfg api.Config) *api.Client {
	t.Helper()
	cfg.APIURL, cfg.GraphQLURL, cfg.Repo = h.APIURL, h.GraphQLURL, hub.Repo
	c, err := api.New(cfg)
	check(t, err)
	return c
}

func errorOf[T any](_ T, err error) error { return err }

func TestEveryForgeMethodConformsToGitHub(t *testing.T) {
	h, ctx := hub.New(t), t.Context()
	h.Commit("main", hub.Files{"a": "old\n"})
	sha := h.Commit("salvage/fix", hub.Files{"a": "ok\n"})
	var issues []work.Issue
	for _, author := range []string{"a", "b", "c", "d"} {
		number := h.AddIssue(hub.Issue{Author: author, Labels: []string{"agent"}})
		issues = append(issues, work.Issue{Number: number, Author: author})
	}
	fork := h.AddPull(hub.Pull{Head: "main", Fork: true, Author: "a"}, hub.Files{"b": "1"})
	h.AddComment(hub.Comment{Number: fork, Review: "COMMENTED", Body: "overall"})
	onLine := h.AddComment(hub.Comment{Number: fork, Path: "b", Line: 1, Body: "here", Outdated: true})
	job := h.AddCheckRun(hub.Check{SHA: sha, Name: "test", Annotation: "wrong", Log: "FAIL"})
	const marker, draft = "<!-- salvage -->", 6
	comment := h.AddComment(hub.Comment{Number: 1, Body: marker})

	h.AddRuleset(hub.Ruleset{Branches: "salvage/**", Rules: map[string]map[string]any{
		"creation": nil, "required_signatures": nil, "branch_name_pattern": {"operator": "contains", "pattern": "fix"},
	}})

	app := client(t, h, api.Config{AppID: hub.AppID, AppPrivateKey: hub.AppKey()})
	person := client(t, h, api.Config{Token: h.TokenFor(hub.Writer)})
	// A lost reply brings out the look that precedes a repeat.
	h.Once(hub.On("POST", "/issues"), hub.Fault{Status: 502})
	h.Once(hub.On("POST", "/pulls"), hub.Fault{Status: 502})

	queue := hub.Ruleset{Branches: "main", Rules: map[string]map[string]any{"merge_queue": nil}}
	tried := map[string]bool{}
	for _, c := range []struct {
		method string
		err    error
	}{
		{"Token", errorOf(app.Token(ctx))},
		{"Repository", errorOf(app.Repository(ctx))},
		{"Probe", errors.Join(app.Probe(ctx, "main")...)},
		{"BranchRules", errorOf(app.BranchRules(ctx, "salvage/new"))},
		{"IsBot", map[bool]error{false: errors.New("an App is no bot")}[app.IsBot()]},
		{"Author", errorOf(app.Author(ctx))},
		{"CreateCommit", errorOf(app.CreateCommit(ctx, "Signed", h.Git("rev-parse", sha+"^{tree}"), []string{sha}))},
		{"Bypass", errorOf(app.Bypass(ctx, 1))},
		{"Issue", errorOf(app.Issue(ctx, fork))},
		{"LabelledIssues", errorOf(app.LabelledIssues(ctx, "agent"))},
		{"CanWrite", errorOf(app.CanWrite(ctx, hub.Writer))},
		{"CanWrite", errorOf(app.CanWrite(ctx, hub.Bot))},
		{"Vouched", errorOf(app.Vouched(ctx, issues, "agent"))},
		{"CreateDraft", errorOf(app.CreateDraft(ctx, "Fix", "body", "salvage/fix", "main"))},
		{"CreateDraft", errorOf(app.CreateDraft(ctx, "Fix", "again", "salvage/fix", "main"))},
		{"EditPull", app.EditPull(ctx, draft, "Renamed", "new")},
		{"AddLabels", app.AddLabels(ctx, draft, []string{"agent"})},
		{"RequestReviewers", app.RequestReviewers(ctx, draft, []string{hub.Writer, "acme/core"})},
		{"SetStatus", app.SetStatus(ctx, sha, work.StatusSuccess, "green", h.RepoURL)},
		{"Status", errorOf(app.Status(ctx, sha))},
		{"CreateComment", errorOf(app.CreateComment(ctx, draft, "hello"))},
		{"UpsertComment", errorOf(person.UpsertComment(ctx, 1, marker, "verdict"))},
		{"CommentsOn", errorOf(app.CommentsOn(ctx, []int{1, draft}))},
		{"CommentsSince", errorOf(app.CommentsSince(ctx, time.Now().Add(-time.Hour)))},
		{"Reviews", errorOf(app.Reviews(ctx, fork))},
		{"ReplyInThread", app.ReplyInThread(ctx, fork, onLine, marker, "Done.")},
		{"Quiet", errorOf(app.Quiet(ctx, []int{fork, draft}))},
		{"Annotations", errorOf(app.Annotations(ctx, job))},
		{"JobLog", errorOf(app.JobLog(ctx, job))},
		{"Protected", errorOf(app.Protected(ctx, "salvage/fix"))},
		{"React", app.React(ctx, comment, "eyes")},
		{"CreateIssue", errorOf(app.CreateIssue(ctx, "Incomplete", "red", marker))},
		{"FindIssue", func() error { _, _, err := app.FindIssue(ctx, marker); return err }()},
		{"FindRecentIssue", func() error { _, _, err := app.FindRecentIssue(ctx, marker, time.Now()); return err }()},
		{"EditIssue", app.EditIssue(ctx, 1, "new")},
		{"CloseIssue", app.CloseIssue(ctx, 1)},
		{"ConvertToDraft", app.ConvertToDraft(ctx, "PR_5")},
		{"MarkReady", app.MarkReady(ctx, "PR_6")},
		{"Checks", func() error { h.AddCheck(sha, "ci", "success"); return errorOf(app.Checks(ctx, sha)) }()},
		{"Enqueue", func() error { defer h.Mend(); h.AddRuleset(queue); return app.Enqueue(ctx, "PR_6", sha) }()},
		{"Merge", errorOf(app.Merge(ctx, draft, work.Squash, sha, "Fix", ""))},
		{"Claims", errorOf(app.Claims(ctx))},
		{"RetargetPull", app.RetargetPull(ctx, fork, "main")},
		{"StandingIssues", errorOf(app.StandingIssues(ctx, "agent", marker))},
		{"RewriteIssue", app.RewriteIssue(ctx, 2, "new")},
		{"ClosePull", app.ClosePull(ctx, fork)},
		{"Pull", errorOf(app.Pull(ctx, draft))},
		{"PullsFrom", errorOf(app.PullsFrom(ctx, "salvage/fix"))},
		{"SalvagePulls", errorOf(app.SalvagePulls(ctx, time.Now().Add(-time.Hour)))},
	} {
		tried[c.method] = true
		if c.err != nil {
			t.Errorf("%s: %v", c.method, c.err)
		}
	}
	for method := range reflect.TypeOf(app).Methods() {
		if !tried[method.Name] {
			t.Errorf("%s is not tried here", method.Name)
		}
	}
	for _, err := range []error{
		errorOf(app.Pull(ctx, 99)),
		errorOf(app.Merge(ctx, fork, work.Squash, sha, "Closed", "")),
		errorOf(app.CreateComment(ctx, 1, strings.Repeat("x", 70_000))),
	} {
		if err == nil {
			t.Error("a request that should be refused was not")
		}
	}
	conforms(t, h)
}

func TestTheConformanceCheckNoticesDepartures(t *testing.T) {
	h := hub.New(t)
	check(t, errorOf(client(t, h, api.Config{Token: hub.Token}).CreateIssue(t.Context(), "Title", "body", "marker")))
	good := h.Calls()[0]
	check(t, validateREST(t.Context(), description(t), good))
	for name, spoil := range map[string]func(*hub.Call){
		"path":           func(c *hub.Call) { c.Path += "z" },
		"parameter":      func(c *hub.Call) { c.Query = url.Values{"label": {"x"}} },
		"missing field":  func(c *hub.Call) { c.Body = []byte(`{"body":"x"}`) },
		"unknown field":  func(c *hub.Call) { c.Body = []byte(`{"title":"x","text":"x"}`) },
		"status":         func(c *hub.Call) { c.Status = 200 },
		"field of reply": func(c *hub.Call) { c.Reply = bytes.ReplaceAll(c.Reply, []byte(`"locked"`), []byte(`"shut"`)) },
	} {
		call := good
		if spoil(&call); validateREST(t.Context(), description(t), call) == nil {
			t.Errorf("a wrong %s passed", name)
		}
	}
	if err := validateGraphQL(t, "{ viewer { logon } }"); err == nil || !strings.Contains(err.Error(), "logon") {
		t.Errorf("a wrong GraphQL field gave %v", err)
	}
}

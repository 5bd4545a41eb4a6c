package api_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"salvage/internal/github/api"
	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

var minting = hub.On("POST", "/access_tokens")

func asApp(t *testing.T, h *hub.Hub, minted *[]string) *api.Client {
	t.Helper()
	return connect(t, h, api.Config{
		Token: hub.Token, AppID: hub.AppID, AppPrivateKey: hub.AppKey(),
		OnToken: func(token string) { *minted = append(*minted, token) },
	})
}

func TestAppMintsOnceAndOnlyWhenNeeded(t *testing.T) {
	h, _ := start(t)
	var minted []string
	c := asApp(t, h, &minted)
	equal(t, "requests before any use", len(h.Calls()), 0)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if _, err := c.Repository(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	token, err := c.Token(t.Context())
	check(t, err)
	calls := h.Calls()
	equal(t, "minted", minted, []string{token})
	equal(t, "requests, scope and user", []any{len(calls), strings.TrimSpace(string(calls[1].Body)), calls[2].Login},
		[]any{10, `{"repositories":["widgets"]}`, hub.AppBot})
}

func TestAppReplacesATokenBeforeItEnds(t *testing.T) {
	h, _ := start(t)
	h.SetTokenLife(3 * time.Second)
	h.SkewClock(-20 * time.Minute)
	var minted []string
	c := asApp(t, h, &minted)
	first, err := c.Token(t.Context())
	check(t, err)
	time.Sleep(3 * time.Second)
	failed(t, errorOf(connect(t, h, api.Config{Token: first}).Repository(t.Context())), 401, "Bad credentials", "app_id")

	h.SetTokenLife(time.Hour)
	second, err := c.Token(t.Context())
	check(t, err)
	check(t, errorOf(connect(t, h, api.Config{Token: second}).Repository(t.Context())))
	equal(t, "minted", minted, []string{first, second})
}

func TestAppMintsAgainOnceAfterA401(t *testing.T) {
	h, _ := start(t)
	var minted []string
	c := asApp(t, h, &minted)
	check(t, errorOf(c.Token(t.Context())))
	h.RevokeAppTokens()
	check(t, errorOf(c.CreateDraft(t.Context(), "Fix", "", branch, "main")))
	equal(t, "tokens and drafts", []int{len(minted), len(h.Pulls())}, []int{2, 1})

	h.Always(hub.On("GET", "/pulls/1"), hub.Fault{Status: 401})
	failed(t, errorOf(c.Pull(t.Context(), 1)), 401, "read pull request 1", "")
	equal(t, "tokens and installation lookups", []int{len(minted), count(h, hub.On("GET", "/installation"))}, []int{3, 1})
}

func TestAppFailures(t *testing.T) {
	h, _ := start(t)
	read := func(id string) error {
		return errorOf(connect(t, h, api.Config{AppID: id, AppPrivateKey: hub.AppKey()}).Repository(t.Context()))
	}
	failed(t, read("1"), 401, "installation", "same App")
	h.Once(hub.On("GET", "/installation"), hub.Fault{Status: 404})
	failed(t, read(hub.AppID), 404, "installation", "Install the App on acme/widgets")
	h.Always(minting, hub.Fault{Status: 502})
	failed(t, read(hub.AppID), 502, "token for the App", "")
	equal(t, "tries", count(h, minting), 5)
}

func TestPastedKeys(t *testing.T) {
	h, _ := start(t)
	for _, lineBreak := range []string{"\r\n", `\n`, `\r\n`, "\n    "} {
		key := `"` + strings.ReplaceAll(hub.AppKey(), "\n", lineBreak) + `"`
		check(t, errorOf(connect(t, h, api.Config{AppID: hub.AppID + "\n", AppPrivateKey: key}).Token(t.Context())))
	}
}

func TestBadConfigurationIsNamedAndNoSecretIs(t *testing.T) {
	const endpoint = "http://127.0.0.1:1"
	for want, cfg := range map[string]api.Config{
		"OWNER/NAME":                    {APIURL: endpoint, Repo: "widgets", Token: "t"},
		"GITHUB_API_URL":                {Repo: hub.Repo, Token: "t"},
		"no GitHub token":               {APIURL: endpoint, Repo: hub.Repo, Token: " \n"},
		"a line break":                  {APIURL: endpoint, Repo: hub.Repo, Token: "hunter2\nx"},
		"app_id is empty":               {APIURL: endpoint, Repo: hub.Repo, Token: "t", AppPrivateKey: "hunter2"},
		"app_private_key is empty":      {APIURL: endpoint, Repo: hub.Repo, Token: "t", AppID: "1"},
		"app_private_key is not an RSA": {APIURL: endpoint, Repo: hub.Repo, AppID: "1", AppPrivateKey: "hunter2"},
	} {
		_, err := api.New(cfg)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("err = %v, want %q and no secret", err, want)
		}
	}
}

func TestRepositoryIsReadWithAnyToken(t *testing.T) {
	h, _ := start(t)
	for _, token := range []string{hub.Token, h.TokenFor(hub.Writer) + "\n", h.TokenFor("reader")} {
		repo, err := connect(t, h, api.Config{Token: token}).Repository(t.Context())
		check(t, err)
		equal(t, token, repo, work.Repository{DefaultBranch: "main"})
	}
}

func TestEachTokensAuthorIsItsOwnAccount(t *testing.T) {
	h := hub.New(t)
	for want, config := range map[string]api.Config{
		hub.Bot: {Token: hub.Token}, hub.Writer: {Token: h.TokenFor(hub.Writer)},
		hub.AppBot: {AppID: hub.AppID, AppPrivateKey: hub.AppKey()},
	} {
		config.APIURL, config.GraphQLURL, config.Repo = h.APIURL, h.GraphQLURL, hub.Repo
		c, err := api.New(config)
		check(t, err)
		author, err := c.Author(t.Context())
		check(t, err)
		equal(t, "the author", author.String(), want+" <"+h.Email(want)+">")
	}
}

// Package api is Salvage's client of GitHub's API. It speaks in the values of package work, retries what is
// worth retrying, never posts twice, and says of each failure what mends it.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/google/go-github/v60/github"

	"salvage/internal/machine/retry"
	"salvage/internal/work"
)

// Config says which repository to talk to, and as whom. An App's credentials win over Token.
type Config struct {
	// APIURL and GraphQLURL are used as given: one cannot be derived from the other on every kind of host.
	APIURL     string
	GraphQLURL string
	// Repo is "owner/name".
	Repo          string
	Token         string
	AppID         string
	AppPrivateKey string
	// OnToken hears of each minted token before its first use, so that it can be masked.
	OnToken func(token string)
	// Timeout bounds each request. The default is 30 seconds.
	Timeout time.Duration
	Retry   retry.Policy
}

// Client talks to one repository. It is safe for concurrent use.
type Client struct {
	owner, name string
	graphqlURL  string
	api         connection

	// writers maps lower-case logins to whether they may write.
	writers sync.Map
	// posted holds the ids of the comments that this client created.
	posted sync.Map
	// login is that of the token's own user, once it is known. A bot's token has "".
	login atomic.Pointer[string]
}

var repoName = regexp.MustCompile(`^([\w.-]+)/([\w.-]+)$`)

// New checks the configuration. It makes no request.
func New(cfg Config) (*Client, error) {
	repo := repoName.FindStringSubmatch(cfg.Repo)
	if repo == nil {
		return nil, fmt.Errorf("the repository %q is not of the form OWNER/NAME", cfg.Repo)
	}
	base, err := url.Parse(strings.TrimRight(cfg.APIURL, "/") + "/")
	if err != nil || base.Host == "" || base.Scheme != "https" && base.Scheme != "http" {
		return nil, fmt.Errorf("GITHUB_API_URL is %q: set it to an address such as https://api.github.com", cfg.APIURL)
	}
	c := &Client{owner: repo[1], name: repo[2], graphqlURL: cfg.GraphQLURL}

	c.api = connection{base: base, timeout: cmp.Or(cfg.Timeout, 30*time.Second), retry: cfg.Retry, clock: &serverClock{}}

	token := strings.TrimSpace(cfg.Token)
	switch {
	case strings.TrimSpace(cfg.AppID+cfg.AppPrivateKey) != "":
		c.api.credentials, err = newInstallation(cfg, c.api, c.owner, c.name)
		if err != nil {
			return nil, err
		}
	case token == "":
		return nil, errors.New("no GitHub token: " +
			"set github_token (GITHUB_TOKEN outside an action), or app_id and app_private_key")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }):
		return nil, errors.New("the GitHub token holds a space, a line break or a character that no token has: " +
			"paste it again")
	default:
		c.api.credentials = fixedToken(token)
	}
	return c, nil
}

// Token gives a token that is valid now, for git. An App's expires, so ask again before each fetch or push.
func (c *Client) Token(ctx context.Context) (string, error) { return c.api.credentials.token(ctx) }

// Repository reads the repository's settings, which also shows that the token reaches it.
func (c *Client) Repository(ctx context.Context) (work.Repository, error) {
	op := operation{what: "read the repository " + c.owner + "/" + c.name, needs: "contents: read"}
	repo, err := call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (*github.Repository, *response, error) {
		return gh.Repositories.Get(ctx, c.owner, c.name)
	})
	if err != nil {
		return work.Repository{}, err
	}
	found := work.Repository{DefaultBranch: repo.GetDefaultBranch()}
	for method, allowed := range map[work.MergeMethod]*bool{
		work.Squash: repo.AllowSquashMerge, work.MergeCommit: repo.AllowMergeCommit, work.Rebase: repo.AllowRebaseMerge,
	} {
		if allowed != nil && !*allowed {
			found.MethodsOff = append(found.MethodsOff, method)
		}
	}
	return found, nil
}

// credentials are a source of tokens.
type credentials interface {
	token(ctx context.Context) (string, error)
	// reject takes note that GitHub refused a token, and reports whether another can be had.
	reject(token string) bool
}

type fixedToken string

func (t fixedToken) token(context.Context) (string, error) { return string(t), nil }
func (fixedToken) reject(string) bool                      { return false }

// connection is a way to the API under one set of credentials.
type connection struct {
	base        *url.URL
	credentials credentials
	timeout     time.Duration
	retry       retry.Policy
	clock       *serverClock
	// page, if set, is where requests go in place of a list's first page.
	page *url.URL
}

// client makes a go-github client for one request. One that was kept would remember a rate limit and refuse later
// requests by itself, for up to an hour longer than GitHub does.
func (c connection) client(token string) *github.Client {
	gh := github.NewClient(&http.Client{Transport: toPage{c.page}, CheckRedirect: followSafely}).WithAuthToken(token)
	gh.BaseURL, gh.UserAgent = c.base, "salvage"
	return gh
}

// followSafely stops at a redirect that would take the token to another host, or turn a write into a read whose
// success looks like the write's. The redirect is then the answer, and a failure.
func followSafely(next *http.Request, via []*http.Request) error {
	const most = 5
	first := via[0]
	elsewhere := next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host
	if next.Method != first.Method || elsewhere || len(via) > most {
		return http.ErrUseLastResponse
	}
	return nil
}

// serverClock follows GitHub's time, which dates comments, tokens and rate limits. A self-hosted runner's own
// clock can be minutes away from it.
type serverClock struct{ ahead atomic.Int64 }

// observe learns from a reply. Its Date is cut to the second, so the clock errs on the early side.
func (c *serverClock) observe(header http.Header) {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		c.ahead.Store(int64(time.Until(date)))
	}
}

// at gives what GitHub's clock showed at a moment of ours.
func (c *serverClock) at(local time.Time) time.Time {
	return local.Add(time.Duration(c.ahead.Load()))
}

// until gives the time left before GitHub's clock shows a moment.
func (c *serverClock) until(remote time.Time) time.Duration { return remote.Sub(c.at(time.Now())) }

// Probe finds the permissions that publishing needs and the token lacks. GitHub does not list a job token's
// permissions, so Probe sends requests that can create nothing: one that is allowed fails validation, and one that is
// not fails before it.
func (c *Client) Probe(ctx context.Context, base string) []error {
	var lacking []error
	probe := func(what, needs string, send request[any]) {
		_, err := call(ctx, c.api, operation{what: what, needs: needs}, send)
		e, failed := errors.AsType[*Error](err)
		if failed && (e.Status != http.StatusUnprocessableEntity || e.says("draft pull requests are not supported")) {
			lacking = append(lacking, err)
		}
	}
	probe("open pull requests", writePulls, func(ctx context.Context, gh *github.Client) (any, *response, error) {
		head := work.BranchPrefix + "check.lock" // no branch can have this name
		pull := &github.NewPullRequest{Title: new("Salvage check"), Head: &head, Base: &base, Draft: new(true)}
		return gh.PullRequests.Create(ctx, c.owner, c.name, pull)
	})
	probe("open issues", "issues: write", func(ctx context.Context, gh *github.Client) (any, *response, error) {
		return gh.Issues.Create(ctx, c.owner, c.name, &github.IssueRequest{Title: new("")})
	})
	probe("set commit statuses", "statuses: write", func(ctx context.Context, gh *github.Client) (any, *response, error) {
		status := &github.RepoStatus{Context: new(work.StatusContext), State: new(work.StatusPending)}
		return gh.Repositories.CreateStatus(ctx, c.owner, c.name, strings.Repeat("0", 40), status)
	})
	return lacking
}

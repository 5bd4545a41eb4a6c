package api

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

// IsBot reports whether the token is an App's, as the job's own is. GitHub signs commits only for those.
func (c *Client) IsBot() bool {
	token, fixed := c.api.credentials.(fixedToken)
	return !fixed || strings.HasPrefix(string(token), installationTokenPrefix)
}

// On github.com the job's token begins with the id of the Actions app, and its bot has an id of its own.
const (
	jobTokenPrefix = installationTokenPrefix + "15368_"
	jobBotID       = 41898282
)

// Author gives the token's own account, as GitHub names it in commits. With an error it gives the job's bot if the
// token may be that one's, and else nobody.
func (c *Client) Author(ctx context.Context) (work.Author, error) {
	token, fixed := c.api.credentials.(fixedToken)
	if strings.HasPrefix(string(token), jobTokenPrefix) {
		return c.author(work.JobBot, jobBotID), nil
	}
	type answer struct {
		Viewer struct {
			Login      string
			DatabaseID int64
		}
	}
	// REST does not tell an App's token whose it is.
	got, err := graphql[answer](ctx, c, operation{what: "find the token's own account"},
		"query { viewer { login databaseId } }", map[string]any{})
	if err == nil && got.Viewer.Login != "" {
		login := got.Viewer.Login
		if c.IsBot() {
			login = strings.TrimSuffix(login, "[bot]") + "[bot]"
		}
		return c.author(login, got.Viewer.DatabaseID), nil
	}
	if fixed && c.IsBot() {
		return c.author(work.JobBot, jobBotID), err
	}
	return work.Author{}, err
}

func (c *Client) author(login string, id int64) work.Author {
	host := strings.TrimPrefix(c.api.base.Hostname(), "api.")
	return work.Author{Name: login, Email: fmt.Sprintf("%d+%s@users.noreply.%s", id, login, host)}
}

// CreateCommit has GitHub make a commit of a tree that it has. It names no author, since only then does GitHub sign.
// No ref names the commit, so a repeated request does no harm.
func (c *Client) CreateCommit(ctx context.Context, message, tree string, parents []string) (string, error) {
	commit := &github.Commit{Message: &message, Tree: &github.Tree{SHA: &tree}}
	for _, parent := range parents {
		commit.Parents = append(commit.Parents, &github.Commit{SHA: &parent})
	}
	op := operation{what: "have GitHub sign the commit", needs: "contents: write"}
	made, err := call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (*github.Commit, *response, error) {
		return gh.Git.CreateCommit(ctx, c.owner, c.name, commit, nil)
	})
	return made.GetSHA(), err
}

// SetStatus sets a commit's work.StatusContext. The description is cut to what GitHub accepts.
func (c *Client) SetStatus(ctx context.Context, sha, state, description, targetURL string) error {
	description = fitDescription(description)
	status := &github.RepoStatus{Context: new(work.StatusContext), State: &state, Description: &description}
	if targetURL != "" {
		status.TargetURL = &targetURL
	}
	op := operation{what: "set the commit status", needs: "statuses: write"}
	_, err := callOnce(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (any, *response, error) {
		return gh.Repositories.CreateStatus(ctx, c.owner, c.name, sha, status)
	}, func() (any, bool, error) {
		now, err := c.Status(ctx, sha)
		return nil, now.State == state && now.Description == description && now.URL == targetURL, err
	})
	return err
}

// Status reads a commit's newest work.StatusContext. Its State is empty if it has none.
func (c *Client) Status(ctx context.Context, sha string) (work.Status, error) {
	for s, err := range c.statuses(ctx, sha) {
		if err != nil {
			return work.Status{}, err
		}
		if strings.EqualFold(s.GetContext(), work.StatusContext) {
			return work.Status{State: s.GetState(), Description: s.GetDescription(), URL: s.GetTargetURL()}, nil
		}
	}
	return work.Status{}, nil
}

// statuses yields those of a commit, newest first.
func (c *Client) statuses(ctx context.Context, sha string) iter.Seq2[*github.RepoStatus, error] {
	return items(ctx, c.api, operation{what: "read the commit status", needs: "statuses: read"},
		func(ctx context.Context, gh *github.Client, page paging) ([]*github.RepoStatus, *response, error) {
			return gh.Repositories.ListStatuses(ctx, c.owner, c.name, sha, &page)
		})
}

// fitDescription gives one line of at most 140 characters, none of them outside the Basic Multilingual Plane.
func fitDescription(text string) string {
	const longest = 140
	text = strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return -1
		}
		return r
	}, text)
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > longest {
		runes = append(runes[:longest-1], '…')
	}
	return string(runes)
}

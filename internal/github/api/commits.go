package api

import (
	"context"
	"fmt"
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

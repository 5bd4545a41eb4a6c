package api

import (
	"context"
	"iter"
	"strings"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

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

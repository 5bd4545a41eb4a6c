package api

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

// inert matches the Markdown in which a closing keyword closes nothing: code, and a template's comments.
var inert = regexp.MustCompile("(?s)<!--.*?(-->|$)|````+.*?(````+|$)|```.*?(```|$)|~~~.*?(~~~|$)|`[^`\n]*`")

// Claims gives, by issue, the open pull requests that say they close it, forks' included, oldest first.
func (c *Client) Claims(ctx context.Context) (map[int][]work.Pull, error) {
	repo := regexp.QuoteMeta(c.owner + "/" + c.name)
	closes := regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?::\s*|\s+)` +
		`(?:#|GH-|` + repo + `#|https?://[^/\s]+/` + repo + `/issues/)(\d+)\b`)
	pulls, err := c.listAllPulls(ctx, time.Time{}, github.PullRequestListOptions{State: "open"})
	claims := map[int][]work.Pull{}
	for _, pull := range pulls {
		// A title closes an issue once it is the subject of the merged commit.
		for _, match := range closes.FindAllStringSubmatch(pull.Title+"\n-\n"+inert.ReplaceAllString(pull.Body, "-"), -1) {
			issue, err := strconv.Atoi(match[1])
			counted := slices.ContainsFunc(claims[issue], func(p work.Pull) bool { return p.Number == pull.Number })
			if err == nil && !counted {
				claims[issue] = slices.Insert(claims[issue], 0, pull)
			}
		}
	}
	return claims, err
}

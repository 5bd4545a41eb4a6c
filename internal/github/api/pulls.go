package api

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

const (
	readPulls  = "pull-requests: read"
	writePulls = "pull-requests: write"
)

// Pull reads a pull request.
func (c *Client) Pull(ctx context.Context, number int) (work.Pull, error) {
	pull, err := c.getPull(ctx, number)
	found := toPull(pull.PullRequest)
	found.Stacked = pull.Stack != nil
	return found, err
}

// fullPull has what go-github does not know of.
type fullPull struct {
	*github.PullRequest
	Stack *struct{}
}

func (c *Client) getPull(ctx context.Context, number int) (fullPull, error) {
	op := operation{what: fmt.Sprintf("read pull request %d", number), needs: readPulls}
	return call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (fullPull, *response, error) {
		return get[fullPull](ctx, gh, fmt.Sprintf("repos/%s/%s/pulls/%d", c.owner, c.name, number))
	})
}

// PullsFrom lists the pull requests, open or not, whose head is a branch of this repository, newest first.
func (c *Client) PullsFrom(ctx context.Context, branch string) ([]work.Pull, error) {
	return c.listPulls(ctx, branch,
		github.PullRequestListOptions{State: "all", Head: c.owner + ":" + branch})
}

// SalvagePulls lists the pull requests from Salvage's branches, newest first: all that are open, and the closed
// ones that changed at or after since. GitHub cannot filter by prefix, so since is what spares a busy repository
// the reading of its whole history. The zero time reads it all.
func (c *Client) SalvagePulls(ctx context.Context, since time.Time) ([]work.Pull, error) {
	lists := []github.PullRequestListOptions{{State: "all"}}
	if !since.IsZero() {
		// In this order, one that closes between the two lists is in both and not in neither.
		lists = []github.PullRequestListOptions{{State: "open"}, {State: "closed", Sort: "updated", Direction: "desc"}}
	}
	all, err := c.listAllPulls(ctx, since, lists...)
	return slices.DeleteFunc(all, func(p work.Pull) bool {
		return p.Fork || !strings.HasPrefix(p.HeadBranch, work.BranchPrefix)
	}), err
}

// listPulls lists those from one of the repository's own branches.
func (c *Client) listPulls(ctx context.Context, head string, list github.PullRequestListOptions) ([]work.Pull, error) {
	all, err := c.listAllPulls(ctx, time.Time{}, list)
	return slices.DeleteFunc(all, func(p work.Pull) bool { return p.Fork || p.HeadBranch != head }), err
}

// listAllPulls merges lists. One that is sorted by update is read only as far back as since.
func (c *Client) listAllPulls(
	ctx context.Context, since time.Time, lists ...github.PullRequestListOptions,
) ([]work.Pull, error) {
	op := operation{what: "list pull requests", needs: readPulls}
	found := map[int]work.Pull{}
	for _, options := range lists {
		list := func(ctx context.Context, gh *github.Client, page paging) ([]*github.PullRequest, *response, error) {
			options.ListOptions = page
			return gh.PullRequests.List(ctx, c.owner, c.name, &options)
		}
		for item, err := range items(ctx, c.api, op, list) {
			if err != nil {
				return nil, err
			}
			if options.Sort == "updated" && item.GetUpdatedAt().Before(since.Truncate(time.Second)) {
				break
			}
			found[item.GetNumber()] = toPull(item)
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b work.Pull) int { return b.Number - a.Number }), nil
}

// CreateDraft opens a draft. If the two branches already have an open pull request it returns that one, as it is.
// Where drafts are refused it fails: a ready pull request would claim a review that nobody asked for.
func (c *Client) CreateDraft(ctx context.Context, title, body, head, base string) (work.Pull, error) {
	look := func() (work.Pull, bool, error) {
		pulls, err := c.listPulls(ctx, head,
			github.PullRequestListOptions{State: "open", Head: c.owner + ":" + head, Base: base})
		if len(pulls) == 0 {
			return work.Pull{}, false, err
		}
		return pulls[0], true, nil
	}
	op := operation{what: "open the draft pull request", needs: writePulls}
	pull, err := callOnce(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (work.Pull, *response, error) {
		pull, reply, err := gh.PullRequests.Create(ctx, c.owner, c.name,
			&github.NewPullRequest{Title: &title, Body: &body, Head: &head, Base: &base, Draft: new(true)})
		return toPull(pull), reply, err
	}, look)
	if refused(err, http.StatusUnprocessableEntity, "already exists") {
		if existing, found, lookErr := look(); found || lookErr != nil {
			return existing, lookErr
		}
	}
	return pull, err
}

// EditPull replaces a pull request's title and body.
func (c *Client) EditPull(ctx context.Context, number int, title, body string) error {
	return c.editPull(ctx, "edit", number, &github.PullRequest{Title: &title, Body: &body})
}

// ClosePull closes a pull request without merging it.
func (c *Client) ClosePull(ctx context.Context, number int) error {
	return c.editPull(ctx, "close", number, &github.PullRequest{State: new("closed")})
}

// RetargetPull changes the branch that an open pull request is to be merged into.
func (c *Client) RetargetPull(ctx context.Context, number int, base string) error {
	return c.editPull(ctx, "retarget", number, &github.PullRequest{Base: &github.PullRequestBranch{Ref: &base}})
}

func (c *Client) editPull(ctx context.Context, verb string, number int, change *github.PullRequest) error {
	op := operation{what: fmt.Sprintf("%s pull request %d", verb, number), needs: writePulls}
	_, err := call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (*github.PullRequest, *response, error) {
		return gh.PullRequests.Edit(ctx, c.owner, c.name, number, change)
	})
	return err
}

// AddLabels labels a pull request or an issue. GitHub creates the labels that do not exist.
func (c *Client) AddLabels(ctx context.Context, number int, labels []string) error {
	if len(labels) == 0 {
		return nil
	}
	op := operation{what: fmt.Sprintf("add labels to number %d", number), needs: writePulls}
	_, err := call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (any, *response, error) {
		// go-github's own method sends a bare list, which GitHub's description of the API does not allow.
		address := fmt.Sprintf("repos/%s/%s/issues/%d/labels", c.owner, c.name, number)
		return send[any](ctx, gh, http.MethodPost, address, map[string][]string{"labels": labels})
	})
	return err
}

// RequestReviewers asks for reviews from logins and from teams, which are written "org/team".
func (c *Client) RequestReviewers(ctx context.Context, number int, reviewers []string) error {
	if len(reviewers) == 0 {
		return nil
	}
	op := operation{what: fmt.Sprintf("request reviews of pull request %d", number), needs: writePulls}
	var wanted github.ReviewersRequest
	for _, reviewer := range reviewers {
		if _, team, ok := strings.Cut(reviewer, "/"); ok {
			wanted.TeamReviewers = append(wanted.TeamReviewers, team)
			op.advice = map[int]string{http.StatusUnprocessableEntity: "Check the names in pr_reviewers. " +
				"The job's token cannot see teams: they need an App or token that may read the organization's members."}
		} else {
			wanted.Reviewers = append(wanted.Reviewers, strings.TrimPrefix(reviewer, "@"))
		}
	}
	_, err := call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (*github.PullRequest, *response, error) {
		return gh.PullRequests.RequestReviewers(ctx, c.owner, c.name, number, wanted)
	})
	return err
}

func toPull(p *github.PullRequest) work.Pull {
	if p == nil {
		return work.Pull{}
	}
	head, base := p.GetHead(), p.GetBase()
	return work.Pull{
		Number: p.GetNumber(), NodeID: p.GetNodeID(), URL: p.GetHTMLURL(), Title: p.GetTitle(), Body: p.GetBody(),
		Author: p.GetUser().GetLogin(), Open: p.GetState() == "open", Draft: p.GetDraft(),
		// Lists leave out `merged`.
		Merged:     p.GetMerged() || p.MergedAt != nil,
		Fork:       head.GetRepo() == nil || head.GetRepo().GetID() != base.GetRepo().GetID(),
		HeadBranch: head.GetRef(), HeadSHA: head.GetSHA(), BaseBranch: base.GetRef(), ClosedAt: p.GetClosedAt().Time,
	}
}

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

package publish

import (
	"context"
	"net/url"
	"strings"
	"time"

	"salvage/internal/github/api"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// GitHub is the Destination with pull requests, issues and statuses.
type GitHub struct {
	forge             maskingForge
	links             work.RunLinks
	labels, reviewers []string
	// began is before the run read its tasks' histories.
	began time.Time
	// command is the comment that the run answers, if it answers one.
	command work.Comment
	// once names the run in the markers of what it posts only once.
	once string
}

// NewGitHub gives each new draft the labels, and asks the reviewers for it.
func NewGitHub(f Forge, secrets *redact.Secrets, links work.RunLinks, labels, reviewers []string) *GitHub {
	return &GitHub{
		forge: maskingForge{f, secrets}, links: links, labels: labels, reviewers: reviewers, began: time.Now(),
		once: links.Run,
	}
}

// Repeatable makes each attempt of the workflow's run edit the reply and the notice of the one before.
func (g *GitHub) Repeatable() { g.once, _, _ = strings.Cut(g.links.Run, "-") }

// Answer makes the run's verdict its reply to a command, where both belong in one conversation.
func (g *GitHub) Answer(command work.Comment) { g.command = command }

// OpenDraft claims no draft that it cannot see.
func (g *GitHub) OpenDraft(ctx context.Context, branch string) work.Pull {
	pulls, _ := g.forge.PullsFrom(ctx, branch)
	for _, pull := range pulls {
		if pull.Open {
			return pull
		}
	}
	return work.Pull{}
}

// Draft opens or updates the pull request. Failing that, it gives a link to open one.
func (g *GitHub) Draft(ctx context.Context, r work.Report, t work.Target) work.Delivery {
	describe := func(old string) string { return render.Description(r, g.links, old, g.forge.secrets.String) }
	d, body := r.Delivery, describe("")
	// Asking for a new draft also finds the open one, and is right if that was closed while the agent worked.
	pull, err := g.forge.CreateDraft(ctx, render.Title(r), body, d.Branch, t.BaseBranch)
	if err != nil && t.Draft != 0 {
		pull = g.OpenDraft(ctx, d.Branch)
	}
	if err != nil && !pull.Open {
		problem, compare := g.problem(err), url.URL{Path: "/compare/" + t.BaseBranch + "..." + d.Branch}
		problem.Fatal, d.CompareURL = true, g.links.RepoURL+compare.EscapedPath()+"?expand=1"
		return d.With(problem)
	}
	d.Pull, d.PullURL = pull.Number, pull.URL
	if pull.Body != body {
		d = g.noting(d, g.forge.EditPull(ctx, pull.Number, render.Retitle(pull.Title, r), describe(pull.Body)))
	}
	if pull.Number != t.Draft && len(g.labels) > 0 {
		d = g.noting(d, g.forge.AddLabels(ctx, pull.Number, g.labels))
	}
	if pull.Number != t.Draft && len(g.reviewers) > 0 {
		d = g.noting(d, g.forge.RequestReviewers(ctx, pull.Number, g.reviewers))
	}
	return d
}

// noting adds a request's failure, if there was one, which did no harm to the work.
func (g *GitHub) noting(d work.Delivery, err error) work.Delivery {
	if err == nil {
		return d
	}
	return d.With(g.problem(err))
}

func (g *GitHub) problem(err error) work.Problem {
	said := logs.Brief(g.forge.secrets, err.Error(), longestCause)
	return work.Problem{Kind: work.ProblemGitHub, What: "Salvage " + said, Remedy: api.Remedy(err)}
}

package forge

import (
	"context"
	"fmt"
	"net/url"

	"salvage/internal/text/logs"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// OpenDraft claims no draft that it cannot see.
func (g *GitHub) OpenDraft(ctx context.Context, branch string) work.Pull {
	pulls, _ := g.client.PullsFrom(ctx, branch)
	for _, pull := range pulls {
		if pull.Open {
			return pull
		}
	}
	return work.Pull{}
}

// Draft opens or updates the pull request. Failing that, it gives a link to open one.
func (g *GitHub) Draft(ctx context.Context, r work.Report, t work.Target) work.Delivery {
	if r.Task.PullBranch != "" { // a person's pull request keeps its own title and description
		r.Delivery.Pull, r.Delivery.PullURL = r.Task.Issue, fmt.Sprintf("%s/pull/%d", g.links.RepoURL, r.Task.Issue)
		return r.Delivery
	}
	describe := func(old string) string { return render.Description(r, g.links, old, g.secrets.String) }
	d, body := r.Delivery, describe("")
	// Asking for a new draft also finds the open one, and is right if that was closed while the agent worked.
	pull, err := g.client.CreateDraft(ctx, render.Title(r), body, d.Branch, t.BaseBranch)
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
		d = g.noting(d, g.client.EditPull(ctx, pull.Number, render.Retitle(pull.Title, r), describe(pull.Body)))
	}
	isNew := pull.Number != t.Draft
	if labels := g.Options.PRLabels; isNew && len(labels) > 0 {
		d = g.noting(d, g.client.AddLabels(ctx, pull.Number, labels))
	}
	if reviewers := g.Options.PRReviewers; isNew && len(reviewers) > 0 {
		d = g.noting(d, g.client.RequestReviewers(ctx, pull.Number, reviewers))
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
	said := logs.Brief(g.secrets, err.Error(), 600)
	return work.Problem{Kind: work.ProblemGitHub, What: "Salvage " + said, Remedy: fault.Remedy(err)}
}

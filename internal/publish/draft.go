package publish

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"salvage/internal/render"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// Publish puts a green commit on the task's branch and opens or updates its draft. The delivery names the branch only
// if the commit is on it. If the remote refuses some of the commit's files, it lists them and does nothing more.
func (p *Publisher) Publish(ctx context.Context, r work.Report) (work.Delivery, []work.LeftOut) {
	d, branch := r.Delivery, r.Task.Branch()
	if p.target.Obstacle != "" {
		return d.With(work.Problem{What: p.target.Obstacle, Remedy: "Fetch the work and merge it by hand.", Fatal: true}), nil
	}
	_, err := p.push(ctx, vault.Update{Ref: "refs/heads/" + branch, Old: p.target.BranchHead, New: r.Work.Commit})
	if failure, ok := errors.AsType[*vault.PushError](err); ok && len(failure.Moved) > 0 {
		if winner, open := p.openDraft(ctx, branch); open {
			p.target.Draft = winner.Number
		}
		return d.With(work.Problem{
			What:   fmt.Sprintf("Somebody else moved the branch %s while the agent worked, and their commits were not overwritten.", branch),
			Remedy: "Run the task again to carry this work onto the branch, or fetch it and merge it by hand.", Fatal: true,
		}), nil
	}
	if refused := p.refusedFiles(ctx, err, r.Base, r.Work.Commit); len(refused) > 0 {
		return d, refused
	}
	if err != nil {
		return d.With(p.pushProblem("The branch "+branch+" could not be pushed", err)), nil
	}
	d.Branch, d.Problems = branch, slices.Clone(d.Problems)
	for i, problem := range d.Problems {
		// The work has arrived, so an earlier push that failed has cost nothing.
		d.Problems[i].Fatal = problem.Fatal && !strings.HasPrefix(problem.What, unpreserved)
	}
	if p.Forge == nil {
		return d, nil
	}
	r.Delivery = d
	return p.draft(ctx, r), nil
}

func (p *Publisher) draft(ctx context.Context, r work.Report) work.Delivery {
	d, body := r.Delivery, p.Secrets.String(render.Draft(r, p.Site))
	// Asking for a new draft also finds the open one, and is right if that was closed while the agent worked.
	pull, err := p.Forge.CreateDraft(ctx, p.Secrets.String(render.Title(r)), body, d.Branch, p.target.BaseBranch)
	if err != nil && p.target.Draft != 0 {
		if open, found := p.openDraft(ctx, d.Branch); found {
			pull, err = open, nil
		}
	}
	if err != nil {
		problem := p.apiProblem(err)
		problem.Fatal, d.CompareURL = true, p.compareURL(d.Branch)
		return d.With(problem)
	}
	d.Pull, d.PullURL = pull.Number, pull.URL
	var failures []error
	if pull.Body != body {
		failures = append(failures, p.Forge.EditPull(ctx, pull.Number, render.Retitle(pull.Title, r), body))
	}
	if pull.Number != p.target.Draft && len(p.Labels) > 0 {
		failures = append(failures, p.Forge.AddLabels(ctx, pull.Number, p.Labels))
	}
	if pull.Number != p.target.Draft && len(p.Reviewers) > 0 {
		failures = append(failures, p.Forge.RequestReviewers(ctx, pull.Number, p.Reviewers))
	}
	return p.noting(d, failures...)
}

func (p *Publisher) compareURL(branch string) string {
	path := url.URL{Path: "/compare/" + p.target.BaseBranch + "..." + branch}
	return p.Site.RepoURL + path.EscapedPath() + "?expand=1"
}

func (p *Publisher) openDraft(ctx context.Context, branch string) (work.Pull, bool) {
	if p.Forge == nil {
		return work.Pull{}, false
	}
	pulls, _ := p.Forge.PullsFrom(ctx, branch) // a draft that cannot be seen is not claimed
	i := slices.IndexFunc(pulls, func(pull work.Pull) bool { return pull.Open })
	if i < 0 {
		return work.Pull{}, false
	}
	return pulls[i], true
}

// Delivered looks whether a run that was killed had already opened its draft. It changes nothing.
func (p *Publisher) Delivered(ctx context.Context, r work.Report) (work.Delivery, bool) {
	d := r.Delivery
	pull, open := p.openDraft(ctx, r.Task.Branch())
	d.Branch, d.Pull, d.PullURL = r.Task.Branch(), pull.Number, pull.URL
	return d, open && pull.HeadSHA == r.Work.Commit
}

// noting adds requests that failed without harm to the work.
func (p *Publisher) noting(d work.Delivery, failures ...error) work.Delivery {
	for _, err := range failures {
		if err != nil {
			d = d.With(p.apiProblem(err))
		}
	}
	return d
}

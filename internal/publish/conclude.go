package publish

import (
	"cmp"
	"context"
	"fmt"

	"salvage/internal/forge"
	"salvage/internal/render"
	"salvage/internal/work"
)

// Conclude sets the commit's status, posts the verdict and stores the record. Doing it twice posts nothing twice.
func (p *Publisher) Conclude(ctx context.Context, r work.Report) work.Delivery {
	if r.Outcome == work.Skipped {
		return r.Delivery
	}
	if p.Forge != nil {
		// A status says something of the commit, so the base, which stands in for no changes, must never get one.
		if r.Work.Commit != r.Base && (r.Ref != "" || r.Delivery.Branch != "") {
			state, description := render.Status(r.Evidence)
			err := p.Forge.SetStatus(ctx, r.Work.Commit, state, p.Secrets.String(description), p.Site.RunURL)
			r.Delivery = p.noting(r.Delivery, err)
		}
		r.Delivery = p.tell(ctx, r)
	}
	if err := p.pushOwn(ctx, func() (map[string]string, error) { return p.record(ctx, r) }); err != nil && !r.Broken() {
		problem := p.pushProblem("The record could not be stored, so the next run will not know of this one", err)
		problem.Fatal = false
		return r.Delivery.With(problem)
	}
	return r.Delivery
}

// tell puts the verdict where the task's people look: on its issue, else on its draft, else in an issue of its own.
func (p *Publisher) tell(ctx context.Context, r work.Report) work.Delivery {
	d, marker, body := r.Delivery, render.Marker(r.Task.Name), p.Secrets.String(render.Comment(r, p.Site))
	needsPerson := d.Pull == 0 && r.Outcome != work.Unchanged
	var failures []error
	// A draft's own body is its verdict, until a later run has something else to say.
	if number := cmp.Or(r.Task.Issue, p.target.Draft); number != 0 {
		comment, err := p.Forge.UpsertComment(ctx, number, marker, body)
		d.CommentURL, failures = comment.URL, append(failures, err)
		needsPerson = needsPerson && forge.IsNotFound(err)
	}
	if !needsPerson && !p.target.IssueOpen {
		return p.noting(d, failures...)
	}
	issue, err := p.ownIssue(ctx, marker, body)
	switch {
	case err != nil:
	case issue.Number == 0 && needsPerson:
		issue, err = p.Forge.CreateIssue(ctx, p.Secrets.String(render.IssueTitle(r)), body, marker)
	case issue.Number != 0 && !needsPerson:
		err = p.Forge.CloseIssue(ctx, issue.Number)
	}
	if d.Issue = issue.Number; needsPerson && issue.Number != 0 {
		d.CommentURL = issue.URL
	}
	return p.noting(d, append(failures, err)...)
}

// ownIssue writes the verdict into the issue that Salvage opened for the task. It gives the zero Issue if there is none.
func (p *Publisher) ownIssue(ctx context.Context, marker, body string) (work.Issue, error) {
	if number := p.target.OwnIssue; number != 0 {
		if err := p.Forge.EditIssue(ctx, number, body); !forge.IsNotFound(err) {
			return work.Issue{Number: number, URL: fmt.Sprintf("%s/issues/%d", p.Site.RepoURL, number)}, err
		}
	}
	issue, found, err := p.Forge.FindIssue(ctx, marker)
	if err != nil || !found {
		return work.Issue{}, err
	}
	return issue, p.Forge.EditIssue(ctx, issue.Number, body)
}

package intake

import (
	"context"
	"errors"

	"salvage/internal/deliver/publish"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// draft puts green work on its branch, unless an earlier try has and people have gone on from there.
func (d *delivery) draft(ctx context.Context, publisher *publish.Publisher, r work.Report, t work.Target) work.Report {
	for _, pull := range d.route.Status.Pulls {
		movedOn := pull.Number == d.earlier.Pull && pull.HeadSHA != r.Work.Commit
		if d.earlier.Run != "" && (movedOn || !pull.Open && pull.HeadSHA == r.Work.Commit) {
			r.Delivery.Branch, r.Delivery.Pull, r.Delivery.PullURL = r.Task.Branch(), pull.Number, pull.URL
			return r
		}
	}
	if t.PublishBlocker == "" && d.Prepare(ctx, r.Task, t.BaseBranch) {
		r = d.sign(ctx, publisher, r)
	}
	var refused publish.Refusal
	r.Delivery, refused = publisher.Publish(ctx, r)
	if len(refused.Files) > 0 {
		what := "GitHub refuses " + refused.Files[0].Path + " on the task's branch."
		r.Delivery = r.Delivery.With(work.Problem{Kind: work.ProblemUnpublished, What: what, Fatal: true})
	}
	if r.Delivery.Branch == "" {
		r.Outcome = work.Incomplete
		r.Reason = render.Undelivered(r)
	}
	return r
}

// sign leaves alone what an earlier try has had signed, or has put before people unsigned.
func (d *delivery) sign(ctx context.Context, publisher *publish.Publisher, r work.Report) work.Report {
	if made, _ := d.Router.Vault.Read().Details(ctx, r.Work.Commit); made.Signed { // unread, it is signed once more
		return r
	}
	if d.route.Status.Draft().HeadSHA == r.Work.Commit {
		r.Delivery = r.Delivery.With(publisher.Unsigned(errors.New("GitHub did not sign it when its draft was opened")))
		return r
	}
	signed, problem := publisher.Sign(ctx, r)
	if problem != nil {
		r.Delivery = r.Delivery.With(*problem)
	}
	r.Work, r.Evidence.Commit = signed, signed.Commit
	return r
}

package intake

import (
	"cmp"
	"context"
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/deliver/publish"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// mostAmendments bounds how often one piece is changed for a remote that keeps refusing it.
const mostAmendments = 6

// keep gives each piece its ref, and gives the report with the commits and refs that there are now.
func (d *delivery) keep(ctx context.Context, publisher *publish.Publisher, r work.Report, run string) work.Report {
	account := d.parcel.Task.Account
	own := d.piece(account.Work)
	var unpushed []*piece
	for _, p := range d.pieces {
		if ref := history.WorkRef(r.Task.Name, run, p.from.Label); d.past.Refs[ref] == p.Commit && d.earlier.Run != "" {
			p.ref = ref
		} else if pushed := d.push(ctx, publisher, r, own, p); pushed.Err != nil {
			r.Delivery, unpushed = r.Delivery.With(pushed.Problem), append(unpushed, p)
		}
		if p.ref != "" {
			r.Preserved = append(r.Preserved, p.ref)
			d.Console.Say("Preserved %.7s as %s.", p.Commit, p.ref)
		}
	}
	r = d.describe(ctx, r, own)
	if len(unpushed) > 0 && r.Delivery.Artifact != "" {
		what := "The files that were left out are in the run's artifact " + r.Delivery.Artifact + "."
		r.Delivery = r.Delivery.With(work.Problem{Kind: work.ProblemLeftOut, What: what})
		r.Delivery.Bundled = nil
	}
	for _, p := range unpushed {
		r.Delivery, _ = publisher.Bundle(ctx, r, p.from.Label, p.Commit) // the parcel's own artifact has it too
	}
	if r.Rewound != nil && account.Rest != "" {
		rest := d.piece(account.Rest)
		r.Rewound = &work.Rewind{Commit: rest.Commit, Ref: rest.ref}
		r.Rewound.Missing, _ = d.Router.Vault.Changes(ctx, own.Commit, rest.Commit) // a report without them is worth giving
	}
	for _, side := range account.SideWork {
		side.Ref = d.piece(side.Ref).ref
		r.SideWork = append(r.SideWork, side)
	}
	return r
}

// push preserves a piece, less any files that the remote refuses, and on a base that it takes.
func (d *delivery) push(ctx context.Context, to *publish.Publisher, r work.Report, own, p *piece) publish.Preserved {
	whole := *p
	for tries := 0; ; tries++ {
		pushed := to.Preserve(ctx, interim(r, own), p.from.Label, cmp.Or(p.Merged, p.base), p.Commit)
		if pushed.Err == nil {
			p.ref = pushed.Ref
			return pushed
		}
		if !pushed.Refused.Mendable() || tries == mostAmendments || d.amend(ctx, to, p, pushed.Refused) != nil {
			*p = whole
			return pushed
		}
	}
}

func (d *delivery) amend(ctx context.Context, to *publish.Publisher, p *piece, refused publish.Refusal) (err error) {
	v := d.Router.Vault
	if len(refused.Files) > 0 {
		p.changed, p.LeftOut = "GitHub refuses some of its files", slices.Concat(p.LeftOut, refused.Files)
		p.Tree, err = v.Revert(ctx, cmp.Or(p.Merged, p.base), p.Commit, work.PathsOf(refused.Files), nil)
	} else {
		first := p.base
		if p.Carry != nil {
			first = p.Carry.From
		}
		p.Tree, p.Carry, err = to.Carry(ctx, first, p.Snapshot)
		p.base, p.Merged = p.Carry.BaseOr(first), ""
		p.changed = cmp.Or(p.changed, "GitHub refuses the workflow files of its base")
	}
	if err != nil {
		return err
	}
	// With the first commit's date, another try comes to the same commit.
	made, err := v.Read().Details(ctx, p.Commit)
	if err == nil {
		parents := slices.DeleteFunc([]string{p.base, p.Merged}, func(parent string) bool { return parent == "" })
		p.Commit, err = v.CommitAt(ctx, made.Date, p.Tree, p.message, parents...)
	}
	return err
}

// interim is the report for a record that is the last word if this job is lost. It claims no verdict and no branch.
func interim(r work.Report, own *piece) work.Report {
	r.Outcome, r.Ending, r.Verdict, r.Evidence = work.Incomplete, work.Cancelled, work.Unverified, work.Evidence{}
	r.Reason, r.Base, r.Work, r.Ref = "The job that publishes did not get to its end.", own.base, own.Snapshot, own.ref
	return r
}

// describe puts a piece into a report. One that had to be changed, or met other gates, has no verdict.
func (d *delivery) describe(ctx context.Context, r work.Report, p *piece) work.Report {
	r.Base, r.Ref, r.Evidence.Commit = p.base, p.ref, p.Commit
	if p.Commit == "" {
		if d.parcel.Task.Account.Unchanged {
			r.Work.Commit, r.Evidence.Commit = p.base, p.base
		}
		return r
	}
	claimed := r.Work
	r.Work, r.Work.Place, r.Work.Apart = p.Snapshot, claimed.Place, claimed.Apart
	r.Work.LeftOut = slices.Concat(claimed.LeftOut, p.LeftOut)
	r.Work.Changes, _ = d.Router.Vault.Changes(ctx, r.Against(), p.Commit) // a report without them is worth giving
	r.Work.Lines = len(r.Work.Changes)
	if p.Carry != nil {
		r.Carries, r.Timeline = []work.Carry{*p.Carry}, append(slices.Clip(r.Timeline), render.Carried(*p.Carry))
	}
	why := p.changed
	switch {
	case why != "":
	case r.Work.Empty():
		why = "it changes nothing"
	case !ranGatesOf(r.Task, r.Evidence):
		why = otherGates
	default:
		return r
	}
	r.Outcome, r.Verdict, r.Warnings, r.Complete = work.Incomplete, work.Unverified, nil, false
	r.Evidence = work.Evidence{Commit: p.Commit, Verdict: r.Verdict, Detail: "the first job's verdict does not hold"}
	r.Reason = render.Undelivered(r)
	r.Delivery = r.Delivery.With(work.Problem{
		Kind: work.ProblemHandoff, What: "The work is kept with no draft, since " + why + ".",
		Remedy: "A sweep, or the command to continue, goes on from what is kept and verifies it. " +
			"The work as it was is in " + d.parcel.Place + ".",
	})
	return r
}

package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/deliver/handoff"
	"salvage/internal/deliver/publish"
	"salvage/internal/git/vault"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// delivery is one parcel on its way.
type delivery struct {
	*Receiver
	Repository
	request plan.Request
	parcel  handoff.Parcel
	past    history.History
	// earlier is the record of an earlier try at this parcel, if there was one.
	earlier history.Record

	pieces           []*piece
	route            plan.Route
	waits            plan.Skip
	moves, untrusted bool
}

func (d *delivery) run(ctx context.Context) (work.Report, error) {
	task, account := d.request.Task, d.parcel.Task.Account
	if account == nil {
		reason := "Only its draft's target was to change."
		return work.Report{Task: task, Facts: work.Facts{Outcome: work.Skipped, Reason: reason}}, d.settle(ctx)
	}
	report := account.Report(task, d.Links)
	if d.earlier.Delivered || d.earlier.Run != "" && d.earlier.Run != d.past.Last().Run {
		d.Console.Say("%s has been delivered already.", task.Name)
		return d.recall(ctx, report), nil
	}
	d.Prepare(ctx, task, "")
	if err := d.unpack(ctx); err != nil {
		return work.Report{}, err
	}
	unrouted := d.findRoute(ctx)
	if report.Outcome == work.Skipped {
		return report, nil
	}
	own := d.piece(account.Work)
	target := d.target(own.Commit)
	if unrouted == nil && report.Outcome.Delivered() {
		target.PublishBlocker, unrouted = d.misfit(ctx, own)
	}
	if unrouted != nil {
		target.PublishBlocker = "No draft was opened: " + fault.Explain(unrouted)
	}
	target.Parent = d.footing(target.Parent, own)
	report.BaseBranch, report.IssueIsPull, report.Parent = target.BaseBranch, target.IssueIsPull, target.Parent
	report.Untrusted = report.Untrusted || d.untrusted

	publisher := publish.New(d.Publishing, target)
	publisher.GoOn(d.past)
	report = d.keep(ctx, publisher, report, target.Run)
	if report.Outcome.Delivered() {
		report = d.draft(ctx, publisher, report, target)
	}
	d.twins[own.from.Commit] = report.Work.Commit
	report.Delivery = publisher.Announce(ctx, report)
	return report, nil
}

// unpack makes the parcel's commits. It writes nothing to the remote.
func (d *delivery) unpack(ctx context.Context) error {
	if len(d.parcel.Task.Pieces) == 0 {
		return nil
	}
	m := maker{
		vault: d.Router.Vault, twins: d.twins, exclude: d.Backlog.Tasks.Options.Exclude,
		message: func(subjects []string) string { return d.Publishing.Message(d.request.Task, subjects) },
	}
	file, err := d.parcel.OpenBundle()
	if err != nil {
		return err
	}
	defer file.Close()
	m.bundle, err = m.vault.Unbundle(ctx, file)
	if err != nil {
		return d.refusal(fmt.Errorf("its bundle cannot be used: %w", err))
	}
	defer m.bundle.Close()
	for _, from := range d.parcel.Task.Pieces {
		p, err := m.make(ctx, from)
		if err != nil {
			return d.refusal(err)
		}
		d.pieces = append(d.pieces, &p)
	}
	for _, p := range d.pieces {
		p.Commit = d.pushedBefore(ctx, p)
	}
	return nil
}

// refusal blames the parcel, unless the remote was out of reach.
func (d *delivery) refusal(err error) error {
	if vault.CauseOf(err) == vault.Unreachable {
		return fmt.Errorf("fetch what the work of %s stands on: %w", d.request.Task.Name, err)
	}
	return fault.Refusal(d.parcel.Refuse(err))
}

// pushedBefore gives the commit that an earlier try has pushed for a piece, which GitHub may have signed, or else
// its own.
func (d *delivery) pushedBefore(ctx context.Context, p *piece) string {
	v := d.Router.Vault
	pushed := d.past.Refs[history.WorkRef(d.past.Slug, d.earlier.Run, p.from.Label)]
	if d.earlier.Run == "" || pushed == "" || pushed == p.Commit || v.FetchOnTop(ctx, pushed) != nil {
		return p.Commit
	}
	own, err := v.Read().Details(ctx, p.Commit)
	theirs, unread := v.Read().Details(ctx, pushed)
	if errors.Join(err, unread) != nil || !own.SameWork(theirs) {
		return p.Commit
	}
	return pushed
}

// piece gives an empty one for no label.
func (d *delivery) piece(label string) *piece {
	if i := slices.IndexFunc(d.pieces, func(p *piece) bool { return p.from.Label == label }); i >= 0 {
		return d.pieces[i]
	}
	return &piece{base: d.route.Base}
}

// recall gives the report of a parcel that has been delivered, as its record has it.
func (d *delivery) recall(ctx context.Context, r work.Report) work.Report {
	e, v := d.earlier, d.Router.Vault
	if e.Verdict != r.Verdict {
		r.Evidence, r.Warnings = work.Evidence{Verdict: e.Verdict}, nil
	}
	r.Outcome, r.Verdict, r.Reason, r.Base, r.BaseBranch = e.Outcome, e.Verdict, e.Reason, e.Base, e.BaseBranch
	r.Work.Commit, r.Work.Merged, r.Evidence.Commit, r.Ref = e.Commit, e.Merged, e.Commit, e.Ref
	r.Delivery.Branch, r.Delivery.Pull, r.Delivery.Issue = e.Branch, e.Pull, e.OwnIssue
	if e.Pull != 0 {
		r.Delivery.PullURL = fmt.Sprintf("%s/pull/%d", d.Links.RepoURL, e.Pull)
	}
	r.Preserved = slices.DeleteFunc(d.past.RefsOf(e.Run), func(ref string) bool {
		return ref == history.RecordRef(e.Task, e.Run)
	})
	// The next parcel may stand on this one.
	if e.Ref != "" && v.EnsureCommit(ctx, e.Commit, e.Commit, 2) == nil {
		r.Work.Tree = v.Read().Resolve(ctx, e.Commit+"^{tree}")
		r.Work.Changes, _ = v.Changes(ctx, r.Against(), e.Commit) // only a reply shows them
		for _, p := range d.parcel.Task.Pieces {
			if p.Label == d.parcel.Task.Account.Work {
				d.twins[p.Commit] = e.Commit
			}
		}
	}
	return r
}

package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/deliver/handoff"
	"salvage/internal/git/vault"
	"salvage/internal/task/engine"
	"salvage/internal/task/policy"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// delivery is one parcel on its way.
type delivery struct {
	*Receiver
	request plan.Request
	parcel  handoff.Parcel
	account *handoff.Account
	past    history.History
	// earlier is the record of an earlier try at this parcel, if there was one.
	earlier history.Record
	pieces  []handoff.Remade
	at      backlog.Location
}

// parcelTime bounds one delivery, so that no parcel can keep the others waiting for ever.
const parcelTime = 30 * time.Minute

// deliver takes one parcel through the engine. If it fails with a handoff.Refusal, it has written nothing of that
// parcel. A signal does not stop it.
func (r *Receiver) deliver(ctx context.Context, request plan.Request, parcel handoff.Parcel) (work.Report, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), parcelTime)
	defer cancel()
	task := request.Task
	d := &delivery{Receiver: r, request: request, parcel: parcel, account: parcel.Task.Account}
	if claimed := parcel.Task.Issue; claimed != task.Issue && d.account != nil {
		const foreign = "it is for issue %d, which this job was not given for that task; give both jobs the same tasks"
		return work.Report{}, fault.Refusal(parcel.Refuse(fmt.Errorf(foreign, claimed)))
	}
	if err := r.catchUp(ctx); err != nil {
		return work.Report{}, err
	}
	d.past = r.Backlog.History.Of(task.Name)
	if i := slices.IndexFunc(d.past.Records, func(e history.Record) bool { return e.Parcel == parcel.ID }); i >= 0 {
		d.earlier = d.past.Records[i]
	}

	laterRunFollowed := d.earlier.Run != "" && d.earlier.Run != d.past.Last().Run
	switch {
	case d.past.Discarded(parcel.ID):
		r.Backlog.Console.Say("%s has been delivered already, and discarded since.", task.Name)
		return work.SkippedReport(task, "Its work has been discarded."), nil
	case d.account == nil:
		return work.SkippedReport(task, "Only its draft's target was to change."), d.retargetOnly(ctx)
	case d.earlier.Delivered || laterRunFollowed:
		r.Backlog.Console.Say("%s has been delivered already.", task.Name)
		return d.recall(ctx), nil
	}
	return d.enterEngine(ctx)
}

// told returns what the first job says of the task.
func (d *delivery) told() work.Report {
	return d.parcel.Report(d.request.Task, d.Results.Links, d.Backlog.Tasks.Options.Handoff)
}

func (d *delivery) enterEngine(ctx context.Context) (work.Report, error) {
	d.Preflight.NameAuthor(ctx)
	if err := d.unpack(ctx); err != nil {
		return work.Report{}, err
	}
	unlocated := d.locate(ctx)
	told := d.told()
	if told.Outcome == work.Skipped {
		return told, nil
	}
	own := d.piece(d.account.Work)
	target := d.target(ctx, own, unlocated)

	input := policy.TaskInput{
		Task: told.Task, Base: own.Base, Start: own.Base, Upstream: target.Upstream, Received: d.received(told, target),
		Clock: policy.Clock{Deadline: time.Now().Add(parcelTime), Allowed: parcelTime},
	}
	if told.Outcome.Delivered() && target.PublishBlocker == "" {
		input.Sign = d.needsSigning(ctx, input, own)
	}
	job := engine.Job{State: policy.Begin(input, time.Now()), Target: target, Tree: engine.NoTree{}}
	report, _ := d.Engine.Run(context.WithoutCancel(ctx), job)
	d.delivered[own.From.Commit] = report.Work.Commit
	for i, problem := range report.Delivery.Problems {
		if problem.MayPass() && problem.Fatal {
			report.Delivery.Problems[i].Remedy = strings.TrimSpace(problem.Remedy + " " + handoff.RunAgain)
		}
	}
	return report, nil
}

// unpack makes the parcel's commits. Where an earlier try has pushed one, which GitHub may have signed, it takes that.
func (d *delivery) unpack(ctx context.Context) (err error) {
	v, task := d.Backlog.Vault, d.told().Task
	d.pieces, err = handoff.Unpacker{
		Vault: v, Delivered: d.delivered, Exclude: d.Backlog.Tasks.Options.Exclude,
		Message: func(theirs string) string { return d.Publishing.Message(render.WordsIn(theirs, task)) },
	}.Unpack(ctx, d.parcel)
	if vault.CauseOf(err) == vault.Unreachable {
		return fmt.Errorf("fetch what the work of %s stands on: %w", task.Name, err)
	} else if err != nil {
		return fault.Refusal(d.parcel.Refuse(err))
	}
	for i, piece := range d.pieces {
		pushed := d.past.Refs[history.WorkRef(d.past.Slug, d.earlier.Run, piece.From.Label)]
		if d.earlier.Run == "" || pushed == "" || pushed == piece.Commit || v.FetchOnTop(ctx, pushed) != nil {
			continue
		}
		own, err := v.Read().Details(ctx, piece.Commit)
		theirs, unread := v.Read().Details(ctx, pushed)
		if errors.Join(err, unread) == nil && own.SameWork(theirs) {
			d.pieces[i].Commit = pushed
		}
	}
	return nil
}

// idOf returns the place of the piece with a label, counting from 1, or 0 if there is none.
func (d *delivery) idOf(label string) policy.ID {
	return policy.ID(1 + slices.IndexFunc(d.pieces, func(p handoff.Remade) bool { return p.From.Label == label }))
}

// piece returns the one with a label, or else an empty one on the task's base.
func (d *delivery) piece(label string) handoff.Remade {
	if id := d.idOf(label); id != 0 {
		return d.pieces[id-1]
	}
	return handoff.Remade{Base: d.at.Base}
}

// received returns the first job's word together with the commits that this job has made.
func (d *delivery) received(told work.Report, target work.Target) *policy.Received {
	got := &policy.Received{
		Facts: told.Facts, Details: told.Details, Delivery: told.Delivery, SideWork: d.account.SideWork,
		Work: d.idOf(d.account.Work), Rest: d.idOf(d.account.Rest), Rewound: d.account.Rewound,
		NoWork: told.Work, Place: d.parcel.Place,
	}
	got.Untrusted = got.Untrusted || d.at.Untrusted
	if d.account.Unchanged {
		got.NoWork.Commit = d.at.Base
	}
	for _, remade := range d.pieces {
		piece := policy.Piece{Snapshot: remade.Snapshot, Label: remade.From.Label}
		if ref := history.WorkRef(told.Task.Name, target.Run, piece.Label); target.EarlierRefs[ref] == piece.Commit {
			piece.Ref = ref
		}
		got.Pieces = append(got.Pieces, piece)
	}
	if got.Work == 0 {
		return got
	}

	own := &got.Pieces[got.Work-1]
	own.Place, own.Apart, own.LeftOut = told.Work.Place, told.Work.Apart, slices.Concat(told.Work.LeftOut, own.LeftOut)
	switch changed := d.pieces[got.Work-1].Changed; {
	case changed != "":
		got.VerdictLost = changed
	case own.Empty():
		got.VerdictLost = "it changes nothing"
	case !handoff.RanGatesOf(told.Task, told.Evidence):
		got.VerdictLost = handoff.OtherGates
	case told.Outcome.Delivered():
		d.noteEarlierDraft(&got.Delivery, own.Commit)
	}
	return got
}

// noteEarlierDraft names the draft that an earlier try has opened, if people have gone on from there: they have pushed
// to it, merged it or closed it. It is then not published again.
func (d *delivery) noteEarlierDraft(delivery *work.Delivery, commit string) {
	for _, pull := range d.at.Status.Pulls {
		pushedTo := pull.Number == d.earlier.Pull && pull.HeadSHA != commit
		dealtWith := !pull.Open && pull.HeadSHA == commit
		if d.earlier.Run != "" && (pushedTo || dealtWith) {
			delivery.Branch, delivery.Pull, delivery.PullURL = d.request.Task.Branch(), pull.Number, pull.URL
			return
		}
	}
}

// needsSigning leaves alone what an earlier try has had signed, or has put before people unsigned.
func (d *delivery) needsSigning(ctx context.Context, input policy.TaskInput, own handoff.Remade) bool {
	if input.Received.Delivery.Branch != "" || !d.Preflight.MustSign(ctx, input.Task, d.at.Target.BaseBranch) {
		return false
	}
	if made, _ := d.Backlog.Vault.Read().Details(ctx, own.Commit); made.Signed { // unread, it is signed once more
		return false
	}
	if d.at.Status.Draft().HeadSHA != own.Commit {
		return true
	}
	unsigned := d.Publishing.Unsigned(errors.New("GitHub did not sign it when its draft was opened"))
	input.Received.Delivery = input.Received.Delivery.With(unsigned)
	return false
}

// recall returns the report of a parcel that has been delivered, as its record has it.
func (d *delivery) recall(ctx context.Context) work.Report {
	told, v := d.told(), d.Backlog.Vault
	r := d.earlier.Report(told.Task)
	if r.Verdict == told.Verdict {
		r.Details = told.Details
		r.Evidence.Commit = r.Work.Commit
	}
	r.Work.LeftOut, r.Delivery.Problems = told.Work.LeftOut, told.Delivery.Problems
	if r.Delivery.Pull != 0 {
		r.Delivery.PullURL = fmt.Sprintf("%s/pull/%d", d.Results.Links.RepoURL, r.Delivery.Pull)
	}
	r.Preserved = slices.DeleteFunc(d.past.RefsOf(d.earlier.Run), func(ref string) bool {
		return ref == history.RecordRef(d.earlier.Task, d.earlier.Run)
	})
	if r.Ref == "" || v.EnsureCommit(ctx, r.Work.Commit, r.Work.Commit, 2) != nil {
		return r
	}
	r.Work.Tree = v.Read().Resolve(ctx, r.Work.Commit+"^{tree}")
	r.Work.Changes, _ = v.Changes(ctx, r.Against(), r.Work.Commit) // only a reply shows them
	// The next parcel may stand on this one.
	for _, piece := range d.parcel.Task.Pieces {
		if piece.Label == d.account.Work {
			d.delivered[piece.Commit] = r.Work.Commit
		}
	}
	return r
}

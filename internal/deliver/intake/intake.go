// Package intake delivers what another job has handed over. It runs nothing, and of a parcel it believes only what the
// gates said and how the agent ended. The task, its base and its target are found here, and every commit is made here.
package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/deliver/handoff"
	"salvage/internal/deliver/publish"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Repository is the remote as it is at one moment.
type Repository struct {
	Backlog    backlog.Backlog
	Router     backlog.Router
	Publishing publish.Config
	// Admit is asked only whether code is a fork's.
	Admit func(ctx context.Context, o workspace.Origin) (workspace.Permit, error)
	// Prepare names the author of commits, and reports whether a task's is to be signed.
	Prepare func(ctx context.Context, task work.Task, baseBranch string) bool
}

// Receiver delivers the parcels of an inbox.
type Receiver struct {
	Inbox *handoff.Inbox
	// Look gives the repository as it is now, since each delivery may be the footing of the next.
	Look    func(ctx context.Context) (Repository, error)
	Links   work.RunLinks
	Console *logs.Console

	// twins gives the commit that was delivered for each of the other job's.
	twins map[string]string
}

// ErrNoParcel says that the other job has not run a task.
var ErrNoParcel = errors.New("the job that runs the agent has handed over nothing for it")

// parcelTime bounds one delivery, so that no parcel can keep the others waiting for ever.
const parcelTime = 30 * time.Minute

// Deliver delivers the parcels of a task that this job was given. If it fails with a handoff.Refusal, it has written
// nothing of that parcel. A signal does not stop it.
func (r *Receiver) Deliver(ctx context.Context, request plan.Request) (report work.Report, err error) {
	slug, step := work.Slug(request.Task.Name), r.Inbox.LastStep()
	parcels := r.Inbox.Take(slug)
	for _, parcel := range parcels {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), parcelTime)
		report, err = r.deliver(ctx, request, parcel)
		if cancel(); err != nil {
			return report, err
		}
	}
	if len(parcels) > 0 {
		return report, nil
	}
	if i := slices.IndexFunc(step.Skipped, func(s handoff.Skipped) bool { return s.Slug == slug }); i >= 0 {
		skipped := step.Skipped[i]
		return work.Report{
			Task: request.Task, Fate: skipped.Fate,
			Facts: work.Facts{Outcome: work.Skipped, Reason: skipped.Reason},
		}, nil
	}
	return report, cmp.Or(fault.Refusal(r.Inbox.Refusal(slug)), r.missing())
}

func (r *Receiver) missing() error {
	if failure := r.Inbox.LastStep().Failure; failure != "" {
		return fault.Refuse("the job that runs the agent says: %s", failure)
	}
	return fault.Refuse("%w; see its log", ErrNoParcel)
}

func (r *Receiver) deliver(ctx context.Context, request plan.Request, parcel handoff.Parcel) (work.Report, error) {
	task := request.Task
	if claimed := parcel.Task.Issue; claimed != task.Issue && parcel.Task.Account != nil {
		const foreign = "it is for issue %d, which this job was not given for that task; give both jobs the same tasks"
		return work.Report{}, fault.Refusal(parcel.Refuse(fmt.Errorf(foreign, claimed)))
	}
	repo, err := r.Look(ctx)
	if err != nil {
		return work.Report{}, err
	}
	if r.twins == nil {
		r.twins = map[string]string{}
	}
	d := &delivery{Receiver: r, Repository: repo, request: request, parcel: parcel}
	d.past = repo.Backlog.History.Of(task.Name)
	if i := slices.IndexFunc(d.past.Records, func(e history.Record) bool { return e.Parcel == parcel.ID }); i >= 0 {
		d.earlier = d.past.Records[i]
	}
	return d.run(ctx)
}

// OnlyMove is for a draft that has to leave its footing, and that no job has carried. It retargets the draft, so that
// nobody merges it into a branch that is done with, and always gives an error that says what is left to do.
func (r *Receiver) OnlyMove(ctx context.Context, request plan.Request) error {
	repo, err := r.Look(ctx)
	if err != nil {
		return err
	}
	status, err := repo.Router.Tracker.Status(ctx, request.Task.Name)
	if err == nil {
		_, err = repo.Router.Move(ctx, repo.mover(), *request.StackBase, status)
	}
	return cmp.Or(err, fault.Refusal(work.ErrNotCarried))
}

func (r Repository) mover() publish.Mover {
	return publish.Mover{Config: r.Publishing, History: r.Backlog.History}
}

// Verify gives the other job's verdict on a commit with the same tree.
func (r *Receiver) Verify(ctx context.Context, request verify.Request) (work.Evidence, error) {
	repo, err := r.Look(ctx)
	if err != nil {
		return work.Evidence{}, err
	}
	step, tree := r.Inbox.LastStep(), repo.Router.Vault.Read().Resolve(ctx, request.Commit+"^{tree}")
	switch i := slices.IndexFunc(step.Verdicts, func(v handoff.Verdict) bool { return v.Tree == tree }); {
	case i < 0 && (step.Failure != "" || len(r.Inbox.Steps) == 0):
		return work.Evidence{}, r.missing()
	case i < 0:
		return work.Evidence{}, fault.Refuse("the head or its base has moved since the gates ran; comment again")
	case !ranGatesOf(request.Task, step.Verdicts[i].Evidence):
		return work.Evidence{}, fault.Refuse("%s; comment again", otherGates)
	default:
		evidence := step.Verdicts[i].Evidence
		evidence.Commit = request.Commit
		return evidence, nil
	}
}

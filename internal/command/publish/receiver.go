package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/command/preflight"
	"salvage/internal/deliver/handoff"
	"salvage/internal/deliver/publish"
	"salvage/internal/github/artifact"
	"salvage/internal/task/engine"
	"salvage/internal/task/verify"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Receiver stands in for the agent and the gates, with what the jobs before have handed over.
type Receiver struct {
	Backlog    backlog.Backlog
	Preflight  *preflight.Preflight
	Publishing publish.Config
	Engine     *engine.Engine
	Results    *command.Results

	found *handoff.Found
	inbox *handoff.Inbox
	// delivered gives the commit that was delivered for each of the other job's.
	delivered map[string]string
	// wrote says that the remote has changed since the history was read.
	wrote bool
}

// Collect reads the handoff's folder and the run's artifacts. The caller closes the receiver, also after an error.
func (r *Receiver) Collect(ctx context.Context) (err error) {
	options, console := r.Backlog.Tasks.Options, r.Backlog.Console
	r.delivered = map[string]string{}
	r.found, err = handoff.ReadFolder(r.Results.Process.Locate(options.Handoff), options.Handoff)
	if err != nil {
		return fault.Refuse("%s: the folder %s cannot be read: %w", options.Spell("handoff"), options.Handoff, err)
	}
	err = r.found.AddArtifacts(ctx, r.Results.Host.Job().Artifacts, r.Results.Folder.Private())
	r.inbox = r.found.Inbox(options.JobIndex)
	if err != nil && !errors.Is(err, artifact.ErrUnavailable) {
		if r.inbox.Empty() {
			return fmt.Errorf("%w. %s", err, handoff.RunAgain)
		}
		console.Warn("Only what is in %s is delivered, since Salvage could not %v", options.Handoff, err)
	}
	if err := r.Preflight.CheckSigning(); err != nil {
		console.Warn("%v", err)
	}
	return nil
}

// Close ends the reading of bundles, if any were collected.
func (r *Receiver) Close() {
	if r.found != nil {
		r.found.Close()
	}
}

var errNoParcel = errors.New("the job that runs the agent has handed over nothing for it")

// ErrOnlyRetargeted is about a draft that had to be restacked, and that no job before has run the gates on.
var ErrOnlyRetargeted = errors.New("it is retargeted, but restacking it takes the gates, which this job does not run")

// Run delivers what the job before has made of a comment's command. A draft that has to be restacked is retargeted even
// if nothing was handed over, so that nobody merges it into a branch that is done with.
func (r *Receiver) Run(ctx context.Context, request plan.Request) (work.Report, error) {
	report, err := r.receive(ctx, request)
	if mustRestack := request.StackBase != nil && request.StackBase.Restack; !mustRestack || !errors.Is(err, errNoParcel) {
		return report, err
	}
	err = r.catchUp(ctx)
	if err == nil {
		_, err = r.Backlog.Locate(ctx, request)
	}
	return report, cmp.Or(err, fault.Refusal(ErrOnlyRetargeted))
}

// catchUp reads the history again before a write, since each delivery may be what the next stands on.
func (r *Receiver) catchUp(ctx context.Context) (err error) {
	if r.wrote {
		err = r.Backlog.Reload(ctx)
	}
	r.wrote = true
	return err
}

// receive delivers a task's parcels, and counts what came of that.
func (r *Receiver) receive(ctx context.Context, request plan.Request) (work.Report, error) {
	parcels := r.inbox.Take(work.Slug(request.Task.Name))
	if len(parcels) == 0 {
		return r.receiveSkip(request.Task)
	}
	var report work.Report
	var err error
	for i := 0; i < len(parcels) && err == nil; i++ {
		report, err = r.deliver(ctx, request, parcels[i])
	}
	switch _, refused := errors.AsType[handoff.Refusal](err); {
	case err == nil && report.Outcome == work.Skipped:
		r.Results.AddSkipped(report, plan.Skip{})
	case err == nil:
		r.Results.AddDelivered(r.Results.Show(report))
	case refused:
		r.refuse(request.Task, err)
	default:
		failed := work.SkippedReport(request.Task, "Its work could not be delivered.")
		failed.Delivery.Problems = []work.Problem{{
			Kind: work.ProblemUnpublished, What: render.Sentence(fault.Explain(err)), Remedy: handoff.RunAgain, Fatal: true,
		}}
		r.Results.AddDelivered(r.Results.Show(failed))
	}
	return report, err
}

// receiveSkip returns the reason that the job before gave for a task with no parcel.
func (r *Receiver) receiveSkip(task work.Task) (work.Report, error) {
	slug := work.Slug(task.Name)
	for _, skipped := range r.inbox.LastStep().Skipped {
		if skipped.Slug == slug {
			report := work.SkippedReport(task, skipped.Reason)
			report.Fate = skipped.Fate
			r.Results.AddSkipped(report, plan.Skip{})
			return report, nil
		}
	}
	return work.Report{}, cmp.Or(fault.Refusal(r.inbox.Refusal(slug)), r.whyMissing())
}

func (r *Receiver) whyMissing() error {
	if failure := r.inbox.LastStep().Failure; failure != "" {
		return fault.Refuse("the job that runs the agent says: %s", failure)
	}
	return fault.Refuse("%w; see its log", errNoParcel)
}

// firstJobsCode returns the exit code that the jobs before have left to this one, and says which of them never ended.
func (r *Receiver) firstJobsCode() (code int) {
	for _, step := range r.inbox.Steps {
		if step.Step.Unfinished {
			r.Backlog.Console.Error("The job that ran the agent, in run %s, ended before it had handed everything over. "+
				"What it did after its last backup is lost; see its log.", step.Run)
		}
		if step.Step.Unfinished || step.Step.Incomplete {
			code = work.ExitIncomplete
		}
	}
	return code
}

// RefuseRest refuses the parcels that were found broken, and those that nobody has taken.
func (r *Receiver) RefuseRest() {
	if r.inbox == nil { // nothing was collected
		return
	}
	refusals := slices.Clone(r.inbox.Refusals)
	for _, slug := range r.inbox.Slugs() {
		foreign := errors.New("this job was not given that task; give both jobs the same tasks, name and event")
		refusals = append(refusals, r.inbox.Take(slug)[0].Refuse(foreign))
	}
	for _, refusal := range refusals {
		r.refuse(work.Task{Name: cmp.Or(refusal.Slug, "handoff")}, refusal)
	}
}

func (r *Receiver) refuse(task work.Task, why error) {
	r.Backlog.Console.Error("%v", why)
	r.Results.AddSkipped(work.SkippedReport(task, render.Sentence(why.Error())), plan.Skip{Reason: plan.CannotStart})
}

// VerifyStored returns the verdict that the job before found on a commit with the same tree.
func (r *Receiver) VerifyStored(ctx context.Context, s verify.Stored) (work.Evidence, error) {
	step, tree := r.inbox.LastStep(), r.Backlog.Vault.Read().Resolve(ctx, s.Commit+"^{tree}")
	i := slices.IndexFunc(step.Verdicts, func(v handoff.Verdict) bool { return v.Tree == tree })
	switch {
	case i < 0 && (step.Failure != "" || len(r.inbox.Steps) == 0):
		return work.Evidence{}, r.whyMissing()
	case i < 0:
		return work.Evidence{}, fault.Refuse("the head or its base has moved since the gates ran; comment again")
	case !handoff.RanGatesOf(s.Task, step.Verdicts[i].Evidence):
		return work.Evidence{}, fault.Refuse("%s; comment again", handoff.OtherGates)
	}
	evidence := step.Verdicts[i].Evidence
	evidence.Commit = s.Commit
	return evidence, nil
}

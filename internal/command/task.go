package command

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/engine"
	"salvage/internal/task/policy"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/text/render"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// TaskRunner takes tasks from their bases to their verdicts, for a run and for the bot.
type TaskRunner struct {
	Preflight *Preflight
	Router    backlog.Router
	// Place finds the footing of a request that no sweep has placed.
	Place     func(ctx context.Context, r plan.Request) (plan.Request, error)
	Mover     Mover
	Workspace *workspace.Workspace
	Verifier  *verify.Verifier
	Engine    *engine.Engine
	Results   *Results
	Console   *logs.Console
	Clock     policy.Clock
	// MaxWait is for all of the run's tasks together.
	MaxWait time.Duration
}

// Run fails only before the agent has started. A task that has to wait is skipped, and leaves no record.
func (t TaskRunner) Run(ctx context.Context, r plan.Request) (work.Report, error) {
	agent, noAgent := t.Preflight.agentFor(r.Task)
	if noAgent != nil && !r.Update {
		return work.Report{}, noAgent
	}
	job, err := t.job(ctx, r)
	if why, ok := errors.AsType[needless](err); ok {
		t.Console.Say("Skipping %s. %s", r.Task.Name, render.Skip(r.Task, why.Skip))
		t.Results.skip(r.Task, why.Skip)
		return t.Results.Reports[len(t.Results.Reports)-1], nil
	}
	switch {
	case err != nil || !job.State.TimeForAgent():
	case noAgent != nil && job.State.Conflicts().Any():
		err = fault.Refuse("the conflicts in %s take an agent: %w", spell.Few(job.State.Conflicts().Conflicting), noAgent)
	case noAgent != nil: // a clean merge can do without
		job.State.Task.Policy.Repairs = 0
	default:
		err = t.Preflight.getReady(ctx, agent, r.Task, plan.Route{Base: job.State.Base, Target: job.Target})
	}
	if err != nil {
		return work.Report{}, err
	}
	job.Agent, job.State.MustDeclare = agent, !r.Update && agent.IsPreset()
	job.State.Sign = job.State.TimeForAgent() && t.Preflight.Authorship.Prepare(ctx, r.Task, job.Target.BaseBranch)
	return t.Results.show(t.Engine.Run(ctx, job)), nil
}

func (t TaskRunner) job(ctx context.Context, r plan.Request) (engine.Job, error) {
	pull, err := t.Router.Tracker.PullOf(ctx, r.Task.Issue, r.Issue)
	if err != nil {
		return engine.Job{}, err
	}
	permit, err := t.Workspace.Admit(ctx, workspace.Origin{Pulls: []work.Pull{pull}})
	if err := cmp.Or(err, backlog.CheckOpen(pull)); err != nil {
		return engine.Job{}, err
	}
	if r.StackBase == nil {
		r, err = t.Place(ctx, r)
		if err != nil {
			return engine.Job{}, err
		}
	}
	if r.Skip.Reason.Waits() {
		return engine.Job{}, needless{r.Skip}
	}
	route, err := t.route(ctx, r, pull)
	if err != nil {
		return engine.Job{}, err
	}
	route.Follow(t.Results.Reports)
	if t.Engine.CheckpointEvery == 0 { // backups take snapshots too, but those are not to be rewound to
		r.Task.Policy.Rewind = 0
	}
	brief := policy.TaskInput{Task: r.Task, Base: route.Base, Start: route.Base, Clock: t.Clock}
	brief.BaseEvidence, brief.MaxWait = t.Verifier.KnownBase(r.Task, route.Base), t.MaxWait-t.Results.Waited
	brief.FirstWait = t.Results.Process.Timing.Outage
	job := engine.Job{
		State: policy.Begin(brief, time.Now()), Target: route.Target, Permit: permit, Notes: r.Notes, Tree: engine.NoTree{},
	}
	if !job.State.TimeForAgent() {
		return job, nil
	}
	if r.Update {
		err = t.mergeTarget(ctx, &job, r, route)
		return job, err
	}
	t.addComments(ctx, &job, route.Status)
	if record, found := route.Status.Unfinished(); found && r.FromPreserved {
		err = t.carryOver(ctx, &job, record)
	}
	if route.Status.InReview() {
		t.Console.Say("%s", render.AddsToDraft(r.Task, route.Target))
	}
	if lower := r.StackBase.Parent; err == nil && (r.StackBase.Moves || r.CatchUp) {
		err = t.mergeTarget(ctx, &job, r, route)
	} else if lower.Task != "" {
		job.Target.Preface = strings.TrimSpace(render.BuiltOn(route.Target.Parent) + " " + job.Target.Preface)
	}
	// What people have said since is for an agent, and a recheck runs none.
	if r.Recheck != nil && (r.Recheck.Only || !route.Status.HasNews(job.Comments)) {
		job.State.Recheck = r.Recheck
	}
	// An answer means nothing without its question.
	if asked := route.Status.LastQuestion(); asked != "" && (r.FromPreserved || len(job.Comments) > 0) {
		job.Notes = strings.TrimSpace(job.Notes + "\n\n" + render.LastQuestion(asked))
	}
	return job, err
}

func (t TaskRunner) addComments(ctx context.Context, job *engine.Job, status plan.Status) {
	comments, err := t.Router.Tracker.Comments(ctx, status.Conversations(job.State.Task), time.Time{})
	job.Comments = comments
	if err != nil {
		t.Console.Warn("Comments could not be read, so the agent may miss some: %s", fault.Explain(err))
		return
	}
	job.Target.LastCommentID = new(int64)
	for _, c := range comments {
		*job.Target.LastCommentID = max(*job.Target.LastCommentID, c.ID)
	}
}

func (t TaskRunner) carryOver(ctx context.Context, job *engine.Job, record history.Record) error {
	if _, err := t.Workspace.Admit(ctx, workspace.Origin{Untrusted: record.Untrusted}); err != nil {
		t.Console.Say("Not going on from %s: %v.", record.Ref, err)
		return nil
	}
	start, err := t.Router.CarryOver(ctx, record, job.State.Base)
	if err == nil {
		t.Console.Say("%s", start.Preface)
	}
	job.State.Start, job.Target.Preface = start.Commit, start.Preface
	job.Notes = strings.TrimSpace(start.Notes + "\n\n" + job.Notes)
	// The work of an update that failed may still have the markers.
	if len(record.Conflicting) > 0 && record.Merged != "" && start.Commit != job.State.Base {
		merge := policy.TargetMerge{Tip: record.Merged, Conflicts: record.Conflicts}
		job.State.StartFromMerge(start.Commit, merge)
		job.State.BaseEvidence = t.Verifier.KnownBase(job.State.Task, merge.Tip)
		job.Notes = render.UpdateNotes(record.BaseBranch, merge.Conflicting, false) + "\n\n" + job.Notes
	}
	return err
}

package run

import (
	"cmp"
	"context"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/command/preflight"
	"salvage/internal/machine/rundir"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/engine"
	"salvage/internal/task/policy"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Runner takes tasks from their bases to their verdicts, in one slot.
type Runner struct {
	// InSlot returns the runner of any slot of the run.
	InSlot    func(number int) *Runner
	Claims    rundir.Claims
	Backlog   backlog.Backlog
	Preflight *preflight.Preflight
	Workspace *workspace.Workspace
	Verifier  *verify.Verifier
	Engine    *engine.Engine
	Results   *command.Results
	Console   *logs.Console
	Clock     policy.Clock
	// Handover is nil unless this is the first of two jobs.
	Handover *command.Handover
}

// Run takes one task through the engine. It fails only before the agent has started. A task that has to wait, or that
// turns out to need nothing, is skipped and leaves no record.
func (r *Runner) Run(ctx context.Context, request plan.Request) (work.Report, error) {
	agents, noAgent := r.Preflight.Agents(request.Task)
	if mayDoWithout := request.Intent == plan.Update || request.Intent == plan.ContinueOrUpdate; noAgent != nil &&
		!mayDoWithout {
		return work.Report{}, noAgent
	}
	release, taken := r.Claims.Take(request.Task)
	if !taken {
		return r.Results.Skipped(request.Task, plan.Skip{Reason: plan.OtherRun}), nil
	}
	defer release()
	defer r.Console.Begin(request.Task.Name)()
	at, err := r.Backlog.Locate(ctx, request)
	if err != nil {
		return work.Report{}, err
	}
	if at.Request.Skip.Reason.Waits() {
		return r.Results.Skipped(request.Task, at.Request.Skip), nil
	}
	at.Follow(r.Results.Reports)

	s := r.newStart(at)
	// With no time left, the engine only says so.
	if s.job.State.TimeForAgent() {
		if err := s.prepare(ctx); err != nil {
			return work.Report{}, err
		}
		if s.skip.Reason != plan.Due {
			return r.Results.Skipped(request.Task, s.skip), nil
		}
		if err := r.getReady(ctx, s, noAgent); err != nil {
			return work.Report{}, err
		}
		s.job.Agent = agents
		if judges, _ := r.Preflight.Judges(request.Task); len(judges) > 0 {
			s.job.State.Judge, s.job.Judge.Agent, s.job.Judge.NeedsSetup = true, judges, judges.HasCommand()
		}
		s.job.State.MustDeclare = noAgent == nil && agents.ArePresets() && s.needsDeclaration()
	}
	return r.Results.Ended(r.Engine.Run(ctx, s.job)), nil
}

func (r *Runner) newStart(at backlog.Location) *start {
	task := at.Request.Task
	if r.Engine.CheckpointEvery == 0 { // backups take snapshots too, but those are not to be rewound to
		task.Policy.Rewind = 0
	}
	input := policy.TaskInput{
		Task: task, Base: at.Base, Start: at.Base, Upstream: at.Target.Upstream, Clock: r.Clock,
		DraftStart: at.Target.DraftStart, BaseEvidence: r.Verifier.KnownBase(task, cmp.Or(at.Target.DraftStart, at.Base)),
		// max_wait is for all of the run's tasks together.
		MaxWait:   r.Results.MayWait,
		FirstWait: r.Results.Process.Timing.Outage,
	}
	job := engine.Job{State: policy.Begin(input, time.Now()), Target: at.Target, Permit: at.Permit, Tree: engine.NoTree{}}
	return &start{Runner: r, at: at, job: job, intent: at.Request.Intent}
}

// getReady runs the preflight. An update with no conflict can do without an agent, and then gets no repair.
func (r *Runner) getReady(ctx context.Context, s *start, noAgent error) (err error) {
	state := &s.job.State
	switch conflicts := state.Conflicts(); {
	case noAgent == nil:
		err = r.Preflight.GetReady(ctx, state.Task, s.at.Route)
	case s.intent != plan.Update:
		err = noAgent
	case conflicts.Any():
		err = fault.Refuse("the conflicts in %s take an agent: %w", spell.Few(conflicts.Conflicting), noAgent)
	default:
		state.Task.Policy.Repairs = 0
	}
	if err != nil {
		return err
	}
	if r.Handover != nil {
		if err := r.Handover.Begin(ctx, state.Task); err != nil {
			return preflight.StopsAllTasks{Why: err}
		}
	}
	r.Preflight.NameAuthor(ctx)
	state.Sign = r.Preflight.MustSign(ctx, state.Task, s.job.Target.BaseBranch)
	return nil
}

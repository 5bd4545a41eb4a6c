// Package run takes tasks through the engine. Sweep is `salvage run`, which may be given one task or many. Continue is
// `salvage continue`. Both hand each task to the Runner, and so does the bot.
package run

import (
	"context"

	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/text/render"
)

// Sweep runs the tasks that are due, as many at once as the run has slots, and then brings the digest up to date.
func (r *Runner) Sweep(ctx context.Context, digest *command.Digest) (command.Result, error) {
	options := r.Backlog.Tasks.Options
	r.noteWhatAgentsMiss(ctx)
	if digest.Posted {
		digest.ReadTasks(ctx)
	}
	// Each job of a matrix has one chain of tasks, so the first prunes for all.
	agenda, err := r.Backlog.Read(ctx, options.JobIndex == "0")
	if err == nil {
		err = r.checkAgent(agenda.Requests)
	}
	if err != nil {
		return command.Result{}, err
	}
	r.Backlog.Tidy(ctx, agenda)

	if err := newScheduler(r, agenda).runAll(ctx); err != nil {
		return command.Result{}, err
	}

	result := r.Results.WriteOf(r.Results.Reports, r.whyHalted(agenda.Requests), r.Results.ExitCode(ctx.Err() != nil))
	if digest.Posted {
		result.Overview = digest.AfterRun(ctx, result.Reports)
	}
	return result, nil
}

// checkAgent refuses the whole sweep if any task that is due would be refused its agent, before another is paid for.
func (r *Runner) checkAgent(requests []plan.Request) error {
	for _, request := range requests {
		if _, err := r.Preflight.Agents(request.Task); err != nil && request.Skip.Reason == plan.Due {
			return err
		}
	}
	return nil
}

// whyHalted returns the reason that a sweep stopped early, which it also logs, or "".
func (r *Runner) whyHalted(requests []plan.Request) string {
	if len(requests) == 0 {
		r.Console.Say("No open issue has the label %q.", r.Backlog.Tasks.Options.IssueLabel)
		return ""
	}
	why := render.Halt(r.Results.Halt)
	if why == "" || !requests[0].Swept {
		return ""
	}
	r.Console.Warn("The sweep halted: %s.", why)
	return why
}

package command

import (
	"context"
	"errors"
	"slices"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/text/logs"
	"salvage/internal/text/render"
	"salvage/internal/work/fault"
)

// RunParts is what Run needs.
type RunParts struct {
	Backlog backlog.Backlog
	Runner  TaskRunner
	Console *logs.Console
}

// Run runs the tasks that are due, one after another.
func Run(ctx context.Context, p RunParts) (Result, error) {
	options, results := p.Backlog.Tasks.Options, p.Runner.Results
	p.Runner.Workspace.NoteKilledRuns(ctx)
	// Each job of a matrix has one task, so the first prunes for all.
	agenda, err := p.Backlog.Read(ctx, options.JobIndex == "0")
	if err != nil {
		return Result{}, err
	}
	requests := agenda.Requests
	for _, r := range requests {
		if _, err := p.Runner.Preflight.agentFor(r.Task); err != nil && r.Skip.Reason == plan.Due {
			return Result{}, err
		}
	}
	if !options.HandsOff() {
		prune(ctx, p.Backlog, agenda.Stale)
	}
	for i, r := range requests {
		r = agenda.Place(r)
		late := !p.Runner.Clock.TimeForGates(time.Now())
		if skip := results.Skip(r, ctx.Err() != nil, late); skip.Reason != plan.Due {
			p.Console.Say("Skipping %s. %s", r.Task.Name, render.Skip(r.Task, skip))
			results.skip(r.Task, skip)
			continue
		}
		if len(requests) > 1 {
			p.Console.Say("Task %d of %d: %s", i+1, len(requests), r.Task.Name)
		}
		report, err := p.Runner.Run(ctx, r)
		if _, allFail := errors.AsType[unready](err); allFail || err != nil && len(requests) == 1 {
			return Result{}, err
		} else if err != nil { // a fault of this task's own, such as an issue that is gone
			p.Console.Error("%s could not start: %s", r.Task.Name, fault.Explain(err))
			results.skip(r.Task, plan.Skip{Reason: plan.CannotStart, Detail: fault.Explain(err)})
		} else {
			agenda.Board.Learn(report)
		}
	}
	halted := ""
	if len(requests) == 0 {
		p.Console.Say("No open issue has the label %q.", options.IssueLabel)
	} else if requests[0].Swept && results.Halt.Reason != plan.NotHalted {
		halted = render.Halt(results.Halt)
		p.Console.Warn("The sweep halted: %s.", halted)
	}
	return results.write(results.Reports, halted, results.ExitCode(ctx.Err() != nil)), nil
}

// prune deletes refs, each only if it is still where it was seen.
func prune(ctx context.Context, b backlog.Backlog, stale []vault.Update) {
	for batch := range slices.Chunk(stale, 200) {
		if _, err := b.Tasks.Vault.Push(ctx, batch...); err != nil {
			b.Console.Warn("Old refs could not be pruned, and stay for the next run: %v", err)
			return
		}
	}
	if len(stale) > 0 {
		b.Console.Say("Pruned %d refs of drafts that were merged or closed.", len(stale))
	}
}

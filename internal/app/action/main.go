// Package action is Salvage as a step of a workflow: inputs and the event in, outputs and the job summary out.
package action

import (
	"context"
	"errors"
	"time"

	"salvage/internal/app/bot"
	"salvage/internal/app/wiring"
	"salvage/internal/command"
	"salvage/internal/command/run"
	"salvage/internal/machine/host"
	"salvage/internal/machine/retry"
	"salvage/internal/machine/rundir"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Main is the action's main step. It returns the exit code.
func Main(ctx context.Context, p host.Process) int {
	s, err := readStep(p)
	code := work.ExitOK
	if err == nil {
		code, err = s.dispatch(ctx)
	}
	if err != nil {
		return s.fail(err)
	}
	return code
}

func (s step) dispatch(ctx context.Context) (int, error) {
	switch s.Command {
	case "check":
		findings := s.Check(ctx)
		return findings.Code(), s.showFindings(findings)
	case "list":
		listing, err := s.List(ctx)
		if err != nil {
			return 0, err
		}
		return work.ExitOK, s.showListing(listing)
	case wiring.Bot:
		return s.answer(ctx)
	case wiring.Publish:
		if s.Host.Job().Event.Comment != 0 {
			return s.answer(ctx)
		}
		return s.endWith(s.Publish(ctx))
	case wiring.Rescue:
		return s.endWith(s.Rescue(ctx))
	case "report":
		return s.endWith(s.Report(ctx))
	}
	return s.endWith(s.Run(ctx))
}

func (s step) endWith(result command.Result, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	return result.Code, s.showResult(result)
}

// answer has the bot answer the event's comment.
func (s step) answer(ctx context.Context) (int, error) {
	asked, isCommand, err := bot.Read(s.runner.EventName, s.runner.Event)
	switch {
	case err != nil:
		return 0, err
	case !isCommand && s.Options.Publishes() && s.runner.EventName == work.ReviewEvent:
		return s.endWith(s.Publish(ctx))
	case !isCommand && s.Options.Publishes():
		return s.publishForComment(ctx)
	case !isCommand:
		s.Console.Say("Nothing to do: a command begins a line of a person's new comment or review, outside quotes and code.")
		return work.ExitOK, nil
	}
	result, err := bot.Answer(ctx, s.Invocation, asked)
	if len(result.Reports) > 0 {
		err = errors.Join(err, s.showResult(result))
	}
	return result.Code, err
}

// publishForComment is for a workflow that runs its own task on a comment. Only a writer's can have started that.
func (s step) publishForComment(ctx context.Context) (int, error) {
	c, err := s.Connect()
	if err != nil {
		return 0, err
	}
	switch allowed, err := c.Client.CanWrite(ctx, s.runner.Event.Comment.Author); {
	case err != nil:
		return 0, fault.Refuse("the commenter's permission could not be looked up: %s", fault.Explain(err))
	case !allowed:
		s.Console.Say("Nothing to do: the comment is no command, and its author has no write permission.")
		return work.ExitOK, nil
	}
	return s.endWith(s.Publish(ctx))
}

// Post is the action's post step. It finishes every run of this job that did not end by itself. It fails only if it
// could not save or report work: the main step has given the verdict on the job.
func Post(ctx context.Context, p host.Process) int {
	// After a cancel the runner leaves under five minutes, so an outage gets only some of them.
	waiting, stop := context.WithTimeout(ctx, 2*time.Minute)
	defer stop()
	// The post step has one job, and a signal is no reason to drop it.
	ctx = context.WithoutCancel(retry.WithPatience(waiting))
	s, _ := readStep(p)      // bad inputs were refused by the main step, which then left nothing to finish
	root, _ := s.StateRoot() // a runner always has one
	code := work.ExitOK
	for _, folder := range rundir.Unfinished(root, s.Host.Job().Shared, s.Dir) {
		resume, unfinished := run.TakeOver(ctx, folder, s.Process)
		if !unfinished {
			continue
		}
		result, err := s.FinishKilled(ctx, folder, resume)
		if len(result.Reports) > 0 {
			err = s.showResult(result)
		}
		if err != nil {
			s.Fail(err)
		}
		if err != nil || result.Code == work.ExitFailed {
			code = work.ExitFailed
		}
	}
	return code
}

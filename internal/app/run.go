package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"salvage/internal/work"
)

// Run runs the tasks that are due, one after another.
func Run(ctx context.Context, setting Setting) (Outcome, error) {
	_, err := setting.newAgent()
	if err := errors.Join(setting.checkTasks(), err, setting.checkLimits()); err != nil {
		return Outcome{}, err
	}
	s, err := Open(ctx, setting)
	if err != nil {
		return Outcome{}, err
	}
	defer s.Close(ctx)
	ctx, stop := s.Stoppable(ctx)
	defer stop()
	// Each job of a matrix has one task, so the first prunes for all.
	offers, stale, err := s.plan(ctx, s.Options.JobIndex == "0")
	if err != nil {
		return Outcome{}, err
	}
	for _, next := range offers {
		if next.notDue == "" {
			if err := s.checkAgent(next.task); err != nil {
				return Outcome{}, err
			}
		}
	}
	s.prune(ctx, stale)
	for i, next := range offers {
		if err := s.take(ctx, next, i, len(offers)); err != nil {
			return Outcome{}, err
		}
	}
	if len(offers) == 0 {
		s.Console.Say("No open issue has the label %q.", s.Options.IssueLabel)
	}
	if len(offers) == 1 && !offers[0].swept {
		s.tally.halted = ""
	} else if s.tally.halted != "" {
		s.Console.Warn("The sweep halted: %s.", s.tally.halted)
	}
	outcome := s.Outcome()
	if ctx.Err() != nil && s.tally.ran == 0 { // a run that did nothing because it was cancelled has not succeeded
		outcome.Code = max(outcome.Code, work.ExitIncomplete)
	}
	return outcome, nil
}

// take runs a task or notes why it is skipped. It fails only if no task could run: there is no other, or
// the fault is in what all of them need.
func (s *Session) take(ctx context.Context, next offer, index, count int) error {
	reason := next.notDue
	switch by := s.brief(next.task).GatesBy(); {
	case reason != "":
	case ctx.Err() != nil:
		reason = "The run was cancelled before it started."
	case s.tally.halted != "":
		reason = "The sweep halted before it: " + s.tally.halted + "."
	case !by.IsZero() && time.Now().After(by):
		reason = "Too little time was left before the deadline."
	}
	if reason != "" {
		s.Console.Say("Skipping %s. %s", next.task.Name, reason)
		s.tally.skip(next.task, reason)
		return nil
	}
	if count > 1 {
		s.Console.Say("Task %d of %d: %s", index+1, count, next.task.Name)
	}
	_, err := s.RunTask(ctx, Assignment{Task: next.task, Issue: next.issue, Resume: next.resumes})
	switch {
	case err == nil && s.tally.streak >= s.Options.HaltAfter && s.tally.halted == "":
		s.tally.halted = fmt.Sprintf("%d tasks in a row were incomplete", s.tally.streak)
	case err == nil:
	case count == 1 || errors.Is(err, s.unready):
		return err
	default:
		s.cannotStart(next.task, err)
	}
	return nil
}

// cannotStart skips a task of a sweep for a fault of its own, such as an issue that is gone.
func (s *Session) cannotStart(task work.Task, err error) {
	why := s.Secrets.String(Explain(err))
	s.Console.Error("%s could not start: %s", task.Name, why)
	s.tally.skip(task, "It could not start: "+why)
	s.tally.refused++
}

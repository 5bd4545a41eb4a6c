package wiring

import (
	"cmp"
	"context"

	"salvage/internal/backlog"
	"salvage/internal/command"
	"salvage/internal/command/check"
	"salvage/internal/command/preflight"
	"salvage/internal/command/status"
	"salvage/internal/text/redact"
)

// This file has the commands that the command line and the action share. Each returns once its session is closed.

// With opens a session for the time of a function.
func With[T any](ctx context.Context, in Invocation, use func(context.Context, *Session) (T, error)) (T, error) {
	return withChecked(ctx, in, func(Connection) error { return nil }, use)
}

// withChecked also checks the options, as early as they are complete. A mistake in them is then told before any fault
// of the repository's.
func withChecked[T any](
	ctx context.Context, in Invocation, checkOptions func(Connection) error,
	use func(context.Context, *Session) (T, error),
) (none T, _ error) {
	ctx = in.Patient(ctx)
	c, err := in.Connect()
	if in.Pending == nil {
		err = cmp.Or(checkOptions(c), err)
	}
	if err != nil {
		return none, err
	}
	s, err := c.Open(ctx)
	if err != nil {
		return none, err
	}
	defer s.Close(ctx)
	if in.Pending != nil {
		if err := checkOptions(s.Connection); err != nil {
			return none, err
		}
	}
	ctx, stop := s.UntilTakenOver(ctx)
	defer stop()
	return use(ctx, s)
}

// Run runs the tasks that are due.
func (in Invocation) Run(ctx context.Context) (command.Result, error) {
	checkOptions := func(c Connection) error {
		return preflight.CheckOptions(c.Options, c.Host.Job().Event, c.Links, c.Console)
	}
	return withChecked(ctx, in, checkOptions, func(ctx context.Context, s *Session) (command.Result, error) {
		result, err := s.Runner.Sweep(ctx, s.Digest)
		return s.HandOver(ctx, result, err), err
	})
}

// Rescue saves, verifies and publishes what another tool has left.
func (in Invocation) Rescue(ctx context.Context) (command.Result, error) {
	return With(ctx, in, func(ctx context.Context, s *Session) (command.Result, error) {
		result, err := s.rescue().Run(ctx)
		return s.HandOver(ctx, result, err), err
	})
}

// Report verifies all stored work again.
func (in Invocation) Report(ctx context.Context) (command.Result, error) {
	return With(ctx, in, func(ctx context.Context, s *Session) (command.Result, error) {
		result, err := s.Report().All(ctx, s.Digest)
		return s.HandOver(ctx, result, err), err
	})
}

// Publish delivers what other jobs have handed over.
func (in Invocation) Publish(ctx context.Context) (command.Result, error) {
	return With(ctx, in, func(ctx context.Context, s *Session) (command.Result, error) {
		defer s.Receiver.Close()
		if err := s.Receiver.Collect(ctx); err != nil {
			return command.Result{}, err
		}
		return s.Receiver.All(ctx, s.Digest)
	})
}

// List says which tasks are due.
func (in Invocation) List(ctx context.Context) (status.Listing, error) {
	checkOptions := func(c Connection) error { return backlog.CheckOptions(c.Options, c.Host.Job().Event, c.Links) }
	return withChecked(ctx, in, checkOptions, func(ctx context.Context, s *Session) (status.Listing, error) {
		return status.List(ctx, s.Backlog, s.Host.Job().MatrixLimit)
	})
}

// Check finds what would stop a run.
func (in Invocation) Check(ctx context.Context) check.Findings {
	findings, err := With(ctx, in, func(ctx context.Context, s *Session) (check.Findings, error) {
		return s.check().Run(ctx), nil
	})
	if err != nil {
		findings = check.Unopened(in.Options, err)
	}
	return redact.Fields(in.Secrets, findings)
}

// Package engine runs one task. It repeats one loop: the policy gives an action, the engine performs it, journals
// the event and applies it to the state.
package engine

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"salvage/internal/agent"
	"salvage/internal/journal"
	"salvage/internal/logs"
	"salvage/internal/policy"
	"salvage/internal/work"
	"salvage/internal/worktree"
)

// Publisher delivers a task's work and its verdict.
type Publisher interface {
	Complete(ctx context.Context, r work.Report) work.Report
	Preserve(ctx context.Context, r work.Report, label, commit string) (ref string, refused []work.LeftOut, err error)
	Unpreserved(err error) work.Problem
	Bundle(ctx context.Context, r work.Report, label, commit string) (d work.Delivery, uploaded bool)
	Publish(ctx context.Context, r work.Report) (work.Delivery, []work.LeftOut)
	Delivered(ctx context.Context, r work.Report) (work.Delivery, bool)
	Conclude(ctx context.Context, r work.Report) work.Delivery
}

// Agent runs the coding agent.
type Agent interface {
	Run(ctx context.Context, job agent.Job) (work.AgentRun, error)
}

// Engine runs one task.
type Engine struct {
	*Bench
	Agent     Agent
	Publisher Publisher
	// Journal takes each entry. A journal that cannot be written must not stop work from being saved.
	Journal func(journal.Entry)
	// FreeSpace gives up the space that was reserved for saving work on a full disk.
	FreeSpace func()
	// CheckpointEvery and BackupEvery are zero when off.
	CheckpointEvery, BackupEvery time.Duration
	// Task is the task as the agent and the gates get it. The state's has its secrets masked, for all that is stored or shown.
	Task work.Task
	// Notes are for the agent, from reviewers or an earlier verdict.
	Notes string
	// Tree is the worktree. It is set beforehand only if work is already there.
	Tree *worktree.Baseline

	state     policy.State
	stopSetup func()
}

// Run takes a task from any state to its end. Cancelling ctx stops agents and gates, but never the saving of work.
func (e *Engine) Run(ctx context.Context, state policy.State) (work.Report, policy.State) {
	e.state, e.stopSetup = state, func() {}
	defer func() { e.stopSetup() }()
	for noted := false; ; {
		if ctx.Err() != nil && !noted {
			noted = true
			e.record(policy.Event{Kind: policy.Cancelled})
		}
		e.state.Now = time.Now()
		action := policy.Next(e.state)
		saving, cancel := e.saving(ctx)
		if action.Kind == policy.Done {
			defer cancel()
			return e.report(saving), e.state
		}
		e.Journal(journal.Entry{Time: e.state.Now, Task: e.state.Task.Name, Decision: &action})
		event, err := e.perform(ctx, saving, action)
		cancel()
		switch event.Action = action; {
		case err == nil:
			e.record(event)
		case ctx.Err() == nil:
			e.record(policy.Event{Kind: policy.Failed, Action: action, Problem: e.problem("could not "+doing[action.Kind], err)})
		}
	}
}

// Finish ends a task that a killed process left. It saves and reports the work, and publishes nothing as green.
func (e *Engine) Finish(ctx context.Context, state policy.State) (work.Report, policy.State) {
	e.state = state
	if action := policy.Next(state); action.Kind == policy.Publish {
		if delivery, done := e.Publisher.Delivered(ctx, e.report(ctx)); done {
			e.record(policy.Event{Kind: policy.Published, Action: action, Delivery: &delivery})
		}
	}
	e.record(policy.Event{Kind: policy.Cancelled})
	return e.Run(ctx, e.state)
}

// doing names the actions that can fail. The others turn whatever goes wrong into their own event.
var doing = map[policy.ActionKind]string{
	policy.Restore: "prepare the worktree", policy.CheckBase: "run the gates on the base",
	policy.RunAgent: "run the agent", policy.Verify: "run the gates",
}

func (e *Engine) perform(ctx, saving context.Context, a policy.Action) (policy.Event, error) {
	switch a.Kind {
	case policy.Restore:
		return e.restore(ctx, a)
	case policy.CheckBase, policy.Verify:
		return e.verify(ctx, a)
	case policy.RunAgent:
		return e.runAgent(ctx, a)
	case policy.Capture:
		return e.capture(saving), nil
	case policy.Preserve:
		return e.preserve(saving, a), nil
	case policy.Publish:
		return e.publish(saving, a), nil
	case policy.Conclude:
		return policy.Event{Kind: policy.Concluded, Delivery: new(e.Publisher.Conclude(saving, e.report(saving)))}, nil
	default:
		return policy.Event{Kind: policy.Settled}, nil
	}
}

func (e *Engine) record(event policy.Event) {
	event.Number, event.Time = e.state.Events, time.Now()
	e.Journal(journal.Entry{Time: event.Time, Task: e.state.Task.Name, Event: &event})
	e.state = policy.Apply(e.state, event)
}

func (e *Engine) report(ctx context.Context) work.Report {
	return e.Publisher.Complete(ctx, policy.Report(e.state))
}

// SavingGrace is how long one act of saving may take after a signal or past the deadline. Overrunning by this much is
// better than losing the work.
const SavingGrace = 30 * time.Second

// saving gives the context of an action that must go on after a signal.
func (e *Engine) saving(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := time.Hour
	if !e.state.Deadline.IsZero() {
		limit = max(time.Until(e.state.Deadline), SavingGrace)
	}
	saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(SavingGrace, cancel) })
	return saving, func() { stop(); cancel() }
}

// problem describes a failure of Salvage's own.
func (e *Engine) problem(what string, err error) *work.Problem {
	p := &work.Problem{What: fmt.Sprintf("Salvage %s: %s", what, logs.Brief(e.Secrets, err.Error(), 600)), Fatal: true}
	if errors.Is(err, syscall.ENOSPC) {
		p.What, p.Remedy = "The disk is full. "+p.What, "Nothing was rolled back. Free disk space, or use a larger runner."
	}
	return p
}

// until bounds a context by a time, unless that is zero.
func until(ctx context.Context, limit time.Time) (context.Context, context.CancelFunc) {
	if limit.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, limit)
}

// Package rescue is `salvage rescue`: it saves what another tool left in the worktree. Unless that may be a fork's
// code, it also verifies and publishes it. The work is there already, so whatever goes wrong only keeps it from a
// draft.
package rescue

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/command/preflight"
	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/machine/host"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/engine"
	"salvage/internal/task/policy"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Command is what a rescue needs.
type Command struct {
	Process   host.Process
	Options   config.Options
	Backlog   backlog.Backlog
	Git       vault.Git
	Vault     *vault.Vault
	Workspace *workspace.Workspace
	Preflight *preflight.Preflight
	Engine    *engine.Engine
	Results   *command.Results
	Clock     policy.Clock
}

// Run hands the worktree to the engine as a task that has no agent runs left.
func (c Command) Run(ctx context.Context) (command.Result, error) {
	// Until the work is saved, nothing stops.
	saving := context.WithoutCancel(ctx)
	request, err := c.request(saving)
	if err != nil {
		return command.Result{}, err
	}
	at, err := c.Backlog.Locate(saving, request)
	if err != nil {
		c.Process.Console.Warn("%s", fault.Explain(err))
		at.Target.PublishBlocker = "No draft was opened: " + fault.Explain(err)
	}
	since, err := c.since(saving, at.Route)
	if err != nil {
		return command.Result{}, err
	}

	// What comes before the saving must leave time for it.
	preparing, stop := context.WithCancel(ctx)
	defer stop()
	if by := c.Clock.GatesBy(); !by.IsZero() {
		defer time.AfterFunc(time.Until(by), stop).Stop()
	}
	moving := c.awaitStillness(preparing, since)
	at.Target.Preface = cmp.Or(moving, c.hurried())
	tree, err := c.Workspace.OpenForRescue(preparing, since, moving != "")
	if err != nil {
		return command.Result{}, fmt.Errorf("read the worktree: %w", err)
	}
	base, err := c.chooseBase(saving, &at, tree, since)
	if err != nil {
		return command.Result{}, err
	}

	input := c.input(at, since, base)
	input.Moving = moving != ""
	c.Preflight.NameAuthor(preparing)
	input.Sign = c.Preflight.MustSign(preparing, request.Task, at.Target.BaseBranch)
	job := engine.Job{State: policy.Begin(input, time.Now()), Target: at.Target, Permit: at.Permit, Tree: tree}
	report, state := c.Engine.Run(ctx, job)
	report.InCheckout = c.inCheckout(saving, report, since)
	c.Results.Ended(report, state)
	return c.Results.Write(), nil
}

// input describes work that began on the commit since, and is to be committed on a base.
func (c Command) input(at backlog.Location, since, base string) policy.TaskInput {
	input := policy.TaskInput{
		Task: at.Request.Task, Base: base, Start: base, Clock: c.Clock, Rescued: work.External, Untrusted: at.Untrusted,
		InPlace: c.Workspace.InPlace() && c.Options.Setup == "" && base == since,
	}
	input.Task.Policy.Split = work.Off // any ticks in a plan are the other tool's
	if c.Options.AgentOutcome == "success" {
		input.Rescued = work.Finished
	}
	if base != since {
		input.Since = since
	}
	if base == at.Base {
		input.Upstream, input.DraftStart = at.Target.Upstream, at.Target.DraftStart
	}
	return input
}

// hurried returns the sentence for a rescue in a job that was cancelled, or "".
func (c Command) hurried() string {
	if !command.JobIsCancelled(c.Process, c.Options) {
		return ""
	}
	return fmt.Sprintf("The job was cancelled, so the rescue had to end within %s.", spell.Duration(c.Clock.Allowed))
}

func (c Command) request(ctx context.Context) (plan.Request, error) {
	switch {
	case len(c.Options.Tasks) > 0:
		task, err := c.fileTask(ctx)
		return plan.Request{Task: task, Intent: plan.Rescue}, err
	case c.Options.Issue != 0 && c.Vault.Local():
		return plan.Request{}, backlog.CheckOptions(c.Options, work.Event{}, c.Results.Links)
	}
	return c.Backlog.Tasks.Rescued(), nil
}

// fileTask reads the task file as it was when the other tool began, since that tool may have changed its gates, broken
// it or deleted it. Only a file that was in no commit then is read from the disk.
func (c Command) fileTask(ctx context.Context) (work.Task, error) {
	files, unread := c.Backlog.Tasks.Files()
	if len(files) > 1 {
		return work.Task{}, fault.Refuse("a rescue is of one task, and %s names %d; name one file or none",
			c.Options.Spell("tasks"), len(files))
	}
	var onDisk work.Task
	onDisk.File, _ = filepath.Rel(c.Vault.Source().Root, c.Process.Locate(c.Options.Tasks[0])) // both are absolute
	if unread == nil {
		onDisk = files[0]
	}
	began, err := c.since(ctx, plan.Route{})
	if err != nil {
		return work.Task{}, err
	}
	if text := c.Vault.Read().File(ctx, began, onDisk.File); len(text) > 0 {
		return c.Backlog.Tasks.Parse(onDisk.File, text)
	}
	return onDisk, unread
}

// since returns the commit on which the other tool began, and makes sure that the vault has it.
func (c Command) since(ctx context.Context, route plan.Route) (string, error) {
	event, source := c.Backlog.Tasks.Event, c.Vault.Source()
	checkedOut := func(commit string) bool { return c.Vault.Read().IsAncestor(ctx, commit, source.Head) }
	name := cmp.Or(c.Options.Since, event.SHA, "HEAD")
	// On a pull request the tool may have worked on its head, which is not the event's commit.
	if c.Options.Since == "" && event.SHA != "" && route.Target.IssueIsPull && checkedOut(route.Base) {
		if onTestMerge := event.AboutPull() && checkedOut(event.SHA); !onTestMerge {
			name = route.Base
		}
	}
	if commit, err := c.Git.Resolve(ctx, source, name); err == nil && source.GitDir != "" {
		return commit, nil
	}
	commit, err := c.Vault.Fetch(ctx, name, 1)
	if err != nil {
		return "", fault.Refuse("%s: %q is no commit of the checkout or the remote; "+
			"name the commit on which the other tool began", c.Options.Spell("since"), name)
	}
	return commit, nil
}

// chooseBase returns the parent of the work's commit. Work that belongs on the route's base and does not fit there
// stays where it began, and gets no draft.
func (c Command) chooseBase(ctx context.Context, at *backlog.Location, tree engine.Tree, since string) (string, error) {
	if !c.belongsOnRoute(ctx, since, at.Route) {
		return since, nil
	}
	capture, err := tree.Capture(ctx)
	if err != nil {
		return "", err
	}
	moved, err := c.Vault.Merge(ctx, since, capture.Tree, at.Base)
	if err != nil || !moved.Any() {
		return at.Base, err
	}
	const misfit = "The work began on %.7s and does not fit on %.7s, where the draft must start: conflicts in %s."
	at.Target.PublishBlocker = cmp.Or(at.Target.PublishBlocker,
		fmt.Sprintf(misfit, since, at.Base, spell.Few(moved.Conflicting)))
	return since, nil
}

// belongsOnRoute reports whether the work belongs on the route's base, not where it began: it is for an open draft or a
// pull request, or it began on a commit that the remote lacks.
func (c Command) belongsOnRoute(ctx context.Context, since string, route plan.Route) bool {
	switch {
	case route.Base == "" || route.Base == since:
		return false
	case route.Status.BranchHasWork() || route.Target.IssueIsPull:
		return true
	}
	onRemote := c.Vault.Local() || since == c.Backlog.Tasks.Event.SHA
	return !onRemote && !c.Vault.Read().IsAncestor(ctx, since, route.Base)
}

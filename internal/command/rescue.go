package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/github/api"
	"salvage/internal/machine/host"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/engine"
	"salvage/internal/task/policy"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// RescueParts is what Rescue needs.
type RescueParts struct {
	Process    host.Process
	Backlog    backlog.Backlog
	Router     backlog.Router
	Git        vault.Git
	Workspace  *workspace.Workspace
	Engine     *engine.Engine
	Results    *Results
	Authorship *Authorship
	Clock      policy.Clock
}

// Rescue saves what another tool left in the worktree. Unless that may be a fork's code, it also verifies and
// publishes it.
func Rescue(ctx context.Context, p RescueParts) (Result, error) {
	// Until the work is saved, nothing stops.
	saving, options := context.WithoutCancel(ctx), p.Backlog.Tasks.Options
	request, err := p.request(saving)
	if err != nil {
		return Result{}, err
	}
	route, permit := p.route(saving, request)
	since, err := p.since(saving, route)
	if err != nil {
		return Result{}, err
	}
	// What comes before the saving must leave time for it.
	preparing, stop := context.WithCancel(ctx)
	defer stop()
	if by := p.Clock.GatesBy(); !by.IsZero() {
		defer time.AfterFunc(time.Until(by), stop).Stop()
	}
	moving := p.awaitStillness(preparing, since)
	route.Target.Preface = moving
	if moving == "" && jobIsCancelled(p.Process, options) {
		const hurried = "The job was cancelled, so the rescue had to end within %s."
		route.Target.Preface = fmt.Sprintf(hurried, spell.Duration(p.Clock.Allowed))
	}
	tree, err := p.Workspace.OpenForRescue(preparing, since, moving != "")
	if err != nil {
		return Result{}, fmt.Errorf("read the worktree: %w", err)
	}
	brief := policy.TaskInput{
		Task: request.Task, Base: since, Clock: p.Clock, Rescued: work.External, Untrusted: !permit.Granted(),
		Moving: moving != "",
	}
	if options.AgentOutcome == "success" {
		brief.Rescued = work.Finished
	}
	if p.mustMove(saving, since, route) {
		capture, err := tree.Capture(saving)
		if err == nil {
			_, err = p.Router.Vault.MergeOnto(saving, since, capture.Tree, route.Base)
		}
		if conflict, ok := errors.AsType[*vault.ConflictError](err); ok {
			const misfit = "The work began on %.7s and does not fit on %.7s, where the draft must start: %s."
			route.Target.PublishBlocker = cmp.Or(route.Target.PublishBlocker, fmt.Sprintf(misfit, since, route.Base, conflict))
		} else if err != nil {
			return Result{}, err
		} else {
			brief.Base, brief.Since = route.Base, since
		}
	}
	brief.Start, brief.InPlace = brief.Base, p.Workspace.InPlace() && options.Setup == "" && brief.Base == since
	brief.Sign = p.Authorship.Prepare(preparing, request.Task, route.Target.BaseBranch)
	job := engine.Job{State: policy.Begin(brief, time.Now()), Target: route.Target, Permit: permit, Tree: tree}
	report, state := p.Engine.Run(ctx, job)
	report.InCheckout = p.inCheckout(saving, report, since)
	p.Results.show(report, state)
	return p.Results.Write(), nil
}

func (p RescueParts) request(ctx context.Context) (plan.Request, error) {
	switch o := p.Backlog.Tasks.Options; {
	case len(o.Tasks) > 0:
		task, err := p.fileTask(ctx)
		return plan.Request{Task: task}, err
	case o.Issue != 0 && p.Results.Links.Local():
		return plan.Request{}, backlog.CheckOptions(o, work.Event{}, p.Results.Links)
	}
	return p.Backlog.Tasks.Rescued(), nil
}

// fileTask reads the task file as it was when the other tool began, since that tool may have changed its gates, broken
// it or deleted it. Only a file that was in no commit then is read from the disk.
func (p RescueParts) fileTask(ctx context.Context) (work.Task, error) {
	o, v := p.Backlog.Tasks.Options, p.Router.Vault
	files, unread := p.Backlog.Tasks.Files()
	if len(files) > 1 {
		return work.Task{}, fault.Refuse("a rescue is of one task, and %s names %d; name one file or none",
			o.Spell("tasks"), len(files))
	}
	var onDisk work.Task
	onDisk.File, _ = filepath.Rel(v.Source().Root, p.Process.Locate(o.Tasks[0])) // both are absolute
	if unread == nil {
		onDisk = files[0]
	}
	began, err := p.since(ctx, plan.Route{})
	if err != nil {
		return work.Task{}, err
	}
	if text := v.Read().File(ctx, began, onDisk.File); len(text) > 0 {
		task, err := config.ParseTask(onDisk.File, text, o)
		return task, fault.Refusal(err)
	}
	return onDisk, unread
}

// route cannot fail, since the work is there and must be saved. Whatever goes wrong only keeps it from a draft.
func (p RescueParts) route(ctx context.Context, r plan.Request) (route plan.Route, permit workspace.Permit) {
	pull, err := p.Router.Tracker.PullOf(ctx, r.Task.Issue, r.Issue)
	origin := workspace.Origin{Pulls: []work.Pull{pull}, Rescued: true}
	if err != nil && !api.IsNotFound(err) && r.Task.Issue != p.Backlog.Tasks.Event.Pull.Number {
		origin.Unread = r.Task.Issue
	}
	permit, refusal := p.Workspace.Admit(ctx, origin)
	if err == nil {
		route, err = p.Router.Route(ctx, r.Task, pull)
	}
	if err != nil {
		route = plan.Route{Target: work.Target{Run: p.Backlog.History.Of(r.Task.Name).FreeRun(p.Router.Run)}}
	}
	if err := cmp.Or(err, refusal, backlog.CheckOpen(pull)); err != nil {
		p.Process.Console.Warn("%s", fault.Explain(err))
		route.Target.PublishBlocker = "No draft was opened: " + fault.Explain(err)
	}
	return route, permit
}

// since is the commit on which the other tool began, which it makes sure that the vault has.
func (p RescueParts) since(ctx context.Context, route plan.Route) (string, error) {
	o, event, v := p.Backlog.Tasks.Options, p.Backlog.Tasks.Event, p.Router.Vault
	checkedOut := func(commit string) bool { return v.Read().IsAncestor(ctx, commit, v.Source().Head) }
	name := cmp.Or(o.Since, event.SHA, "HEAD")
	// On a pull request the tool may have worked on its head, which is not the event's commit.
	if o.Since == "" && event.SHA != "" && route.Target.IssueIsPull && checkedOut(route.Base) {
		if onTestMerge := event.AboutPull() && checkedOut(event.SHA); !onTestMerge {
			name = route.Base
		}
	}
	if commit, err := p.Git.Resolve(ctx, v.Source(), name); err == nil && v.Source().GitDir != "" {
		return commit, nil
	}
	commit, err := v.Fetch(ctx, name, 1)
	if err != nil {
		return "", fault.Refuse("%s: %q is no commit of the checkout or the remote; "+
			"name the commit on which the other tool began", o.Spell("since"), name)
	}
	return commit, nil
}

// mustMove reports whether the work belongs on the route's base, not where it began: it is for an open draft or a pull
// request, or it began on a commit that the remote lacks.
func (p RescueParts) mustMove(ctx context.Context, since string, route plan.Route) bool {
	switch {
	case route.Base == "" || route.Base == since:
		return false
	case route.Status.BranchHasWork() || route.Target.IssueIsPull:
		return true
	}
	onRemote := p.Results.Links.Local() || since == p.Backlog.Tasks.Event.SHA
	return !onRemote && !p.Router.Vault.Read().IsAncestor(ctx, since, route.Base)
}

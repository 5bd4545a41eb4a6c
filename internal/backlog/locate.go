package backlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"salvage/internal/backlog/plan"
	"salvage/internal/backlog/stack"
	"salvage/internal/git/vault"
	"salvage/internal/github/api"
	"salvage/internal/machine/workspace"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Location is where a task starts and where its work goes. The vault has its base.
type Location struct {
	plan.Route
	// Request has been placed. Its Skip may say that it has to wait for another task.
	Request plan.Request
	// Permit lets the code run. Untrusted says that there is none because the code may be a fork's.
	Permit    workspace.Permit
	Untrusted bool
}

// Locate is the one way to a task's location, for a run, a rescue and the job that publishes:
//
//  1. Find the pull request that the task is on, if any, and refuse a fork's or a closed one.
//  2. Place the task among its needs, unless the caller has.
//  3. Retarget its draft, if that has to be restacked.
//  4. Choose the commit to start from, and fetch it.
//
// A rescue has work to save whatever happens. Even with an error, it gets as much of a location as there is.
func (b Backlog) Locate(ctx context.Context, r plan.Request) (Location, error) {
	at := Location{Request: r}
	at.Target.Run = b.History.Of(r.Task.Name).FreeRun(b.Run)

	pull, unread := b.Tracker.PullOf(ctx, r.Task.Issue, r.Issue)
	origin := workspace.Origin{Pulls: []work.Pull{pull}, Rescued: r.Intent == plan.Rescue}
	eventDescribesIt := b.Tasks.Event.AboutPull() && r.Task.Issue == b.Tasks.Event.Issue.Number
	if unread != nil && !api.IsNotFound(unread) && !eventDescribesIt {
		origin.Unread = r.Task.Issue
	}
	permit, forks := b.Workspace.Admit(ctx, origin)
	at.Permit, at.Untrusted = permit, forks != nil
	refusal := cmp.Or(unread, forks, CheckOpen(pull))
	if unread != nil || refusal != nil && r.Intent != plan.Rescue {
		return at, refusal
	}

	var err error
	if r.Intent == plan.Rescue {
		r.StackBase = &plan.StackBase{}
	} else if r.StackBase == nil {
		r, err = b.Place(ctx, r)
	}
	if err != nil {
		return at, err
	}
	route, err := b.route(ctx, r, pull)
	if err != nil {
		return at, err
	}
	at.Request, at.Route = r, route
	return at, refusal
}

// CheckOpen refuses a pull request that is closed.
func CheckOpen(pull work.Pull) error {
	if pull.Number != 0 && !pull.Open {
		return fault.Refuse("pull request %d is closed; reopen it first", pull.Number)
	}
	return nil
}

func (b Backlog) route(ctx context.Context, r plan.Request, pull work.Pull) (plan.Route, error) {
	base, parent, err := b.baseOf(ctx, r, pull)
	if err != nil {
		return plan.Route{}, err
	}
	newTarget := cmp.Or(r.StackBase.Onto, base.Branch)
	status, err := b.statusOf(ctx, r.Task, pull)
	if err == nil && r.StackBase.Restack {
		status, err = b.Tracker.Retarget(ctx, status, newTarget)
	}
	if err != nil {
		return plan.Route{}, err
	}

	route := plan.NewRoute(status, b.Run, base, pull.Number != 0)
	target := &route.Target
	if parent.Task != "" || r.StackBase.Restack {
		target.Parent, target.BaseBranch = parent, newTarget
	}
	switch {
	case r.StackBase.Restack: // the old parent's changes stay behind
		target.Upstream = status.LastDrafted().Upstream
	case status.BranchHasWork():
		target.Upstream = cmp.Or(status.Upstream(), b.History.Branches[target.BaseBranch], base.Commit)
	case parent.Joined != "":
		target.Upstream = parent.Head
	}
	if err := b.Vault.EnsureCommit(ctx, route.Base, route.Base, 1); err != nil {
		return route, err
	}

	// A gate may ask git what has changed since the target, or since the branch at the foot of the stack.
	followed := vault.Branch{Name: target.BaseBranch}
	if route.Base == base.Commit && followed.Name == base.Branch && parent.Joined == "" {
		followed.Tip = base.Commit
	}
	root := vault.Branch{Name: cmp.Or(pull.BaseBranch, target.Parent.Root)}
	if err := b.Vault.Follow(ctx, route.Base, followed, root); err != nil {
		b.Console.Warn("A gate that asks git what changed may fail, since Salvage could not %v", err)
	}
	// What a person has put on their own branch is not the agent's to answer for.
	if tip := b.Vault.Target().Tip; status.BranchHasWork() && tip != "" && r.Task.PullBranch == "" {
		// Without it, the run's evidence is of its own commit alone.
		draft := stack.Work{Head: route.Base, Upstream: target.Upstream}
		if start, err := stack.FindStart(ctx, b.Vault, draft, tip); err == nil {
			target.DraftStart = start.Commit
		}
	}
	return route, nil
}

// statusOf returns a task's status. For `/salvage fix` the pull request stands in for an open draft, so the work
// becomes one commit on its head, and is pushed only if that is still the head.
func (b Backlog) statusOf(ctx context.Context, task work.Task, pull work.Pull) (plan.Status, error) {
	if task.PullBranch == "" {
		return b.Tracker.Status(ctx, task.Name)
	}
	status := plan.Status{History: b.History.Of(task.Name), Pulls: []work.Pull{pull}}
	status.BranchHead = b.History.Branches[pull.HeadBranch]
	switch protected, err := b.Tracker.Protected(ctx, task.PullBranch); {
	case err != nil:
		return status, err
	case pull.HeadBranch != task.PullBranch || status.BranchHead == "":
		return status, fault.Refuse("the branch %s is gone, or is no longer the head of pull request %d",
			task.PullBranch, task.Issue)
	case protected:
		return status, fault.Refuse("the head of this pull request, %s, is the default branch or a protected one, and "+
			"Salvage pushes to neither; comment `/salvage run` to get a draft that targets it", task.PullBranch)
	}
	return status, nil
}

// baseOf returns what a task without a draft starts from, and the parent draft that this is, if any.
func (b Backlog) baseOf(ctx context.Context, r plan.Request, pull work.Pull) (plan.Base, work.ParentDraft, error) {
	parent := r.StackBase.Parent
	switch {
	case pull.Number != 0 && parent.Task != "":
		const both = "it is on pull request %d, and so cannot start from the draft of %s; merge that draft first"
		return plan.Base{}, parent, fault.Refuse(both, pull.Number, parent.Task)
	case pull.Number != 0:
		return plan.Base{Branch: pull.HeadBranch, Commit: pull.HeadSHA}, parent, nil
	case parent.Task != "" && !r.StackBase.Join:
		return plan.Base{Branch: parent.Branch(), Commit: parent.Head}, parent, nil
	}
	base, err := b.Tracker.Base(ctx, r.Root)
	// The run's own base may be older than a merge that the task has waited for.
	if err == nil && len(r.Task.Needs) > 0 {
		base.Commit, err = b.Tip(ctx, base.Branch)
	}
	if err != nil || parent.Task == "" {
		return base, parent, err
	}
	parent.Joined, err = stack.Join(ctx, b.Vault, stack.Work{Head: parent.Head},
		vault.Branch{Name: base.Branch, Tip: base.Commit})
	if errors.Is(err, stack.ErrUnrelated) {
		err = nil
	} else if err != nil {
		err = fmt.Errorf("it needs both %s and the draft of %s, and %w; update or merge that draft",
			base.Branch, parent.Task, err)
	}
	return plan.Base{Branch: parent.Branch(), Commit: cmp.Or(parent.Joined, parent.Head)}, parent, err
}

// Tip fetches a branch as it is now.
func (b Backlog) Tip(ctx context.Context, branch string) (string, error) {
	tip, err := b.Vault.BranchTip(ctx, branch)
	if err != nil {
		return "", err
	}
	if tip != "" {
		return tip, b.Vault.EnsureCommit(ctx, tip, tip, 1)
	}
	base, err := b.Tracker.Base(ctx, "")
	if err == nil && base.Branch != branch { // on a detached HEAD, the base is no branch
		err = fmt.Errorf("the branch %s no longer exists", branch)
	}
	return base.Commit, err
}

// MergeTarget merges the tip of a task's target into its draft, or into kept work on that. If a restack turns out to
// need no commit, it records the draft's new target.
func (b Backlog) MergeTarget(ctx context.Context, at Location, w stack.Work) (stack.Update, error) {
	branch := at.Target.BaseBranch
	tip, err := b.tipOfTarget(ctx, at)
	if err != nil {
		return stack.Update{}, err
	}
	// Kept work is a commit of this run's making, so its history comes with the draft's head.
	if _, err := b.Vault.FetchForkPoint(ctx, tip, at.Base); err != nil {
		return stack.Update{}, fmt.Errorf("fetch the history of %s: %w", branch, err)
	}
	update, err := stack.MergeTarget(ctx, b.Vault, at.Base, w, tip)
	switch {
	case err != nil:
		return update, fmt.Errorf("merge %s into the draft: %w", branch, err)
	case update.Commit == "" && at.Request.StackBase.Restack:
		return update, b.Tracker.RecordTarget(ctx, at.Status, at.Target)
	}
	return update, nil
}

func (b Backlog) tipOfTarget(ctx context.Context, at Location) (string, error) {
	// In the first of two jobs, a new parent that this run has made is on no branch yet.
	if base := at.Request.StackBase; base.Restack && base.Parent.Task != "" {
		return base.Parent.Head, b.Vault.EnsureCommit(ctx, base.Parent.Head, base.Parent.Head, 1)
	}
	return b.Tip(ctx, at.Target.BaseBranch)
}

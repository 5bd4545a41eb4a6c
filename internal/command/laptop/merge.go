package laptop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// MergeParts is what Merge needs.
type MergeParts struct {
	Backlog backlog.Backlog
	Vault   *vault.Vault
	User    vault.User
	Admit   func(context.Context, workspace.Origin) (workspace.Permit, error)
	Verify  func(context.Context, verify.Request) (work.Evidence, error)
	Console *logs.Console
}

// mergeRounds bounds how often a result is verified again for a branch that keeps moving.
const mergeRounds = 3

// Merge puts tasks on the user's branch, one verified commit each, until one cannot go there. It fails only before it
// has tried any.
func Merge(ctx context.Context, p MergeParts, typed []string) (Merges, error) {
	// All gates are read now, so that no task's work chooses those of the next.
	tasks, err := find(ctx, p.Backlog, typed...)
	if err != nil {
		return nil, err
	}
	var merges Merges
	for _, task := range lowerFirst(tasks, p.Backlog.History) {
		m := work.Merge{Task: task, Result: work.MergeNotTried}
		if len(merges) == 0 || merges[len(merges)-1].Result.Done() {
			m, err = p.merge(ctx, task)
		}
		switch {
		case err == nil:
		case ctx.Err() != nil:
			m.Result = work.MergeCancelled
		case len(merges) == 0 && fault.ExitCode(err) == work.ExitRefused:
			return nil, err
		default:
			m.Result, m.Detail = work.MergeFailed, fault.Explain(err)
		}
		merges, err = append(merges, m), nil
	}
	return merges, nil
}

// lowerFirst keeps the order of tasks, but for those that stand on a later one.
func lowerFirst(tasks []work.Task, past *history.Index) (ordered []work.Task) {
	seen := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if i := slices.IndexFunc(tasks, func(t work.Task) bool { return t.Name == name }); i >= 0 && !seen[name] {
			seen[name] = true
			add(backlog.LastDrafted(past.Of(name)).Parent.Task)
			ordered = append(ordered, tasks[i])
		}
	}
	for _, task := range tasks {
		add(task.Name)
	}
	return ordered
}

func (p MergeParts) merge(ctx context.Context, task work.Task) (m work.Merge, err error) {
	status, err := p.Backlog.Tracker.Status(ctx, task.Name)
	if err != nil {
		return work.Merge{Task: task}, err
	}
	for range mergeRounds {
		m = work.Merge{Task: task, Pull: status.Draft().Number}
		m.Result, err = p.try(ctx, &m, status)
		if !errors.Is(err, vault.ErrBranchMoved) {
			return m, err
		}
		p.Console.Say("%s has moved, or its checkout has changed, since %s was verified on it.", m.Branch, task.Name)
	}
	m.Result = work.MergeMoving
	return m, nil
}

// try merges a task into the branch as that is now.
func (p MergeParts) try(ctx context.Context, m *work.Merge, s plan.Status) (work.MergeResult, error) {
	branch, err := p.target(ctx, s)
	if err != nil {
		return "", err
	}
	m.Branch, m.Onto, m.Checkout = branch.Name, branch.Tip, branch.Checkout
	record, stop, err := p.combine(ctx, m, s)
	if err != nil || stop != "" {
		return stop, err
	}
	if len(m.Task.Gates) == 0 {
		return work.MergeNoGates, nil
	}
	if stop, err := p.checkWay(ctx, m, branch); err != nil || stop != "" {
		return stop, err
	}
	if err := p.verify(ctx, m, record); err != nil || ctx.Err() != nil {
		return "", cmp.Or(err, ctx.Err())
	} else if m.Evidence.Verdict != work.Green {
		return work.MergeNotGreen, nil
	}
	// From here a signal must not leave the checkout between two commits.
	return p.forward(context.WithoutCancel(ctx), m)
}

// target is the branch that `base` names, or the one that the work was made for, or the one that is checked out.
func (p MergeParts) target(ctx context.Context, s plan.Status) (vault.OwnBranch, error) {
	o := p.Backlog.Tasks.Options
	names := []string{backlog.RootOf(p.Backlog.History, s.Slug), p.Vault.Source().Branch}
	if o.Base != "" {
		names = []string{o.Base}
	}
	for _, name := range names {
		if name == "" || strings.HasPrefix(name, work.BranchPrefix) {
			continue
		}
		if branch, err := p.User.Look(ctx, name); err != nil || branch.Tip != "" {
			return branch, err
		}
	}
	if o.Base != "" {
		return vault.OwnBranch{}, fault.Refuse("%s: %q is no branch of your own in this repository; name one that is",
			o.Spell("base"), o.Base)
	}
	return vault.OwnBranch{}, fault.Refuse("no branch of your own is checked out; switch to one, or name it with --base")
}

// checkWay stops at whatever the user is in the middle of.
func (p MergeParts) checkWay(ctx context.Context, m *work.Merge, b vault.OwnBranch) (_ work.MergeResult, err error) {
	m.Detail = b.Busy
	if b.Busy != "" {
		return work.MergeBusy, nil
	}
	m.Paths, err = p.User.InTheWay(ctx, b, m.Commit)
	if len(m.Paths) > 0 {
		return work.MergeInTheWay, err
	}
	return "", err
}

func (p MergeParts) verify(ctx context.Context, m *work.Merge, record history.Record) error {
	permit, err := p.Admit(ctx, workspace.Origin{Untrusted: record.Untrusted})
	if err != nil {
		return err
	}
	p.Console.Say("Verifying %s merged into %s at %.7s.", m.Task.Name, m.Branch, m.Onto)
	r := verify.Request{
		Task: m.Task, Base: m.Onto, Commit: m.Commit, Permit: permit, Target: vault.Branch{Name: m.Branch, Tip: m.Onto},
	}
	policy := &r.Task.Policy // only the verdict matters here
	policy.CleanVerify, policy.SecondOpinion, policy.BaseCheck, policy.Prove = true, false, work.BaseOff, false
	m.Evidence, err = p.Verify(ctx, r)
	return err
}

// forward looks at the branch and its checkout again, since the user has had the time of the gates to change both.
func (p MergeParts) forward(ctx context.Context, m *work.Merge) (work.MergeResult, error) {
	branch, err := p.User.Look(ctx, m.Branch)
	if err != nil || branch.Tip != m.Onto {
		return "", cmp.Or(err, vault.ErrBranchMoved)
	}
	m.Checkout = branch.Checkout
	if stop, err := p.checkWay(ctx, m, branch); err != nil || stop != "" {
		return stop, err
	}
	if err := p.User.Forward(ctx, branch, m.Commit, "salvage merge "+work.Slug(m.Task.Name)); err != nil {
		return "", err
	}
	lag, err := p.User.CatchUp(ctx, branch, m.Commit)
	if err != nil {
		p.Console.Warn("The checkout's submodules could not be looked at: %v", err)
	}
	m.Pointers, m.Submodules, m.Removed = lag.Pointers, lag.Submodules, lag.Removed
	return work.Merged, nil
}

// Merges is what became of each task that was to be merged.
type Merges []work.Merge

// Code is the exit code. A stop that no gate and no conflict caused, with nothing merged, is a refusal.
func (merges Merges) Code() int {
	moved := false
	for _, m := range merges {
		switch m.Result {
		case work.Merged, work.AlreadyMerged:
			moved = moved || m.Result == work.Merged
		case work.MergeFailed:
			return work.ExitFailed
		case work.MergeConflict, work.MergeNotGreen, work.MergeMoving, work.MergeCancelled:
			return work.ExitIncomplete
		default:
			if moved {
				return work.ExitIncomplete
			}
			return work.ExitRefused
		}
	}
	return work.ExitOK
}

package backlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/text/logs"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Router finds where a task starts.
type Router struct {
	Tracker Tracker
	Vault   *vault.Vault
	Console *logs.Console
	// Run is the run's name.
	Run string
}

// Route finds the route of a task, which is on a pull request unless that is the zero Pull. The vault has its base.
func (r Router) Route(ctx context.Context, task work.Task, pull work.Pull) (plan.Route, error) {
	status, err := r.Tracker.Status(ctx, task.Name)
	if err != nil {
		return plan.Route{}, err
	}
	return r.On(ctx, plan.Request{Task: task, StackBase: &plan.StackBase{}}, status, pull)
}

// Mover points a task's draft at another branch, and gives the status with that draft.
type Mover interface {
	Move(ctx context.Context, s plan.Status, base string) (plan.Status, error)
}

// Move has a draft moved to the branch of its new footing.
func (r Router) Move(ctx context.Context, m Mover, f plan.StackBase, s plan.Status) (plan.Status, error) {
	if f.Parent.Task != "" {
		return m.Move(ctx, s, f.Parent.Branch())
	} else if f.Onto != "" {
		return m.Move(ctx, s, f.Onto)
	}
	base, err := r.Tracker.Base(ctx)
	if err != nil {
		return s, err
	}
	return m.Move(ctx, s, base.Branch)
}

// base gives what a task without a draft starts from, and the draft that this is, if any.
func (r Router) base(ctx context.Context, q plan.Request, pull work.Pull) (base plan.Base, _ work.ParentDraft, err error) {
	lower := q.StackBase.Parent
	switch {
	case pull.Number != 0 && lower.Task != "":
		const both = "it is on pull request %d, and so cannot start from the draft of %s; merge that draft first"
		return base, lower, fault.Refuse(both, pull.Number, lower.Task)
	case pull.Number != 0:
		return plan.Base{Branch: pull.HeadBranch, Commit: pull.HeadSHA}, lower, nil
	case lower.Task != "" && !q.StackBase.Join:
		return plan.Base{Branch: lower.Branch(), Commit: lower.Head}, lower, nil
	}
	base, err = r.Tracker.Base(ctx)
	if err == nil && len(q.Task.Needs) > 0 {
		base.Commit, err = r.Tip(ctx, base.Branch)
	}
	if err != nil || lower.Task == "" {
		return base, lower, err
	}
	lower.Joined, err = r.join(ctx, lower, base)
	return plan.Base{Branch: lower.Branch(), Commit: lower.From()}, lower, err
}

// On is Route for a request that has its footing. A draft that moves has been retargeted already.
func (r Router) On(ctx context.Context, q plan.Request, status plan.Status, pull work.Pull) (plan.Route, error) {
	base, lower, err := r.base(ctx, q, pull)
	if err != nil {
		return plan.Route{}, err
	}
	route := plan.NewRoute(status, r.Run, base, pull.Number != 0)
	if lower.Task != "" || q.StackBase.Moves {
		route.Target.Parent, route.Target.BaseBranch = lower, cmp.Or(q.StackBase.Onto, base.Branch)
	}
	if err := r.Vault.EnsureCommit(ctx, route.Base, route.Base, 1); err != nil {
		return route, err
	}
	target := vault.Branch{Name: route.Target.BaseBranch}
	if route.Base == base.Commit && target.Name == base.Branch && lower.Joined == "" {
		target.Tip = base.Commit
	}
	root := vault.Branch{Name: cmp.Or(pull.BaseBranch, route.Target.Parent.Root)}
	if err := r.Vault.Follow(ctx, route.Base, target, root); err != nil {
		r.Console.Warn("A gate that asks git what changed may fail, since Salvage could not %v", err)
	}
	return route, nil
}

// CheckOpen refuses a pull request that is closed.
func CheckOpen(pull work.Pull) error {
	if pull.Number != 0 && !pull.Open {
		return fault.Refuse("pull request %d is closed; reopen it first", pull.Number)
	}
	return nil
}

// Start is what an agent begins with: a commit, and what to tell people and the agent about it.
type Start struct{ Commit, Preface, Notes string }

// CarryOver carries preserved work onto a base. Work that no longer fits stays where it is.
func (r Router) CarryOver(ctx context.Context, record history.Record, base string) (Start, error) {
	if err := r.Vault.EnsureCommit(ctx, record.Commit, record.Ref, 2); err != nil {
		return Start{}, fmt.Errorf("fetch the work preserved in %s: %w", record.Ref, err)
	}
	// Of work that holds a merge, a base that has the merged commit lacks only what came after that.
	from := record.Base
	if record.Merged != "" {
		fork, err := r.Vault.FetchForkPoint(ctx, record.Merged, base)
		if err != nil {
			return Start{}, fmt.Errorf("fetch the commit that the work in %s merged: %w", record.Ref, err)
		} else if fork == record.Merged {
			from = fork
		}
	}
	tree, err := r.Vault.MergeOnto(ctx, from, record.Commit, base)
	if conflict, ok := errors.AsType[*vault.ConflictError](err); ok {
		const afresh = "Started afresh, because the work preserved in %s no longer fits the base (%s). That ref is kept."
		return Start{Commit: base, Preface: fmt.Sprintf(afresh, record.Ref, conflict)}, nil
	} else if err != nil {
		return Start{}, err
	}
	carried, err := r.Vault.SnapshotOfMerge(ctx, base, record.Merged, tree, "Resume earlier work\n")
	return Start{carried.Commit, "Resumed from the work preserved in " + record.Ref + ".", render.LastVerdict(record)}, err
}

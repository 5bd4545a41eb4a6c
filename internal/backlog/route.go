package backlog

import (
	"context"
	"errors"
	"fmt"

	"salvage/internal/fault"
	"salvage/internal/history"
	"salvage/internal/logs"
	"salvage/internal/plan"
	"salvage/internal/render"
	"salvage/internal/vault"
	"salvage/internal/work"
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
	base := plan.Base{Branch: pull.HeadBranch, Commit: pull.HeadSHA}
	status, err := r.Tracker.Status(ctx, task.Name)
	if err == nil && pull.Number == 0 {
		base, err = r.Tracker.Base(ctx)
	}
	if err != nil {
		return plan.Route{}, err
	}
	route := plan.NewRoute(status, r.Run, base, pull.Number != 0)
	if err := r.Vault.EnsureCommit(ctx, route.Base, route.Base, 1); err != nil {
		return route, err
	}
	target := vault.Branch{Name: route.Target.BaseBranch}
	if route.Base == base.Commit && target.Name == base.Branch {
		target.Tip = base.Commit
	}
	if err := r.Vault.Follow(ctx, route.Base, target, vault.Branch{Name: pull.BaseBranch}); err != nil {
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

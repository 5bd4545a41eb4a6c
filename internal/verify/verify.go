// Package verify is the one way to a verdict: it runs setup and the gates on a commit, and gives every warning about
// what their word is worth.
package verify

import (
	"context"
	"fmt"
	"time"

	"salvage/internal/logs"
	"salvage/internal/proc"
	"salvage/internal/redact"
	"salvage/internal/vault"
	"salvage/internal/work"
	"salvage/internal/workspace"
	"salvage/internal/worktree"
)

// Workspace is where the gates run.
type Workspace interface {
	InPlace() bool
	CheckOut(ctx context.Context, commit, branch string) (*worktree.CheckedOut, error)
	Fresh(ctx context.Context, commit, branch string) (tree *worktree.CheckedOut, remove func(), err error)
	GateShell(p workspace.Permit, dir string) (proc.Shell, error)
}

// Tree is a checkout in which setup has run.
type Tree interface {
	Dir() string
	Pin(ctx context.Context, commit, branch string) (*worktree.Pinned, error)
	ResetGitDir(ctx context.Context, commit, branch string) error
}

// Verifier verifies the commits of one run.
type Verifier struct {
	Workspace Workspace
	Vault     *vault.Vault
	Console   *logs.Console
	Secrets   *redact.Secrets
	LogFile   func(task work.Task, what string) string
	Setup     string
	TestPaths []string
	// By is when setup and the gates must have ended, or zero.
	By time.Time

	// bases holds what the gates said of each base, by BaseKey.
	bases map[string]work.Evidence
}

// Request is one commit before the gates. Where Commit is Base, it is the base check.
type Request struct {
	Task         work.Task
	Base, Commit string
	Permit       workspace.Permit
	// Ignored lists the ignored paths that an agent has left in the worktree.
	Ignored []string
}

// BaseKey is equal for two tasks if a base check of one holds for the other. It covers each setting of a task that
// this package reads.
func BaseKey(task work.Task, base string) string {
	return fmt.Sprintf("%s %q %s %t", base, task.Gates, task.Limits.Verify, task.Policy.CleanVerify)
}

// KnownBase gives the base check of a task, if this run has made it and the task wants one.
func (v *Verifier) KnownBase(task work.Task, base string) *work.Evidence {
	if evidence, known := v.bases[BaseKey(task, base)]; known && task.Policy.BaseCheck != work.BaseOff {
		return &evidence
	}
	return nil
}

// Verify verifies a commit that no agent has worked towards in this run, after the base check that its task asks for.
// Where earlier steps have installed things, it does so among them, unless the task asks for a fresh checkout.
func (v *Verifier) Verify(ctx context.Context, r Request) (work.Evidence, error) {
	if base := r; r.Commit != r.Base && r.Task.Policy.BaseCheck != work.BaseOff && v.KnownBase(r.Task, r.Base) == nil {
		base.Commit = r.Base
		if _, err := v.Verify(ctx, base); err != nil {
			return work.Evidence{}, err
		}
	}
	if len(r.Task.Gates) == 0 || r.Task.Policy.CleanVerify || !v.Workspace.InPlace() {
		return v.verifyFresh(ctx, r)
	}
	tree, err := v.Workspace.CheckOut(ctx, r.Commit, r.Task.Branch())
	if err != nil {
		return work.Evidence{}, err
	}
	return v.setUpAndVerify(ctx, r, tree)
}

// VerifyIn verifies a commit whose files are in a tree, unless the task asks for a fresh checkout.
func (v *Verifier) VerifyIn(ctx context.Context, r Request, tree Tree) (work.Evidence, error) {
	if len(r.Task.Gates) == 0 || r.Task.Policy.CleanVerify {
		return v.verifyFresh(ctx, r)
	}
	return v.verify(ctx, r, tree)
}

func (v *Verifier) verifyFresh(ctx context.Context, r Request) (work.Evidence, error) {
	if len(r.Task.Gates) == 0 {
		return work.Evidence{Commit: r.Commit, Verdict: work.NotVerifiable}, nil
	}
	tree, remove, err := v.Workspace.Fresh(ctx, r.Commit, r.Task.Branch())
	if err != nil {
		return work.Evidence{}, err
	}
	defer remove()
	r.Ignored = nil
	return v.setUpAndVerify(ctx, r, tree)
}

func (v *Verifier) setUpAndVerify(ctx context.Context, r Request, c *worktree.CheckedOut) (work.Evidence, error) {
	tree, setup, err := v.setUp(ctx, r, c)
	defer setup.Stop()
	switch {
	case err != nil:
		return work.Evidence{}, err
	case setup.Failure != nil:
		return *setup.Failure, nil
	}
	return v.verify(ctx, r, tree)
}

func (v *Verifier) verify(ctx context.Context, r Request, tree Tree) (work.Evidence, error) {
	evidence, err := v.runGates(ctx, r, tree, r.Commit)
	if err == nil && r.Commit != r.Base {
		evidence, err = v.withWarnings(ctx, r, tree, evidence)
	}
	evidence = redact.Fields(v.Secrets, evidence)
	if err == nil && r.Commit == r.Base && len(evidence.Gates) == len(r.Task.Gates) {
		if v.bases == nil {
			v.bases = map[string]work.Evidence{}
		}
		v.bases[BaseKey(r.Task, r.Base)] = evidence
	}
	return evidence, err
}

// Package verify is the one way to a verdict: it runs setup and the gates on a commit, as often and in as many places
// as it takes, and gives the proof and every warning about what their word is worth.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/journal"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// Tree is a checkout in which setup has run.
type Tree interface {
	Dir() string
	Pin(ctx context.Context, commit, branch string) (*worktree.Pinned, error)
	ResetGitDir(ctx context.Context, commit, branch string) error
	Altered(ctx context.Context, commit string) ([]string, error)
	Unalter(ctx context.Context, paths []string) error
	HideIgnored(keepInstalls bool) (putBack func() error, _ error)
}

// Verifier verifies the commits of one slot of a run.
type Verifier struct {
	Workspace *workspace.Workspace
	Vault     *vault.Vault
	Console   *logs.Console
	Secrets   *redact.Secrets
	LogFile   func(task work.Task, what string) string
	Journal   func(journal.Entry) error
	Setup     string
	TestPaths []string
	// By is when setup and the gates must have ended, or zero.
	By time.Time

	servers servers
	known   memory
}

// ForSlot returns the verifier of another slot's workspace. The two share what they learn, such as the base check.
func (v *Verifier) ForSlot(w *workspace.Workspace) *Verifier {
	if v.known == nil {
		v.known = memory{}
	}
	other := *v
	other.Workspace, other.Vault, other.Console, other.servers = w, w.Vault, w.Console, servers{}
	return &other
}

// Request is one commit before the gates. Where Commit is Base, it is the base check.
type Request struct {
	Task         work.Task
	Base, Commit string
	Permit       workspace.Permit
	// Ignored lists the ignored paths that an agent has left in the worktree.
	Ignored []string
	// Rewind says that the commit is one of several checkpoints that are being tried.
	Rewind bool
	// Conflicts are those that Salvage left to an agent when it merged Base into the draft at DraftHead. Any that are
	// still open void the verdict.
	Conflicts work.Conflicts
	DraftHead string
	// Target is the branch that the commit is for. Verify gives it to each checkout, for gates that ask git what changed.
	Target vault.Branch
}

// BaseKey is equal for two tasks if a base check of one holds for the other. It covers each setting of a task that a
// pass depends on.
func BaseKey(task work.Task, base string) string {
	onlyFresh := task.Policy.CleanVerify == work.On
	return fmt.Sprintf("%s %q %q %s %t", base, task.Gates, task.Reports, task.Limits.Verify, onlyFresh)
}

// memory holds the passes that need not be run again, by their kind, their tree and their settings.
type memory map[string]*pass

func (m memory) recall(kind work.PassKind, task work.Task, tree string) *pass {
	return m[string(kind)+" "+BaseKey(task, tree)]
}

func (m *memory) keep(kind work.PassKind, task work.Task, tree string, p *pass) {
	if *m == nil {
		*m = memory{}
	}
	(*m)[string(kind)+" "+BaseKey(task, tree)] = p
}

// baseCheck is the kind under which a base check is remembered, wherever it ran.
const baseCheck work.PassKind = "base"

// KnownBase gives the base check of a task, if this run has made it and the task wants one.
func (v *Verifier) KnownBase(task work.Task, base string) *work.Evidence {
	if p := v.known.recall(baseCheck, task, base); p != nil && task.Policy.BaseCheck != work.BaseOff {
		return new(redact.Fields(v.Secrets, p.Evidence))
	}
	return nil
}

// Verify verifies a commit that no agent has worked towards in this run, after the base check that its task asks for.
func (v *Verifier) Verify(ctx context.Context, r Request) (work.Evidence, error) {
	if err := v.Vault.Follow(ctx, r.Base, r.Target); err != nil {
		v.Console.Warn("A gate that asks git what changed may fail, since Salvage could not %v", err)
	}
	if base := r; r.Commit != r.Base && r.Task.Policy.BaseCheck != work.BaseOff && v.KnownBase(r.Task, r.Base) == nil {
		base.Commit = r.Base
		if _, err := v.Verify(ctx, base); err != nil {
			return work.Evidence{}, err
		}
	}
	if len(r.Task.Gates) == 0 || r.Task.Policy.CleanVerify == work.On {
		return v.VerifyIn(ctx, r, nil)
	}
	tree, setup, err := v.Restore(ctx, r)
	defer setup.Stop()
	switch {
	case err != nil:
		return work.Evidence{}, err
	case setup.Failure != nil:
		return *setup.Failure, nil
	}
	return v.VerifyIn(ctx, r, tree)
}

// VerifyIn verifies a commit whose files are in the run's worktree. Under clean_verify: true, that is not used.
func (v *Verifier) VerifyIn(ctx context.Context, r Request, tree Tree) (work.Evidence, error) {
	if len(r.Task.Gates) == 0 {
		return work.Evidence{Commit: r.Commit, Verdict: work.NotVerifiable}, nil
	}
	if void, found, err := v.unresolved(ctx, r); found || err != nil {
		return redact.Fields(v.Secrets, void), err
	}
	release, err := v.takeGates(ctx)
	defer release()
	if err != nil {
		return work.Evidence{}, err
	}
	t := &trial{Verifier: v, Request: r, workspace: tree}
	defer t.closeFresh()
	verify := t.verifyWork
	if r.Commit == r.Base {
		verify = t.checkBase
	}
	evidence, err := verify(ctx)
	if t.unhide != nil {
		err = errors.Join(err, t.unhide())
	}
	if r.Commit != r.Base {
		evidence.Warnings = slices.Concat(v.sidesTaken(ctx, r), evidence.Warnings)
	}
	return redact.Fields(v.Secrets, evidence), err
}

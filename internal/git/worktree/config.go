package worktree

import (
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/workdir"
	"salvage/internal/text/redact"
)

// Owner is the user to whom files that Salvage writes in the worktree must belong.
type Owner = scan.Owner

// Config says where a tree is and what may be published from it.
type Config struct {
	Dir   string
	Vault *vault.Vault
	// Store is a private directory for the baseline and for files that are moved aside.
	Store string
	// Owner is nil when the agent runs as Salvage's own user.
	Owner *Owner
	// ReadOnly marks the user's own checkout, from which work is only captured.
	ReadOnly bool
	// Throwaway marks a checkout for setup and gates only. Nothing writes there between its Baseline and the first Pin,
	// and no later process opens it.
	Throwaway bool
	// Lender, unless nil, is a worktree from which Create takes the submodules that the work has added or moved. Links
	// lists those of its earlier files to which Create links.
	Lender   *Checkout
	Links    []string
	Secrets  *redact.Secrets
	Excluded func(path string) bool
	// MaxNewFiles, unless zero, replaces snapshot.MaxNewFiles.
	MaxNewFiles int
	// MissesLFS, unless nil, is told how many files are left as LFS pointers, and the cause if there is one.
	MissesLFS func(count int, cause error)
}

func (c Config) newDir() *workdir.Dir {
	return workdir.New(workdir.Config{
		Path: c.Dir, Store: c.Store, Vault: c.Vault, Owner: c.Owner, ReadOnly: c.ReadOnly, Throwaway: c.Throwaway,
		Excluded: c.Excluded, MissesLFS: c.MissesLFS,
	})
}

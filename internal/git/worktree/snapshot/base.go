// Package snapshot turns what changed in a directory into a tree in the vault. It decides what is left out, and why.
package snapshot

import (
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// Base is a commit, and the disk that stands for it.
type Base struct {
	Commit, Tree string
	Tracked      map[string]vault.Entry
	// TrackedDirs holds the directories above the tracked paths.
	TrackedDirs, Submodules map[string]bool
	Disk                    *scan.Result
	// Foreign lists the untracked files that were there before Salvage, and Private the sums of those whose content
	// must not be published under another name either.
	Foreign, Private map[string]bool
	// Filters names the clean filters that are configured.
	Filters []string
}

// Builder builds the trees of one base. It is not safe for concurrent use.
type Builder struct {
	Base     *Base
	Vault    *vault.Vault
	Scanner  *scan.Scanner
	Secrets  *redact.Secrets
	Excluded func(path string) bool
	// Withheld holds the paths that the remote refused.
	Withheld Reasons
	// MaxNewFiles is the most new files that a snapshot may have.
	MaxNewFiles int

	cleaned map[string]cleaned
	// notInBase is the set of secrets that the base is known not to hold.
	notInBase *redact.Secrets
}

// Tree is the base's tree with the edits that may be published.
type Tree struct {
	OID     string
	LeftOut []work.LeftOut
	// Entries are those in which it differs from the base's.
	Entries map[string]vault.Entry
}

// Tracks reports whether the commit has a path.
func (l *Base) Tracks(name string) bool { return l.Tracked[name].Mode != vault.Absent }

// A credential is neither so short that other files hold the same by chance, nor large.
const (
	MinPrivateSize = 16
	MaxPrivateSize = 1 << 20
)

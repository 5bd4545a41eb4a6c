// Package snapshot turns what changed in a directory into a tree in the vault. It decides what is left out, and why.
package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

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

// Survey is how a directory differs from the baseline.
type Survey struct {
	Disk  *scan.Result
	Edits []Edit
	// Left holds what is already known to be left out.
	Left Reasons
	// Given holds entries that need no file. An edit that is published goes before one.
	Given map[string]vault.Entry
	// Links holds what the index says of submodules, and Submodules the directories whose files are not the commit's.
	Links      map[string]vault.Entry
	Submodules map[string]bool
	// Linked holds the directories of other worktrees, and Clones those of repositories that came from a remote.
	Linked, Clones map[string]bool
}

// Edit is a path that differs from the baseline.
type Edit struct {
	Path string
	// Mode is Absent for a deletion.
	Mode vault.Mode
	Size int64
	// From is the deleted file that a new one used to be, once markRenames has looked.
	From string
	// onDisk is the file's real name, if that holds a secret and Path therefore has a placeholder.
	onDisk string
}

// source is where the file is read from.
func (e Edit) source() string { return cmp.Or(e.onDisk, e.Path) }

// NewSurvey starts a survey from some edits.
func (l *Base) NewSurvey(disk *scan.Result, edits []Edit) *Survey {
	return &Survey{
		Disk: disk, Edits: edits, Left: Reasons{}, Given: map[string]vault.Entry{}, Submodules: l.Submodules,
		Clones: map[string]bool{},
	}
}

// Sort puts the edits in the order that Build needs.
func (s *Survey) Sort() {
	slices.SortFunc(s.Edits, func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
}

// Reasons says for each path why it is left out.
type Reasons map[string]work.LeftOutReason

// valueReplaced is for a file that is kept, less the value of a secret.
const valueReplaced work.LeftOutReason = "replaced"

// List returns the paths in order.
func (r Reasons) List() (list []work.LeftOut) {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		left := work.LeftOut{Path: name, Reason: r[name]}
		if left.Reason == valueReplaced {
			left.Reason, left.Replaced = work.LeftSecret, true
		}
		list = append(list, left)
	}
	return list
}

package snapshot

import (
	"slices"
	"strings"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/work"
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
	// Linked holds the directories of other worktrees.
	Linked map[string]bool
}

// Edit is a path that differs from the baseline.
type Edit struct {
	Path string
	// Mode is Absent for a deletion.
	Mode vault.Mode
	Size int64
	// From is the deleted file that a new one used to be, once markRenames has looked.
	From string
}

// NewSurvey starts a survey from some edits.
func (l *Base) NewSurvey(disk *scan.Result, edits []Edit) *Survey {
	return &Survey{Disk: disk, Edits: edits, Left: Reasons{}, Given: map[string]vault.Entry{}, Submodules: l.Submodules}
}

// Sort puts the edits in the order that Build needs.
func (s *Survey) Sort() {
	slices.SortFunc(s.Edits, func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
}

// Reasons says for each path why it is left out.
type Reasons map[string]work.LeftOutReason

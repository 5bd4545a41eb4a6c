package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"

	"salvage/internal/vault"
)

// survey is how a directory differs from the baseline.
type survey struct {
	disk  *scanResult
	edits []edit
	// left holds what is already known to be left out.
	left reasons
	// given holds entries that need no file. An edit that is published goes before one.
	given map[string]vault.Entry
	// links holds what the index says of submodules, and submodules the directories whose files are not the commit's.
	links      map[string]vault.Entry
	submodules map[string]bool
	// linked holds the directories of other worktrees.
	linked map[string]bool
}

// edit is a path that differs from the baseline.
type edit struct {
	path string
	// mode is Absent for a deletion.
	mode vault.Mode
	size int64
	// from is the deleted file that a new one used to be, once markRenames has looked.
	from string
}

func (l *diskState) newSurvey(disk *scanResult, edits []edit) *survey {
	return &survey{disk: disk, edits: edits, left: reasons{}, given: map[string]vault.Entry{}, submodules: l.Submodules}
}

// survey compares the disk and the index with the baseline. It stores nothing.
func (b *Baseline) survey(ctx context.Context, root *os.Root, force bool) (_ *survey, err error) {
	s := b.state.newSurvey(nil, nil)
	if !b.dir.Throwaway {
		b.intent.read(ctx, b.repo, b.state)
	}
	added := b.intent.additions(root, b.state, b.leftOut, s.left)
	s.disk, err = b.dir.scan(ctx, root, target{base: b.state, changed: added}, force)
	if err != nil {
		return nil, err
	}
	removed, err := b.intent.removals(ctx, b.dir, root, b.state, s.disk)
	s.edits = slices.DeleteFunc(b.differences(root, s.disk), func(e edit) bool { return removed[e.path] })
	for name := range removed {
		s.edits = append(s.edits, edit{path: name})
	}
	// Another worktree is side work, even where it lies inside this one and is not ignored.
	if len(s.disk.Nested) > 0 {
		s.linked = b.sides.inside()
		s.edits = slices.DeleteFunc(s.edits, func(e edit) bool { return isWithin(s.linked, e.path) })
	}
	s.sort()
	s.links = b.intent.gitlinks(b.state)
	return s, err
}

func (s *survey) sort() {
	slices.SortFunc(s.edits, func(a, b edit) int { return strings.Compare(a.path, b.path) })
}

// differences compares a scan with the baseline. A file that was only touched is no edit.
func (b *Baseline) differences(root *os.Root, disk *scanResult) []edit {
	var edits []edit
	var touched []string
	matched := 0
	for name, f := range disk.Files {
		before, was := b.state.Disk.Files[name]
		if was {
			matched++
		}
		switch {
		case !was:
			edits = append(edits, edit{path: name, mode: f.Stamp.Mode, size: f.Stamp.Size})
		case !f.same(before):
			touched = append(touched, name)
		}
	}
	b.dir.hash(root, disk, touched)
	for _, name := range touched {
		if f := disk.Files[name]; !f.same(b.state.Disk.Files[name]) {
			edits = append(edits, edit{path: name, mode: f.Stamp.Mode, size: f.Stamp.Size})
		}
	}
	if matched < len(b.state.Disk.Files) {
		for name := range b.state.Disk.Files {
			if _, present := disk.Files[name]; !present && !isWithin(disk.Unreadable, name) {
				edits = append(edits, edit{path: name})
			}
		}
	}
	return edits
}

// fingerprint identifies the edits by content or, when they are too many to read on every poll, by their stamps.
func (w *workdir) fingerprint(root *os.Root, s *survey) string {
	var present []string
	for _, e := range s.edits {
		if e.mode != vault.Absent {
			present = append(present, e.path)
		}
	}
	if len(present) <= maxNewFiles {
		w.hash(root, s.disk, present)
	}
	sum := sha256.New()
	for _, e := range s.edits {
		if f := s.disk.Files[e.path]; f.Sum != "" {
			fmt.Fprintln(sum, e.path, e.mode, f.Sum)
		} else {
			fmt.Fprintln(sum, e.path, f.Stamp)
		}
	}
	fmt.Fprintln(sum, s.disk.Nested, s.disk.Unreadable, s.links, s.left)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

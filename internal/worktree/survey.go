package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"salvage/internal/vault"
	"salvage/internal/worktree/pathset"
	"salvage/internal/worktree/scan"
	"salvage/internal/worktree/snapshot"
)

// survey compares the disk and the index with the baseline. It stores nothing.
func (b *Baseline) survey(ctx context.Context, root *os.Root, force bool) (_ *snapshot.Survey, err error) {
	s := b.state.NewSurvey(nil, nil)
	if !b.dir.Throwaway {
		b.intent.read(ctx, b.repo, b.state, b.dir.written)
	}
	added := b.intent.additions(root, b.state, b.leftOut, s.Left)
	s.Disk, err = b.dir.scan(ctx, root, target{base: b.state, changed: added}, force)
	if err != nil {
		return nil, err
	}
	removed, err := b.intent.removals(ctx, b.dir, root, b.state, s.Disk)
	s.Edits = slices.DeleteFunc(b.differences(root, s.Disk), func(e snapshot.Edit) bool { return removed[e.Path] })
	for name := range removed {
		s.Edits = append(s.Edits, snapshot.Edit{Path: name})
	}
	// Another worktree is side work, even where it lies inside this one and is not ignored.
	if len(s.Disk.Nested) > 0 {
		s.Linked = b.sides.inside()
		s.Edits = slices.DeleteFunc(s.Edits, func(e snapshot.Edit) bool { return pathset.Holds(s.Linked, e.Path) })
	}
	s.Sort()
	s.Links = b.intent.gitlinks(b.state)
	return s, err
}

// differences compares a scan with the baseline. A file that was only touched is no edit.
func (b *Baseline) differences(root *os.Root, disk *scan.Result) []snapshot.Edit {
	var edits []snapshot.Edit
	var touched []string
	matched := 0
	for name, f := range disk.Files {
		before, was := b.state.Disk.Files[name]
		if was {
			matched++
		}
		switch {
		case !was:
			edits = append(edits, snapshot.Edit{Path: name, Mode: f.Stamp.Mode, Size: f.Stamp.Size})
		case !f.Same(before):
			touched = append(touched, name)
		}
	}
	b.dir.scanner.Hash(root, disk, touched)
	for _, name := range touched {
		if f := disk.Files[name]; !f.Same(b.state.Disk.Files[name]) {
			edits = append(edits, snapshot.Edit{Path: name, Mode: f.Stamp.Mode, Size: f.Stamp.Size})
		}
	}
	if matched < len(b.state.Disk.Files) {
		for name := range b.state.Disk.Files {
			if _, present := disk.Files[name]; !present && !pathset.Holds(disk.Unreadable, name) {
				edits = append(edits, snapshot.Edit{Path: name})
			}
		}
	}
	return edits
}

// fingerprint identifies the edits by content or, when they are too many to read on every poll, by their stamps.
func (w *workdir) fingerprint(root *os.Root, s *snapshot.Survey) string {
	var present []string
	for _, e := range s.Edits {
		if e.Mode != vault.Absent {
			present = append(present, e.Path)
		}
	}
	if len(present) <= snapshot.MaxNewFiles {
		w.scanner.Hash(root, s.Disk, present)
	}
	sum := sha256.New()
	for _, e := range s.Edits {
		if f := s.Disk.Files[e.Path]; f.Sum != "" {
			fmt.Fprintln(sum, e.Path, e.Mode, f.Sum)
		} else {
			fmt.Fprintln(sum, e.Path, f.Stamp)
		}
	}
	fmt.Fprintln(sum, s.Disk.Nested, s.Disk.Unreadable, s.Links, s.Left)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

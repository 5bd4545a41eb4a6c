package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"salvage/internal/vault"
	"salvage/internal/work"
)

// Capture is the work on disk as a tree in the vault.
type Capture struct {
	Tree    string
	LeftOut []work.LeftOut

	content string
}

// Activity is what a look at the worktree tells the guard.
type Activity struct {
	// Changed is when a file or directory that is not ignored last changed.
	Changed time.Time
	// Content is equal for two looks if the same files differ from the baseline in the same way.
	Content string
	// Captured is set if the latest capture has this content.
	Captured bool
}

// edit is a path that differs from the baseline.
type edit struct {
	path string
	// mode is Absent for a deletion.
	mode vault.Mode
	size int64
}

// Look scans the worktree without storing anything.
func (t *Tree) Look(ctx context.Context) (Activity, error) {
	root, leave, err := t.enter()
	if err != nil {
		return Activity{}, err
	}
	defer leave()
	disk, err := t.scan(ctx, root, t.baseline, nil, false)
	if err != nil {
		return Activity{}, err
	}
	content := t.fingerprint(root, disk, t.edits(root, disk))
	return Activity{Changed: time.Unix(0, disk.Newest), Content: content, Captured: t.last != nil && t.last.content == content}, nil
}

// Checkpoint captures the work while the agent runs.
func (t *Tree) Checkpoint(ctx context.Context) (Capture, error) { return t.capture(ctx, false) }

// Capture captures the work once the agent is gone. It makes readable what the agent made unreadable.
func (t *Tree) Capture(ctx context.Context) (Capture, error) { return t.capture(ctx, !t.ReadOnly) }

func (t *Tree) capture(ctx context.Context, final bool) (Capture, error) {
	root, leave, err := t.enter()
	if err != nil {
		return Capture{}, err
	}
	defer leave()
	disk, err := t.scan(ctx, root, t.baseline, nil, final)
	if err != nil {
		return Capture{}, err
	}
	edits := t.edits(root, disk)
	content := t.fingerprint(root, disk, edits)
	// The last snapshot is never taken from memory: a checkpoint may have caught a file in the middle of a write.
	if !final && t.last != nil && t.last.content == content {
		return *t.last, nil
	}
	capture, err := t.assemble(ctx, root, edits, disk)
	if err != nil {
		return Capture{}, err
	}
	if slices.ContainsFunc(edits, func(e edit) bool { return isIgnoreFile(e.path) }) {
		uncovered, err := t.uncovered(ctx, root, disk)
		if err != nil {
			return Capture{}, err
		}
		for _, entry := range uncovered {
			if entry.isDir {
				entry.path += "/"
			}
			capture.LeftOut = append(capture.LeftOut, work.LeftOut{Path: entry.path, Reason: work.LeftPreExisting})
		}
	}
	slices.SortFunc(capture.LeftOut, func(a, b work.LeftOut) int { return strings.Compare(a.Path, b.Path) })
	capture.content, t.last, t.leftOut = content, &capture, capture.LeftOut
	if final {
		t.still = disk
	}
	return capture, nil
}

// edits compares a scan with the baseline. A file that was only touched is no edit.
func (t *Tree) edits(root *os.Root, disk *listing) []edit {
	var edits []edit
	var touched []string
	matched := 0
	for name, f := range disk.Files {
		before, was := t.baseline.Disk.Files[name]
		if was {
			matched++
		}
		switch {
		case !was:
			edits = append(edits, edit{name, f.Stamp.Mode, f.Stamp.Size})
		case !f.same(before):
			touched = append(touched, name)
		}
	}
	t.hash(root, disk, touched)
	for _, name := range touched {
		if f := disk.Files[name]; !f.same(t.baseline.Disk.Files[name]) {
			edits = append(edits, edit{name, f.Stamp.Mode, f.Stamp.Size})
		}
	}
	if matched < len(t.baseline.Disk.Files) {
		for name := range t.baseline.Disk.Files {
			if _, present := disk.Files[name]; !present {
				if _, hidden := within(disk.Unreadable, name); !hidden {
					edits = append(edits, edit{path: name})
				}
			}
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return strings.Compare(a.path, b.path) })
	return edits
}

// fingerprint identifies the edits by content or, when they are too many to read on every look, by their stamps.
func (t *Tree) fingerprint(root *os.Root, disk *listing, edits []edit) string {
	var present []string
	for _, e := range edits {
		if e.mode != vault.Absent {
			present = append(present, e.path)
		}
	}
	if len(present) <= maxNewFiles {
		t.hash(root, disk, present)
	}
	sum := sha256.New()
	for _, e := range edits {
		if f := disk.Files[e.path]; f.Sum != "" {
			fmt.Fprintln(sum, e.path, e.mode, f.Sum)
		} else {
			fmt.Fprintln(sum, e.path, f.Stamp)
		}
	}
	fmt.Fprintln(sum, disk.Nested, disk.Unreadable)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

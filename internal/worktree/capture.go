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
	// Subjects are those of the agent's own commits. Ignored lists the ignored paths that were written since the latest
	// Watch. Checkpoints and stashes have neither.
	Subjects, Ignored []string

	content string
}

// Activity is what a poll of the worktree tells the guard.
type Activity struct {
	// Changed is when a file or directory that is not ignored last changed.
	Changed time.Time
	// Content is equal for two polls if the same files differ from the baseline in the same way.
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
	// from is the deleted file that a new one used to be, once markRenames has looked.
	from string
}

// Watcher reads the worktree while an agent runs.
type Watcher interface {
	// Poll scans the worktree without storing anything.
	Poll(ctx context.Context) (Activity, error)
	// Checkpoint captures the work so far.
	Checkpoint(ctx context.Context) (Capture, error)
}

type watcher struct{ *Baseline }

// Watch is called just before an agent starts.
func (b *Baseline) Watch() Watcher {
	b.dir.mu.Lock()
	defer b.dir.mu.Unlock()
	b.cachedScan, b.watchedSince = nil, b.dir.now()
	return watcher{b}
}

func (w watcher) Poll(ctx context.Context) (Activity, error) {
	root, leave, err := w.dir.enter()
	if err != nil {
		return Activity{}, err
	}
	defer leave()
	disk, err := w.dir.scan(ctx, root, target{base: w.state}, false)
	if err != nil {
		return Activity{}, err
	}
	content := w.dir.fingerprint(root, disk, w.edits(root, disk))
	return Activity{Changed: time.Unix(0, disk.Newest), Content: content, Captured: w.captured(content)}, nil
}

func (w watcher) Checkpoint(ctx context.Context) (Capture, error) { return w.capture(ctx, false) }

// Capture captures the work once the agent is gone. It makes readable what the agent made unreadable.
func (b *Baseline) Capture(ctx context.Context) (Capture, error) {
	capture, err := b.capture(ctx, !b.dir.ReadOnly)
	if err != nil {
		return Capture{}, err
	}
	b.dir.mu.Lock()
	defer b.dir.mu.Unlock()
	capture.Subjects = b.dir.subjects(ctx, b.head)
	if b.watchedSince != 0 {
		capture.Ignored = b.dir.ignoredSince(b.watchedSince)
	}
	return capture, nil
}

func (b *Baseline) captured(content string) bool { return b.last != nil && b.last.content == content }

func (b *Baseline) capture(ctx context.Context, final bool) (Capture, error) {
	root, leave, err := b.dir.enter()
	if err != nil {
		return Capture{}, err
	}
	defer leave()
	b.cachedScan = nil
	disk, err := b.dir.scan(ctx, root, target{base: b.state}, final)
	if err != nil {
		return Capture{}, err
	}
	edits := b.edits(root, disk)
	content := b.dir.fingerprint(root, disk, edits)
	// The last snapshot is never taken from memory: a checkpoint may have caught a file in the middle of a write.
	if !final && b.captured(content) {
		return *b.last, nil
	}
	capture, err := b.buildTree(ctx, root, edits, disk)
	if err != nil {
		return Capture{}, err
	}
	capture.content, b.last, b.leftOut = content, &capture, capture.LeftOut
	if final {
		b.cachedScan = disk
	}
	return capture, nil
}

// edits compares a scan with the baseline. A file that was only touched is no edit.
func (b *Baseline) edits(root *os.Root, disk *scanResult) []edit {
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
	slices.SortFunc(edits, func(a, b edit) int { return strings.Compare(a.path, b.path) })
	return edits
}

// fingerprint identifies the edits by content or, when they are too many to read on every poll, by their stamps.
func (w *workdir) fingerprint(root *os.Root, disk *scanResult, edits []edit) string {
	var present []string
	for _, e := range edits {
		if e.mode != vault.Absent {
			present = append(present, e.path)
		}
	}
	if len(present) <= maxNewFiles {
		w.hash(root, disk, present)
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

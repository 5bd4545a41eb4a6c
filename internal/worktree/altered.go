package worktree

import (
	"context"
	"maps"
	"os"
	"slices"

	"salvage/internal/worktree/pathset"
	"salvage/internal/worktree/scan"
)

// noteAltered compares a baseline with the disk as it was before setup.
func (w *workdir) noteAltered(ctx context.Context, root *os.Root, l *diskState, before *scan.Result) (err error) {
	l.altered = map[string]bool{}
	for name, entry := range l.Tracked {
		if f := l.Disk.Files[name]; !f.Is(entry) && !f.Same(before.Files[name]) {
			l.altered[name] = true
		}
	}
	l.modified, _, err = w.differing(ctx, root, l, pathset.Of(l.altered))
	return err
}

// Altered lists, in order, the tracked paths at which the gates would see setup's work in place of a commit's: setup
// changed or deleted them, and the commit has them as the baseline's has. What is excluded does not count, nor does
// what is no change to git, such as other line endings or the content of an LFS file.
func (b *Baseline) Altered(ctx context.Context, commit string) ([]string, error) {
	b.dir.mu.Lock()
	defer b.dir.mu.Unlock()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(b.state.modified)), b.dir.Excluded)
	if len(names) == 0 {
		return nil, nil
	}
	changed, err := b.dir.Vault.Read().Diff(ctx, b.state.Commit, commit)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { _, differs := changed[name]; return differs }), nil
}

// Unalter takes setup's changes to some paths out of the baseline, so that the same change by an agent is work.
// Where the agent has left a path as setup made it, the disk gets the commit's version too.
func (b *Baseline) Unalter(ctx context.Context, paths []string) error {
	w, l := b.dir, b.state
	root, leave, err := w.enter()
	if err != nil {
		return err
	}
	defer leave()
	b.cachedScan, b.last = nil, nil
	disk, err := w.scan(ctx, root, target{base: l}, false)
	if err != nil {
		return err
	}
	paths = slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		return !l.modified[name] || disk.Blocks(name) || l.Disk.Blocks(name)
	})
	w.scanner.Hash(root, disk, paths)
	untouched := slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		return !disk.Files[name].Same(l.Disk.Files[name])
	})
	if err := w.export(ctx, root, target{base: l}, untouched); err != nil {
		return err
	}
	l.Disk = l.Disk.Clone()
	for _, name := range paths {
		entry := l.Tracked[name]
		l.Disk.Files[name] = scan.File{Stamp: scan.Stamp{Mode: entry.Mode}, Sum: entry.OID}
		pathset.AddParents(l.Disk.Dirs, name)
		delete(l.altered, name)
		delete(l.modified, name)
	}
	for _, name := range untouched { // a checkout may have converted them
		f := l.Disk.Files[name]
		f.Sum = w.scanner.Sum(root, name, f.Stamp)
		l.Disk.Files[name] = f
	}
	return b.save()
}

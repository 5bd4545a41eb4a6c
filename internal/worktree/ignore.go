package worktree

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"salvage/internal/vault"
	"salvage/internal/work"
)

// ignored asks git which entries the ignore rules cover. Git reads the rules from a private mirror of the
// directories concerned, so it never opens anything that the agent put in the worktree.
func (w *workdir) ignored(ctx context.Context, root *os.Root, entries []dirEntry) (map[string]bool, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	rules, err := w.openScratch()
	if err != nil {
		return nil, err
	}
	defer closeScratch(rules)
	paths, dirs := make([]string, len(entries)), map[string]bool{".": true}
	for i, entry := range entries {
		paths[i] = entry.path
		if addParents(dirs, entry.path); entry.isDir {
			if err := rules.MkdirAll(entry.path, 0o700); err != nil {
				return nil, err
			}
		}
	}
	for dir := range dirs {
		name := path.Join(dir, ".gitignore")
		if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
			continue
		}
		// Like git, go on without rules that cannot be read.
		if err := copyFile(root, name, rules, name, vault.Regular, keepOwner); outOfRoom(err) {
			return nil, err
		}
	}
	return w.Vault.Ignored(ctx, rules.Name(), paths)
}

func isIgnoreFile(name string) bool { return path.Base(name) == ".gitignore" }

// uncovered gives the paths that were ignored when the agent started and that its edits of the rules have uncovered.
func (b *Baseline) uncovered(ctx context.Context, root *os.Root, edits []edit, disk *scanResult) (reasons, error) {
	if !slices.ContainsFunc(edits, func(e edit) bool { return isIgnoreFile(e.path) }) {
		return reasons{}, nil
	}
	var entries []dirEntry
	for name := range b.state.Disk.Ignored {
		if info, err := root.Lstat(name); err == nil && disk.Ignored[name] {
			entries = append(entries, dirEntry{path: name, isDir: info.IsDir()})
		}
	}
	ignored, err := b.dir.ignored(ctx, root, entries)
	left := reasons{}
	for _, entry := range slices.DeleteFunc(entries, func(entry dirEntry) bool { return ignored[entry.path] }) {
		if entry.isDir {
			entry.path += "/"
		}
		left[entry.path] = work.LeftPreExisting
	}
	return left, err
}

// ignoreAsCommitted adds to a set the untracked paths that the rules of a state's commit cover, whatever the rules
// on disk say.
func (w *workdir) ignoreAsCommitted(ctx context.Context, l *diskState, set map[string]bool) error {
	rules := slices.DeleteFunc(slices.Clone(l.names), func(name string) bool { return !isIgnoreFile(name) })
	committed, err := w.newStaging(target{base: l}, rules)
	if err != nil {
		return err
	}
	defer committed.close()
	if err := committed.index.Export(ctx, rules); err != nil {
		return err
	}
	var entries []dirEntry
	for name := range l.Foreign {
		entries = append(entries, dirEntry{path: name})
	}
	for dir := range l.Disk.Dirs {
		if !l.TrackedDirs[dir] && !l.Submodules[dir] {
			entries = append(entries, dirEntry{path: dir, isDir: true})
		}
	}
	ignored, err := w.ignored(ctx, committed.root, entries)
	for name := range ignored {
		if !isWithin(ignored, name) && !isWithin(l.Submodules, name) {
			set[name] = true
		}
	}
	return err
}

// inertCaches are ignored directories that tools write on every run and that cannot make a gate pass.
var inertCaches = []string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}

// fileTime is a moment on the file system's own clock, which runs a little behind the system's.
type fileTime int64

// now gives a moment that lies after every change so far and before every later one.
func (w *workdir) now() fileTime {
	var first, now unix.Stat_t
	// The loop ends with the clock's next tick. If the store cannot be touched, both times stay zero.
	for unix.Chmod(w.Store, 0o700) == nil && unix.Stat(w.Store, &now) == nil {
		if first.Ctim.Nano() == 0 {
			first = now
		} else if now.Ctim != first.Ctim {
			break
		}
		_, _ = unix.Poll(nil, 1)
	}
	return fileTime(now.Ctim.Nano())
}

// changeTime gives when a path last changed, if it exists.
func changeTime(root *os.Root, name string) (fileTime, bool) {
	dir, err := openDir(root, path.Dir(name))
	if err != nil {
		return 0, false
	}
	defer dir.Close()
	var info unix.Stat_t
	err = unix.Fstatat(int(dir.Fd()), path.Base(name), &info, unix.AT_SYMLINK_NOFOLLOW)
	return fileTime(info.Ctim.Nano()), err == nil
}

// window is a time in which gates ran.
type window struct{ from, to fileTime }

// noteByproducts remembers the ignored paths that gates made, which the last scan found and the one before the gates
// lacks. It also notes that the gates may have written to those that earlier gates made.
func (b *Baseline) noteByproducts(before *scanResult, began fileTime) {
	now, byproducts := sync.OnceValue(b.dir.now), b.state.byproducts
	for name := range b.dir.latest.Ignored {
		if !before.Ignored[name] {
			byproducts[name] = []window{{0, now()}}
		} else if earlier := byproducts[name]; earlier != nil {
			byproducts[name] = append(earlier, window{began, now()})
		}
	}
}

// isByproduct reports whether a file is as a gate left it. It stays ignored when an agent changes the rules.
func (l *diskState) isByproduct(entry dirEntry) bool {
	changed := fileTime(entry.stamp.Changed)
	during := func(w window) bool { return w.from <= changed && changed < w.to }
	for name := range parents(entry.path + "/") {
		if !entry.isDir && slices.ContainsFunc(l.byproducts[name], during) {
			return true
		}
	}
	return false
}

// ignoredSince lists the ignored files that were written since a moment, and the ignored directories that hold one,
// as of the last scan. The gates can use them, though no commit has them.
func (w *workdir) ignoredSince(since fileTime) []string {
	var found []string
	for name := range w.latest.Ignored {
		top := filepath.Join(w.Dir, name)
		// This walk follows no link and reads no file, only change times.
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			var info unix.Stat_t
			switch {
			case err != nil:
				return nil
			case entry.IsDir() && slices.Contains(inertCaches, entry.Name()):
				return fs.SkipDir
			case entry.IsDir() || unix.Lstat(path, &info) != nil || fileTime(info.Ctim.Nano()) < since:
				return nil
			case path != top:
				name += "/"
			}
			found = append(found, name)
			return fs.SkipAll
		})
	}
	slices.Sort(found)
	return found
}

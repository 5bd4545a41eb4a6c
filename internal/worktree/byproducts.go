package worktree

import (
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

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

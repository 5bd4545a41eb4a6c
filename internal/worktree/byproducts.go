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

// Mark is a moment on the file system's own clock, which runs a little behind the system's.
type Mark int64

// Mark gives a moment that lies after every change so far and before every later one.
func (t *Tree) Mark() Mark {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.still = nil // an agent is about to run
	return t.now()
}

func (t *Tree) now() Mark {
	var first, now unix.Stat_t
	// The loop ends with the clock's next tick. If the store cannot be touched, both times stay zero.
	for unix.Chmod(t.Store, 0o700) == nil && unix.Stat(t.Store, &now) == nil {
		if first.Ctim.Nano() == 0 {
			first = now
		} else if now.Ctim != first.Ctim {
			break
		}
		_, _ = unix.Poll(nil, 1)
	}
	return Mark(now.Ctim.Nano())
}

// window is a time in which gates ran.
type window struct{ from, to Mark }

// noteByproducts remembers the ignored paths that gates made, which the last scan found and the one before the gates
// lacks. It also notes that the gates may have written to those that earlier gates made.
func (t *Tree) noteByproducts(before *listing, began Mark) {
	now := sync.OnceValue(t.now)
	for name := range t.seen.Ignored {
		if !before.Ignored[name] {
			t.byproducts[name] = []window{{0, now()}}
		} else if earlier := t.byproducts[name]; earlier != nil {
			t.byproducts[name] = append(earlier, window{began, now()})
		}
	}
}

// isByproduct reports whether a file is as a gate left it. It stays ignored when an agent changes the rules.
func (t *Tree) isByproduct(entry dirEntry) bool {
	changed := Mark(entry.stamp.Changed)
	for name := range parents(entry.path + "/") {
		if !entry.isDir && slices.ContainsFunc(t.byproducts[name], func(w window) bool { return w.from <= changed && changed < w.to }) {
			return true
		}
	}
	return false
}

// IgnoredSince lists the ignored files that were written since a mark, and the ignored directories that hold one,
// as of the last scan. The gates can use them, though no commit has them.
func (t *Tree) IgnoredSince(mark Mark) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var found []string
	for name := range t.seen.Ignored {
		top := filepath.Join(t.Dir, name)
		// This walk follows no link and reads no file, only change times.
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			var info unix.Stat_t
			switch {
			case err != nil:
				return nil
			case entry.IsDir() && slices.Contains(inertCaches, entry.Name()):
				return fs.SkipDir
			case entry.IsDir() || unix.Lstat(path, &info) != nil || Mark(info.Ctim.Nano()) < mark:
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

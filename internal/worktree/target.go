package worktree

import (
	"context"
	"maps"

	"salvage/internal/vault"
)

// target is a state to bring the disk to: a layout, with the paths that another commit changes.
type target struct {
	layout  *layout
	commit  string
	changed map[string]vault.Entry
}

func (t *Tree) target(ctx context.Context, l *layout, commit string) (target, error) {
	changed, err := t.Vault.Read().Diff(ctx, l.Commit, commit)
	for name := range l.dirty {
		if _, done := changed[name]; !done {
			changed[name] = l.Tracked[name]
		}
	}
	to := target{l, commit, changed}
	to.displace()
	return to, err
}

// displace drops the layout's untracked files that cannot be on disk beside the commit's: one where the commit has
// a directory, and those in a directory where it has a file.
func (to target) displace() {
	files, dirs := map[string]bool{}, map[string]bool{}
	for name, entry := range to.changed {
		if entry.Mode == vault.Absent {
			continue
		}
		if addParents(dirs, name); entry.Mode != vault.Gitlink && to.layout.Disk.Dirs[name] {
			files[name] = true
		}
	}
	for dir := range dirs {
		if _, inTheWay := to.layout.Disk.Files[dir]; inTheWay {
			to.changed[dir] = vault.Entry{}
		}
	}
	if len(files) == 0 {
		return
	}
	for name := range to.layout.Disk.Files {
		if _, inTheWay := within(files, name); inTheWay {
			to.changed[name] = vault.Entry{}
		}
	}
}

// entry gives what the commit has at a path.
func (to target) entry(name string) vault.Entry {
	if entry, changed := to.changed[name]; changed {
		return entry
	}
	return to.layout.Tracked[name]
}

// wants gives the file that should be on disk at a path.
func (to target) wants(name string) (vault.Entry, bool) {
	if entry, changed := to.changed[name]; changed {
		return entry, entry.Mode != vault.Absent && entry.Mode != vault.Gitlink
	}
	f, present := to.layout.Disk.Files[name]
	return vault.Entry{Mode: f.Stamp.Mode, OID: f.Sum}, present
}

// reachesInto reports whether the commit changes one of the paths, or something below one.
func (to target) reachesInto(paths map[string]bool) bool {
	for name := range to.changed {
		if _, inside := within(paths, name+"/"); inside {
			return true
		}
	}
	return false
}

// dirs gives the directories that should be on disk. No commit has an empty one, so a gate must not see one that the
// agent made or emptied. Those that the layout has for their own sake stay, such as a submodule's or one from setup.
func (to target) dirs() map[string]bool {
	dirs, emptied, replaced := maps.Clone(to.layout.Disk.Dirs), map[string]bool{}, map[string]bool{}
	for name, entry := range to.changed {
		if entry.Mode == vault.Absent {
			addParents(emptied, name+"/")
		} else if entry.Mode != vault.Gitlink && dirs[name] {
			replaced[name] = true
		}
	}
	maps.DeleteFunc(dirs, func(dir string, _ bool) bool {
		_, gone := within(replaced, dir+"/")
		return gone || emptied[dir]
	})
	keep := map[string]bool{}
	for dir := range dirs {
		addParents(keep, dir)
	}
	if len(emptied) > 0 {
		for name := range to.layout.Disk.Files {
			if _, changed := to.changed[name]; !changed {
				addParents(keep, name)
			}
		}
	}
	for name, entry := range to.changed {
		if entry.Mode == vault.Gitlink {
			addParents(keep, name+"/")
		} else if entry.Mode != vault.Absent {
			addParents(keep, name)
		}
	}
	maps.Copy(dirs, keep)
	return dirs
}

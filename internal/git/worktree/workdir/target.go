package workdir

import (
	"context"
	"maps"
	"slices"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/scan"
)

// Target is a state to bring the disk to: a base state, with the paths that a commit on a branch changes.
type Target struct {
	base           *State
	Commit, Branch string
	changed        map[string]vault.Entry
	// moved lists the submodules whose repositories are at another commit than the target records.
	moved []submodule
}

// Target returns a state with more paths, which a Scan lists even if they are ignored. Also may be nil.
func (state *State) Target(also map[string]vault.Entry) Target {
	return Target{base: state, changed: also}
}

// Target returns a state with the changes that lead from its commit to another.
func (w *Dir) Target(ctx context.Context, state *State, commit, branch string) (Target, error) {
	changed, err := w.Vault.Read().Diff(ctx, state.Commit, commit)
	for name := range state.dirty {
		if _, done := changed[name]; !done {
			changed[name] = state.Tracked[name]
		}
	}
	to := Target{base: state, Commit: commit, Branch: branch, changed: changed}
	to.displace()
	return to, err
}

// displace drops the base's untracked files that cannot be on disk beside the commit's: one where the commit has
// a directory, and those in a directory where it has a file.
func (to Target) displace() {
	files, dirs := map[string]bool{}, map[string]bool{}
	for name, entry := range to.changed {
		if entry.Mode == vault.Absent {
			continue
		}
		if pathset.AddParents(dirs, name); entry.Mode != vault.Gitlink && to.base.Disk.Dirs[name] {
			files[name] = true
		}
	}
	for dir := range dirs {
		if _, inTheWay := to.base.Disk.Files[dir]; inTheWay {
			to.changed[dir] = vault.Entry{}
		}
	}
	if len(files) == 0 {
		return
	}
	for name := range to.base.Disk.Files {
		if pathset.Holds(files, name) {
			to.changed[name] = vault.Entry{}
		}
	}
}

func (to Target) known() scan.Known {
	return scan.Known{Tracked: to.base.Tracked, Also: to.changed, Disk: to.base.Disk, IsByproduct: to.base.isByproduct}
}

// entry returns what the commit has at a path.
func (to Target) entry(name string) vault.Entry {
	if entry, changed := to.changed[name]; changed {
		return entry
	}
	return to.base.Tracked[name]
}

// Tracks reports whether the commit has a path.
func (to Target) Tracks(name string) bool { return to.entry(name).Mode != vault.Absent }

// wants returns the file that should be on disk at a path.
func (to Target) wants(name string) (vault.Entry, bool) {
	if entry, changed := to.changed[name]; changed {
		return entry, entry.Mode != vault.Absent && entry.Mode != vault.Gitlink
	}
	f, present := to.base.Disk.Files[name]
	return vault.Entry{Mode: f.Stamp.Mode, OID: f.Sum}, present
}

// ReachesInto reports whether the commit changes one of the paths, or something below one.
func (to Target) ReachesInto(paths map[string]bool) bool {
	return slices.ContainsFunc(pathset.Of(to.changed), func(name string) bool { return pathset.Holds(paths, name+"/") })
}

// dirs returns the directories that should be on disk. No commit has an empty one, so a gate must not see one that the
// agent made or emptied. Those that the base has for their own sake stay, such as a submodule's or one from setup.
func (to Target) dirs() map[string]bool {
	dirs, emptied, replaced := maps.Clone(to.base.Disk.Dirs), map[string]bool{}, map[string]bool{}
	for name, entry := range to.changed {
		if entry.Mode == vault.Absent {
			pathset.AddParents(emptied, name+"/")
		} else if entry.Mode != vault.Gitlink && dirs[name] {
			replaced[name] = true
		}
	}
	maps.DeleteFunc(dirs, func(dir string, _ bool) bool {
		_, gone := pathset.Outermost(replaced, dir+"/")
		return gone || emptied[dir]
	})
	keep := map[string]bool{}
	for dir := range dirs {
		pathset.AddParents(keep, dir)
	}
	if len(emptied) > 0 {
		for name := range to.base.Disk.Files {
			if _, changed := to.changed[name]; !changed {
				pathset.AddParents(keep, name)
			}
		}
	}
	for name, entry := range to.changed {
		if entry.Mode == vault.Gitlink {
			pathset.AddParents(keep, name+"/")
		} else if entry.Mode != vault.Absent {
			pathset.AddParents(keep, name)
		}
	}
	maps.Copy(dirs, keep)
	return dirs
}

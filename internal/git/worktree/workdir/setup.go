package workdir

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"

	"salvage/internal/git/pathset"
	"salvage/internal/git/worktree/scan"
)

// AfterSetup reads the disk as a state of a commit, given the state that Salvage found and the scan from before setup.
func (w *Dir) AfterSetup(
	ctx context.Context, root *os.Root, commit string, origin *State, before *scan.Result,
) (*State, error) {
	state, err := w.scanBaseline(ctx, root, commit, *origin)
	if err != nil {
		return nil, err
	}
	// Setup may have added to the settings, as `git lfs install` and `git-crypt unlock` do.
	state.git = w.gitSettings(root, origin.git.files["config"])
	state.Filters = slices.Concat(state.Filters, w.Vault.FiltersIn(ctx, state.git.files["config"]))
	state.altered = map[string]bool{}
	for name, entry := range state.Tracked {
		if f := state.Disk.Files[name]; !f.Is(entry) && !f.Same(before.Files[name]) {
			state.altered[name] = true
		}
	}
	state.modified, _, err = w.differing(ctx, root, state, pathset.Of(state.altered))
	return state, err
}

// Altered lists the tracked paths that setup changed, and that a commit leaves alone.
func (w *Dir) Altered(ctx context.Context, state *State, commit string) ([]string, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(state.modified)), w.Excluded)
	if len(names) == 0 {
		return nil, nil
	}
	changed, err := w.Vault.Read().Diff(ctx, state.Commit, commit)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { _, differs := changed[name]; return differs }), nil
}

// Unalter takes setup's changes to some paths out of a state, and off the disk where they are still as setup made them.
func (w *Dir) Unalter(ctx context.Context, root *os.Root, state *State, paths []string) error {
	disk, err := w.Scan(ctx, root, Target{base: state}, false)
	if err != nil {
		return err
	}
	paths = slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		return !state.modified[name] || disk.Blocks(name) || state.Disk.Blocks(name)
	})
	w.Scanner.Hash(root, disk, paths)
	untouched := slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		return !disk.Files[name].Same(state.Disk.Files[name])
	})
	if err := w.export(ctx, root, Target{base: state}, untouched); err != nil {
		return err
	}
	state.Disk = state.Disk.Clone()
	for _, name := range paths {
		entry := state.Tracked[name]
		state.Disk.Files[name] = scan.File{Stamp: scan.Stamp{Mode: entry.Mode}, Sum: entry.OID}
		pathset.AddParents(state.Disk.Dirs, name)
		delete(state.altered, name)
		delete(state.modified, name)
	}
	for _, name := range untouched { // a checkout may have converted them
		f := state.Disk.Files[name]
		f.Sum = w.Scanner.Sum(root, name, f.Stamp)
		state.Disk.Files[name] = f
	}
	return w.SaveBaseline(state)
}

// window is a time in which gates ran.
type window struct{ from, to scan.Time }

// NoteByproducts remembers the ignored paths that gates made, which the last scan found and the one before the gates
// lacks. It also notes that the gates may have written to those that earlier gates made.
func (w *Dir) NoteByproducts(state *State, before *scan.Result, began scan.Time) {
	if state.byproducts == nil {
		state.byproducts = map[string][]window{}
	}
	now, byproducts := sync.OnceValue(w.Scanner.Now), state.byproducts
	for name := range w.Scanner.Latest.Ignored {
		if !before.Ignored[name] {
			byproducts[name] = []window{{0, now()}}
		} else if earlier := byproducts[name]; earlier != nil {
			byproducts[name] = append(earlier, window{began, now()})
		}
	}
}

// HasByproducts reports whether gates have made any ignored path.
func (state *State) HasByproducts() bool { return len(state.byproducts) > 0 }

// isByproduct reports whether a file is as a gate left it. It stays ignored when an agent changes the rules.
func (state *State) isByproduct(file string, changed scan.Time) bool {
	during := func(w window) bool { return w.from <= changed && changed < w.to }
	for name := range pathset.Parents(file + "/") {
		if slices.ContainsFunc(state.byproducts[name], during) {
			return true
		}
	}
	return false
}

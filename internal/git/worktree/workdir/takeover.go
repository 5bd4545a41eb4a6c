package workdir

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
)

// TakeOver reads a checkout that somebody else made of a commit. It also returns the tracked paths that differ from the
// commit, which PutBack can return once they have been replaced.
func (w *Dir) TakeOver(ctx context.Context, root *os.Root, commit string) (_ *State, changed []string, _ error) {
	state, err := w.scanBaseline(ctx, root, commit, emptyState())
	if err != nil {
		return nil, nil, err
	}
	state.skipped, err = w.Vault.Skipped(ctx)
	if err != nil {
		return nil, nil, err
	}
	state.git, state.Foreign = w.gitSettings(root, w.Vault.CheckoutConfig()), map[string]bool{}
	if w.Vault.Source().GitDir == "" { // git could not use the repository
		state.git.files = map[string][]byte{"config": w.Vault.CheckoutConfig()}
	}
	state.git.files["config"] = named(state.git.files["config"])
	state.Worktrees = map[string]bool{}
	for _, name := range w.WorktreeNames() {
		state.Worktrees[name] = true
	}
	for name := range state.Disk.Files {
		if !state.Tracks(name) {
			state.Foreign[name] = true
		}
	}
	dirty, filtered, err := w.differing(ctx, root, state, state.names)
	if err != nil {
		return nil, nil, err
	}
	state.dirty = dirty
	state.Private = w.privateSums(root, state, filtered)
	return state, slices.Sorted(maps.Keys(dirty)), w.saveFound(state)
}

// loginFile matches what login steps write into the top folder. A rescue cannot tell that they came before the agent.
var loginFile = regexp.MustCompile(`^(gha-creds-[^/]*\.json|\.git-credentials|\.netrc)$`)

// TakeOverForRescue returns the state that a checkout would have had at a commit, before another tool worked there.
func (w *Dir) TakeOverForRescue(ctx context.Context, root *os.Root, since string) (*State, error) {
	state, changed, err := w.TakeOver(ctx, root, since)
	if err != nil {
		return nil, err
	}
	found := state.Disk
	clean := &scan.Result{
		Files: maps.Clone(found.Files), Ignored: maps.Clone(found.Ignored),
		Dirs: maps.Clone(state.Submodules), Nested: map[string]bool{},
	}
	for name := range state.Foreign {
		if !pathset.Holds(state.Submodules, name) {
			delete(clean.Files, name)
		}
	}
	for dir := range found.Nested {
		if pathset.Holds(state.Submodules, dir+"/") {
			clean.Nested[dir] = true
		}
	}
	for name := range state.dirty {
		clean.Files[name] = scan.File{Stamp: scan.Stamp{Mode: state.Tracked[name].Mode}, Sum: state.Tracked[name].OID}
	}
	for name := range clean.Files {
		pathset.AddParents(clean.Dirs, name)
	}
	if slices.ContainsFunc(changed, scan.IsIgnoreFile) {
		if err := w.ignoreAsCommitted(ctx, state, clean.Ignored); err != nil {
			return nil, err
		}
	}
	state.Disk, state.Rescued = clean, true
	state.Private, state.dirty, state.Worktrees = nil, nil, nil
	maps.DeleteFunc(state.Foreign, func(name string, _ bool) bool { return !loginFile.MatchString(name) })
	return state, errors.Join(os.RemoveAll(filepath.Join(w.Store, foundFile)), w.SaveBaseline(state))
}

// ignoreAsCommitted adds to a set the untracked paths that the rules of a state's commit cover, whatever the rules
// on disk say.
func (w *Dir) ignoreAsCommitted(ctx context.Context, state *State, set map[string]bool) error {
	rules := slices.DeleteFunc(slices.Clone(state.names), func(name string) bool { return !scan.IsIgnoreFile(name) })
	committed, err := w.Vault.Index(Target{base: state}.entry, rules)
	if err != nil {
		return err
	}
	defer committed.Close()
	if err := committed.Export(ctx, rules); err != nil {
		return err
	}
	var entries []scan.Entry
	for name := range state.Foreign {
		entries = append(entries, scan.Entry{Path: name})
	}
	for dir := range state.Disk.Dirs {
		if !state.TrackedDirs[dir] && !state.Submodules[dir] {
			entries = append(entries, scan.Entry{Path: dir, IsDir: true})
		}
	}
	ignored, err := w.Scanner.Ignored(ctx, committed.Root, entries)
	for name := range ignored {
		if !pathset.Holds(ignored, name) && !pathset.Holds(state.Submodules, name) {
			set[name] = true
		}
	}
	return err
}

// privateSums identifies what earlier steps left that no commit has: untracked and ignored files, changes to tracked
// ones, and what a filter decrypted.
func (w *Dir) privateSums(root *os.Root, state *State, filtered []string) map[string]bool {
	sums := map[string]bool{}
	names := slices.Concat(filtered, pathset.Of(state.Foreign), pathset.Of(state.dirty), pathset.Of(state.Disk.Ignored))
	for _, name := range names {
		if pathset.Holds(state.Disk.Nested, name) {
			continue
		}
		info, err := root.Lstat(name)
		if err == nil && info.Mode().IsRegular() &&
			info.Size() >= snapshot.MinPrivateSize && info.Size() <= snapshot.MaxPrivateSize {
			sums[w.Scanner.Sum(root, name, scan.Stamp{Mode: vault.Regular})] = true
		}
	}
	for _, entry := range state.Tracked {
		delete(sums, entry.OID)
	}
	return sums
}

// foundFile is in the store for as long as earlier steps' changes to tracked files are set aside.
const foundFile = "found"

// OwesPutBack reports whether a store still holds such changes.
func OwesPutBack(store string) bool { return confined.Exists(filepath.Join(store, foundFile)) }

// found is what PutBack needs of the disk as Salvage found it.
type found struct {
	State   *State
	Dirty   map[string]bool
	Skipped map[string]vault.Entry
}

// saveFound lets the post step put those changes back if this process is killed.
func (w *Dir) saveFound(state *State) error {
	if len(state.dirty) == 0 {
		return nil
	}
	return w.Save(foundFile, found{state, state.dirty, state.skipped})
}

// PutBackFound is PutBack for a checkout that a killed process had taken over.
func (w *Dir) PutBackFound(ctx context.Context) error {
	var f found
	if err := w.Load(foundFile, &f); errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	f.State.dirty, f.State.skipped = f.Dirty, f.Skipped
	return w.PutBack(ctx, f.State)
}

// endPutBack keeps in the store each earlier step's change that is not on disk again, because the work has changed that
// file too, and notes that nothing else is set aside.
func (w *Dir) endPutBack(root *os.Root, origin *State, worked map[string]bool) error {
	for name := range worked {
		f, was := origin.Disk.Files[name]
		original := filepath.Join(w.originals(), f.Sum)
		if !was || !confined.Exists(original) || w.Scanner.Sum(root, name, f.Stamp) == f.Sum {
			continue
		}
		to := filepath.Join(Displaced(w.Store), "earlier-steps", name)
		err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Link(original, to))
		if err != nil && !confined.Exists(to) {
			return err
		}
	}
	return os.RemoveAll(filepath.Join(w.Store, foundFile))
}

// PutBack returns the changes that earlier steps had made to tracked files, where the work left those files alone.
// It takes the lock itself.
func (w *Dir) PutBack(ctx context.Context, origin *State) error {
	if len(origin.dirty) == 0 {
		return nil
	}
	root, leave, err := w.Enter()
	if err != nil {
		return err
	}
	defer leave()
	now, names := *origin, pathset.Of(origin.dirty)
	now.Disk, err = w.Scan(ctx, root, Target{base: origin}, false)
	if err != nil {
		return err
	}
	w.Scanner.Hash(root, now.Disk, names)
	worked, _, err := w.differing(ctx, root, &now, names)
	if err != nil {
		return err
	}
	var changed []string
	for _, name := range names {
		if _, was := origin.Disk.Files[name]; was && !worked[name] {
			changed = append(changed, name)
		} else if !worked[name] {
			err = errors.Join(err, root.Remove(name))
		}
	}
	if err := errors.Join(err, w.write(ctx, root, Target{base: origin}, changed)); err != nil {
		return err
	}
	return w.endPutBack(root, origin, worked)
}

package worktree

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"maps"
	"os"
	"slices"

	"salvage/internal/vault"
	"salvage/internal/worktree/pathset"
	"salvage/internal/worktree/scan"
	"salvage/internal/worktree/snapshot"
	"salvage/internal/worktree/staging"
)

// OpenCheckout takes over a checkout of a commit. It returns the tracked paths that differ from the commit: CheckOut
// replaces them, since a verdict is about a commit, and PutBack returns them.
func OpenCheckout(ctx context.Context, c Config, commit string) (_ *Checkout, changed []string, err error) {
	w := newWorkdir(c)
	root, leave, err := w.enter()
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	l, err := w.scanBaseline(ctx, root, commit, emptyState())
	if err != nil {
		return nil, nil, err
	}
	l.skipped, err = w.Vault.Skipped(ctx)
	if err != nil {
		return nil, nil, err
	}
	l.git, l.Foreign = w.gitSettings(root, w.Vault.CheckoutConfig()), map[string]bool{}
	if w.Vault.Source().GitDir == "" { // git could not use the repository
		l.git.files = map[string][]byte{"config": w.Vault.CheckoutConfig()}
	}
	l.git.files["config"] = named(l.git.files["config"])
	l.Worktrees = map[string]bool{}
	for _, name := range w.worktreeNames() {
		l.Worktrees[name] = true
	}
	for name := range l.Disk.Files {
		if !l.Tracks(name) {
			l.Foreign[name] = true
		}
	}
	dirty, filtered, err := w.differing(ctx, root, l, l.names)
	if err != nil {
		return nil, nil, err
	}
	l.dirty = dirty
	l.Private = w.privateSums(root, l, filtered)
	return newCheckout(w, l), slices.Sorted(maps.Keys(dirty)), w.saveFound(l)
}

// OpenForRescue takes over a worktree in which another tool has worked: all that differs from a commit is work.
// Until a commit is checked out or pinned in it, nothing there is written.
func OpenForRescue(ctx context.Context, c Config, since string) (*Checkout, *Baseline, error) {
	checkout, changed, err := OpenCheckout(ctx, c, since)
	if err != nil {
		return nil, nil, err
	}
	l, found := checkout.origin, checkout.origin.Disk
	clean := &scan.Result{
		Files: maps.Clone(found.Files), Ignored: maps.Clone(found.Ignored),
		Dirs: maps.Clone(l.Submodules), Nested: map[string]bool{},
	}
	for name := range l.Foreign {
		if !pathset.Holds(l.Submodules, name) {
			delete(clean.Files, name)
		}
	}
	for dir := range found.Nested {
		if pathset.Holds(l.Submodules, dir+"/") {
			clean.Nested[dir] = true
		}
	}
	for name := range l.dirty {
		clean.Files[name] = scan.File{Stamp: scan.Stamp{Mode: l.Tracked[name].Mode}, Sum: l.Tracked[name].OID}
	}
	for name := range clean.Files {
		pathset.AddParents(clean.Dirs, name)
	}
	if slices.ContainsFunc(changed, scan.IsIgnoreFile) {
		if err := checkout.dir.ignoreAsCommitted(ctx, l, clean.Ignored); err != nil {
			return nil, nil, err
		}
	}
	l.Disk, l.Foreign, l.Private, l.dirty, l.Worktrees, l.Rescued = clean, nil, nil, nil, nil, true
	return checkout, checkout.baseline, errors.Join(checkout.endPutBack(nil, nil), checkout.baseline.save())
}

// OpenFromBaseline reads the baseline that an earlier process saved, for taking the last snapshot.
func OpenFromBaseline(c Config) (*Baseline, error) {
	w := newWorkdir(c)
	saved, err := os.ReadFile(w.baselineFile())
	if err != nil {
		return nil, err
	}
	state := new(emptyState())
	if err := gob.NewDecoder(bytes.NewReader(saved)).Decode(state); err != nil {
		return nil, err
	}
	w.scanner.Latest = state.Disk
	return newBaseline(w, state), nil
}

// ignoreAsCommitted adds to a set the untracked paths that the rules of a state's commit cover, whatever the rules
// on disk say.
func (w *workdir) ignoreAsCommitted(ctx context.Context, l *diskState, set map[string]bool) error {
	rules := slices.DeleteFunc(slices.Clone(l.names), func(name string) bool { return !scan.IsIgnoreFile(name) })
	committed, err := staging.New(w.Vault, target{base: l}.entry, rules)
	if err != nil {
		return err
	}
	defer committed.Close()
	if err := committed.Index.Export(ctx, rules); err != nil {
		return err
	}
	var entries []scan.Entry
	for name := range l.Foreign {
		entries = append(entries, scan.Entry{Path: name})
	}
	for dir := range l.Disk.Dirs {
		if !l.TrackedDirs[dir] && !l.Submodules[dir] {
			entries = append(entries, scan.Entry{Path: dir, IsDir: true})
		}
	}
	ignored, err := w.scanner.Ignored(ctx, committed.Root, entries)
	for name := range ignored {
		if !pathset.Holds(ignored, name) && !pathset.Holds(l.Submodules, name) {
			set[name] = true
		}
	}
	return err
}

// privateSums identifies what earlier steps left that no commit has: untracked and ignored files, changes to tracked
// ones, and what a filter decrypted.
func (w *workdir) privateSums(root *os.Root, l *diskState, filtered []string) map[string]bool {
	sums := map[string]bool{}
	for _, name := range slices.Concat(filtered, pathset.Of(l.Foreign), pathset.Of(l.dirty), pathset.Of(l.Disk.Ignored)) {
		if pathset.Holds(l.Disk.Nested, name) {
			continue
		}
		info, err := root.Lstat(name)
		if err == nil && info.Mode().IsRegular() &&
			info.Size() >= snapshot.MinPrivateSize && info.Size() <= snapshot.MaxPrivateSize {
			sums[w.scanner.Sum(root, name, scan.Stamp{Mode: vault.Regular})] = true
		}
	}
	for _, entry := range l.Tracked {
		delete(sums, entry.OID)
	}
	return sums
}

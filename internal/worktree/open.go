package worktree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"salvage/internal/vault"
)

// A credential is neither so short that other files hold the same by chance, nor large.
const (
	minPrivateSize = 16
	maxPrivateSize = 1 << 20
)

// Create checks a commit out into an empty directory.
func Create(ctx context.Context, c Config, commit, branch string) (*CheckedOut, error) {
	w, err := newWorkdir(c)
	if err != nil {
		return nil, err
	}
	tree, skipped, err := w.withoutSkipped(ctx, commit)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return nil, err
	}
	if err := errors.Join(c.Vault.Checkout(ctx, tree, c.Dir), w.ownAll()); err != nil {
		return nil, err
	}
	root, leave, err := w.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	origin, err := w.scanBaseline(ctx, root, commit, &diskState{Disk: &scanResult{}})
	if err != nil {
		return nil, err
	}
	origin.skipped, origin.git.files = skipped, map[string][]byte{"config": named(c.Vault.CheckoutConfig())}
	to := target{base: origin, commit: commit}
	if err := w.resetGitDir(root, to, branch, w.index(to, origin.Disk, true)); err != nil {
		return nil, err
	}
	return &CheckedOut{checkout: &Checkout{dir: w, origin: origin}, commit: commit, disk: origin.Disk}, nil
}

// withoutSkipped gives what can be checked out of a commit. A partial clone cannot give the files that its sparse
// checkout leaves out, and only its own origin has them.
func (w *workdir) withoutSkipped(ctx context.Context, commit string) (string, map[string]vault.Entry, error) {
	if !w.Vault.Source().Partial || !w.Vault.Local() {
		return commit, nil, nil
	}
	skipped, err := w.Vault.Skipped(ctx)
	if err != nil {
		return "", nil, err
	}
	changed, err := w.Vault.Read().Diff(ctx, w.Vault.Source().Head, commit)
	if err != nil {
		return "", nil, err
	}
	without := map[string]vault.Entry{}
	for name := range skipped {
		if _, differs := changed[name]; !differs {
			without[name] = vault.Entry{}
		}
	}
	tree, err := w.Vault.Patch(ctx, commit, without)
	return tree, skipped, err
}

// OpenCheckout takes over a checkout of a commit. It returns the tracked paths that differ from the commit: CheckOut
// replaces them, since a verdict is about a commit, and PutBack returns them.
func OpenCheckout(ctx context.Context, c Config, commit string) (_ *Checkout, changed []string, err error) {
	w, err := newWorkdir(c)
	if err != nil {
		return nil, nil, err
	}
	root, leave, err := w.enter()
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	l, err := w.scanBaseline(ctx, root, commit, &diskState{Disk: &scanResult{}})
	if err != nil {
		return nil, nil, err
	}
	l.skipped, err = w.Vault.Skipped(ctx)
	if err != nil {
		return nil, nil, err
	}
	l.git, l.Foreign = w.foundSettings(), map[string]bool{}
	for name := range l.Disk.Files {
		if !l.tracks(name) {
			l.Foreign[name] = true
		}
	}
	dirty, filtered, err := w.differing(ctx, root, l, l.names)
	if err != nil {
		return nil, nil, err
	}
	l.dirty = dirty
	l.Private = w.privateSums(root, l, filtered)
	return &Checkout{dir: w, origin: l}, slices.Sorted(maps.Keys(dirty)), nil
}

// privateSums identifies what earlier steps left that no commit has: untracked and ignored files, changes to tracked
// ones, and what a filter decrypted.
func (w *workdir) privateSums(root *os.Root, l *diskState, filtered []string) map[string]bool {
	sums := map[string]bool{}
	for _, name := range slices.Concat(filtered, keys(l.Foreign), keys(l.dirty), keys(l.Disk.Ignored)) {
		if isWithin(l.Disk.Nested, name) {
			continue
		}
		info, err := root.Lstat(name)
		if err == nil && info.Mode().IsRegular() && info.Size() >= minPrivateSize && info.Size() <= maxPrivateSize {
			sums[w.sum(root, name, stamp{Mode: vault.Regular})] = true
		}
	}
	for _, entry := range l.Tracked {
		delete(sums, entry.OID)
	}
	return sums
}

// OpenForRescue takes over a worktree in which another tool has worked: all that differs from a commit is work.
// Until a commit is checked out or pinned in it, nothing there is written.
func OpenForRescue(ctx context.Context, c Config, since string) (*Checkout, *Baseline, error) {
	checkout, changed, err := OpenCheckout(ctx, c, since)
	if err != nil {
		return nil, nil, err
	}
	l, found := checkout.origin, checkout.origin.Disk
	clean := &scanResult{
		Files: maps.Clone(found.Files), Ignored: maps.Clone(found.Ignored),
		Dirs: maps.Clone(l.Submodules), Nested: map[string]bool{},
	}
	for name := range l.Foreign {
		if !isWithin(l.Submodules, name) {
			delete(clean.Files, name)
		}
	}
	for dir := range found.Nested {
		if isWithin(l.Submodules, dir+"/") {
			clean.Nested[dir] = true
		}
	}
	for name := range l.dirty {
		clean.Files[name] = file{Stamp: stamp{Mode: l.Tracked[name].Mode}, Sum: l.Tracked[name].OID}
	}
	for name := range clean.Files {
		addParents(clean.Dirs, name)
	}
	if slices.ContainsFunc(changed, isIgnoreFile) {
		if err := checkout.dir.ignoreAsCommitted(ctx, l, clean.Ignored); err != nil {
			return nil, nil, err
		}
	}
	l.Disk, l.Foreign, l.Private, l.dirty = clean, nil, nil, nil
	baseline, err := checkout.setBaseline(*l)
	return checkout, baseline, err
}

// OpenFromBaseline reads the baseline that an earlier process saved, for taking the last snapshot.
func OpenFromBaseline(c Config) (*Baseline, error) {
	w, err := newWorkdir(c)
	if err != nil {
		return nil, err
	}
	saved, err := os.ReadFile(w.baselineFile())
	if err != nil {
		return nil, err
	}
	state := &diskState{Disk: &scanResult{}}
	if err := gob.NewDecoder(bytes.NewReader(saved)).Decode(state); err != nil {
		return nil, err
	}
	w.latest = state.Disk
	return newBaseline(w, state), nil
}

// differing finds, among some tracked paths, those that really differ from the commit, as against those that a
// checkout leaves out (sparse) or writes in another form (line endings, LFS). It also lists those of which only
// a filter could tell, which is never run.
func (w *workdir) differing(
	ctx context.Context, root *os.Root, l *diskState, names []string,
) (dirty map[string]bool, filtered []string, err error) {
	dirty = map[string]bool{}
	var odd []string
	for _, name := range names {
		_, skipped := l.skipped[name]
		switch f, present := l.Disk.Files[name]; {
		case l.Submodules[name] || skipped && !present || f.is(l.Tracked[name]):
		case present:
			odd = append(odd, name)
		default:
			dirty[name] = true
		}
	}
	if len(odd) == 0 {
		return dirty, nil, nil
	}
	s, err := w.newStaging(l.entry, odd)
	if err != nil {
		return nil, nil, err
	}
	defer s.close()
	filters, err := s.index.Filters(ctx, odd)
	if err != nil {
		return nil, nil, err
	}
	var inLFS, pointers, staged []string
	for _, name := range odd {
		switch f := l.Disk.Files[name]; {
		case filters[name] == "lfs":
			inLFS, pointers = append(inLFS, name), append(pointers, l.Tracked[name].OID)
		case slices.Contains(l.Filters, filters[name]):
			filtered = append(filtered, name)
		case f.Stamp.Size > maxFileSize || copyFile(root, name, s.root, name, f.Stamp.Mode, keepOwner) != nil:
			dirty[name] = true
		default:
			staged = append(staged, name)
		}
	}
	err = w.Vault.Read().Blobs(ctx, pointers, func(i int, _ int64, pointer io.Reader) error {
		if !pointsAt(pointer, root, inLFS[i]) {
			dirty[inLFS[i]] = true
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	converted, _, err := s.add(ctx, staged, false)
	for _, name := range staged {
		if converted[name] != l.Tracked[name] {
			dirty[name] = true
		}
	}
	return dirty, filtered, err
}

// pointsAt reports whether an LFS pointer names the content of a file.
func pointsAt(pointer io.Reader, root *os.Root, name string) bool {
	const longestPointer = 1024
	text, _ := io.ReadAll(io.LimitReader(pointer, longestPointer)) // one that cannot be read names nothing
	content, _, err := open(root, name, vault.Regular)
	if err != nil {
		return false
	}
	defer content.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, content)
	return err == nil && strings.Contains(string(text), fmt.Sprintf("oid sha256:%x", sum.Sum(nil)))
}

package worktree

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/lfs"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// Checkout is a worktree that Salvage has made or taken over.
type Checkout struct {
	dir *workdir
	// origin is the disk as Salvage found it.
	origin *diskState
	// baseline is the latest one, at first the origin. It knows which files on disk are in no snapshot.
	baseline *Baseline
}

func newCheckout(w *workdir, origin *diskState) *Checkout {
	return &Checkout{dir: w, origin: origin, baseline: newBaseline(w, origin)}
}

// CheckedOut is a worktree that holds a commit, ready for setup.
type CheckedOut struct {
	checkout *Checkout
	commit   string
	// disk is the scan from before setup.
	disk *scanResult
}

// Checkout gives the worktree, for checking out another commit later.
func (c *CheckedOut) Checkout() *Checkout { return c.checkout }

// Dir is the worktree's directory.
func (c *CheckedOut) Dir() string { return c.checkout.dir.Dir }

// OpenCheckout takes over a checkout of a commit. It returns the tracked paths that differ from the commit: CheckOut
// replaces them, since a verdict is about a commit, and PutBack returns them.
func OpenCheckout(ctx context.Context, c Config, commit string) (_ *Checkout, changed []string, err error) {
	w := newWorkdir(c)
	root, leave, err := w.enter()
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	l, err := w.scanBaseline(ctx, root, commit, diskState{Disk: &scanResult{}})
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
	state := &diskState{Disk: &scanResult{}}
	if err := gob.NewDecoder(bytes.NewReader(saved)).Decode(state); err != nil {
		return nil, err
	}
	w.latest = state.Disk
	return newBaseline(w, state), nil
}

// CheckOut brings the worktree back to how Salvage found it, but at a commit on a branch. What earlier steps installed
// stays. What setup, agents and gates added goes, ignored files too. What the last capture left out is moved to
// `left-out` in the store instead.
func (c *Checkout) CheckOut(ctx context.Context, commit, branch string) (*CheckedOut, error) {
	w := c.dir
	if info, err := os.Lstat(w.Dir); err != nil || !info.IsDir() { // the agent removed the worktree itself
		_ = os.Remove(w.Dir)
		if err := errors.Join(os.MkdirAll(w.Dir, 0o755), w.ownDir()); err != nil {
			return nil, err
		}
	}
	root, leave, err := w.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	to, err := w.target(ctx, c.origin, commit, branch)
	if err != nil {
		return nil, err
	}
	c.baseline.cachedScan = nil
	evict := w.evictor(root, slices.Concat(c.baseline.leftOut, c.baseline.sides.leftOut()))
	disk, _, err := w.sync(ctx, root, to, nil, evict)
	if err != nil {
		return nil, err
	}
	added := slices.DeleteFunc(keys(w.latest.Ignored), func(name string) bool {
		return isWithin(c.origin.Disk.Ignored, name+"/")
	})
	for _, name := range added {
		if err := evict(name); err != nil {
			return nil, err
		}
	}
	if len(added) > 0 { // directories that held only ignored files are empty now
		disk, _, err = w.sync(ctx, root, to, nil, evict)
	}
	if err == nil {
		disk, err = w.finishSync(ctx, root, to, disk)
	}
	if err := errors.Join(err, w.resetSubmodules(ctx, root, c.origin)); err != nil {
		return nil, err
	}
	c.baseline.sides.forgetRemoved(root)
	c.baseline.leftOut = nil
	return &CheckedOut{checkout: c, commit: commit, disk: disk}, nil
}

// evictor removes paths, but moves aside those that were left out or that hold something that was.
func (w *workdir) evictor(root *os.Root, leftOut []work.LeftOut) func(name string) error {
	listed, groups := map[string]bool{}, []string(nil)
	for _, left := range leftOut {
		addParents(listed, left.Path+"/")
		if isGroup(left) {
			groups = append(groups, left.Path)
		}
	}
	aside := filepath.Join(w.Store, "left-out", rand.Text())
	return func(name string) error {
		_, err := os.Lstat(filepath.Join(aside, name))
		keptEarlier := err == nil // by an earlier pass, so what is there now is not the agent's
		if keptEarlier || !listed[name] && !slices.ContainsFunc(groups, func(g string) bool { return covers(g, name) }) {
			return removeAll(root, name)
		}
		return move(filepath.Join(w.Dir, name), filepath.Join(aside, name))
	}
}

// PutBack returns the changes that earlier steps had made to tracked files, where the work left those files alone.
func (c *Checkout) PutBack(ctx context.Context) error {
	if len(c.origin.dirty) == 0 {
		return nil
	}
	root, leave, err := c.dir.enter()
	if err != nil {
		return err
	}
	defer leave()
	c.baseline.cachedScan = nil
	now, names := *c.origin, keys(c.origin.dirty)
	now.Disk, err = c.dir.scan(ctx, root, target{base: c.origin}, false)
	if err != nil {
		return err
	}
	c.dir.hash(root, now.Disk, names)
	worked, _, err := c.dir.differing(ctx, root, &now, names)
	if err != nil {
		return err
	}
	var changed []string
	for _, name := range names {
		if _, was := c.origin.Disk.Files[name]; was && !worked[name] {
			changed = append(changed, name)
		} else if !worked[name] {
			err = errors.Join(err, root.Remove(name))
		}
	}
	if err := errors.Join(err, c.dir.write(ctx, root, target{base: c.origin}, changed)); err != nil {
		return err
	}
	return c.endPutBack(root, worked)
}

// A credential is neither so short that other files hold the same by chance, nor large.
const (
	minPrivateSize = 16
	maxPrivateSize = 1 << 20
)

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
	s, err := w.newStaging(target{base: l}, odd)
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
	text, _ := io.ReadAll(io.LimitReader(pointer, lfs.LongestPointer)) // one that cannot be read names nothing
	content, _, err := open(root, name, vault.Regular)
	if err != nil {
		return false
	}
	defer content.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, content)
	return err == nil && strings.Contains(string(text), fmt.Sprintf("oid sha256:%x", sum.Sum(nil)))
}

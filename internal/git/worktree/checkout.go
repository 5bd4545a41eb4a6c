package worktree

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"salvage/internal/git/pathset"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/side"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/git/worktree/workdir"
	"salvage/internal/work"
)

// Checkout is a worktree that Salvage has made or taken over.
type Checkout struct {
	dir *workdir.Dir
	// origin is the disk as Salvage found it.
	origin *workdir.State
	// baseline is the latest one, at first the origin. It knows which files on disk are in no snapshot.
	baseline *Baseline
}

func newCheckout(ctx context.Context, w *workdir.Dir, origin *workdir.State) *Checkout {
	checkout := &Checkout{dir: w, origin: origin, baseline: newBaseline(w, origin)}
	checkout.baseline.exemptWords(ctx)
	return checkout
}

// CheckedOut is a worktree that holds a commit, ready for setup.
type CheckedOut struct {
	checkout *Checkout
	commit   string
	// disk is the scan from before setup.
	disk *scan.Result
}

// Checkout returns the worktree, for checking out another commit later.
func (c *CheckedOut) Checkout() *Checkout { return c.checkout }

// Dir is the worktree's directory.
func (c *CheckedOut) Dir() string { return c.checkout.dir.Path }

// Borrowed lists the folders outside the worktree that git must be able to read for its submodules.
func (c *CheckedOut) Borrowed() []string { return c.checkout.dir.Borrowed }

// NotLent lists the submodules that are empty here, though the user has them checked out.
func (c *CheckedOut) NotLent() []string { return c.checkout.dir.NotLent }

// CheckOut brings the worktree back to how Salvage found it, but at a commit on a branch. What earlier steps installed
// stays. What setup, agents and gates added goes, ignored files too. What the last capture left out is moved to
// `left-out` in the store instead.
func (c *Checkout) CheckOut(ctx context.Context, commit, branch string) (*CheckedOut, error) {
	w := c.dir
	if info, err := os.Lstat(w.Path); err != nil || !info.IsDir() { // the agent removed the worktree itself
		_ = os.Remove(w.Path)
		if err := errors.Join(os.MkdirAll(w.Path, 0o755), w.OwnDir()); err != nil {
			return nil, err
		}
	}
	root, leave, err := w.Enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	to, err := w.Target(ctx, c.origin, commit, branch)
	if err != nil {
		return nil, err
	}
	c.baseline.cachedScan = nil
	evict := evictor(w, root, slices.Concat(c.baseline.leftOut, c.baseline.sides.LeftOut()))
	disk, _, err := w.Sync(ctx, root, to, nil, evict)
	if err != nil {
		return nil, err
	}
	added := slices.DeleteFunc(pathset.Of(w.Scanner.Latest.Ignored), func(name string) bool {
		return pathset.Holds(c.origin.Disk.Ignored, name+"/")
	})
	added = append(added, slices.DeleteFunc(pathset.Of(c.baseline.sides.Written), side.IsInstall)...)
	for _, name := range added {
		if err := evict(name); err != nil {
			return nil, err
		}
	}
	copies, err := w.WriteCopies(root, to.Tracks) // an agent may have changed them
	if err == nil && len(added)+len(copies) > 0 { // directories that held only ignored files are empty now
		disk, _, err = w.Sync(ctx, root, to, nil, evict)
	}
	if err == nil {
		disk, err = w.FinishSync(ctx, root, to, disk)
	}
	if err := errors.Join(err, w.ResetSubmodules(ctx, root, c.origin)); err != nil {
		return nil, err
	}
	c.baseline.sides.ForgetRemoved(root)
	c.baseline.leftOut, c.baseline.sides.Written = nil, nil
	return &CheckedOut{checkout: c, commit: commit, disk: disk}, nil
}

// evictor removes paths, but moves aside those that were left out or that hold something that was.
func evictor(w *workdir.Dir, root *os.Root, leftOut []work.LeftOut) func(name string) error {
	listed, groups := map[string]bool{}, []string(nil)
	for _, left := range leftOut {
		pathset.AddParents(listed, left.Path+"/")
		if snapshot.IsGroup(left) {
			groups = append(groups, left.Path)
		}
	}
	aside := filepath.Join(w.Store, "left-out", rand.Text())
	return func(name string) error {
		_, err := os.Lstat(filepath.Join(aside, name))
		keptEarlier := err == nil // by an earlier pass, so what is there now is not the agent's
		covers := func(group string) bool { return snapshot.Covers(group, name) }
		gone := !confined.Exists(filepath.Join(w.Path, name))
		if keptEarlier || gone || !listed[name] && !slices.ContainsFunc(groups, covers) {
			return confined.Remove(root, name)
		}
		return confined.Move(filepath.Join(w.Path, name), filepath.Join(aside, name))
	}
}

// PutBack returns the changes that earlier steps had made to tracked files, where the work left those files alone.
func (c *Checkout) PutBack(ctx context.Context) error {
	c.dir.Lock()
	c.baseline.cachedScan = nil
	c.dir.Unlock()
	return c.dir.PutBack(ctx, c.origin)
}

// Large reports whether removing the checkout would keep a person waiting.
func (c *Checkout) Large() bool {
	const manyFiles = 2000
	c.dir.Lock()
	defer c.dir.Unlock()
	return len(c.dir.Scanner.Latest.Files) >= manyFiles
}

// EarlierFiles lists the outermost paths that the worktree had when Salvage found it, and that a fresh checkout lacks:
// what was ignored or untracked, and the submodules that were checked out.
func (c *Checkout) EarlierFiles() []string {
	c.dir.Lock()
	defer c.dir.Unlock()
	state, untracked, found := c.origin, map[string]bool{}, map[string]bool{}
	for dir := range state.Disk.Dirs {
		if !state.TrackedDirs[dir] {
			untracked[dir] = true
		}
	}
	onDisk := slices.Concat(pathset.Of(state.Disk.Ignored), pathset.Of(state.Disk.Files), pathset.Of(untracked))
	for _, name := range onDisk {
		if outermost, inside := pathset.Outermost(untracked, name); inside {
			found[outermost] = true
		} else if !state.Tracks(name) {
			found[name] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// linkEarlierFiles gives a directory that holds only a commit a link to each of some earlier files, where the commit
// leaves room. It returns the links.
func (c *Checkout) linkEarlierFiles(dir string, names []string) (links []string, err error) {
	from, leave, err := c.dir.Enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for i := 0; i < len(names); i++ {
		name := names[i]
		source, err := from.Lstat(name)
		if err != nil || confined.UnderFile(root, name) {
			continue
		}
		// The only empty directories in a checkout are those of submodules.
		if info, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			if err != nil || !info.IsDir() || !source.IsDir() {
				continue
			}
			if root.Remove(name) != nil {
				for _, child := range confined.Names(from, name) {
					names = append(names, name+"/"+child)
				}
				continue
			}
		}
		err = errors.Join(confined.MakeDirs(root, path.Dir(name), confined.KeepOwner),
			root.Symlink(filepath.Join(c.dir.Path, name), name))
		if err != nil {
			return nil, err
		}
		links = append(links, name)
	}
	return links, nil
}

package worktree

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"salvage/internal/work"
)

// Checkout is a worktree that Salvage has made or taken over.
type Checkout struct {
	dir *workdir
	// origin is the disk as Salvage found it.
	origin *diskState
	// baseline is the latest one, if any. It knows which files on disk are in no snapshot.
	baseline *Baseline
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

// CheckOut brings the worktree back to how Salvage found it, but at a commit on a branch. What earlier steps installed
// stays. What setup, agents and gates added goes, ignored files too. What the last capture left out is moved to
// `left-out` in the store instead.
func (c *Checkout) CheckOut(ctx context.Context, commit, branch string) (*CheckedOut, error) {
	w := c.dir
	if info, err := os.Lstat(w.Dir); err != nil || !info.IsDir() { // the agent removed the worktree itself
		_ = os.Remove(w.Dir)
		if err := errors.Join(os.MkdirAll(w.Dir, 0o755), w.ownAll()); err != nil {
			return nil, err
		}
	}
	root, leave, err := w.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	to, err := w.target(ctx, c.origin, commit)
	if err != nil {
		return nil, err
	}
	var leftOut []work.LeftOut
	if c.baseline != nil {
		leftOut = c.baseline.leftOut
	}
	evict := w.evictor(root, leftOut)
	disk, _, err := w.sync(ctx, root, to, nil, evict)
	if err != nil {
		return nil, err
	}
	added := slices.DeleteFunc(keys(w.latest.Ignored), func(name string) bool {
		return isWithin(c.origin.Disk.Ignored, name+"/")
	})
	for _, name := range added {
		if err := removeAll(root, name); err != nil {
			return nil, err
		}
	}
	if len(added) > 0 { // directories that held only ignored files are empty now
		disk, _, err = w.sync(ctx, root, to, nil, evict)
	}
	if err == nil {
		disk, err = w.finishSync(ctx, root, to, disk, branch)
	}
	if err != nil {
		return nil, err
	}
	if c.baseline != nil {
		c.baseline.leftOut = nil
	}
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
	now, names := *c.origin, keys(c.origin.dirty)
	now.Disk, err = c.dir.scan(ctx, root, c.origin, nil, false)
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
	return errors.Join(err, c.dir.write(ctx, root, target{base: c.origin}, changed))
}

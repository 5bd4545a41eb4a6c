package worktree

import (
	"context"
	"os"
	"path/filepath"

	"salvage/internal/vault"
)

// Lay brings the worktree back to how Salvage found it, but at a commit on a branch. What earlier steps installed
// stays. What setup, agents and gates added goes, ignored files too. Changed files that no snapshot holds are moved
// to the directory that Aside names, never deleted.
func (t *Tree) Lay(ctx context.Context, commit, branch string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	to, err := t.target(ctx, t.origin, commit)
	if err != nil {
		return err
	}
	if err := t.setAsideLeftOut(root); err != nil {
		return err
	}
	if _, err := t.sync(ctx, root, to, func(name string) error { return removeAll(root, name) }); err != nil {
		return err
	}
	removed := false
	for name := range t.seen.Ignored {
		if _, old := within(t.origin.Disk.Ignored, name+"/"); !old {
			if removed = true; removeAll(root, name) != nil {
				return &os.PathError{Op: "remove", Path: filepath.Join(t.Dir, name), Err: os.ErrPermission}
			}
		}
	}
	if removed { // directories that held only ignored files are empty now
		if _, err := t.sync(ctx, root, to, func(name string) error { return removeAll(root, name) }); err != nil {
			return err
		}
	}
	return t.Place(ctx, commit, branch)
}

// Aside is the directory that keeps left-out files when a commit is laid down over them.
func (t *Tree) Aside() string { return filepath.Join(t.Store, "left-out") }

func (t *Tree) setAsideLeftOut(root *os.Root) error {
	if t.last == nil || len(t.last.LeftOut) == 0 {
		return nil
	}
	if err := os.MkdirAll(t.Aside(), 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(t.Aside(), "")
	if err != nil {
		return err
	}
	for _, left := range t.last.LeftOut {
		name := filepath.Clean(left.Path)
		// A directory of the baseline has files that must stay, and what was ignored is not touched.
		if _, err := root.Lstat(name); err != nil || t.baseline.Disk.Dirs[name] || t.baseline.Disk.Ignored[name] {
			continue
		}
		if err := move(filepath.Join(t.Dir, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	t.last = nil
	return nil
}

// PutBack returns the changes that earlier steps had made to tracked files, where the work left those files alone.
func (t *Tree) PutBack(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.origin == nil || len(t.origin.Dirty) == 0 {
		return nil
	}
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	now := *t.origin
	if now.Disk, err = t.scan(ctx, root, t.origin, nil, false); err != nil {
		return err
	}
	var present []string
	for name := range t.origin.Dirty {
		if _, ok := now.Disk.Files[name]; ok {
			present = append(present, name)
		}
	}
	t.hash(root, now.Disk, present)
	worked, err := t.dirty(ctx, &now)
	if err != nil {
		return err
	}
	for name := range t.origin.Dirty {
		if f, was := t.origin.Disk.Files[name]; worked[name] {
			continue
		} else if was {
			err = t.restoreOriginal(root, name, vault.Entry{Mode: f.Stamp.Mode, OID: f.Sum})
		} else {
			err = root.Remove(name)
		}
		if err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return nil
}

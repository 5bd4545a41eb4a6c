package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/work"
)

// Lay brings the worktree back to how Salvage found it, but at a commit on a branch. What earlier steps installed
// stays. What setup, agents and gates added goes, ignored files too. What the last snapshot left out is moved to the
// directory that Aside names, never deleted.
func (t *Tree) Lay(ctx context.Context, commit, branch string) error {
	if info, err := os.Lstat(t.Dir); err != nil || !info.IsDir() { // the agent removed the worktree itself
		_ = os.Remove(t.Dir)
		if err := errors.Join(os.MkdirAll(t.Dir, 0o755), t.ownAll()); err != nil {
			return err
		}
	}
	root, leave, err := t.enter()
	if err != nil {
		return err
	}
	defer leave()
	to, err := t.target(ctx, t.origin, commit)
	if err != nil {
		return err
	}
	evict := t.evictor(root)
	disk, _, err := t.sync(ctx, root, to, nil, evict)
	if err != nil {
		return err
	}
	added := slices.DeleteFunc(slices.Collect(maps.Keys(t.seen.Ignored)), func(name string) bool {
		_, old := within(t.origin.Disk.Ignored, name+"/")
		return old
	})
	for _, name := range added {
		if err := removeAll(root, name); err != nil {
			return err
		}
	}
	if len(added) > 0 { // directories that held only ignored files are empty now
		disk, _, err = t.sync(ctx, root, to, nil, evict)
	}
	if err == nil && disk == nil {
		disk, err = t.scan(ctx, root, to.layout, to.changed, false)
	}
	if err != nil {
		return err
	}
	t.hashAll(root, disk)
	t.laid, t.leftOut = disk, nil
	return t.place(root, to, branch, t.index(to, disk, true))
}

// Aside is the directory that keeps left-out files when a commit is laid down over them.
func (t *Tree) Aside() string { return filepath.Join(t.Store, "left-out") }

// evictor removes paths, but moves aside those that the last snapshot left out or that hold something it left out.
func (t *Tree) evictor(root *os.Root) func(name string) error {
	listed, groups := map[string]bool{}, []string(nil)
	for _, left := range t.leftOut {
		if addParents(listed, left.Path+"/"); strings.HasSuffix(left.Path, "/") || left.Reason == work.LeftTooMany {
			groups = append(groups, left.Path)
		}
	}
	dir := ""
	return func(name string) (err error) {
		if !listed[name] && !slices.ContainsFunc(groups, func(group string) bool { return covers(group, name) }) {
			return removeAll(root, name)
		}
		if dir == "" {
			if err := os.MkdirAll(t.Aside(), 0o700); err != nil {
				return err
			}
			if dir, err = os.MkdirTemp(t.Aside(), ""); err != nil {
				return err
			}
		}
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil { // an earlier pass has kept what the agent left there
			return removeAll(root, name)
		}
		return move(filepath.Join(t.Dir, name), filepath.Join(dir, name))
	}
}

// PutBack returns the changes that earlier steps had made to tracked files, where the work left those files alone.
func (t *Tree) PutBack(ctx context.Context) error {
	if t.origin == nil || len(t.origin.dirty) == 0 {
		return nil
	}
	root, leave, err := t.enter()
	if err != nil {
		return err
	}
	defer leave()
	now, names := *t.origin, slices.Collect(maps.Keys(t.origin.dirty))
	if now.Disk, err = t.scan(ctx, root, t.origin, nil, false); err != nil {
		return err
	}
	t.hash(root, now.Disk, names)
	worked, _, err := t.differing(ctx, root, &now, names)
	if err != nil {
		return err
	}
	var changed []string
	for _, name := range names {
		if _, was := t.origin.Disk.Files[name]; was && !worked[name] {
			changed = append(changed, name)
		} else if !worked[name] {
			err = errors.Join(err, root.Remove(name))
		}
	}
	return errors.Join(err, t.write(ctx, root, target{layout: t.origin}, changed))
}

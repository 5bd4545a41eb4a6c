package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/vault"
)

// Held is a worktree that stands at one commit while the gates judge it.
type Held struct {
	tree *Tree
	to   target
	// aside holds what was in the way. evicted says where each entry came from, and written what replaced it.
	aside            string
	evicted, written []string
	// before is the disk as the gates got it.
	before map[string]file
}

// Hold makes the disk exactly the baseline plus a commit, on a branch. Everything else that is not ignored is moved
// aside until Release, so the gates cannot lean on a file that the commit lacks.
func (t *Tree) Hold(ctx context.Context, commit, branch string) (*Held, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	h := &Held{tree: t}
	if h.to, err = t.target(ctx, t.baseline, commit); err != nil {
		return nil, err
	}
	if h.aside, err = os.MkdirTemp(t.Store, "held-"); err != nil {
		return nil, err
	}
	if err := h.take(ctx, root, branch); err != nil {
		return nil, errors.Join(err, h.putBack(root))
	}
	return h, nil
}

func (h *Held) take(ctx context.Context, root *os.Root, branch string) (err error) {
	t := h.tree
	h.written, err = t.sync(ctx, root, h.to, func(name string) error {
		err := move(filepath.Join(t.Dir, name), filepath.Join(h.aside, strconv.Itoa(len(h.evicted))))
		if err == nil {
			h.evicted = append(h.evicted, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	disk := t.seen
	if len(h.evicted)+len(h.written) > 0 {
		if disk, err = t.scan(ctx, root, h.to.layout, h.to.changed, false); err != nil {
			return err
		}
	}
	t.hash(root, disk, h.unhashed(disk))
	h.before = disk.Files
	return t.Place(ctx, h.to.commit, branch)
}

func (h *Held) tracks(name string) bool {
	if entry, changed := h.to.changed[name]; changed {
		return entry.Mode != vault.Absent
	}
	_, tracked := h.to.layout.Tracked[name]
	return tracked
}

func (h *Held) unhashed(disk *listing) []string {
	var names []string
	for name, f := range disk.Files {
		if f.Sum == "" && h.tracks(name) {
			names = append(names, name)
		}
	}
	return names
}

// Disturbance says how the worktree has left the commit since Hold, or gives "" if it has not.
// Untracked files do not count.
func (h *Held) Disturbance(ctx context.Context) (string, error) {
	t := h.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	if branch, commit := t.head(); branch != t.repo.branch {
		return "HEAD left the branch " + t.repo.branch, nil
	} else if commit != h.to.commit {
		return "HEAD moved to another commit", nil
	}
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	disk, err := t.scan(ctx, root, h.to.layout, h.to.changed, true)
	if err != nil {
		return "", err
	}
	t.hash(root, disk, h.unhashed(disk))
	var changed []string
	for name, before := range h.before {
		if !disk.Files[name].same(before) && h.tracks(name) {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	const named = 5
	switch {
	case len(changed) == 0:
		return "", nil
	case len(changed) == 1:
		return "the tracked file " + changed[0] + " changed", nil
	case len(changed) > named:
		changed = append(changed[:named], fmt.Sprintf("%d more", len(changed)-named))
	}
	return "tracked files changed: " + strings.Join(changed, ", "), nil
}

// Release undoes what the gates wrote, ignored files aside, and returns what Hold moved.
func (h *Held) Release(ctx context.Context) error {
	t := h.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	_, err = t.sync(ctx, root, h.to, func(name string) error { return removeAll(root, name) })
	if branch, commit := t.head(); err == nil && (branch != t.repo.branch || commit != h.to.commit) {
		err = t.Place(ctx, h.to.commit, t.repo.branch)
	}
	return errors.Join(err, h.putBack(root))
}

func (h *Held) putBack(root *os.Root) error {
	var err error
	for _, name := range h.written {
		_ = root.Remove(name) // it may never have been written
	}
	for i, name := range slices.Backward(h.evicted) {
		failure := errors.Join(makeDirs(root, path.Dir(name), h.tree.own), removeAll(root, name))
		if failure == nil {
			failure = move(filepath.Join(h.aside, strconv.Itoa(i)), filepath.Join(h.tree.Dir, name))
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("put %s back from %s: %w", name, filepath.Join(h.aside, strconv.Itoa(i)), failure))
		}
	}
	if err != nil {
		return err
	}
	return os.Remove(h.aside)
}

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
	// before is the disk as the gates got it, and after as Disturbance last saw it.
	before, after *listing
	began         Mark
	quiet         bool
}

// Hold makes the disk exactly the baseline plus a commit, on a branch. Everything else that is not ignored is moved
// aside until Release, so the gates cannot lean on a file that the commit lacks. Straight after Capture, it goes by
// what that saw.
func (t *Tree) Hold(ctx context.Context, commit, branch string) (*Held, error) {
	root, leave, err := t.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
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
	disk := t.still
	t.still = nil
	if disk != nil && h.to.reachesInto(disk.Ignored) {
		disk = nil
	}
	disk, h.written, err = t.sync(ctx, root, h.to, disk, func(name string) error {
		err := move(filepath.Join(t.Dir, name), filepath.Join(h.aside, strconv.Itoa(len(h.evicted))))
		if err == nil {
			h.evicted = append(h.evicted, name)
		}
		return err
	})
	if err == nil && disk == nil {
		disk, err = t.scan(ctx, root, h.to.layout, h.to.changed, false)
	}
	if err != nil {
		return err
	}
	t.hashAll(root, disk)
	if h.before = disk; len(t.byproducts) > 0 {
		h.began = t.now()
	}
	return t.place(root, h.to, branch, t.index(h.to, disk, true))
}

func (h *Held) tracks(name string) bool { return h.to.entry(name).Mode != vault.Absent }

// Disturbance says how the worktree has left the commit since Hold, or gives "" if it has not.
// Untracked files do not count.
func (h *Held) Disturbance(ctx context.Context) (string, error) {
	t := h.tree
	h.after, h.quiet = nil, false
	root, leave, err := t.enter()
	if err != nil {
		return "", err
	}
	defer leave()
	if branch, commit := t.head(); branch != t.placed.branch {
		return "HEAD left the branch " + t.placed.branch, nil
	} else if commit != h.to.commit {
		return "HEAD moved to another commit", nil
	}
	disk, err := t.scan(ctx, root, h.to.layout, h.to.changed, true)
	if err != nil {
		return "", err
	}
	var changed []string
	for name, before := range h.before.Files {
		if !disk.Files[name].same(before) && h.tracks(name) {
			changed = append(changed, name)
		}
	}
	t.hash(root, disk, changed)
	changed = slices.DeleteFunc(changed, func(name string) bool { return disk.Files[name].same(h.before.Files[name]) })
	slices.Sort(changed)
	h.after = disk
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

// Quiet says that no gate has run since the last Disturbance, and none will. That spares Release a scan.
func (h *Held) Quiet() { h.quiet = true }

// Release undoes what the gates wrote, ignored files aside, and returns what Hold moved.
func (h *Held) Release(ctx context.Context) error {
	t := h.tree
	root, leave, err := t.enter()
	if err != nil {
		return err
	}
	defer leave()
	if !h.quiet {
		h.after = nil
	}
	_, _, err = t.sync(ctx, root, h.to, h.after, func(name string) error { return removeAll(root, name) })
	if branch, commit := t.head(); err == nil && (branch != t.placed.branch || commit != h.to.commit) {
		err = t.place(root, h.to, t.placed.branch, t.index(h.to, t.seen, false))
	}
	t.noteByproducts(h.before, h.began)
	return errors.Join(err, h.putBack(root))
}

func (h *Held) putBack(root *os.Root) error {
	var err error
	for _, name := range slices.Backward(h.written) {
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

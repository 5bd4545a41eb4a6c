package workdir

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
)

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

package worktree

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"

	"salvage/internal/vault"
	"salvage/internal/worktree/confined"
	"salvage/internal/worktree/pathset"
)

// foundName is the file that is in the store for as long as earlier steps' changes to tracked files are set aside.
const foundName = "found"

// found is what PutBack needs of the disk as Salvage found it.
type found struct {
	State   *diskState
	Dirty   map[string]bool
	Skipped map[string]vault.Entry
}

// saveFound lets the post step put those changes back if this process is killed.
func (w *workdir) saveFound(l *diskState) error {
	if len(l.dirty) == 0 {
		return nil
	}
	var text bytes.Buffer
	if err := gob.NewEncoder(&text).Encode(found{l, l.dirty, l.skipped}); err != nil {
		return err
	}
	name := filepath.Join(w.Store, foundName)
	if err := os.WriteFile(name+".part", text.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(name+".part", name)
}

// PutBackFound is PutBack for a checkout that a killed process had taken over.
func PutBackFound(ctx context.Context, c Config) error {
	text, err := os.ReadFile(filepath.Join(c.Store, foundName))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	var f found
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(text)).Decode(&f)
	}
	if err != nil {
		return err
	}
	f.State.dirty, f.State.skipped = f.Dirty, f.Skipped
	return newCheckout(newWorkdir(c), f.State).PutBack(ctx)
}

// endPutBack keeps in the store each earlier step's change that is not on disk again, because the work has changed that
// file too, and notes that nothing else is set aside.
func (c *Checkout) endPutBack(root *os.Root, worked map[string]bool) error {
	w := c.dir
	for name := range worked {
		f, was := c.origin.Disk.Files[name]
		original := filepath.Join(w.originals(), f.Sum)
		if !was || !confined.Exists(original) || w.scanner.Sum(root, name, f.Stamp) == f.Sum {
			continue
		}
		to := filepath.Join(w.Store, displacedDir, "earlier-steps", name)
		err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Link(original, to))
		if err != nil && !confined.Exists(to) {
			return err
		}
	}
	return os.RemoveAll(filepath.Join(w.Store, foundName))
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
	now, names := *c.origin, pathset.Of(c.origin.dirty)
	now.Disk, err = c.dir.scan(ctx, root, target{base: c.origin}, false)
	if err != nil {
		return err
	}
	c.dir.scanner.Hash(root, now.Disk, names)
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

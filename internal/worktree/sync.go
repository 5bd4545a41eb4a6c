package worktree

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"salvage/internal/vault"
)

// sync brings the disk to a target, going by a listing of it if one is given. Each path in the way goes to evict,
// which must remove it. Ignored paths stay. It returns a listing if that is still true, and the paths that it made.
func (t *Tree) sync(ctx context.Context, root *os.Root, to target, disk *listing, evict func(name string) error) (_ *listing, written []string, err error) {
	dirs := to.dirs()
	for pass := 1; ; pass++ {
		if disk == nil {
			if disk, err = t.scan(ctx, root, to.layout, to.changed, true); err != nil {
				return nil, written, err
			}
		}
		wrong, missing := t.compare(root, disk, to, written)
		surplus, absent := surplusOf(disk, to, dirs, wrong), []string(nil)
		for dir := range dirs {
			if !disk.Dirs[dir] {
				absent = append(absent, dir)
			}
		}
		if len(surplus)+len(missing)+len(absent) == 0 {
			return disk, written, nil
		}
		for _, name := range surplus {
			if err := evict(name); err != nil {
				return nil, written, err
			}
		}
		slices.Sort(absent)
		written = slices.Concat(written, absent, missing)
		for _, dir := range absent {
			err = errors.Join(err, makeDirs(root, dir, t.own))
		}
		if err := errors.Join(err, t.write(ctx, root, to, missing)); err != nil {
			return nil, written, err
		}
		// Other ignore rules may bring files to light that must go too.
		if disk = nil; pass == 3 || !slices.ContainsFunc(surplus, isIgnoreFile) && !slices.ContainsFunc(missing, isIgnoreFile) {
			return nil, written, nil
		}
	}
}

// compare lists the files that must go from the disk, and those that must be written.
// Files just written are right, even if a checkout's conversion makes them differ from their blobs.
func (t *Tree) compare(root *os.Root, disk *listing, to target, written []string) (wrong, missing []string) {
	right := map[string]bool{}
	for _, name := range written {
		right[name] = true
	}
	var unsure []string
	unchanged := 0
	for name, f := range disk.Files {
		entry, wanted := to.wants(name)
		if _, changed := to.changed[name]; wanted && !changed {
			unchanged++
		}
		if !wanted {
			wrong = append(wrong, name)
		} else if !f.is(entry) && !right[name] {
			unsure = append(unsure, name)
		}
	}
	t.hash(root, disk, unsure)
	for _, name := range unsure {
		if entry, _ := to.wants(name); !disk.Files[name].is(entry) {
			wrong, missing = append(wrong, name), append(missing, name)
		}
	}
	lacks := func(name string) bool {
		_, present := disk.Files[name]
		_, wanted := to.wants(name)
		return wanted && !present
	}
	for name := range to.changed {
		if _, inLayout := to.layout.Disk.Files[name]; inLayout {
			unchanged++
		}
		if lacks(name) {
			missing = append(missing, name)
		}
	}
	if unchanged == len(to.layout.Disk.Files) {
		return wrong, missing
	}
	for name := range to.layout.Disk.Files {
		if _, changed := to.changed[name]; !changed && lacks(name) {
			missing = append(missing, name)
		}
	}
	return wrong, missing
}

// surplusOf lists what must go from the disk, whole directories where it can: the wrong files, the directories that
// the target has no use for, and the repositories and pipes that the layout lacks.
func surplusOf(disk *listing, to target, dirs map[string]bool, wrong []string) (surplus []string) {
	gone := map[string]bool{}
	for dir := range disk.Dirs {
		if !dirs[dir] {
			gone[dir] = true
		}
	}
	for name := range disk.Ignored {
		// An ignored file keeps its directories, unless they are a repository's or stand where a file must.
		repository, nested := within(disk.Nested, name)
		displaced := false
		for dir := range parents(name) {
			_, wanted := to.wants(dir)
			displaced = displaced || wanted
		}
		if _, wanted := to.wants(name); wanted || dirs[name] {
			wrong = append(wrong, name)
		} else if !displaced && (!nested || dirs[repository]) {
			for dir := range parents(name) {
				delete(gone, dir)
			}
		}
	}
	for dir := range disk.Nested {
		if !to.layout.Disk.Nested[dir] {
			wrong = append(wrong, path.Join(dir, ".git"))
		}
	}
	for name := range disk.Pipes {
		if !to.layout.Disk.Pipes[name] {
			wrong = append(wrong, name)
		}
	}
	for _, name := range append(slices.Collect(maps.Keys(gone)), wrong...) {
		if _, inside := within(gone, name); !inside {
			surplus = append(surplus, name)
		}
	}
	return surplus
}

// write brings files back: the layout's as they were on disk, and the commit's as a checkout would write them.
func (t *Tree) write(ctx context.Context, root *os.Root, to target, names []string) error {
	var fromCommit, fromBlobs, oids []string
	for _, name := range names {
		entry, _ := to.wants(name)
		_, changed := to.changed[name]
		tracked, isTracked := to.layout.Tracked[name]
		switch _, err := os.Lstat(filepath.Join(t.originals(), entry.OID)); {
		case !changed && entry.OID == tracked.OID:
			fromBlobs, oids = append(fromBlobs, name), append(oids, entry.OID)
		case !changed && err == nil:
			if err := t.restoreOriginal(root, name, entry); err != nil {
				return err
			}
		case changed || isTracked:
			fromCommit = append(fromCommit, name)
		}
	}
	err := t.Vault.Read().Blobs(ctx, oids, func(i int, _ int64, content io.Reader) error {
		return create(root, fromBlobs[i], to.layout.Disk.Files[fromBlobs[i]].Stamp.Mode, content, t.own)
	})
	if err != nil || len(fromCommit) == 0 {
		return err
	}
	s, err := t.newStaging(to.entry, fromCommit)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.index.Export(ctx, fromCommit); err != nil {
		return err
	}
	for _, name := range fromCommit {
		entry := to.entry(name)
		if info, err := s.root.Lstat(name); err == nil && info.Mode().IsRegular() && entry.Mode == vault.Symlink {
			entry.Mode = vault.Regular // core.symlinks is off
		}
		if err := copyFile(s.root, name, root, name, entry.Mode, t.own); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) restoreOriginal(root *os.Root, name string, entry vault.Entry) error {
	store, err := os.OpenRoot(t.originals())
	if err != nil {
		return err
	}
	defer store.Close()
	// A link and a file that holds its target have one sum, so the copy may be either.
	kind := vault.Regular
	if info, err := store.Lstat(entry.OID); err == nil && !info.Mode().IsRegular() {
		kind = vault.Symlink
	}
	content, _, err := open(store, entry.OID, kind)
	if err != nil {
		return err
	}
	defer content.Close()
	return create(root, name, entry.Mode, content, t.own)
}

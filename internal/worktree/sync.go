package worktree

import (
	"context"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"salvage/internal/vault"
)

// target is a state to bring the disk to: a layout, with the paths that another commit changes.
type target struct {
	layout  *layout
	commit  string
	changed map[string]vault.Entry
}

func (t *Tree) target(ctx context.Context, l *layout, commit string) (target, error) {
	changed, err := t.Vault.Read().Diff(ctx, l.Commit, commit)
	for name := range l.Dirty {
		if _, done := changed[name]; !done {
			changed[name] = l.Tracked[name]
		}
	}
	return target{l, commit, changed}, err
}

// wants gives what should be at a path.
func (to target) wants(name string) (vault.Entry, bool) {
	if entry, changed := to.changed[name]; changed {
		return entry, entry.Mode != vault.Absent && entry.Mode != vault.Gitlink
	}
	f, present := to.layout.Disk.Files[name]
	return vault.Entry{Mode: f.Stamp.Mode, OID: f.Sum}, present
}

// sync brings the disk to a target. Each path in the way goes to evict, which must remove it. Ignored paths stay.
// It returns the files that it wrote.
func (t *Tree) sync(ctx context.Context, root *os.Root, to target, evict func(name string) error) ([]string, error) {
	var written []string
	for pass := 0; ; pass++ {
		disk, err := t.scan(ctx, root, to.layout, to.changed, true)
		if err != nil {
			return written, err
		}
		surplus, missing := t.compare(root, disk, to, written)
		for _, name := range surplus {
			if err := evict(name); err != nil {
				return written, err
			}
		}
		written = append(written, missing...)
		if err := t.write(ctx, root, to, missing); err != nil {
			return written, err
		}
		// Other ignore rules may bring files to light that must go too.
		isRules := func(name string) bool { return path.Base(name) == ".gitignore" }
		if pass == 2 || !slices.ContainsFunc(surplus, isRules) && !slices.ContainsFunc(missing, isRules) {
			return written, nil
		}
	}
}

// compare lists what must go from the disk, whole directories where it can, and the files that must be written.
// Files just written are right, even if a checkout's conversion makes them differ from their blobs.
func (t *Tree) compare(root *os.Root, disk *listing, to target, written []string) (surplus, missing []string) {
	right := map[string]bool{}
	for _, name := range written {
		right[name] = true
	}
	var unsure, wrong []string
	for name, f := range disk.Files {
		if entry, wanted := to.wants(name); !wanted {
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
	for name := range to.layout.Disk.Files {
		if _, present := disk.Files[name]; !present {
			if _, changed := to.changed[name]; !changed {
				missing = append(missing, name)
			}
		}
	}
	for name := range to.changed {
		if _, present := disk.Files[name]; !present {
			if _, wanted := to.wants(name); wanted {
				missing = append(missing, name)
			}
		}
	}
	gone := to.surplusDirs(disk)
	for _, name := range append(slices.Collect(maps.Keys(gone)), wrong...) {
		if _, inside := within(gone, name); !inside {
			surplus = append(surplus, name)
		}
	}
	return surplus, missing
}

// surplusDirs finds the directories that the target has no use for. No commit has an empty directory, so a gate must
// not see one that the agent made or emptied.
func (to target) surplusDirs(disk *listing) map[string]bool {
	gone := map[string]bool{}
	for dir := range disk.Dirs {
		if !to.layout.Disk.Dirs[dir] {
			gone[dir] = true
		}
	}
	for name, entry := range to.changed {
		for dir := range parents(name) {
			if entry.Mode == vault.Absent && disk.Dirs[dir] {
				gone[dir] = true
			}
		}
	}
	if len(gone) == 0 {
		return nil
	}
	keep := func(name string) {
		for dir := range parents(name) {
			delete(gone, dir)
		}
	}
	for name := range to.layout.Disk.Files {
		if _, wanted := to.wants(name); wanted {
			keep(name)
		}
	}
	for name := range to.layout.submodules() {
		keep(name + "/")
	}
	for name, entry := range to.changed {
		if entry.Mode == vault.Gitlink {
			keep(name + "/")
		} else if entry.Mode != vault.Absent {
			keep(name)
		}
	}
	for name := range disk.Ignored {
		if dir, nested := within(disk.Nested, name); !nested || to.layout.Disk.Dirs[dir] {
			keep(name)
		}
	}
	return gone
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
	s, err := t.newStaging(ctx, to.commit)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.index.Export(ctx, fromCommit); err != nil {
		return err
	}
	for _, name := range fromCommit {
		entry, _ := to.wants(name)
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

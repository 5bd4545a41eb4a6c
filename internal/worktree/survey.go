package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/vault"
)

// maxOriginals bounds the copies kept of files that the vault has no blob for. One without a copy comes back as its
// commit has it, or not at all.
const maxOriginals = 1 << 30

// survey reads the disk as a layout of a commit, and keeps a copy of each file that it could not otherwise restore.
func (t *Tree) survey(ctx context.Context, commit string) (*layout, error) {
	l := &layout{Commit: commit, Disk: &listing{Dirs: map[string]bool{}}}
	if t.origin != nil {
		l.Disk.Ignored, l.Disk.Files = t.origin.Disk.Ignored, t.origin.Disk.Files
	}
	var err error
	if t.origin != nil && t.origin.Commit == commit {
		l.Tracked = t.origin.Tracked
	} else if l.Tracked, err = t.Vault.Read().Files(ctx, commit); err != nil {
		return nil, err
	}
	for name := range l.Tracked {
		for dir := range parents(name) {
			if l.Disk.Dirs[dir] {
				break
			}
			l.Disk.Dirs[dir] = true
		}
	}
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if l.Disk, err = t.scan(ctx, root, l, nil, false); err != nil {
		return nil, err
	}
	t.hash(root, l.Disk, slices.Collect(maps.Keys(l.Disk.Files)))
	return l, t.keepOriginals(root, l)
}

func (t *Tree) keepOriginals(root *os.Root, l *layout) error {
	store, err := os.OpenRoot(t.originals())
	if err != nil {
		return err
	}
	defer store.Close()
	room := int64(maxOriginals)
	for name, f := range l.Disk.Files {
		if f.Sum == l.Tracked[name].OID || strings.HasPrefix(f.Sum, "unread") || f.Stamp.Size > room {
			continue
		}
		room -= f.Stamp.Size
		if _, err := store.Lstat(f.Sum); err == nil {
			continue
		}
		// A server that setup started may have removed the file since the scan.
		if err := copyFile(root, name, store, f.Sum, f.Stamp.Mode, keepOwner); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Adopt takes over a checkout of a commit. It returns the tracked paths that differ from the commit: Lay replaces
// them, since a verdict is about a commit, and PutBack returns them.
func Adopt(ctx context.Context, c Config, commit string) (*Tree, []string, error) {
	t, err := newTree(c)
	if err != nil {
		return nil, nil, err
	}
	t.adoptRepository()
	if t.origin, err = t.survey(ctx, commit); err != nil {
		return nil, nil, err
	}
	t.origin.Foreign = map[string]bool{}
	for name := range t.origin.Disk.Files {
		if _, tracked := t.origin.Tracked[name]; !tracked {
			t.origin.Foreign[name] = true
		}
	}
	if t.origin.Dirty, err = t.dirty(ctx, t.origin); err != nil {
		return nil, nil, err
	}
	return t, slices.Sorted(maps.Keys(t.origin.Dirty)), nil
}

// Found takes over a worktree in which another tool has worked: all that differs from a commit is work.
// Until a commit is laid down or held in it, nothing there is written.
func Found(ctx context.Context, c Config, since string) (*Tree, error) {
	t, _, err := Adopt(ctx, c, since)
	if err != nil {
		return nil, err
	}
	found := t.origin
	clean := *found.Disk
	clean.Files, clean.Dirs, clean.Nested = maps.Clone(found.Disk.Files), map[string]bool{}, nil
	submodules := found.submodules()
	for name := range found.Foreign {
		if _, inside := within(submodules, name); !inside {
			delete(clean.Files, name)
		}
	}
	for name := range found.Dirty {
		clean.Files[name] = file{Stamp: stamp{Mode: found.Tracked[name].Mode}, Sum: found.Tracked[name].OID}
	}
	for name := range clean.Files {
		for dir := range parents(name) {
			clean.Dirs[dir] = true
		}
	}
	maps.Copy(clean.Dirs, submodules)
	t.origin = &layout{Commit: since, Tracked: found.Tracked, Disk: &clean}
	return t, t.setBaseline(t.origin)
}

func (l *layout) submodules() map[string]bool {
	submodules := map[string]bool{}
	for name, entry := range l.Tracked {
		if entry.Mode == vault.Gitlink {
			submodules[name] = true
		}
	}
	return submodules
}

// dirty finds the tracked paths that really differ from the commit, as against those that a checkout leaves out
// (sparse) or writes in another form (line endings, LFS and other filters).
func (t *Tree) dirty(ctx context.Context, l *layout) (map[string]bool, error) {
	var skipped map[string]bool
	if source := t.Vault.Source(); source.Sparse {
		var err error
		if skipped, err = t.Vault.Skipped(ctx, filepath.Join(source.GitDir, "index")); err != nil {
			return nil, fmt.Errorf("read which files the sparse checkout leaves out: %w", err)
		}
	}
	dirty := map[string]bool{}
	var odd []string
	for name, entry := range l.Tracked {
		switch f, present := l.Disk.Files[name]; {
		case entry.Mode == vault.Gitlink || skipped[name] && !present || f.is(entry):
		case present:
			odd = append(odd, name)
		default:
			dirty[name] = true
		}
	}
	if len(odd) == 0 {
		return dirty, nil
	}
	return dirty, t.sortOdd(ctx, l, odd, dirty)
}

// sortOdd marks as dirty the files that still differ from the commit once git has converted them.
func (t *Tree) sortOdd(ctx context.Context, l *layout, odd []string, dirty map[string]bool) error {
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	s, err := t.newStaging(ctx, l.Commit)
	if err != nil {
		return err
	}
	defer s.close()
	filters, err := s.index.Filters(ctx, odd)
	if err != nil {
		return err
	}
	var staged []string
	for _, name := range odd {
		switch f := l.Disk.Files[name]; {
		case filters[name] == "lfs":
			if !pointsAt(t.Vault.Read().File(ctx, l.Commit, name), root, name) {
				dirty[name] = true
			}
		case slices.Contains(t.Vault.Source().Filters, filters[name]):
			// Only the filter could tell, and it is never run.
		case f.Stamp.Size > maxFileSize || copyFile(root, name, s.root, name, f.Stamp.Mode, keepOwner) != nil:
			dirty[name] = true
		default:
			staged = append(staged, name)
		}
	}
	if err := s.index.Add(ctx, staged); err != nil {
		return err
	}
	tree, err := s.index.Tree(ctx)
	if err != nil {
		return err
	}
	different, err := t.Vault.Read().Diff(ctx, l.Commit, tree)
	for name := range different {
		dirty[name] = true
	}
	return err
}

// pointsAt reports whether an LFS pointer names the content of a file.
func pointsAt(pointer []byte, root *os.Root, name string) bool {
	content, _, err := open(root, name, vault.Regular)
	if err != nil {
		return false
	}
	defer content.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, content)
	return err == nil && strings.Contains(string(pointer), fmt.Sprintf("oid sha256:%x", sum.Sum(nil)))
}

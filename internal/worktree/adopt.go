package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"salvage/internal/vault"
)

// A credential is neither so short that other files hold the same by chance, nor large.
const (
	minPrivateSize = 16
	maxPrivateSize = 1 << 20
)

// Adopt takes over a checkout of a commit. It returns the tracked paths that differ from the commit: Lay replaces
// them, since a verdict is about a commit, and PutBack returns them.
func Adopt(ctx context.Context, c Config, commit string) (*Tree, []string, error) {
	t, err := newTree(c)
	if err != nil {
		return nil, nil, err
	}
	root, leave, err := t.enter()
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	l, err := t.survey(ctx, root, commit)
	if err != nil {
		return nil, nil, err
	}
	if l.skipped, err = t.Vault.Skipped(ctx); err != nil {
		return nil, nil, err
	}
	l.git, l.Foreign = t.adoptedSettings(), map[string]bool{}
	for name := range l.Disk.Files {
		if _, tracked := l.Tracked[name]; !tracked {
			l.Foreign[name] = true
		}
	}
	var filtered []string
	if l.dirty, filtered, err = t.differing(ctx, root, l, l.names); err != nil {
		return nil, nil, err
	}
	l.Private, t.origin = t.privateSums(root, l, filtered), l
	return t, slices.Sorted(maps.Keys(l.dirty)), nil
}

// privateSums identifies what earlier steps left that no commit has: untracked and ignored files, changes to tracked
// ones, and what a filter decrypted.
func (t *Tree) privateSums(root *os.Root, l *layout, filtered []string) map[string]bool {
	sums := map[string]bool{}
	for _, name := range slices.Concat(filtered, slices.Collect(maps.Keys(l.Foreign)), slices.Collect(maps.Keys(l.dirty)), slices.Collect(maps.Keys(l.Disk.Ignored))) {
		if _, inRepository := within(l.Disk.Nested, name); inRepository {
			continue
		}
		if info, err := root.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() >= minPrivateSize && info.Size() <= maxPrivateSize {
			sums[t.sum(root, name, stamp{Mode: vault.Regular})] = true
		}
	}
	for _, entry := range l.Tracked {
		delete(sums, entry.OID)
	}
	return sums
}

// Found takes over a worktree in which another tool has worked: all that differs from a commit is work.
// Until a commit is laid down or held in it, nothing there is written.
func Found(ctx context.Context, c Config, since string) (*Tree, error) {
	t, _, err := Adopt(ctx, c, since)
	if err != nil {
		return nil, err
	}
	l, found := t.origin, t.origin.Disk
	clean := &listing{Files: maps.Clone(found.Files), Dirs: maps.Clone(l.Submodules), Ignored: maps.Clone(found.Ignored), Nested: map[string]bool{}}
	for name := range l.Foreign {
		if _, inside := within(l.Submodules, name); !inside {
			delete(clean.Files, name)
		}
	}
	for dir := range found.Nested {
		if _, inside := within(l.Submodules, dir+"/"); inside {
			clean.Nested[dir] = true
		}
	}
	for name := range l.dirty {
		clean.Files[name] = file{Stamp: stamp{Mode: l.Tracked[name].Mode}, Sum: l.Tracked[name].OID}
	}
	for name := range clean.Files {
		addParents(clean.Dirs, name)
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(l.dirty)), isIgnoreFile) {
		if err := t.ignoreAsCommitted(ctx, l, clean.Ignored); err != nil {
			return nil, err
		}
	}
	l.Disk, l.Foreign, l.Private, l.dirty = clean, nil, nil, nil
	return t, t.setBaseline(l)
}

// differing finds, among some tracked paths, those that really differ from the commit, as against those that a
// checkout leaves out (sparse) or writes in another form (line endings, LFS). It also lists those of which only
// a filter could tell, which is never run.
func (t *Tree) differing(ctx context.Context, root *os.Root, l *layout, names []string) (dirty map[string]bool, filtered []string, err error) {
	dirty = map[string]bool{}
	var odd []string
	for _, name := range names {
		_, skipped := l.skipped[name]
		switch f, present := l.Disk.Files[name]; {
		case l.Submodules[name] || skipped && !present || f.is(l.Tracked[name]):
		case present:
			odd = append(odd, name)
		default:
			dirty[name] = true
		}
	}
	if len(odd) == 0 {
		return dirty, nil, nil
	}
	s, err := t.newStaging(l.entry, odd)
	if err != nil {
		return nil, nil, err
	}
	defer s.close()
	filters, err := s.index.Filters(ctx, odd)
	if err != nil {
		return nil, nil, err
	}
	var inLFS, pointers, staged []string
	for _, name := range odd {
		switch f := l.Disk.Files[name]; {
		case filters[name] == "lfs":
			inLFS, pointers = append(inLFS, name), append(pointers, l.Tracked[name].OID)
		case slices.Contains(l.Filters, filters[name]):
			filtered = append(filtered, name)
		case f.Stamp.Size > maxFileSize || copyFile(root, name, s.root, name, f.Stamp.Mode, keepOwner) != nil:
			dirty[name] = true
		default:
			staged = append(staged, name)
		}
	}
	err = t.Vault.Read().Blobs(ctx, pointers, func(i int, _ int64, pointer io.Reader) error {
		if !pointsAt(pointer, root, inLFS[i]) {
			dirty[inLFS[i]] = true
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	converted, _, err := s.add(ctx, staged, false)
	for _, name := range staged {
		if converted[name] != l.Tracked[name] {
			dirty[name] = true
		}
	}
	return dirty, filtered, err
}

func (l *layout) entry(name string) vault.Entry { return l.Tracked[name] }

// pointsAt reports whether an LFS pointer names the content of a file.
func pointsAt(pointer io.Reader, root *os.Root, name string) bool {
	const longestPointer = 1024
	text, _ := io.ReadAll(io.LimitReader(pointer, longestPointer)) // one that cannot be read names nothing
	content, _, err := open(root, name, vault.Regular)
	if err != nil {
		return false
	}
	defer content.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, content)
	return err == nil && strings.Contains(string(text), fmt.Sprintf("oid sha256:%x", sum.Sum(nil)))
}

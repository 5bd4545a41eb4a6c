package scan

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
)

// Ignored asks git which entries the ignore rules cover. Git reads the rules from a private mirror of the
// directories concerned, so it never opens anything that the agent put in the worktree.
func (sc *Scanner) Ignored(ctx context.Context, root *os.Root, entries []Entry) (map[string]bool, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	rules, err := sc.Vault.Scratch()
	if err != nil {
		return nil, err
	}
	defer rules.Remove()
	paths, dirs := make([]string, len(entries)), map[string]bool{".": true}
	for i, entry := range entries {
		paths[i] = entry.Path
		if pathset.AddParents(dirs, entry.Path); entry.IsDir {
			if err := rules.MkdirAll(entry.Path, 0o700); err != nil {
				return nil, err
			}
		}
	}
	for dir := range dirs {
		name := path.Join(dir, ".gitignore")
		if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > MaxFileSize {
			continue
		}
		// Like git, go on without rules that cannot be read.
		if err := confined.Copy(root, name, rules.Root, name, vault.Regular, confined.KeepOwner); confined.OutOfRoom(err) {
			return nil, err
		}
	}
	return sc.Vault.Ignored(ctx, rules.Name(), paths)
}

// ignoredInParts asks about fewer entries at a time where the disk has no room for a mirror of them all.
func (sc *Scanner) ignoredInParts(ctx context.Context, root *os.Root, entries []Entry) (map[string]bool, error) {
	all, err := sc.Ignored(ctx, root, entries)
	if !confined.OutOfRoom(err) || len(entries) < 2 {
		return all, err
	}
	all = map[string]bool{}
	for part := range slices.Chunk(entries, (len(entries)+1)/2) {
		some, err := sc.ignoredInParts(ctx, root, part)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, some)
	}
	return all, nil
}

// IsIgnoreFile reports whether a file holds ignore rules.
func IsIgnoreFile(name string) bool { return path.Base(name) == ".gitignore" }

// inertCaches are ignored directories that tools write on every run and that cannot make a gate pass.
var inertCaches = []string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}

// IgnoredSince lists the ignored files that were written since a moment, and the ignored directories that hold one,
// as of the last scan. The gates can use them, though no commit has them.
func (sc *Scanner) IgnoredSince(since Time) []string {
	var found []string
	for name := range sc.Latest.Ignored {
		top := filepath.Join(sc.Dir, name)
		// This walk follows no link and reads no file, only change times.
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			var info unix.Stat_t
			switch {
			case err != nil:
				return nil
			case entry.IsDir() && slices.Contains(inertCaches, entry.Name()):
				return fs.SkipDir
			case entry.IsDir() || unix.Lstat(path, &info) != nil || Time(info.Ctim.Nano()) < since:
				return nil
			case path != top:
				name += "/"
			}
			found = append(found, name)
			return fs.SkipAll
		})
	}
	slices.Sort(found)
	return found
}

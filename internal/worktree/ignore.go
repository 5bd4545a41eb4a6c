package worktree

import (
	"context"
	"os"
	"path"
	"slices"

	"salvage/internal/vault"
)

// ignored asks git which entries the ignore rules cover. Git reads the rules from a private mirror of the
// directories concerned, so it never opens anything that the agent put in the worktree.
func (s *scanner) ignored(ctx context.Context, entries []dirEntry) (map[string]bool, error) {
	if s.rules == nil {
		dir, err := s.tree.Vault.Scratch()
		if err != nil {
			return nil, err
		}
		if s.rules, err = os.OpenRoot(dir); err != nil {
			return nil, err
		}
	}
	paths, dirs := make([]string, len(entries)), map[string]bool{".": true}
	for i, entry := range entries {
		paths[i] = entry.path
		if addParents(dirs, entry.path); entry.isDir {
			if err := s.rules.MkdirAll(entry.path, 0o700); err != nil {
				return nil, err
			}
		}
	}
	for dir := range dirs {
		name := path.Join(dir, ".gitignore")
		if info, err := s.root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
			continue
		}
		// Like git, go on without rules that cannot be read.
		if err := copyFile(s.root, name, s.rules, name, vault.Regular, keepOwner); outOfRoom(err) {
			return nil, err
		}
	}
	return s.tree.Vault.Ignored(ctx, s.rules.Name(), paths)
}

func isIgnoreFile(name string) bool { return path.Base(name) == ".gitignore" }

func (s *scanner) closeRules() {
	if s.rules != nil {
		s.rules.Close()
		_ = os.RemoveAll(s.rules.Name())
	}
}

// uncovered lists the paths that were ignored when the agent started and that the rules no longer cover.
func (t *Tree) uncovered(ctx context.Context, root *os.Root, disk *listing) ([]dirEntry, error) {
	var entries []dirEntry
	for name := range t.baseline.Disk.Ignored {
		if info, err := root.Lstat(name); err == nil && disk.Ignored[name] {
			entries = append(entries, dirEntry{path: name, isDir: info.IsDir()})
		}
	}
	if len(entries) == 0 {
		return nil, nil
	}
	s := &scanner{tree: t, root: root}
	defer s.closeRules()
	ignored, err := s.ignored(ctx, entries)
	return slices.DeleteFunc(entries, func(entry dirEntry) bool { return ignored[entry.path] }), err
}

// ignoreAsCommitted adds to a set the untracked paths that the rules of a layout's commit cover, whatever the rules
// on disk say.
func (t *Tree) ignoreAsCommitted(ctx context.Context, l *layout, set map[string]bool) error {
	rules := slices.DeleteFunc(slices.Clone(l.names), func(name string) bool { return !isIgnoreFile(name) })
	committed, err := t.newStaging(l.entry, rules)
	if err != nil {
		return err
	}
	defer committed.close()
	if err := committed.index.Export(ctx, rules); err != nil {
		return err
	}
	var entries []dirEntry
	for name := range l.Foreign {
		entries = append(entries, dirEntry{path: name})
	}
	for dir := range l.Disk.Dirs {
		if !l.TrackedDirs[dir] && !l.Submodules[dir] {
			entries = append(entries, dirEntry{path: dir, isDir: true})
		}
	}
	s := &scanner{tree: t, root: committed.root}
	defer s.closeRules()
	ignored, err := s.ignored(ctx, entries)
	for name := range ignored {
		_, inner := within(ignored, name)
		if _, inSubmodule := within(l.Submodules, name); !inner && !inSubmodule {
			set[name] = true
		}
	}
	return err
}

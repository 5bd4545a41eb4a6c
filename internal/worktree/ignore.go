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
		rules, err := s.dir.openScratch()
		if err != nil {
			return nil, err
		}
		s.rules = rules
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
	return s.dir.Vault.Ignored(ctx, s.rules.Name(), paths)
}

func (s *scanner) close() { closeScratch(s.rules) }

func isIgnoreFile(name string) bool { return path.Base(name) == ".gitignore" }

// uncovered lists the paths that were ignored when the agent started and that the rules no longer cover.
func (b *Baseline) uncovered(ctx context.Context, root *os.Root, disk *scanResult) ([]dirEntry, error) {
	var entries []dirEntry
	for name := range b.state.Disk.Ignored {
		if info, err := root.Lstat(name); err == nil && disk.Ignored[name] {
			entries = append(entries, dirEntry{path: name, isDir: info.IsDir()})
		}
	}
	if len(entries) == 0 {
		return nil, nil
	}
	s := &scanner{dir: b.dir, root: root}
	defer s.close()
	ignored, err := s.ignored(ctx, entries)
	return slices.DeleteFunc(entries, func(entry dirEntry) bool { return ignored[entry.path] }), err
}

// ignoreAsCommitted adds to a set the untracked paths that the rules of a state's commit cover, whatever the rules
// on disk say.
func (w *workdir) ignoreAsCommitted(ctx context.Context, l *diskState, set map[string]bool) error {
	rules := slices.DeleteFunc(slices.Clone(l.names), func(name string) bool { return !isIgnoreFile(name) })
	committed, err := w.newStaging(l.entry, rules)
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
	s := &scanner{dir: w, root: committed.root}
	defer s.close()
	ignored, err := s.ignored(ctx, entries)
	for name := range ignored {
		if !isWithin(ignored, name) && !isWithin(l.Submodules, name) {
			set[name] = true
		}
	}
	return err
}

// Package staging is where git converts between files and blobs, on private copies.
package staging

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"syscall"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/pathset"
)

// Area is a private index with its directory of copies. Each file is checked and hashed from one copy, so an
// agent cannot swap a secret in between.
type Area struct {
	Index *vault.Index
	Root  *os.Root
}

// New starts from some paths of a commit, and the `.gitattributes` files that bear on them.
func New(v *vault.Vault, entryAt func(name string) vault.Entry, names []string) (Area, error) {
	dirs, entries := map[string]bool{".": true}, map[string]vault.Entry{}
	take := func(name string) {
		if entry := entryAt(name); entry.Mode != vault.Absent {
			entries[name] = entry
		}
	}
	for _, name := range names {
		take(name)
		pathset.AddParents(dirs, name)
	}
	for dir := range dirs {
		take(path.Join(dir, ".gitattributes"))
	}
	index, err := v.Index(entries)
	if err != nil {
		return Area{}, err
	}
	root, err := os.OpenRoot(index.Stage())
	if err != nil {
		index.Close()
		return Area{}, err
	}
	return Area{index, root}, nil
}

// Close removes the index and the copies.
func (s Area) Close() {
	s.Root.Close()
	s.Index.Close()
}

// Add gives the entries that git makes of staged files, and lists the files that it refuses.
func (s Area) Add(ctx context.Context, names []string, store bool) (map[string]vault.Entry, []string, error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	refused, err := s.addHalving(ctx, names, store)
	if err != nil {
		return nil, nil, err
	}
	all, err := s.Index.Entries(ctx)
	added := make(map[string]vault.Entry, len(names))
	for _, name := range names {
		switch entry, listed := all[name]; {
		case slices.Contains(refused, name):
		case listed:
			added[name] = entry
		default: // git passes over some names in silence
			refused = append(refused, name)
		}
	}
	return added, refused, err
}

// addHalving adds what git accepts. One bad file fails a whole batch, so a batch that fails is halved.
func (s Area) addHalving(ctx context.Context, names []string, store bool) ([]string, error) {
	err := s.Index.Add(ctx, names, store)
	// A git that was killed, as when memory runs out, has refused nothing.
	if failure, ok := errors.AsType[*vault.Error](err); !ok || failure.Status < 0 || errors.Is(err, syscall.ENOSPC) {
		return nil, err
	}
	if len(names) == 1 {
		return []string{names[0]}, nil
	}
	first, err := s.addHalving(ctx, names[:len(names)/2], store)
	if err != nil {
		return nil, err
	}
	second, err := s.addHalving(ctx, names[len(names)/2:], store)
	return append(first, second...), err
}

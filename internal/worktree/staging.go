package worktree

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"syscall"

	"salvage/internal/vault"
)

// staging is a private index with its directory of copies. Each file is checked and hashed from one copy, so an
// agent cannot swap a secret in between.
type staging struct {
	index *vault.Index
	root  *os.Root
}

// newStaging starts from some paths of a commit, and the `.gitattributes` files that bear on them.
func (t *Tree) newStaging(entryOf func(name string) vault.Entry, names []string) (staging, error) {
	dirs, entries := map[string]bool{".": true}, map[string]vault.Entry{}
	take := func(name string) {
		if entry := entryOf(name); entry.Mode != vault.Absent {
			entries[name] = entry
		}
	}
	for _, name := range names {
		take(name)
		addParents(dirs, name)
	}
	for dir := range dirs {
		take(path.Join(dir, ".gitattributes"))
	}
	index, err := t.Vault.Index(entries)
	if err != nil {
		return staging{}, err
	}
	root, err := os.OpenRoot(index.Stage())
	if err != nil {
		index.Close()
		return staging{}, err
	}
	return staging{index, root}, nil
}

func (s staging) close() {
	s.root.Close()
	s.index.Close()
}

// add gives the entries that git makes of staged files, and lists the files that it refuses.
func (s staging) add(ctx context.Context, names []string, store bool) (added map[string]vault.Entry, refused []string, err error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	if refused, err = s.addHalving(ctx, names, store); err != nil {
		return nil, nil, err
	}
	all, err := s.index.Entries(ctx)
	added = make(map[string]vault.Entry, len(names))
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
func (s staging) addHalving(ctx context.Context, names []string, store bool) ([]string, error) {
	err := s.index.Add(ctx, names, store)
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

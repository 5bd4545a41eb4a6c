package workdir

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"salvage/internal/git/lfs"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/snapshot"
)

// smudge gives some files that belong in LFS their content in place of their pointers, and returns those that it could.
func (w *Dir) smudge(ctx context.Context, root *os.Root, names []string) (map[string]lfs.Pointer, error) {
	pointers, smudged := map[string]lfs.Pointer{}, map[string]lfs.Pointer{}
	for _, name := range names {
		if p, isPointer := snapshot.PointerIn(root, name); isPointer {
			pointers[name] = p
		}
	}
	store := w.Vault.LFS()
	failure := store.Fetch(ctx, slices.Collect(maps.Values(pointers)))
	for name, p := range pointers {
		content, absent := store.Open(p)
		if absent != nil {
			continue
		}
		info, err := root.Lstat(name)
		if err == nil {
			err = confined.Create(root, name, vault.Mode(info.Mode().Perm()), content, confined.KeepOwner)
		}
		if err := errors.Join(err, content.Close(), backdate(root, name)); err != nil {
			return nil, err
		}
		smudged[name] = p
	}
	if missing := len(pointers) - len(smudged); missing > 0 && w.MissesLFS != nil {
		w.MissesLFS(missing, failure)
	}
	return smudged, ctx.Err()
}

// shareLFS gives a new checkout's repository the objects of some files that it has just been given. An agent's own
// git-lfs needs them for a stash or another worktree, and has no credential to download them.
func (w *Dir) shareLFS(root *os.Root, pointers map[string]lfs.Pointer) error {
	for name, p := range pointers {
		if err := confined.Copy(root, name, root, ".git/"+p.Path(), vault.Regular, w.Own); err != nil {
			return err
		}
	}
	return nil
}

// backdate keeps git from reading a file again that is as new as the index. Without git-lfs it would call it changed.
func backdate(root *os.Root, name string) error {
	return root.Chtimes(name, time.Time{}, time.Now().Add(-2*time.Second))
}

// smudgeExported is smudge for the files that a staging directory has just been given.
func (w *Dir) smudgeExported(ctx context.Context, s *vault.Index, names []string) (map[string]lfs.Pointer, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, isPointer := snapshot.PointerIn(s.Root, name)
		return !isPointer
	})
	filters, err := s.Filters(ctx, names)
	if err != nil {
		return nil, err
	}
	return w.smudge(ctx, s.Root, slices.DeleteFunc(names, func(name string) bool { return filters[name] != "lfs" }))
}

package workdir

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
)

// LendSubmodules checks out, in a fresh checkout, each submodule that its commit has added or moved since this worktree
// was found, as `git clone --recurse-submodules` would. No `setup` can be expected to know of those. One whose
// commit the worktree lacks stays empty.
func (w *Dir) LendSubmodules(ctx context.Context, origin *State, to *Dir, state *State) error {
	for dir := range state.Submodules {
		entry, was := state.Tracked[dir], origin.Tracked[dir]
		if entry == was {
			continue
		}
		gitDir := w.GitDirOf(dir)
		if w.HeadOf(dir) == "" { // a later checkout has removed its files
			gitDir = ".git/modules/" + dir
		}
		if s := w.readSubmoduleFrom(ctx, gitDir, dir, entry.OID); s.files != nil {
			if err := w.lend(ctx, to, s); err != nil && !errors.Is(err, errOutOfReach) {
				return err
			}
		}
	}
	return nil
}

func (w *Dir) lend(ctx context.Context, to *Dir, s submodule) error {
	names := slices.Sorted(maps.Keys(s.files))
	stage, err := w.stageSubmodule(ctx, s, slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return s.files[name].Mode == vault.Gitlink
	}))
	if err != nil {
		return err
	}
	defer stage.Close()
	root, err := os.OpenRoot(filepath.Join(to.Path, s.dir))
	if err != nil {
		return err
	}
	defer root.Close()
	index := to.Vault.NewIndexFile(len(names))
	for _, name := range names {
		entry := s.files[name]
		if index.Add(name, entry, vault.Stat{}, false); entry.Mode == vault.Gitlink {
			err = errors.Join(err, confined.MakeDirs(root, name, confined.KeepOwner))
		} else {
			err = errors.Join(err, confined.Copy(stage.Root, name, root, name, entry.Mode, confined.KeepOwner))
		}
	}
	err = errors.Join(err, confined.MakeDirs(root, ".git/refs", confined.KeepOwner))
	for name, text := range map[string]string{
		"HEAD": s.commit + "\n", "index": string(index.Bytes()), "shallow": s.commit + "\n",
		"objects/info/alternates": filepath.Join(w.Path, s.gitDir, "objects") + "\n",
	} {
		content := strings.NewReader(text)
		err = errors.Join(err, confined.Create(root, ".git/"+name, vault.Regular, content, confined.KeepOwner))
	}
	return err
}

package workdir

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
)

// Extras is what a new checkout gets from the user's, beside its commit.
type Extras struct {
	// Tags is the text of a `packed-refs` file.
	Tags []byte
	// Files are ignored ones, by their paths.
	Files map[string]Copy
	// Submodules asks for those that the user has checked out.
	Submodules bool
}

// Copy is a file that was read beforehand.
type Copy struct {
	Mode    vault.Mode
	Content []byte
}

// WriteCopies writes those of the extra files for which a commit leaves room, and returns their paths.
func (w *Dir) WriteCopies(root *os.Root, tracks func(name string) bool) (names []string, err error) {
	for name, file := range w.Extras.Files {
		info, missing := root.Lstat(name)
		if tracks(name) || missing == nil && info.IsDir() || confined.UnderFile(root, name) {
			continue
		}
		names = append(names, name)
		err = errors.Join(err, confined.Create(root, name, file.Mode, bytes.NewReader(file.Content), w.Own))
	}
	return names, err
}

// LendSubmodules checks out the submodules of a new checkout, as `git clone --recurse-submodules` would: those that the
// user has checked out, those that a worktree was found with, and those that the commit has added or moved since then.
// The worktree may be nil. A submodule whose commit neither of the two has stays empty.
func (w *Dir) LendSubmodules(ctx context.Context, state *State, worktree *Dir, found *State) (err error) {
	source := w.Vault.Source()
	users, prefix := New(Config{Path: source.Root, Vault: w.Vault}), ""
	if !source.Plain() { // a linked worktree keeps its submodules' repositories outside itself
		users.Path, prefix = "/", source.Root[1:]
	}
	for dir := range state.Submodules {
		entry, isLent := state.Tracked[dir], false
		if from := path.Join(prefix, dir); w.Extras.Submodules && users.HeadOf(from) != "" {
			isLent, err = users.lend(ctx, users.readSubmodule(ctx, from, entry.OID), w, state, dir)
			if !isLent {
				w.NotLent = append(w.NotLent, dir)
			}
		}
		if err == nil && !isLent && worktree != nil && (entry != found.Tracked[dir] || found.Heads[dir] != "") {
			gitDir := worktree.GitDirOf(dir)
			if worktree.HeadOf(dir) == "" { // a later checkout has removed its files
				gitDir = ".git/modules/" + dir
			}
			w.Borrowed = append(w.Borrowed, worktree.Borrowed...)
			_, err = worktree.lend(ctx, worktree.readSubmoduleFrom(ctx, gitDir, dir, entry.OID), w, state, dir)
		}
		if err != nil {
			return fmt.Errorf("check out the submodule %s: %w", dir, err)
		}
	}
	return nil
}

// lend checks a submodule out in a directory of another checkout, with its own submodules. It reports whether it could.
func (w *Dir) lend(ctx context.Context, s submodule, to *Dir, state *State, dir string) (bool, error) {
	if s.files == nil {
		return false, nil
	}
	stage, err := w.stageSubmodule(ctx, s, slices.DeleteFunc(slices.Sorted(maps.Keys(s.files)), func(name string) bool {
		return s.files[name].Mode == vault.Gitlink
	}))
	if errors.Is(err, errOutOfReach) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer stage.Close()
	root, err := os.OpenRoot(filepath.Join(to.Path, dir))
	if err != nil {
		return false, err
	}
	defer root.Close()
	for name, entry := range s.files {
		if entry.Mode != vault.Gitlink {
			err = errors.Join(err, confined.Copy(stage.Root, name, root, name, entry.Mode, confined.KeepOwner))
			continue
		}
		err = errors.Join(err, confined.MakeDirs(root, name, confined.KeepOwner))
		if inner := s.dir + "/" + name; err == nil && w.HeadOf(inner) != "" {
			_, err = w.lend(ctx, w.readSubmodule(ctx, inner, entry.OID), to, state, dir+"/"+name)
		}
	}
	if state.Submodules[dir] { // git names a submodule after its first path
		state.git.files["config"] = append(state.git.files["config"],
			vault.ConfigFile([][2]string{{"submodule." + dir + ".active", "true"}})...)
	}
	return true, errors.Join(err, w.lendRepository(ctx, s, to, root))
}

// lendRepository makes a submodule's `.git`. It has the lender's tags and origin, and reads the objects where they are.
func (w *Dir) lendRepository(ctx context.Context, s submodule, to *Dir, root *os.Root) error {
	own, objects := w.Repo(s.gitDir), filepath.Join(w.Path, s.gitDir, "objects")
	to.Borrowed = append(to.Borrowed, objects)
	var refs []byte
	for _, kind := range []string{"refs/remotes", "refs/tags"} {
		for name, id := range own.Refs(kind) {
			refs = fmt.Appendln(refs, id, name)
		}
	}
	files := map[string][]byte{
		"HEAD": []byte(s.commit + "\n"), "index": w.indexOf(s), "objects/info/alternates": []byte(objects + "\n"),
		"packed-refs": refs, "config": w.Vault.SubmoduleConfig(ctx, own.File(s.gitDir, "config")),
	}
	for _, name := range []string{"shallow", "refs/remotes/origin/HEAD"} {
		files[name] = own.File(s.gitDir, name)
	}
	err := confined.MakeDirs(root, ".git/refs", to.Own)
	for name, text := range files {
		if len(text) > 0 {
			err = errors.Join(err, confined.Create(root, ".git/"+name, vault.Regular, bytes.NewReader(text), to.Own))
		}
	}
	return err
}

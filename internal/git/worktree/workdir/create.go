package workdir

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"
	"time"

	"salvage/internal/git/lfs"
	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
)

// Create checks a commit out into the empty directory, and takes the lock itself. Before the disk is read, addTo may
// put more there, and return the paths of what git is to ignore.
func (w *Dir) Create(
	ctx context.Context, commit, branch string, addTo func(*State) (ignored []string, err error),
) (*State, error) {
	tree, skipped, err := w.withoutSkipped(ctx, commit)
	if err := errors.Join(err, os.MkdirAll(w.Path, 0o755), os.MkdirAll(w.originals(), 0o700)); err != nil {
		return nil, err
	}
	state := &State{skipped: skipped}
	state.git.files = map[string][]byte{"config": named(w.Vault.CheckoutConfig())}
	var attributes vault.Attributes
	var listing sync.WaitGroup
	var listErr error
	listing.Go(func() {
		listErr = state.ListCommit(ctx, w.Vault.Read(), commit)
		if listErr == nil {
			attributes, listErr = w.Vault.Attributes(ctx, state.Tracked, state.names)
		}
	})
	err = w.Vault.Checkout(ctx, tree, w.Path)
	listing.Wait()
	if err := errors.Join(err, listErr); err != nil {
		return nil, err
	}
	ignored, err := addTo(state)
	if err != nil {
		return nil, err
	}
	root, leave, err := w.Enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	copies, err := w.WriteCopies(root, state.Tracks)
	if err == nil && len(w.Extras.Tags) > 0 {
		err = confined.Create(root, ".git/packed-refs", vault.Regular, bytes.NewReader(w.Extras.Tags), w.Own)
	}
	if err != nil {
		return nil, err
	}
	// A rule of the project's, such as `build/`, matches no link.
	for _, name := range append(ignored, copies...) {
		rule := "/" + specialInPattern.ReplaceAllString(name, `\$0`) + "\n"
		state.git.files["info/exclude"] = append(state.git.files["info/exclude"], rule...)
	}
	smudged, err := w.smudge(ctx, root, attributes.InLFS)
	if err == nil && !w.Throwaway {
		err = w.shareLFS(root, smudged)
	}
	if err != nil {
		return nil, err
	}
	// A copy stays ignored, and so is never work, whatever the commit's rules say.
	state.Disk = &scan.Result{Dirs: state.TrackedDirs, Ignored: pathset.From(copies)}
	if err := w.scanCreated(ctx, root, state, attributes.Verbatim); err != nil {
		return nil, err
	}
	to := Target{base: state, Commit: commit, Branch: branch}
	return state, w.resetGitDir(root, to, w.index(to, state.Disk, true))
}

var specialInPattern = regexp.MustCompile(`[\\*?\[ ]`)

// scanCreated gives a checkout that git has just written to its owner, and reads it as a state of its commit.
// Only the files that git converted are opened.
func (w *Dir) scanCreated(ctx context.Context, root *os.Root, state *State, verbatim func(string) bool) error {
	state.Filters = w.Vault.Source().Filters
	disk, err := w.Scanner.ScanFor(ctx, root, Target{base: state}.known(), w.Owner)
	if err == nil && len(disk.Unreadable) > 0 {
		err = fmt.Errorf("cannot read or hand over %s in %s", pathset.Of(disk.Unreadable)[0], w.Path)
	}
	if err := errors.Join(err, w.OwnDir()); err != nil {
		return err
	}
	state.Disk = disk
	state.Heads = w.submoduleHeads(state)
	// Nothing else writes here yet, so once the clock has ticked, any change brings a new stamp.
	now := w.Scanner.Now()
	var others []string
	for name, f := range state.Disk.Files {
		f.Racy = f.Racy && (f.Stamp.IsCoarse() || scan.Time(f.Stamp.Changed) >= now)
		if entry := state.Tracked[name]; entry.Mode == f.Stamp.Mode && verbatim(name) {
			f.Sum = entry.OID
		} else {
			others = append(others, name)
		}
		state.Disk.Files[name] = f
	}
	w.Scanner.Hash(root, state.Disk, others)
	return w.keepOriginals(root, state, others)
}

// withoutSkipped returns what can be checked out of a commit. A partial clone cannot give the files that its sparse
// checkout leaves out, and only its own origin has them.
func (w *Dir) withoutSkipped(ctx context.Context, commit string) (string, map[string]vault.Entry, error) {
	if !w.Vault.Source().Partial || !w.Vault.Local() {
		return commit, nil, nil
	}
	skipped, err := w.Vault.Skipped(ctx)
	changed, diffErr := w.Vault.Read().Diff(ctx, w.Vault.Source().Head, commit)
	if err := errors.Join(err, diffErr); err != nil {
		return "", nil, err
	}
	without := map[string]vault.Entry{}
	for name := range skipped {
		if _, differs := changed[name]; !differs {
			without[name] = vault.Entry{}
		}
	}
	tree, err := w.Vault.Patch(ctx, commit, without)
	return tree, skipped, err
}

// smudge gives some files that belong in LFS their content in place of their pointers, and returns those that it could.
func (w *Dir) smudge(ctx context.Context, root *os.Root, names []string) (map[string]lfs.Pointer, error) {
	pointers, smudged := map[string]lfs.Pointer{}, map[string]lfs.Pointer{}
	for _, name := range names {
		if p, isPointer := lfs.PointerIn(root.FS(), name); isPointer {
			pointers[name] = p
		}
	}
	store := w.Vault.LFS()
	if fetched := store.Fetch(ctx, pointers); w.NoteLFS != nil {
		w.NoteLFS(fetched)
	}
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
		_, isPointer := lfs.PointerIn(s.Root.FS(), name)
		return !isPointer
	})
	filters, err := s.Filters(ctx, names)
	if err != nil {
		return nil, err
	}
	return w.smudge(ctx, s.Root, slices.DeleteFunc(names, func(name string) bool { return filters[name] != "lfs" }))
}

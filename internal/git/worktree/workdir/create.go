package workdir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/scan"
)

// Create checks a commit out into the empty directory, and takes the lock itself. Before the disk is read, addTo may
// put more there, and return rules that ignore it.
func (w *Dir) Create(
	ctx context.Context, commit, branch string, addTo func(*State) (ignoreRules []byte, err error),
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
	ignoreRules, err := addTo(state)
	if err != nil {
		return nil, err
	}
	if ignoreRules != nil {
		state.git.files["info/exclude"] = ignoreRules
	}
	root, leave, err := w.Enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	smudged, err := w.smudge(ctx, root, attributes.InLFS)
	if err == nil && !w.Throwaway {
		err = w.shareLFS(root, smudged)
	}
	if err != nil {
		return nil, err
	}
	if err := w.scanCreated(ctx, root, state, attributes.Verbatim); err != nil {
		return nil, err
	}
	to := Target{base: state, Commit: commit, Branch: branch}
	return state, w.resetGitDir(root, to, w.index(to, state.Disk, true))
}

// scanCreated gives a checkout that git has just written to its owner, and reads it as a state of its commit.
// Only the files that git converted are opened.
func (w *Dir) scanCreated(ctx context.Context, root *os.Root, state *State, verbatim func(string) bool) error {
	state.Filters, state.Disk = w.Vault.Source().Filters, &scan.Result{Dirs: state.TrackedDirs}
	disk, err := w.Scanner.ScanFor(ctx, root, Target{base: state}.known(), w.Owner)
	if err == nil && len(disk.Unreadable) > 0 {
		err = fmt.Errorf("cannot read or hand over %s in %s", pathset.Of(disk.Unreadable)[0], w.Path)
	}
	if err := errors.Join(err, w.OwnDir()); err != nil {
		return err
	}
	state.Disk = disk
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

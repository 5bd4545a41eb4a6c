package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"salvage/internal/vault"
	"salvage/internal/worktree/pathset"
	"salvage/internal/worktree/scan"
)

// Create checks a commit out into an empty directory.
func Create(ctx context.Context, c Config, commit, branch string) (*CheckedOut, error) {
	w := newWorkdir(c)
	tree, skipped, err := w.withoutSkipped(ctx, commit)
	if err := errors.Join(err, os.MkdirAll(c.Dir, 0o755), os.MkdirAll(w.originals(), 0o700)); err != nil {
		return nil, err
	}
	l := &diskState{skipped: skipped}
	l.git.files = map[string][]byte{"config": named(c.Vault.CheckoutConfig())}
	var attributes vault.Attributes
	var listing sync.WaitGroup
	var listErr error
	listing.Go(func() {
		listErr = l.listCommit(ctx, c.Vault.Read(), commit)
		if listErr == nil {
			attributes, listErr = c.Vault.Attributes(ctx, l.Tracked, l.names)
		}
	})
	err = c.Vault.Checkout(ctx, tree, c.Dir)
	listing.Wait()
	if err == nil && listErr == nil && c.Lender != nil {
		err = c.Lender.lendSubmodules(ctx, w, l)
	}
	if err == nil && c.Earlier != nil {
		l.git.files["info/exclude"], err = c.Earlier.linkEarlierFiles(c.Dir)
	}
	if err := errors.Join(err, listErr); err != nil {
		return nil, err
	}
	root, leave, err := w.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	smudged, err := w.smudge(ctx, root, attributes.InLFS)
	if err == nil && !c.Throwaway {
		err = w.shareLFS(root, smudged)
	}
	if err != nil {
		return nil, err
	}
	if err := w.scanCreated(ctx, root, l, attributes.Verbatim); err != nil {
		return nil, err
	}
	to := target{base: l, commit: commit, branch: branch}
	err = w.resetGitDir(root, to, w.index(to, l.Disk, true))
	return &CheckedOut{checkout: newCheckout(w, l), commit: commit, disk: l.Disk}, err
}

// scanCreated gives a checkout that git has just written to its owner, and reads it as a state of its commit.
// Only the files that git converted are opened.
func (w *workdir) scanCreated(ctx context.Context, root *os.Root, l *diskState, verbatim func(string) bool) error {
	l.Filters, l.Disk = w.Vault.Source().Filters, &scan.Result{Dirs: l.TrackedDirs}
	disk, err := w.scanner.ScanFor(ctx, root, target{base: l}.known(), w.Owner)
	if err == nil && len(disk.Unreadable) > 0 {
		err = fmt.Errorf("cannot read or hand over %s in %s", pathset.Of(disk.Unreadable)[0], w.Dir)
	}
	if err := errors.Join(err, w.ownDir()); err != nil {
		return err
	}
	l.Disk = disk
	// Nothing else writes here yet, so once the clock has ticked, any change brings a new stamp.
	now := w.scanner.Now()
	var others []string
	for name, f := range l.Disk.Files {
		f.Racy = f.Racy && (f.Stamp.IsCoarse() || scan.Time(f.Stamp.Changed) >= now)
		if entry := l.Tracked[name]; entry.Mode == f.Stamp.Mode && verbatim(name) {
			f.Sum = entry.OID
		} else {
			others = append(others, name)
		}
		l.Disk.Files[name] = f
	}
	w.scanner.Hash(root, l.Disk, others)
	return w.keepOriginals(root, l, others)
}

// withoutSkipped gives what can be checked out of a commit. A partial clone cannot give the files that its sparse
// checkout leaves out, and only its own origin has them.
func (w *workdir) withoutSkipped(ctx context.Context, commit string) (string, map[string]vault.Entry, error) {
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

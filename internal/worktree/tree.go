// Package worktree watches the directory that an agent works in, turns what changed there into trees in the vault,
// and lays commits down in it.
//
// Work is what changed on disk since a baseline, so nothing depends on the state of the worktree's `.git`. Every
// read and write goes through an os.Root: the directory belongs to the agent, and Salvage may be root.
package worktree

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"salvage/internal/vault"
	"salvage/internal/work"
)

// Secrets finds known secret values.
type Secrets interface {
	Contains(text string) bool
	In(content io.Reader) (bool, error)
}

// Owner is the user to whom files that Salvage writes in the worktree must belong.
type Owner struct{ UID, GID int }

// Config says where a tree is and what may be published from it.
type Config struct {
	Dir   string
	Vault *vault.Vault
	// Store is a private directory for the baseline and for files that are moved aside.
	Store string
	// Owner is nil when the agent runs as Salvage's own user.
	Owner *Owner
	// ReadOnly marks the user's own checkout, from which work is only captured.
	ReadOnly bool
	Secrets  Secrets
	Excluded func(path string) bool
}

// Tree is a worktree. Its methods may be called concurrently.
type Tree struct {
	Config

	mu sync.Mutex
	// origin is the disk as Salvage found it, and baseline the disk when the agent got it.
	origin, baseline *layout
	// seen is the latest scan. Its sums spare the next scan from reading files that have not changed.
	seen *listing
	// withheld holds the paths that the remote refused.
	withheld map[string]work.LeftOutReason
	last     *Capture
	repo     repository
}

// layout is a state of the disk that stands for a commit, though it may differ from it: a checkout converts
// line endings, leaves out what is sparse and has untracked files.
type layout struct {
	Commit  string
	Tracked map[string]vault.Entry
	Disk    *listing
	// Dirty lists the tracked paths that an earlier step changed. Salvage works with the commit's versions of them.
	Dirty map[string]bool
	// Foreign lists the untracked files that were there before Salvage.
	Foreign map[string]bool
	// Stashes lists the stashes that existed.
	Stashes map[string]bool
}

func newTree(c Config) (*Tree, error) {
	t := &Tree{Config: c, seen: &listing{}, withheld: map[string]work.LeftOutReason{}}
	return t, os.MkdirAll(t.originals(), 0o700)
}

// Create checks a commit out into an empty directory.
func Create(ctx context.Context, c Config, commit, branch string) (*Tree, error) {
	t, err := newTree(c)
	if err != nil {
		return nil, err
	}
	t.repo.config = c.Vault.CheckoutConfig()
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return nil, err
	}
	if err := c.Vault.Checkout(ctx, commit, c.Dir, t.indexFile()); err != nil {
		return nil, err
	}
	if err := t.ownAll(); err != nil {
		return nil, err
	}
	if t.origin, err = t.survey(ctx, commit); err != nil {
		return nil, err
	}
	return t, t.Place(ctx, commit, branch)
}

// Reopen returns a tree whose baseline an earlier process saved, for taking its last snapshot.
func Reopen(c Config) (*Tree, error) {
	t, err := newTree(c)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(t.baselineFile())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := gob.NewDecoder(file).Decode(&t.baseline); err != nil {
		return nil, err
	}
	t.seen = t.baseline.Disk
	return t, nil
}

// Baseline takes the disk as it is now to stand for a commit. Later snapshots apply what changes to that commit.
func (t *Tree) Baseline(ctx context.Context, commit string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	baseline, err := t.survey(ctx, commit)
	if err != nil {
		return err
	}
	baseline.Foreign, baseline.Stashes = t.origin.Foreign, map[string]bool{}
	for _, stash := range t.reflog("refs/stash") {
		baseline.Stashes[stash.commit] = true
	}
	return t.setBaseline(baseline)
}

// setBaseline also saves the baseline, so that the post step can take the snapshot if this process is killed.
func (t *Tree) setBaseline(baseline *layout) error {
	t.baseline, t.last = baseline, nil
	file, err := os.Create(t.baselineFile() + ".part")
	if err != nil {
		return err
	}
	if err := errors.Join(gob.NewEncoder(file).Encode(baseline), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), t.baselineFile())
}

// Withhold leaves paths out of all later snapshots.
func (t *Tree) Withhold(paths []work.LeftOut) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, left := range paths {
		t.withheld[left.Path] = left.Reason
	}
	t.last = nil
}

// ReadFile reads up to limit bytes of a regular file in the worktree.
func (t *Tree) ReadFile(path string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return readRegular(root, path, limit)
}

func (t *Tree) originals() string    { return filepath.Join(t.Store, "originals") }
func (t *Tree) baselineFile() string { return filepath.Join(t.Store, "baseline") }
func (t *Tree) indexFile() string    { return filepath.Join(t.Store, "index") }

func (t *Tree) own(root *os.Root, path string) error {
	if t.Owner == nil {
		return nil
	}
	return root.Lchown(path, t.Owner.UID, t.Owner.GID)
}

func (t *Tree) ownAll() error {
	if t.Owner == nil {
		return nil
	}
	return filepath.WalkDir(t.Dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, t.Owner.UID, t.Owner.GID)
	})
}

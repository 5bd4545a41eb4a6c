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
	"fmt"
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
	// laid is the scan that followed the latest Lay. still is that of a Capture, for as long as nothing has run since.
	laid, still *listing
	// byproducts holds the ignored paths that gates made, each with the times when gates ran.
	byproducts map[string][]window
	// withheld holds the paths that the remote refused.
	withheld map[string]work.LeftOutReason
	// last is the latest capture, while it can be used again, and leftOut what that left out.
	last    *Capture
	leftOut []work.LeftOut
	// placed is where HEAD was last put.
	placed struct{ commit, branch string }
}

func newTree(c Config) (*Tree, error) {
	t := &Tree{Config: c, seen: &listing{}, laid: &listing{}, byproducts: map[string][]window{}, withheld: map[string]work.LeftOutReason{}}
	return t, os.MkdirAll(t.originals(), 0o700)
}

// Create checks a commit out into an empty directory.
func Create(ctx context.Context, c Config, commit, branch string) (*Tree, error) {
	t, err := newTree(c)
	if err != nil {
		return nil, err
	}
	// A partial clone cannot give the files that its sparse checkout leaves out, and only its own origin has them.
	var skipped map[string]vault.Entry
	checkout := commit
	if c.Vault.Source().Partial && c.Vault.Local() {
		if checkout, skipped, err = t.withoutSkipped(ctx, commit); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return nil, err
	}
	if err := errors.Join(c.Vault.Checkout(ctx, checkout, c.Dir), t.ownAll()); err != nil {
		return nil, err
	}
	root, leave, err := t.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	if t.origin, err = t.survey(ctx, root, commit); err != nil {
		return nil, err
	}
	t.origin.skipped, t.origin.git.files = skipped, map[string][]byte{"config": named(c.Vault.CheckoutConfig())}
	t.laid = t.origin.Disk
	to := target{layout: t.origin, commit: commit}
	return t, t.place(root, to, branch, t.index(to, t.laid, true))
}

// withoutSkipped gives a commit's tree less the files that it shares with what the user's sparse checkout leaves out.
func (t *Tree) withoutSkipped(ctx context.Context, commit string) (tree string, skipped map[string]vault.Entry, err error) {
	if skipped, err = t.Vault.Skipped(ctx); err != nil {
		return "", nil, err
	}
	changed, err := t.Vault.Read().Diff(ctx, t.Vault.Source().Head, commit)
	if err != nil {
		return "", nil, err
	}
	without := map[string]vault.Entry{}
	for name := range skipped {
		if _, differs := changed[name]; !differs {
			without[name] = vault.Entry{}
		}
	}
	tree, err = t.Vault.Patch(ctx, commit, without)
	return tree, skipped, err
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

// enter locks the tree and opens its directory. A link in the directory's place is refused, since it could lead to
// anything of the user's.
func (t *Tree) enter() (root *os.Root, leave func(), err error) {
	info, err := os.Lstat(t.Dir)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is no longer a directory", t.Dir)
	}
	if err != nil {
		return nil, nil, err
	}
	if info.Mode()&0o700 != 0o700 && !t.ReadOnly {
		_ = os.Chmod(t.Dir, info.Mode()|0o700) // if it stays closed, opening it fails
	}
	if root, err = os.OpenRoot(t.Dir); err != nil {
		return nil, nil, err
	}
	t.mu.Lock()
	return root, func() { t.mu.Unlock(); root.Close() }, nil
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

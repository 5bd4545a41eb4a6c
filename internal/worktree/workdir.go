// Package worktree watches the directory that an agent works in, turns what changed there into trees in the vault,
// and checks commits out in it.
//
// Each phase is a type, and gives the next: a Checkout is CheckedOut at a commit, where setup runs; that gives a
// Baseline, from which an agent's work is captured; and that is Pinned to a commit while the gates run.
//
// Work is what changed on disk since a baseline, so nothing depends on the state of the worktree's `.git`. Every
// read and write goes through an os.Root: the directory belongs to the agent, and Salvage may be root.
package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"salvage/internal/vault"
	"salvage/internal/worktree/gitdir"
	"salvage/internal/worktree/scan"
	"salvage/internal/worktree/snapshot"
)

// Owner is the user to whom files that Salvage writes in the worktree must belong.
type Owner = scan.Owner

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
	// Throwaway marks a checkout for setup and gates only. Nothing writes there between its Baseline and the first Pin,
	// and no later process opens it.
	Throwaway bool
	// Earlier is a worktree to whose earlier files Create links, and Lender one from which it takes the submodules that
	// the work has added or moved. Each may be nil.
	Earlier, Lender *Checkout
	Secrets         snapshot.Secrets
	Excluded        func(path string) bool
	// MaxNewFiles, unless zero, replaces snapshot.MaxNewFiles.
	MaxNewFiles int
	// MissesLFS, unless nil, is told how many files are left as LFS pointers, and the cause if there is one.
	MissesLFS func(count int, cause error)
}

// workdir is what the phases of one worktree share. Its lock guards their state too.
type workdir struct {
	Config

	mu      sync.Mutex
	scanner *scan.Scanner
	written writtenIndex
}

// writtenIndex is the index that Salvage last wrote, and the commit that it holds.
type writtenIndex struct {
	index  fs.FileInfo
	commit string
}

func newWorkdir(c Config) *workdir {
	return &workdir{Config: c, scanner: &scan.Scanner{Dir: c.Dir, Vault: c.Vault, Store: c.Store, Latest: &scan.Result{}}}
}

// enter takes the lock and opens the directory. A link in the directory's place is refused, since it could lead to
// anything of the user's.
func (w *workdir) enter() (root *os.Root, leave func(), err error) {
	info, err := os.Lstat(w.Dir)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is no longer a directory", w.Dir)
	}
	if err != nil {
		return nil, nil, err
	}
	if info.Mode()&0o700 != 0o700 && !w.ReadOnly {
		_ = os.Chmod(w.Dir, info.Mode()|0o700) // if it stays closed, opening it fails
	}
	root, err = os.OpenRoot(w.Dir)
	if err != nil {
		return nil, nil, err
	}
	w.mu.Lock()
	return root, func() { w.mu.Unlock(); root.Close() }, nil
}

func (w *workdir) originals() string    { return filepath.Join(w.Store, "originals") }
func (w *workdir) baselineFile() string { return filepath.Join(w.Store, "baseline") }

func (w *workdir) own(root *os.Root, path string) error {
	if w.Owner == nil {
		return nil
	}
	return root.Lchown(path, w.Owner.UID, w.Owner.GID)
}

func (w *workdir) ownDir() error {
	if w.Owner == nil {
		return nil
	}
	return os.Lchown(w.Dir, w.Owner.UID, w.Owner.GID)
}

// scan lists the worktree. Paths that the target changes are listed even if they are ignored.
func (w *workdir) scan(ctx context.Context, root *os.Root, to target, force bool) (*scan.Result, error) {
	return w.scanner.Scan(ctx, root, to.known(), force)
}

func (w *workdir) repo(gitDir string) gitdir.Repo {
	return gitdir.Repo{Worktree: w.Dir, Vault: w.Vault, Own: gitDir, Common: gitDir}
}

// head reads the branch that is checked out and its commit. Each is empty if there is none.
func (w *workdir) head() (branch, commit string) { return w.repo(".git").Head() }

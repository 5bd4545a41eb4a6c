// Package workdir reads a worktree's directory as a State that stands for a commit, and brings the directory to a
// Target: such a state, with the changes of another commit. That covers files, LFS content, submodules and `.git`.
//
// A State comes from Create, TakeOver, TakeOverForRescue, AfterSetup or Load. Sync and FinishSync lead to a Target.
package workdir

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/gitdir"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/text/redact"
)

// Config says where a tree is and what may be published from it.
type Config struct {
	Path  string
	Vault *vault.Vault
	// Store is a private directory for the baseline and for files that are moved aside.
	Store string
	// Owner is nil when the agent runs as Salvage's own user.
	Owner *scan.Owner
	// ReadOnly marks the user's own checkout, from which work is only captured.
	ReadOnly bool
	// Throwaway marks a checkout for setup and gates only. Nothing writes there between its Baseline and the first Pin,
	// and no later process opens it.
	Throwaway bool
	Secrets   *redact.Secrets
	Excluded  func(path string) bool
	// MaxNewFiles, unless zero, replaces snapshot.MaxNewFiles.
	MaxNewFiles int
	// NoteLFS, unless nil, is told what each checkout has fetched.
	NoteLFS func(vault.Fetched)
	Extras  Extras
}

// Dir is a worktree's directory. Its methods take no lock: callers hold the one here, which guards their state too.
type Dir struct {
	Config
	sync.Mutex
	Scanner *scan.Scanner
	// Written is the index that Salvage last wrote, and the commit that it holds.
	Written struct {
		Index  fs.FileInfo
		Commit string
	}
	// Borrowed lists the object stores, in another worktree, that its lent submodules read.
	Borrowed []string
	// NotLent lists the submodules that the user has checked out, and whose recorded commits could not be had there.
	NotLent []string
}

// New returns the Dir for a Config. It does not touch the disk.
func New(c Config) *Dir {
	return &Dir{Config: c, Scanner: &scan.Scanner{Dir: c.Path, Vault: c.Vault, Store: c.Store, Latest: &scan.Result{}}}
}

// Enter takes the lock and opens the directory. A link in the directory's place is refused, since it could lead to
// anything of the user's.
func (w *Dir) Enter() (root *os.Root, leave func(), err error) {
	info, err := os.Lstat(w.Path)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is no longer a directory", w.Path)
	}
	if err != nil {
		return nil, nil, err
	}
	if info.Mode()&0o700 != 0o700 && !w.ReadOnly {
		_ = os.Chmod(w.Path, info.Mode()|0o700) // if it stays closed, opening it fails
	}
	root, err = os.OpenRoot(w.Path)
	if err != nil {
		return nil, nil, err
	}
	w.Lock()
	return root, func() { w.Unlock(); root.Close() }, nil
}

// Displaced returns the folder of a store for what could not stay in the worktree, or go back there.
func Displaced(store string) string { return filepath.Join(store, "displaced") }

func (w *Dir) originals() string { return filepath.Join(w.Store, "originals") }

// Own hands a path that Salvage has written to the Owner.
func (w *Dir) Own(root *os.Root, path string) error {
	if w.Owner == nil {
		return nil
	}
	return root.Lchown(path, w.Owner.UID, w.Owner.GID)
}

// OwnDir is Own for the directory itself.
func (w *Dir) OwnDir() error {
	if w.Owner == nil {
		return nil
	}
	return os.Lchown(w.Path, w.Owner.UID, w.Owner.GID)
}

// Scan lists the worktree. Paths that the target changes are listed even if they are ignored.
func (w *Dir) Scan(ctx context.Context, root *os.Root, to Target, force bool) (*scan.Result, error) {
	return w.Scanner.Scan(ctx, root, to.known(), force)
}

// Repo returns the repository in a folder of the worktree, such as `.git`.
func (w *Dir) Repo(gitDir string) gitdir.Repo {
	return gitdir.Repo{Worktree: w.Path, Vault: w.Vault, Own: gitDir, Common: gitDir}
}

// Head reads the branch that is checked out and its commit. Each is empty if there is none.
func (w *Dir) Head() (branch, commit string) { return w.Repo(".git").Head() }

// WorktreeNames lists the linked worktrees that the repository knows.
func (w *Dir) WorktreeNames() []string { return confined.NamesIn(w.Path, ".git/worktrees") }

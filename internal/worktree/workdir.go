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
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"salvage/internal/vault"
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
	// Throwaway marks a checkout for setup and gates only. Nothing writes there between its Baseline and the first Pin,
	// and no later process opens it.
	Throwaway bool
	// Earlier is a worktree to whose earlier files Create links, and Lender one from which it takes the submodules that
	// the work has added or moved. Each may be nil.
	Earlier, Lender *Checkout
	Secrets         Secrets
	Excluded        func(path string) bool
	// MissesLFS, unless nil, is told how many files are left as LFS pointers, and the cause if there is one.
	MissesLFS func(count int, cause error)
}

// workdir is what the phases of one worktree share. Its lock guards their state too.
type workdir struct {
	Config

	mu sync.Mutex
	// latest is the latest scan. Its sums spare the next scan from reading files that have not changed.
	latest *scanResult
	// written is the index that Salvage last wrote, and the commit that it holds.
	written struct {
		index  fs.FileInfo
		commit string
	}
}

func newWorkdir(c Config) *workdir { return &workdir{Config: c, latest: &scanResult{}} }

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

func (w *workdir) readFile(path string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return ReadRegular(root, path, limit)
}

func (w *workdir) namesIn(dir string) []string {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	return namesIn(root, dir)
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

// readers is how many workers read from the worktree. A few keep the file system busy.
func readers() int { return min(runtime.GOMAXPROCS(0), 4) }

// inParallel does a number of things side by side.
func inParallel(workers, count int, do func(i int)) {
	var group sync.WaitGroup
	var taken atomic.Int64
	for range min(workers, count) {
		group.Go(func() {
			for i := taken.Add(1); i <= int64(count); i = taken.Add(1) {
				do(int(i - 1))
			}
		})
	}
	group.Wait()
}

// openScratch makes a private directory, which closeScratch removes.
func (w *workdir) openScratch() (*os.Root, error) {
	dir, err := w.Vault.Scratch()
	if err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

func closeScratch(root *os.Root) {
	root.Close()
	_ = os.RemoveAll(root.Name())
}

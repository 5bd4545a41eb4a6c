package worktree

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"salvage/internal/vault"
	"salvage/internal/work"
)

// diskState is a state of the disk that stands for a commit, though it may differ from it: a checkout converts
// line endings, leaves out what is sparse and has untracked files. Its exported fields are what a snapshot needs.
type diskState struct {
	Commit, Tree string
	Tracked      map[string]vault.Entry
	// TrackedDirs holds the directories above the tracked paths.
	TrackedDirs, Submodules map[string]bool
	Disk                    *scanResult
	// Foreign lists the untracked files that were there before Salvage, and Private the sums of those whose content
	// must not be published under another name either.
	Foreign, Private map[string]bool
	// Filters names the clean filters that are configured.
	Filters []string
	// Stashes lists the stashes that existed.
	Stashes map[string]bool

	// names are the tracked paths in order.
	names []string
	// dirty lists the tracked paths that an earlier step changed. Salvage works with the commit's versions of them.
	dirty map[string]bool
	// altered lists the tracked files that setup changed.
	altered map[string]bool
	// skipped holds what a sparse checkout leaves out.
	skipped map[string]vault.Entry
	git     gitSettings
	// byproducts holds the ignored paths that gates have made since, each with the times when gates ran.
	byproducts map[string][]window
}

func (l *diskState) entry(name string) vault.Entry { return l.Tracked[name] }

func (l *diskState) tracks(name string) bool { return l.Tracked[name].Mode != vault.Absent }

// Baseline is a worktree in which all that changes is work. Its methods may be called concurrently.
type Baseline struct {
	dir   *workdir
	state *diskState
	// head is the commit at which Salvage last put HEAD.
	head string
	// watchedSince is when the latest agent began, or zero.
	watchedSince fileTime
	// cachedScan is that of a Capture, for as long as neither an agent nor a gate has run since.
	cachedScan *scanResult
	// last is the latest capture, while it can be used again, and leftOut what that left out.
	last    *Capture
	leftOut []work.LeftOut
	// withheld holds the paths that the remote refused, and returned the commits that StashedWork has given.
	withheld map[string]work.LeftOutReason
	returned map[string]bool
}

func newBaseline(w *workdir, state *diskState) *Baseline {
	state.byproducts = map[string][]window{}
	return &Baseline{
		dir: w, state: state, head: state.Commit, withheld: map[string]work.LeftOutReason{}, returned: map[string]bool{},
	}
}

// Baseline takes the disk as it is now to stand for the commit. Captures apply what changes to that commit.
func (c *CheckedOut) Baseline(ctx context.Context) (*Baseline, error) {
	w, origin := c.checkout.dir, c.checkout.origin
	root, leave, err := w.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	l, err := w.scanBaseline(ctx, root, c.commit, origin)
	if err != nil {
		return nil, err
	}
	l.Foreign, l.Private, l.skipped = origin.Foreign, origin.Private, origin.skipped
	l.Stashes, l.altered = map[string]bool{}, map[string]bool{}
	for _, stash := range w.reflog("refs/stash") {
		l.Stashes[stash.commit] = true
	}
	for name, f := range l.Disk.Files {
		if entry, tracked := l.Tracked[name]; tracked && !f.is(entry) && !f.same(c.disk.Files[name]) {
			l.altered[name] = true
		}
	}
	// Setup may have added to the settings, as `git lfs install` and `git-crypt unlock` do.
	l.git = w.gitSettings(origin.git.files["config"])
	l.Filters = slices.Concat(l.Filters, w.Vault.FiltersIn(ctx, l.git.files["config"]))
	return c.checkout.setBaseline(*l)
}

// setBaseline also saves the baseline, so that the post step can take the snapshot if this process is killed.
func (c *Checkout) setBaseline(state diskState) (*Baseline, error) {
	file, err := os.Create(c.dir.baselineFile() + ".part")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(gob.NewEncoder(file).Encode(state), file.Close()); err != nil {
		return nil, err
	}
	if err := os.Rename(file.Name(), c.dir.baselineFile()); err != nil {
		return nil, err
	}
	b := newBaseline(c.dir, &state)
	if c.baseline != nil {
		b.withheld = c.baseline.withheld
	}
	c.baseline = b
	return b, nil
}

// Dir is the worktree's directory.
func (b *Baseline) Dir() string { return b.dir.Dir }

// ReadFile reads up to limit bytes of a regular file in the worktree.
func (b *Baseline) ReadFile(path string, limit int64) ([]byte, error) {
	return b.dir.readFile(path, limit)
}

// Withhold leaves paths out of all later captures, also those from a later baseline.
func (b *Baseline) Withhold(paths []work.LeftOut) {
	b.dir.mu.Lock()
	defer b.dir.mu.Unlock()
	for _, left := range paths {
		b.withheld[left.Path] = left.Reason
	}
	b.last = nil
}

// unchangedScan gives the scan of the last Capture if the disk is still as that saw it, or else nil.
func (b *Baseline) unchangedScan() *scanResult {
	if b.cachedScan != b.dir.latest {
		return nil
	}
	return b.cachedScan
}

// maxOriginals bounds the copies kept of files that the vault has no blob for. One without a copy comes back as its
// commit has it, or not at all.
const maxOriginals = 1 << 30

// scanBaseline reads the disk as a state of a commit, and keeps a copy of each file that it could not otherwise
// restore. What an earlier state listed or ignored, this one does too.
func (w *workdir) scanBaseline(ctx context.Context, root *os.Root, commit string, old *diskState) (*diskState, error) {
	l, err := w.listCommit(ctx, commit, old)
	if err != nil {
		return nil, err
	}
	l.Disk = &scanResult{Dirs: l.TrackedDirs, Ignored: old.Disk.Ignored, Files: old.Disk.Files}
	l.Disk, err = w.scan(ctx, root, l, nil, false)
	if err != nil {
		return nil, err
	}
	l.Filters = w.Vault.Source().Filters
	w.hashAll(root, l.Disk)
	return l, w.keepOriginals(root, l)
}

// listCommit lists a commit's files, unless an earlier state has done that.
func (w *workdir) listCommit(ctx context.Context, commit string, old *diskState) (*diskState, error) {
	if old.Commit == commit {
		return &diskState{
			Commit: commit, Tree: old.Tree, names: old.names,
			Tracked: old.Tracked, TrackedDirs: old.TrackedDirs, Submodules: old.Submodules,
		}, nil
	}
	tracked, err := w.Vault.Read().Files(ctx, commit)
	if err != nil {
		return nil, err
	}
	l := &diskState{Commit: commit, Tracked: tracked, TrackedDirs: map[string]bool{}, Submodules: map[string]bool{}}
	l.Tree, l.names = w.Vault.Read().Resolve(ctx, commit+"^{tree}"), slices.Sorted(maps.Keys(tracked))
	if l.Tree == "" {
		return nil, errors.Join(fmt.Errorf("cannot read the tree of %s", commit), ctx.Err())
	}
	for name, entry := range tracked {
		addParents(l.TrackedDirs, name)
		if entry.Mode == vault.Gitlink {
			l.Submodules[name] = true
		}
	}
	return l, nil
}

func (w *workdir) keepOriginals(root *os.Root, l *diskState) error {
	store, err := os.OpenRoot(w.originals())
	if err != nil {
		return err
	}
	defer store.Close()
	room := int64(maxOriginals)
	for name, f := range l.Disk.Files {
		if f.Sum == l.Tracked[name].OID || strings.HasPrefix(f.Sum, unread) || f.Stamp.Size > room {
			continue
		}
		room -= f.Stamp.Size
		if _, err := store.Lstat(f.Sum); err == nil {
			continue
		}
		// A server that setup started may have removed the file since the scan.
		err := copyFile(root, name, store, f.Sum, f.Stamp.Mode, keepOwner)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

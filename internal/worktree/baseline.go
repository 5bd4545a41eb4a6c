package worktree

import (
	"cmp"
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
	"salvage/internal/worktree/confined"
	"salvage/internal/worktree/gitdir"
	"salvage/internal/worktree/pathset"
	"salvage/internal/worktree/scan"
	"salvage/internal/worktree/snapshot"
)

// diskState is a state of the disk that stands for a commit, though it may differ from it: a checkout converts
// line endings, leaves out what is sparse and has untracked files. Its exported fields are what a snapshot needs.
type diskState struct {
	snapshot.Base
	// Heads gives the commit of each submodule that is checked out.
	Heads map[string]string
	// Old holds what is no side work: the commits of the stashes and branches that existed, and the states of other
	// worktrees. Worktrees names those that were there before Salvage, which are not the agent's whatever it does there.
	Old, Worktrees map[string]bool
	// Began is when the agent could first have written, if anything is ignored. In a Rescued state that is not known.
	Began   scan.Time
	Rescued bool

	// names are the tracked paths in order.
	names []string
	// dirty lists the tracked paths that an earlier step changed. Salvage works with the commit's versions of them.
	dirty map[string]bool
	// altered lists the tracked files that setup changed or deleted, and modified those for which git would say so.
	altered, modified map[string]bool
	// skipped holds what a sparse checkout leaves out.
	skipped map[string]vault.Entry
	git     gitSettings
	// byproducts holds the ignored paths that gates have made since, each with the times when gates ran.
	byproducts map[string][]window
}

func emptyState() diskState { return diskState{Base: snapshot.Base{Disk: &scan.Result{}}} }

// Baseline is a worktree in which all that changes is work. Its methods may be called concurrently.
type Baseline struct {
	dir    *workdir
	state  *diskState
	repo   gitdir.Repo
	intent intent
	// head is the commit at which Salvage last put HEAD.
	head string
	// watchedSince is when the latest agent began, or zero.
	watchedSince scan.Time
	// cachedScan is that of a Capture, for as long as nothing has written to the disk since.
	cachedScan *scan.Result
	// asCreated is set until the first Pin of a checkout in which nothing has run.
	asCreated bool
	// last is the latest capture, while it can be used again, and leftOut what that left out.
	last    *Capture
	leftOut []work.LeftOut
	builder *snapshot.Builder
	sides   *sideFinder
	merges  mergeFinder
}

func newBaseline(w *workdir, state *diskState) *Baseline {
	state.byproducts = map[string][]window{}
	b := &Baseline{dir: w, state: state, repo: w.repo(".git"), head: state.Commit}
	b.sides, b.builder = newSideFinder(b), &snapshot.Builder{
		Base: &state.Base, Vault: w.Vault, Scanner: w.scanner, Secrets: w.Secrets, Excluded: w.Excluded,
		Withheld: snapshot.Reasons{}, MaxNewFiles: cmp.Or(w.MaxNewFiles, snapshot.MaxNewFiles),
	}
	b.intent.moved, b.intent.answers = map[string]bool{}, map[string]error{}
	return b
}

// Baseline takes the disk as it is now to stand for the commit. Captures apply what changes to that commit.
func (c *CheckedOut) Baseline(ctx context.Context) (*Baseline, error) {
	w, origin := c.checkout.dir, c.checkout.origin
	root, leave, err := w.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	l, err := w.scanBaseline(ctx, root, c.commit, *origin)
	if err != nil {
		return nil, err
	}
	// Setup may have added to the settings, as `git lfs install` and `git-crypt unlock` do.
	l.git = w.gitSettings(root, origin.git.files["config"])
	l.Filters = slices.Concat(l.Filters, w.Vault.FiltersIn(ctx, l.git.files["config"]))
	if err := w.noteAltered(ctx, root, l, c.disk); err != nil {
		return nil, err
	}
	b := newBaseline(w, l)
	b.builder.Withheld, c.checkout.baseline = c.checkout.baseline.builder.Withheld, b
	if w.Throwaway {
		b.cachedScan = l.Disk
		return b, nil
	}
	l.Old = b.sides.noteOld(ctx)
	if len(l.Disk.Ignored) > 0 {
		l.Began = w.scanner.Now()
	}
	return b, b.save()
}

// BaselineWithoutSetup is Baseline where nothing has run since the checkout. That spares a throwaway one its scan.
func (c *CheckedOut) BaselineWithoutSetup(ctx context.Context) (*Baseline, error) {
	w, b := c.checkout.dir, c.checkout.baseline
	if !w.Throwaway || c.disk != b.state.Disk {
		return c.Baseline(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	b.cachedScan, b.asCreated = c.disk, true
	return b, nil
}

// save lets the post step take the snapshot if this process is killed.
func (b *Baseline) save() error {
	part, err := os.Create(b.dir.baselineFile() + ".part")
	if err != nil {
		return err
	}
	if err := errors.Join(gob.NewEncoder(part).Encode(b.state), part.Close()); err != nil {
		return err
	}
	return os.Rename(part.Name(), b.dir.baselineFile())
}

// Dir is the worktree's directory.
func (b *Baseline) Dir() string { return b.dir.Dir }

// ReadFile reads up to limit bytes of a regular file in the worktree.
func (b *Baseline) ReadFile(path string, limit int64) ([]byte, error) {
	return confined.ReadIn(b.dir.Dir, path, limit)
}

// Withhold leaves paths out of all later captures, also those from a later baseline.
func (b *Baseline) Withhold(paths []work.LeftOut) {
	b.dir.mu.Lock()
	defer b.dir.mu.Unlock()
	for _, left := range paths {
		b.builder.Withheld[left.Path] = left.Reason
	}
	b.last, b.leftOut = nil, slices.Concat(b.leftOut, paths)
}

// maxOriginals bounds the copies kept of files that the vault has no blob for. One without a copy comes back as its
// commit has it, or not at all.
const maxOriginals = 1 << 30

// scanBaseline reads the disk as a state of a commit, and keeps a copy of each file that it could not otherwise
// restore. It starts from an earlier state, and lists and ignores all that the earlier one did.
func (w *workdir) scanBaseline(ctx context.Context, root *os.Root, commit string, l diskState) (*diskState, error) {
	err := os.MkdirAll(w.originals(), 0o700)
	if err == nil && l.Commit != commit {
		err = l.listCommit(ctx, w.Vault.Read(), commit)
	}
	if err != nil {
		return nil, err
	}
	l.Filters, l.dirty, l.byproducts = w.Vault.Source().Filters, nil, nil
	l.Disk = &scan.Result{Dirs: l.TrackedDirs, Ignored: l.Disk.Ignored, Files: l.Disk.Files}
	l.Disk, err = w.scan(ctx, root, target{base: &l}, false)
	if err != nil {
		return nil, err
	}
	w.scanner.HashAll(root, l.Disk)
	l.Heads = w.submoduleHeads(&l)
	return &l, w.keepOriginals(root, &l, pathset.Of(l.Disk.Files))
}

func (l *diskState) listCommit(ctx context.Context, objects vault.Reader, commit string) (err error) {
	l.Tracked, err = objects.Files(ctx, commit)
	l.Commit, l.Tree, l.names = commit, objects.Resolve(ctx, commit+"^{tree}"), slices.Sorted(maps.Keys(l.Tracked))
	if err != nil || l.Tree == "" {
		return errors.Join(fmt.Errorf("cannot read the tree of %s", commit), cmp.Or(err, ctx.Err()))
	}
	l.TrackedDirs, l.Submodules = map[string]bool{}, map[string]bool{}
	for name, entry := range l.Tracked {
		pathset.AddParents(l.TrackedDirs, name)
		if entry.Mode == vault.Gitlink {
			l.Submodules[name] = true
		}
	}
	return nil
}

func (w *workdir) keepOriginals(root *os.Root, l *diskState, names []string) error {
	store, err := os.OpenRoot(w.originals())
	if err != nil {
		return err
	}
	defer store.Close()
	room := int64(maxOriginals)
	for _, name := range names {
		f := l.Disk.Files[name]
		if f.Sum == l.Tracked[name].OID || strings.HasPrefix(f.Sum, scan.Unread) || f.Stamp.Size > room {
			continue
		}
		room -= f.Stamp.Size
		if _, err := store.Lstat(f.Sum); err == nil {
			continue
		}
		// A server that setup started may have removed the file since the scan.
		err := confined.Copy(root, name, store, f.Sum, f.Stamp.Mode, confined.KeepOwner)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

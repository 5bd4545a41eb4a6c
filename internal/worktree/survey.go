package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"salvage/internal/vault"
)

// layout is a state of the disk that stands for a commit, though it may differ from it: a checkout converts
// line endings, leaves out what is sparse and has untracked files. Its exported fields are what a snapshot needs.
type layout struct {
	Commit, Tree string
	Tracked      map[string]vault.Entry
	// TrackedDirs holds the directories above the tracked paths.
	TrackedDirs, Submodules map[string]bool
	Disk                    *listing
	// Foreign lists the untracked files that were there before Salvage, and Private the sums of those whose content
	// must not be published under another name either.
	Foreign, Private map[string]bool
	// Filters names the clean filters that are configured.
	Filters []string
	// Stashes lists the stashes that existed, and the shelves that were captured since.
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
}

// maxOriginals bounds the copies kept of files that the vault has no blob for. One without a copy comes back as its
// commit has it, or not at all.
const maxOriginals = 1 << 30

// newLayout lists a commit's files.
func (t *Tree) newLayout(ctx context.Context, commit string) (_ *layout, err error) {
	if o := t.origin; o != nil && o.Commit == commit {
		return &layout{Commit: commit, Tree: o.Tree, Tracked: o.Tracked, TrackedDirs: o.TrackedDirs, Submodules: o.Submodules, names: o.names}, nil
	}
	l := &layout{Commit: commit, TrackedDirs: map[string]bool{}, Submodules: map[string]bool{}}
	if l.Tracked, err = t.Vault.Read().Files(ctx, commit); err != nil {
		return nil, err
	}
	if l.Tree = t.Vault.Read().Resolve(ctx, commit+"^{tree}"); l.Tree == "" {
		return nil, errors.Join(fmt.Errorf("cannot read the tree of %s", commit), ctx.Err())
	}
	l.names = slices.Sorted(maps.Keys(l.Tracked))
	for name, entry := range l.Tracked {
		if addParents(l.TrackedDirs, name); entry.Mode == vault.Gitlink {
			l.Submodules[name] = true
		}
	}
	return l, nil
}

// survey reads the disk as a layout of a commit, and keeps a copy of each file that it could not otherwise restore.
func (t *Tree) survey(ctx context.Context, root *os.Root, commit string) (*layout, error) {
	l, err := t.newLayout(ctx, commit)
	if err != nil {
		return nil, err
	}
	l.Disk, l.Filters = &listing{Dirs: l.TrackedDirs}, t.Vault.Source().Filters
	if t.origin != nil {
		l.Disk.Ignored, l.Disk.Files = t.origin.Disk.Ignored, t.origin.Disk.Files
	}
	if l.Disk, err = t.scan(ctx, root, l, nil, false); err != nil {
		return nil, err
	}
	t.hashAll(root, l.Disk)
	return l, t.keepOriginals(root, l)
}

func (t *Tree) keepOriginals(root *os.Root, l *layout) error {
	store, err := os.OpenRoot(t.originals())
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
		if err := copyFile(root, name, store, f.Sum, f.Stamp.Mode, keepOwner); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Baseline takes the disk as it is now to stand for a commit. Later snapshots apply what changes to that commit.
func (t *Tree) Baseline(ctx context.Context, commit string) error {
	root, leave, err := t.enter()
	if err != nil {
		return err
	}
	defer leave()
	clear(t.byproducts)
	l, err := t.survey(ctx, root, commit)
	if err != nil {
		return err
	}
	l.Foreign, l.Private, l.skipped = t.origin.Foreign, t.origin.Private, t.origin.skipped
	l.Stashes, l.altered = map[string]bool{}, map[string]bool{}
	for _, stash := range t.reflog("refs/stash") {
		l.Stashes[stash.commit] = true
	}
	for name, f := range l.Disk.Files {
		if entry, tracked := l.Tracked[name]; tracked && !f.is(entry) && !f.same(t.laid.Files[name]) {
			l.altered[name] = true
		}
	}
	// Setup may have added to the settings, as `git lfs install` and `git-crypt unlock` do.
	l.git = t.gitSettings(t.origin.git.files["config"])
	l.Filters = slices.Concat(l.Filters, t.Vault.FiltersIn(ctx, l.git.files["config"]))
	return t.setBaseline(l)
}

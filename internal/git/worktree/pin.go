package worktree

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"salvage/internal/git/pathset"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/side"
	"salvage/internal/git/worktree/workdir"
	"salvage/internal/text/spell"
)

// Pinned is a worktree that stands at one commit while the gates judge it.
type Pinned struct {
	dir      *workdir.Dir
	baseline *Baseline
	to       workdir.Target
	// aside holds what was in the way, and written lists what replaced it.
	aside   *workdir.Aside
	written []string
	// before is the disk as the gates got it. after is the disk as the last gate left it, if that was scanned.
	before, after *scan.Result
	began         scan.Time
	// changes is the first answer of TrackedChanges that was not empty.
	changes string
}

// Pin makes the disk exactly the baseline plus a commit, on a branch. Everything else that is not ignored is moved
// aside until Unpin, so the gates cannot lean on a file that the commit lacks. Submodules that are checked out go to
// their recorded commits. Straight after Capture, it goes by what that saw.
func (b *Baseline) Pin(ctx context.Context, commit, branch string) (*Pinned, error) {
	root, leave, err := b.dir.Enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	to, err := b.dir.Target(ctx, b.state, commit, branch)
	if err != nil {
		return nil, err
	}
	set, err := b.dir.SetAside()
	if err != nil {
		return nil, err
	}
	movesSubmodules, drift := b.dir.WithSubmodules(ctx, &to)
	p := &Pinned{dir: b.dir, baseline: b, to: to, aside: set, changes: drift}
	defer set.Close()
	disk := b.cachedScan
	if disk != nil && (movesSubmodules || to.ReachesInto(disk.Ignored)) {
		disk = nil
	}
	b.cachedScan = nil
	disk, p.written, err = b.dir.Sync(ctx, root, to, disk, set.Move)
	if err == nil {
		err = b.dir.MoveSubmodules(root, to, set.Move)
	}
	if err == nil {
		err = set.NoteWritten(root, p.written)
	}
	if err == nil {
		p.before, err = b.dir.FinishSync(ctx, root, to, disk)
	}
	if err != nil {
		return nil, errors.Join(err, p.aside.PutBack(root, p.written))
	}
	b.head = commit
	if b.state.HasByproducts() {
		p.began = b.dir.Scanner.Now()
	}
	return p, nil
}

// TrackedChanges runs a gate, and then returns how the worktree has left the commit since Pin, or "" if it has not.
// Untracked and excluded files do not count, and a submodule that Pin could not move does. The first change stands,
// even if a later gate undoes it.
func (p *Pinned) TrackedChanges(ctx context.Context, gate func()) (_ string, err error) {
	p.after = nil
	gate()
	if p.changes == "" {
		p.changes, err = p.findChanges(ctx)
	}
	return p.changes, err
}

func (p *Pinned) findChanges(ctx context.Context) (string, error) {
	root, leave, err := p.dir.Enter()
	if err != nil {
		return "", err
	}
	defer leave()
	if branch, commit := p.dir.Head(); branch != p.to.Branch {
		return "HEAD left the branch " + p.to.Branch, nil
	} else if commit != p.to.Commit {
		return "HEAD moved to another commit", nil
	}
	disk, err := p.dir.Scan(ctx, root, p.to, true)
	if err != nil {
		return "", err
	}
	var changed []string
	for name, before := range p.before.Files {
		if !disk.Files[name].Same(before) && p.to.Tracks(name) {
			changed = append(changed, name)
		}
	}
	p.dir.Scanner.Hash(root, disk, changed)
	changed = slices.DeleteFunc(changed, func(name string) bool {
		return disk.Files[name].Same(p.before.Files[name]) || p.dir.Excluded(name)
	})
	slices.Sort(changed)
	p.after = disk
	switch len(changed) {
	case 0:
		return "", nil
	case 1:
		return "the tracked file " + changed[0] + " changed", nil
	}
	return "tracked files changed: " + spell.Few(changed), nil
}

// Unpin undoes what the gates wrote, ignored files aside, and returns what Pin moved.
func (p *Pinned) Unpin(ctx context.Context) error {
	root, leave, err := p.dir.Enter()
	if err != nil {
		return err
	}
	defer leave()
	_, _, err = p.dir.Sync(ctx, root, p.to, p.after, func(name string) error { return confined.Remove(root, name) })
	if branch, commit := p.dir.Head(); err == nil && (branch != p.to.Branch || commit != p.to.Commit) {
		err = p.dir.ResetGitDir(root, p.to)
	}
	p.dir.NoteByproducts(p.baseline.state, p.before, p.began)
	return errors.Join(err, p.aside.PutBack(root, p.written))
}

// HideIgnored moves aside the ignored files that the agent wrote, as SideWork last found them, until putBack is called.
// With keepInstalls, what it put into a package manager's folder stays.
func (b *Baseline) HideIgnored(keepInstalls bool) (putBack func() error, _ error) {
	b.dir.Lock()
	defer b.dir.Unlock()
	set, err := b.dir.SetAside()
	if err != nil {
		return func() error { return nil }, err
	}
	defer set.Close()
	for name := range b.sides.Written {
		if confined.Exists(filepath.Join(b.dir.Path, name)) && (!keepInstalls || !side.IsInstall(name)) {
			b.cachedScan, err = nil, errors.Join(err, set.Move(name))
		}
	}
	return func() error {
		root, leave, err := b.dir.Enter()
		if err != nil {
			return err
		}
		defer leave()
		return set.PutBack(root, nil)
	}, err
}

// IgnoredPaths lists the outermost ignored paths that the latest scan found.
func (b *Baseline) IgnoredPaths() []string { return pathset.Of(b.dir.Scanner.Latest.Ignored) }

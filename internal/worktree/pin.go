package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"salvage/internal/spell"
	"salvage/internal/vault"
	"salvage/internal/worktree/confined"
	"salvage/internal/worktree/scan"
)

// Pinned is a worktree that stands at one commit while the gates judge it.
type Pinned struct {
	dir      *workdir
	baseline *Baseline
	to       target
	// aside holds what was in the way. evicted says where each entry came from, and written what replaced it.
	aside            string
	evicted, written []string
	list             asideList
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
	root, leave, err := b.dir.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	to, err := b.dir.target(ctx, b.state, commit, branch)
	if err != nil {
		return nil, err
	}
	aside, err := os.MkdirTemp(b.dir.Store, pinnedPrefix)
	if err != nil {
		return nil, err
	}
	moved, drift := b.dir.withSubmodules(ctx, &to)
	p := &Pinned{dir: b.dir, baseline: b, to: to, aside: aside, list: asideList{dir: aside}, changes: drift}
	defer p.list.close()
	disk := b.cachedScan
	if disk != nil && (len(moved) > 0 || to.reachesInto(disk.Ignored)) {
		disk = nil
	}
	asCreated := b.asCreated && disk != nil && commit == b.state.Commit
	b.cachedScan, b.asCreated = nil, false
	if on, at := b.dir.head(); asCreated && on == branch && at == commit {
		p.before = disk
		return p, nil
	}
	disk, p.written, err = b.dir.sync(ctx, root, to, disk, p.moveAside)
	for _, s := range moved {
		if err == nil {
			err = b.dir.detach(root, s, p.moveAside)
		}
	}
	if err == nil {
		err = p.noteWritten(root)
	}
	if err == nil {
		p.before, err = b.dir.finishSync(ctx, root, to, disk)
	}
	if err != nil {
		return nil, errors.Join(err, p.putBack(root))
	}
	b.head = commit
	if len(b.state.byproducts) > 0 {
		p.began = b.dir.scanner.Now()
	}
	return p, nil
}

func (p *Pinned) moveAside(name string) error {
	number := strconv.Itoa(len(p.evicted))
	if err := p.list.add(number, name); err != nil {
		return err
	}
	err := confined.Move(filepath.Join(p.dir.Dir, name), filepath.Join(p.aside, number))
	if confined.Exists(filepath.Join(p.aside, number)) {
		p.evicted = append(p.evicted, name)
	}
	return err
}

// noteWritten lists what Pin has put on the disk, which is all that another process may delete there.
func (p *Pinned) noteWritten(root *os.Root) error {
	if p.dir.Throwaway {
		return nil
	}
	for _, name := range slices.Concat(p.written, p.evicted) {
		if content := describe(root, name); content != "" {
			if err := p.list.add(content, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// TrackedChanges runs a gate, and then says how the worktree has left the commit since Pin, or gives "" if it has not.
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
	root, leave, err := p.dir.enter()
	if err != nil {
		return "", err
	}
	defer leave()
	if branch, commit := p.dir.head(); branch != p.to.branch {
		return "HEAD left the branch " + p.to.branch, nil
	} else if commit != p.to.commit {
		return "HEAD moved to another commit", nil
	}
	disk, err := p.dir.scan(ctx, root, p.to, true)
	if err != nil {
		return "", err
	}
	var changed []string
	for name, before := range p.before.Files {
		if !disk.Files[name].Same(before) && p.to.entry(name).Mode != vault.Absent {
			changed = append(changed, name)
		}
	}
	p.dir.scanner.Hash(root, disk, changed)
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
	root, leave, err := p.dir.enter()
	if err != nil {
		return err
	}
	defer leave()
	_, _, err = p.dir.sync(ctx, root, p.to, p.after, func(name string) error { return confined.Remove(root, name) })
	if branch, commit := p.dir.head(); err == nil && (branch != p.to.branch || commit != p.to.commit) {
		err = p.dir.resetGitDir(root, p.to, p.dir.index(p.to, p.dir.scanner.Latest, false))
	}
	p.baseline.noteByproducts(p.before, p.began)
	return errors.Join(err, p.putBack(root))
}

func (p *Pinned) putBack(root *os.Root) error {
	var err error
	for _, name := range slices.Backward(p.written) {
		_ = root.Remove(name) // it may never have been written
	}
	for i, name := range slices.Backward(p.evicted) {
		aside := filepath.Join(p.aside, strconv.Itoa(i))
		failure := errors.Join(confined.MakeDirs(root, path.Dir(name), p.dir.own), confined.Remove(root, name))
		if failure == nil {
			failure = confined.Move(aside, filepath.Join(p.dir.Dir, name))
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("put %s back from %s: %w", name, aside, failure))
		}
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(p.aside)
}

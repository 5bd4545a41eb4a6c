package rundir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/git/worktree"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// Began notes that a task may put work on this machine.
func (d *Dir) Began() {
	d.unended, d.begun = d.unended+1, d.begun+1
	d.noteBegun()
}

// Ended notes what became of that work.
func (d *Dir) Ended(s policy.State) {
	d.unended--
	d.onlyCopy = d.onlyCopy || holdsOnlyCopy(s)
}

// holdsOnlyCopy reports whether some of a task's work is on no ref and in no bundle. What is not known to be on one
// counts as not.
func holdsOnlyCopy(s policy.State) bool {
	if s.Received != nil { // the parcel has it all
		return false
	}
	uncaptured := slices.ContainsFunc(s.Runs, func(run policy.Run) bool { return !run.Captured })
	return uncaptured || slices.ContainsFunc(s.Runs.Candidates(), func(c policy.Candidate) bool {
		// What a checkpoint left out is either left out of the run's last tree too, or was removed by the agent.
		leftOut := !c.Interim() && !c.LeftOutBundled &&
			slices.ContainsFunc(c.LeftOut, func(l work.LeftOut) bool { return !l.Replaced })
		return leftOut || c.Unsaved() && !s.Delivery.InBundle(c.Commit)
	})
}

// CleanUp removes the run's checkouts and private state, unless they hold work that is nowhere else, or anything that
// was taken out of the worktree and is not back. Then it gives the worktree instead. Before it removes anything,
// discard may move a large checkout into a trash directory.
func (d *Dir) CleanUp(discard func(trash string)) (keptTree string, err error) {
	d.FreeReserve()
	_ = os.Remove(d.resumePath()) // there is none if nothing was started
	if d.mustStay() {
		return d.WorktreePaths(), nil
	}
	discard(filepath.Join(filepath.Dir(d.path), "salvage-trash"))
	// In another container, the scratch folder is gone with the first.
	if _, gone := os.Stat(d.resume.Scratch); gone == nil {
		err = confined.RemoveAll(d.resume.Scratch)
	}
	err = errors.Join(err, confined.RemoveAll(d.Private()))
	// A run that left nothing leaves no folder.
	_, _ = os.Remove(d.Path("logs")), os.Remove(d.path)
	return "", err
}

// mustStay is the one rule: a run's private state may hold the only copy of some work.
func (d *Dir) mustStay() bool {
	hasSetAside := func(tree Worktree) bool { return worktree.SetAside(tree.Store) }
	return d.onlyCopy || d.unended > 0 || slices.ContainsFunc(d.Worktrees(), hasSetAside)
}

// Hold is why an earlier run's folder may not be deleted, or "" if it may.
type Hold string

// The holds.
const (
	Live         Hold = "live"
	HasWorktree  Hold = "worktree" // CleanUp kept it, or never got to decide
	HasBundle    Hold = "bundle"   // which is written only for what is on no ref
	HasOtherFile Hold = "other-files"
)

// Hold says why the folder has to stay.
func (s Stored) Hold() Hold {
	if s.Live() {
		return Live
	}
	return s.holdsWork()
}

func (s Stored) holdsWork() Hold {
	d := s.dir()
	// A run removes its own private state if it may. Of one that was killed, it is safe only if no task had begun.
	if _, err := os.Lstat(d.Private()); !errors.Is(err, fs.ErrNotExist) {
		begun, err := os.Stat(d.begunPath())
		d.onlyCopy = err != nil || begun.Size() > 0
		if d.mustStay() {
			return HasWorktree
		}
	}
	entries, err := os.ReadDir(s.Path)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.Contains(e.Name(), ".bundle") }) {
		return HasBundle
	}
	foreign := func(e fs.DirEntry) bool { return !slices.Contains(ownNames, e.Name()) }
	if err != nil || slices.ContainsFunc(entries, foreign) {
		return HasOtherFile
	}
	return ""
}

// Remove deletes the folder, under its lock, unless it has to stay.
func (s Stored) Remove(ctx context.Context) (Hold, error) {
	now, cancel := context.WithCancel(ctx)
	cancel()
	d := s.dir()
	defer d.Unlock()
	switch err := d.takeLock(now); {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case errors.Is(err, context.Canceled):
		return Live, nil
	case err != nil:
		return "", err
	}
	if hold := s.holdsWork(); hold != "" {
		return hold, nil
	}
	return "", confined.RemoveAll(s.Path)
}

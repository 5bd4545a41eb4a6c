package rundir

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"salvage/internal/policy"
	"salvage/internal/worktree"
	"salvage/internal/worktree/confined"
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
	uncaptured := slices.ContainsFunc(s.Runs, func(run policy.Run) bool { return !run.Captured })
	return uncaptured || slices.ContainsFunc(s.Runs.Candidates(), func(c policy.Candidate) bool {
		// What a checkpoint left out is either left out of the run's last tree too, or was removed by the agent.
		leftOut := !c.Interim() && len(c.LeftOut) > 0 && !c.LeftOutBundled
		return leftOut || c.Unsaved() && !s.Delivery.InBundle(c.Commit)
	})
}

// TreeStore names the private directory of the run's worktree, where whatever is taken out of that goes.
const TreeStore = "tree"

// CleanUp removes the run's checkouts and private state, unless they hold work that is nowhere else, or anything that
// was taken out of the worktree and is not back. Then it gives the worktree instead. Before it removes anything,
// discard may move a large checkout into a trash directory.
func (d *Dir) CleanUp(discard func(trash string)) (keptTree string, err error) {
	d.FreeReserve()
	_ = os.Remove(d.resumePath()) // there is none if nothing was started
	if d.onlyCopy || d.unended > 0 || worktree.SetAside(d.Private(TreeStore)) {
		return d.resume.Tree, nil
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

package policy

import (
	"fmt"
	"hash/crc32"
	"slices"

	"salvage/internal/work"
)

// ID names a candidate within its task. The zero ID names none.
type ID int

// Origin says where a candidate comes from. Its value is part of the names of refs, and so is a stored format.
type Origin string

// The origins.
const (
	// Final is the tree that an agent run left.
	Final Origin = "final"
	// Side is what it left in another worktree, on a branch or in a stash. SideBackup is that in mid-run.
	Side       Origin = "shelf"
	SideBackup Origin = "shelf-backup"
	// Checkpoint is a snapshot from the middle of a run.
	Checkpoint Origin = "checkpoint"
)

// SaveState says how far a candidate is from having left the machine.
type SaveState int

// The states of saving.
const (
	SaveNotNeeded SaveState = iota
	SavePending
	SaveFailed
	Saved
)

// Candidate is a snapshot that could be published. The zero Candidate stands for none, and is empty.
type Candidate struct {
	work.Snapshot
	ID     ID
	Origin Origin
	// Label tells its ref from the others of this run of the task.
	Label    string
	Save     SaveState
	Ref      string
	Evidence *work.Evidence
	// Trimmed is set when the remote refused some of its files, or its base's, after it had been verified.
	Trimmed bool
	// SignTried is set once GitHub has been asked to sign it, whatever came of that.
	SignTried bool
	// Reworded is set once its commit has the judge's words.
	Reworded bool
	// LeftOutBundled is set once all that it left out is in the bundle.
	LeftOutBundled bool
}

// Interim reports whether the candidate is from the middle of a run.
func (c Candidate) Interim() bool { return c.Origin == Checkpoint || c.Origin == SideBackup }

// Unsaved reports whether the candidate is work that has yet to leave the machine.
func (c Candidate) Unsaved() bool { return c.kept() && c.Save != Saved }

// kept reports whether the candidate is work that is to be preserved, whatever came of trying.
func (c Candidate) kept() bool { return c.Save != SaveNotNeeded && !c.Empty() }

func (c Candidate) couldBeDraft() bool { return !c.Empty() && !c.Place.KeepOnly() }

// tried reports whether the gates' time has been spent on the candidate.
func (c Candidate) tried() bool { return c.Evidence != nil || c.Trimmed }

func (c *Candidate) keep() { c.Save = max(c.Save, SavePending) }

// reworded puts the commit with the judge's words in the candidate's place, where it has yet to be preserved.
func (c *Candidate) reworded(twin work.Snapshot) {
	c.Reworded = true
	if twin.Commit != c.Commit {
		c.become(twin)
		c.Save, c.Ref = SavePending, ""
	}
}

func (c Candidate) hasWarning(kind work.WarningKind) bool {
	return c.Evidence != nil && kind.In(c.Evidence.Warnings)
}

// become puts a commit with the same tree and parents in the candidate's place. The gates' word holds for that too.
func (c *Candidate) become(twin work.Snapshot) {
	if twin.Tree == c.Tree && c.Evidence != nil {
		evidence := *c.Evidence
		evidence.Commit = twin.Commit
		c.Commit, c.Carry, c.Evidence = twin.Commit, twin.Carry, &evidence
	}
}

func (c Candidate) verdict() work.Verdict {
	switch {
	case c.Empty():
		return work.NoChanges
	case c.Evidence == nil || c.Evidence.Commit != c.Commit:
		return work.Unverified
	}
	return c.Evidence.Verdict
}

// SideLabel names the ref of a place's side work. Each backup of it, and at last the work itself, takes the same.
func (r Run) SideLabel(p work.Place) string {
	if p.Kind == work.InIgnoredFiles { // its name changes with its files
		p.Name = ""
	}
	return fmt.Sprintf("%s-%s-%08x", r.Label, Side, crc32.ChecksumIEEE([]byte(string(p.Kind)+" "+p.Name)))
}

// sideWork lists the side work that the run left, newest first. An agent that finished meant to drop what it outgrew.
func (r Run) sideWork() []Candidate {
	return slices.DeleteFunc(Runs{r}.Candidates(), func(c Candidate) bool {
		return c.Origin != Side || c.Place.KeepOnly() || c.Empty() && !c.Lacks(work.LeftPreExisting) ||
			c.Place.Outgrown && r.Ending == work.Finished
	})
}

// Keeps reports whether some side work is a candidate of this attempt already.
func (s State) Keeps(side work.Snapshot) bool {
	attempt := s.Runs.where(func(r Run) bool { return r.Attempt == s.Attempt })
	return attempt.newest(func(c Candidate) bool {
		alike := c.Origin == Side && slices.Equal(c.LeftOut, side.LeftOut) || c.Origin == Final && side.Place.Outgrown
		return alike && c.Tree == side.Tree
	}).ID != 0
}

// stillApart adds to a run's list what the work that was checked out for it had left apart. To the new baseline that
// side work is old, so the run's own capture cannot know of it.
func (s State) stillApart(places []work.Place) []work.Place {
	for _, p := range s.Runs.newest(func(c Candidate) bool { return c.Commit == s.CheckedOut && !c.Empty() }).Apart {
		if !slices.Contains(places, p) {
			places = append(slices.Clip(places), p)
		}
	}
	return places
}

// rootOf follows a candidate back through the runs that made it, to side work if it stems from some.
func (s State) rootOf(c Candidate) Candidate {
	if from := s.Runs.Candidate(s.Runs.Maker(c).From); c.Origin == Final && from.ID != 0 {
		return s.rootOf(from)
	}
	return c
}

// sideWorkBeside lists the newest side work of each place, other than that which a candidate stems from. What is
// outgrown is listed only if files were left out of it.
func (s State) sideWorkBeside(chosen Candidate) (list []work.SideWork) {
	seen := map[work.Place]bool{s.rootOf(chosen).Place: true}
	for _, c := range s.Runs.Candidates() {
		if c.Origin != Side || c.Place.Kind == "" || seen[c.Place] && len(c.LeftOut) == 0 || c.ID == chosen.ID {
			continue
		}
		if !c.Place.Outgrown || c.LeavesOutWork() {
			list = append(list, work.SideWork{Place: c.Place, Ref: c.Ref, LeftOut: c.LeftOut})
		}
		seen[c.Place] = true
	}
	return list
}

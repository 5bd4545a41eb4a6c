package policy

import (
	"fmt"
	"hash/crc32"
	"slices"

	"salvage/internal/work"
)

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

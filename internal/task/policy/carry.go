package policy

import (
	"cmp"
	"slices"

	"salvage/internal/work"
)

// FirstBase is the base that the task began on. Base is that of the worktree, which follows work that was carried.
func (s State) FirstBase() string {
	if s.Carry != nil {
		return s.Carry.From
	}
	return s.Base
}

// BaseOf is the parent of a snapshot's commit.
func (s State) BaseOf(c work.Snapshot) string { return c.Carry.BaseOr(s.FirstBase()) }

// Against is the commit from which a snapshot's changes are measured.
func (s State) Against(c work.Snapshot) string { return cmp.Or(c.Merged, s.BaseOf(c)) }

// MeasuredFrom is the commit that a snapshot is compared with, by the gates and by the judge: the newest one of the
// draft's target that it holds.
func (s State) MeasuredFrom(c work.Snapshot) string {
	switch {
	case c.Merged != "" || c.Carry != nil:
		return s.Against(c)
	case s.Merge != nil:
		return s.Merge.Tip
	}
	return cmp.Or(s.DraftStart, s.FirstBase())
}

// noteCarry remembers the base that a snapshot was carried to, if it is a new one.
func (s *State) noteCarry(snapshot *work.Snapshot) {
	if snapshot != nil && snapshot.Carry != nil && s.carryOnto(snapshot.Carry.Onto) == nil {
		s.Carries = append(slices.Clone(s.Carries), *snapshot.Carry)
	}
}

func (s State) carryOnto(base string) *work.Carry {
	if i := slices.IndexFunc(s.Carries, func(c work.Carry) bool { return c.Onto == base }); i >= 0 {
		return &s.Carries[i]
	}
	return nil
}

// standOn makes the base of a commit that was checked out the base of all that is captured from now on.
func (s *State) standOn(commit string) {
	first, carry := s.FirstBase(), s.carryOnto(commit)
	if carry == nil {
		carry = s.Runs.newest(func(c Candidate) bool { return c.Commit == commit }).Carry
	}
	s.Carry, s.Base = carry, carry.BaseOr(first)
}

// holds reports whether the worktree has a candidate on the candidate's own base, and so with that base's setup.
func (s State) holds(c Candidate) bool { return s.OnDisk == c.ID && s.BaseOf(c.Snapshot) == s.Base }

// checkNewBase gives the next action towards the base check of carried work, which tells a red base from red work. It
// only adds evidence, so it takes none of the time that is reserved for the verdict.
func (s State) checkNewBase(c Candidate) (Action, bool) {
	base := s.BaseOf(c.Snapshot)
	wanted := c.Carry != nil && s.BaseEvidence != nil && !slices.Contains(s.BasesChecked, base)
	switch {
	case !wanted || !s.TimeForAgent():
		return Action{}, false
	case s.Task.Policy.CleanVerify == work.On || s.CheckedOut == base && s.OnDisk == 0:
		return Action{Kind: CheckBase, Why: BaseMoved, Commit: base, Attempt: s.Attempt}, true
	}
	return Action{Kind: Restore, Why: BaseMoved, Commit: base, Attempt: s.Attempt}, s.Safe()
}

// stillLeftOut adds to a run's list what the carried work that it began with had left out. Checking that work out took
// those files off the disk, so the run's own capture cannot know of them.
func (s State) stillLeftOut(left []work.LeftOut) []work.LeftOut {
	from := s.Runs.newest(func(c Candidate) bool { return c.Commit == s.CheckedOut && (c.Carry != nil || c.Merged != "") })
	for _, earlier := range from.LeftOut {
		if !slices.ContainsFunc(left, func(l work.LeftOut) bool { return l.Path == earlier.Path }) {
			left = append(slices.Clip(left), earlier)
		}
	}
	return left
}

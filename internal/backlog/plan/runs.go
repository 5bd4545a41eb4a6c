package plan

import (
	"slices"

	"salvage/internal/backlog/history"
)

// OpenRuns lists, oldest first, the runs whose work no person has dealt with yet: those that made the open draft or
// led up to it, and those since.
func (s Status) OpenRuns() []history.Record {
	// builtOn is the commit that the oldest run of the draft so far began on.
	builtOn, found := "", false
	for i, r := range slices.Backward(s.Records) {
		ofDraft := r.Pull != 0 && r.Pull == s.Draft().Number || r.Commit == builtOn || s.BranchIsDraft && !found
		switch {
		case r.Discarded, s.drafted(r) && (!s.InReview() || !ofDraft):
			return s.Records[i+1:]
		case s.drafted(r):
			builtOn, found = r.Base, true
		}
	}
	return s.Records
}

// DraftRuns lists those of OpenRuns that put a commit on the draft.
func (s Status) DraftRuns() []history.Record {
	return slices.DeleteFunc(slices.Clone(s.OpenRuns()), func(r history.Record) bool { return !s.drafted(r) })
}

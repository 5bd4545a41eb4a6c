package plan

import (
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

// OpenRuns lists, oldest first, the runs whose work no person has dealt with yet: those that made the open draft or
// led up to it, and those since.
func (s Status) OpenRuns() []history.Record {
	// A run whose pull request could not be opened has left its commit on the branch, for the next to build on.
	builtOn := ""
	for i, r := range slices.Backward(s.Records) {
		inOpenDraft := s.DraftOf(r).Open || s.InReview() && r.Commit == builtOn
		if r.Discarded || s.drafted(r) && !inOpenDraft {
			return s.Records[i+1:]
		}
		if s.drafted(r) {
			builtOn = r.Base
		}
	}
	return s.Records
}

// DraftRuns lists those of OpenRuns that put a commit on the draft.
func (s Status) DraftRuns() []history.Record {
	return slices.DeleteFunc(slices.Clone(s.OpenRuns()), func(r history.Record) bool { return !s.drafted(r) })
}

// EvidenceRuns lists those of DraftRuns whose warnings and proof still hold: all since the newest that covers the
// whole.
func (s Status) EvidenceRuns() []history.Record {
	runs := s.DraftRuns()
	for i, r := range slices.Backward(runs) {
		if r.OfWholeDraft {
			return runs[i:]
		}
	}
	return runs
}

// DraftWarnings lists their warnings, oldest first, each with its commit.
func (s Status) DraftWarnings() []work.Warning {
	var all []work.Warning
	for _, r := range s.EvidenceRuns() {
		for _, warning := range r.Warnings {
			if warning.Commit == "" { // any other was repeated from an earlier run
				warning.Commit = r.Commit
				all = append(all, warning)
			}
		}
	}
	return all
}

// WarningsOf returns the fresh warnings about a record's work, and those of the runs that made it which a fresh
// checkout cannot repeat. If the base has been checked afresh, what earlier runs saw of theirs no longer counts.
func (s Status) WarningsOf(r history.Record, fresh []work.Warning, baseChecked bool) []work.Warning {
	stored := s.DraftWarnings()
	if !s.drafted(r) {
		stored = append(stored, r.Warnings...)
	}
	all := slices.Clone(fresh)
	for _, w := range stored {
		aboutBase := w.Kind == work.WarnBaseRed || w.Kind == work.WarnBaseGreen
		if w.Kind.In(fresh) || aboutBase && baseChecked {
			continue
		}
		if w.Commit == r.Commit {
			w.Commit = ""
		}
		all = append(all, w)
	}
	return all
}

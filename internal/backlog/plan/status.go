package plan

import (
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

// Status is a task's history together with its drafts.
type Status struct {
	history.History
	// Pulls are those from the task's branch, newest first. Closed ones that no longer matter may be missing.
	Pulls []work.Pull
	// BranchIsDraft is set where there are no pull requests. The branch is then open until it is deleted or BranchMerged.
	BranchIsDraft, BranchMerged bool
	// BaseMoved says that the branch which the last run began on is at another commit now.
	BaseMoved bool
	// Conflicts says that the open draft conflicts with its target. It is looked for only under update_drafts.
	Conflicts bool
	// Comments are writers' on the task, where they have been read. They include no commands.
	Comments []work.Comment
}

// Draft is the task's open pull request, or the zero Pull.
func (s Status) Draft() work.Pull { return s.pull(func(p work.Pull) bool { return p.Open }) }

func (s Status) numbered(number int) work.Pull {
	return s.pull(func(p work.Pull) bool { return p.Number == number })
}

func (s Status) pull(test func(work.Pull) bool) work.Pull {
	if i := slices.IndexFunc(s.Pulls, test); i >= 0 {
		return s.Pulls[i]
	}
	return work.Pull{}
}

// InReview reports whether a draft of the task awaits a person.
func (s Status) InReview() bool { return s.Draft().Open || s.BranchIsDraft && s.BranchHasWork() }

// BranchHasWork reports whether new work must go on top of the task's branch: it is an open draft's, or it has a commit
// that replacing it would lose.
func (s Status) BranchHasWork() bool {
	switch {
	case s.BranchHead == "":
		return false
	case s.BranchIsDraft:
		return !s.BranchMerged
	}
	// GitHub keeps the head of a closed pull request for good.
	closed := slices.ContainsFunc(s.Pulls, func(p work.Pull) bool { return p.HeadSHA == s.BranchHead })
	return s.Draft().Open || !closed && !s.Made(s.BranchHead)
}

// drafted reports whether a run put its work before a person.
func (s Status) drafted(r history.Record) bool {
	return r.Pull != 0 || s.BranchIsDraft && r.Branch != ""
}

// Unfinished is the newest work that never reached a draft and that nothing has superseded.
func (s Status) Unfinished() (history.Record, bool) {
	for _, r := range slices.Backward(s.Records) {
		if r.Discarded || s.drafted(r) || r.Outcome == work.Unchanged && !r.Undeclared() {
			break
		}
		if s.Holds(r) {
			return r, true
		}
	}
	return history.Record{}, false
}

// LastQuestion is the newest question that no draft has followed, or "".
func (s Status) LastQuestion() string {
	for _, r := range slices.Backward(s.Records) {
		if r.Question != "" || r.Discarded || s.drafted(r) {
			return r.Question
		}
	}
	return ""
}

// PendingDraft is the newest run whose draft is not yet known to be dealt with: its work is still kept.
func (s Status) PendingDraft() (history.Record, bool) {
	for _, r := range slices.Backward(s.Records) {
		if s.drafted(r) {
			return r, s.Holds(r)
		}
	}
	return history.Record{}, false
}

// Kept lists the work that awaits a person: that of an open draft, and the newest that never reached one.
func (s Status) Kept() []history.Record {
	var kept []history.Record
	if record, _ := s.PendingDraft(); record.Commit != "" && s.InReview() {
		kept = append(kept, record)
	}
	if record, found := s.Unfinished(); found {
		kept = append(kept, record)
	}
	return kept
}

// DraftWarnings lists the warnings of the runs that made the task's open draft, oldest first, each with its commit.
func (s Status) DraftWarnings() []work.Warning {
	var all []work.Warning

	for _, r := range s.Records {
		if !s.drafted(r) || r.Pull != s.Draft().Number {
			continue
		}
		// On a branch that is its own draft, a run that did not build on the one before began a new draft.
		if s.BranchIsDraft && !slices.ContainsFunc(s.Records, func(e history.Record) bool { return e.Commit == r.Base }) {
			all = nil
		}
		for _, warning := range r.Warnings {
			if warning.Commit == "" { // any other was repeated from an earlier run
				warning.Commit = r.Commit
				all = append(all, warning)
			}
		}
	}
	return all
}

// WarningsOf gives the fresh warnings about a record's work, and those of the runs that made it which a fresh checkout
// cannot repeat. If the base has been checked afresh, what earlier runs saw of theirs no longer counts.
func (s Status) WarningsOf(r history.Record, fresh []work.Warning, baseChecked bool) []work.Warning {
	var stored []work.Warning
	if s.InReview() {
		stored = s.DraftWarnings()
	}
	if !s.drafted(r) {
		stored = append(stored, r.Warnings...)
	}
	all := slices.Clone(fresh)
	for _, w := range stored {
		repeated := slices.ContainsFunc(fresh, func(f work.Warning) bool { return f.Kind == w.Kind })
		if repeated || baseChecked && (w.Kind == work.WarnBaseRed || w.Kind == work.WarnBaseGreen) {
			continue
		}
		if w.Commit == r.Commit {
			w.Commit = ""
		}
		all = append(all, w)
	}
	return all
}

// Stale lists the refs that a person has dealt with, by merging or closing the draft that followed them. The work
// of later runs stays, and so do side work and what a rewound draft lacked. The draft's own record stays too: it is
// why the task is not due.
func (s Status) Stale() []string {
	last, pending := s.PendingDraft()
	closed := slices.ContainsFunc(s.Pulls, func(p work.Pull) bool { return p.Number == last.Pull && !p.Open })
	if !pending || s.Draft().Open || !closed && !s.BranchMerged {
		return nil
	}
	var stale []string
	for _, r := range s.Records {
		// A name that serves many issues, as a job's does, holds the work of others too.
		if r.Time.After(last.Time) || r.Issue != last.Issue {
			continue
		}
		stale = append(stale, slices.DeleteFunc(s.RefsOf(r.Run), func(ref string) bool {
			return ref == r.Rest || slices.Contains(r.SideWork, ref) || ref == history.RecordRef(s.Slug, last.Run)
		})...)
	}
	return stale
}

package history

import (
	"fmt"
	"slices"

	"salvage/internal/work"
)

// Standing is a task's history together with its drafts.
type Standing struct {
	History
	// Pulls are those from the task's branch, newest first. Closed ones that no longer matter may be missing.
	Pulls []work.Pull
	// Local is set when work goes to the user's own repository. The branch is then the draft: open until it is
	// deleted or BranchMerged.
	Local        bool
	BranchMerged bool
}

// Draft is the task's open pull request.
func (s Standing) Draft() (work.Pull, bool) {
	if i := slices.IndexFunc(s.Pulls, func(p work.Pull) bool { return p.Open }); i >= 0 {
		return s.Pulls[i], true
	}
	return work.Pull{}, false
}

// InUse reports whether new work must go on top of the task's branch: it is an open draft's, or it has a commit that
// replacing it would lose.
func (s Standing) InUse() bool {
	if _, open := s.Draft(); s.BranchHead == "" || open {
		return s.BranchHead != ""
	}
	if s.Local {
		return !s.BranchMerged
	}
	// GitHub keeps the head of a closed pull request for good.
	closed := slices.ContainsFunc(s.Pulls, func(p work.Pull) bool { return p.HeadSHA == s.BranchHead })
	return !closed && !s.Made(s.BranchHead)
}

// drafted reports whether a run put its work before a person.
func (s Standing) drafted(r Record) bool { return r.Pull != 0 || s.Local && r.Branch != "" }

// NotDue says in a sentence why a sweep passes the task over, or gives "" if it is due.
func (s Standing) NotDue(task work.Task) string {
	if draft, open := s.Draft(); open {
		return fmt.Sprintf("Its draft %d is open.", draft.Number)
	}
	if s.Local && s.InUse() {
		return fmt.Sprintf("Its branch %s awaits review; merge or delete it.", task.Branch())
	}
	if task.Status == "done" {
		return "Its status is done."
	}
	const remedy = "; change its text to run it again."
	spent := 0
	for _, r := range slices.Backward(s.Records) {
		if r.Hash != task.Hash {
			break
		}
		switch {
		case r.Discarded:
			return "It was discarded" + remedy
		case s.drafted(r):
			return s.fate(r) + remedy
		case r.Outcome == work.Unchanged:
			return "The agent found nothing to change" + remedy
		case r.Ending != work.ProviderError: // an outage or a bad key says nothing about the task
			spent++
		}
	}
	if spent >= task.Policy.MaxRuns {
		return fmt.Sprintf("It has used max_runs (%d)", task.Policy.MaxRuns) + remedy
	}
	return ""
}

func (s Standing) fate(r Record) string {
	if s.Local {
		return "Its branch was merged or deleted"
	}
	switch i := slices.IndexFunc(s.Pulls, func(p work.Pull) bool { return p.Number == r.Pull }); {
	case i < 0:
		return fmt.Sprintf("Its draft %d was merged or closed", r.Pull)
	case s.Pulls[i].Merged:
		return fmt.Sprintf("Its draft %d was merged", r.Pull)
	}
	return fmt.Sprintf("Its draft %d was closed", r.Pull)
}

// Unfinished is the newest work that never reached a draft and that nothing has superseded.
func (s Standing) Unfinished() (Record, bool) {
	for _, r := range slices.Backward(s.Records) {
		if r.Discarded || s.drafted(r) || r.Outcome == work.Unchanged {
			break
		}
		if s.Holds(r) {
			return r, true
		}
	}
	return Record{}, false
}

// Awaiting is the newest run whose draft is not yet known to be dealt with: its work is still kept.
func (s Standing) Awaiting() (Record, bool) {
	for _, r := range slices.Backward(s.Records) {
		if s.drafted(r) {
			return r, s.Holds(r)
		}
	}
	return Record{}, false
}

// Kept lists the work that awaits a person: that of an open draft, and the newest that never reached one.
func (s Standing) Kept() []Record {
	var kept []Record
	_, open := s.Draft()
	if record, _ := s.Awaiting(); record.Commit != "" && (open || s.Local && s.InUse()) {
		kept = append(kept, record)
	}
	if record, found := s.Unfinished(); found {
		kept = append(kept, record)
	}
	return kept
}

// Stale lists the refs that a person has dealt with, by merging or closing the draft that followed them. The work
// of later runs stays, and so does what a rewound draft lacked. The draft's own record stays too: it is why the task
// is not due.
func (s Standing) Stale() []string {
	last, awaiting := s.Awaiting()
	_, open := s.Draft()
	closed := slices.ContainsFunc(s.Pulls, func(p work.Pull) bool { return p.Number == last.Pull && !p.Open })
	if !awaiting || open || !closed && !s.BranchMerged {
		return nil
	}
	var stale []string
	for _, r := range s.Records {
		// A name that serves many issues, as a job's does, holds the work of others too.
		if r.Time.After(last.Time) || r.Issue != last.Issue {
			continue
		}
		stale = append(stale, slices.DeleteFunc(s.refsOf(r.Run), func(ref string) bool {
			return ref == r.Rest || ref == RecordRef(s.Slug, last.Run)
		})...)
	}
	return stale
}

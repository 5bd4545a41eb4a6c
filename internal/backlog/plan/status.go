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
	// BaseMoved says that the branch which the kept work began on is at another commit now.
	BaseMoved bool
	// NeedsUpdate says that the open draft conflicts with its target, or holds commits that the target has dropped. It is
	// looked for only under update_drafts.
	NeedsUpdate bool
	// Feedback is empty unless it has been read.
	work.Feedback
}

// Draft returns the task's open draft, or the zero Pull.
func (s Status) Draft() work.Pull { return s.findPull(func(p work.Pull) bool { return p.Open }) }

// InReview reports whether a draft of the task awaits a person.
func (s Status) InReview() bool { return s.Draft().Open }

// DraftOf returns the draft that a run put its work on, or the zero Pull if there is none or it has not been read.
func (s Status) DraftOf(r history.Record) work.Pull {
	if r.Pull == 0 && r.Branch == "" {
		return work.Pull{}
	}
	return s.draftNamed(r.Pull, r.Commit)
}

// draftNamed finds a draft by its number or, if it has none, by a commit that it holds.
func (s Status) draftNamed(number int, commit string) work.Pull {
	return s.findPull(func(p work.Pull) bool {
		if number != 0 {
			return p.Number == number
		}
		return slices.Contains(p.Commits, commit)
	})
}

func (s Status) findPull(test func(work.Pull) bool) work.Pull {
	if i := slices.IndexFunc(s.Pulls, test); i >= 0 {
		return s.Pulls[i]
	}
	return work.Pull{}
}

// drafted reports whether a run put its work before a person. A branch for which GitHub refused a pull request is not
// before anybody.
func (s Status) drafted(r history.Record) bool { return r.Pull != 0 || len(s.DraftOf(r).Commits) > 0 }

// BranchHasWork reports whether new work must go on top of the task's branch: it is an open draft's, or it has a commit
// that replacing it would lose.
func (s Status) BranchHasWork() bool {
	// GitHub keeps the head of a closed pull request for good.
	keptByPull := slices.ContainsFunc(s.Pulls, func(p work.Pull) bool { return p.HeadSHA == s.BranchHead })
	keptElsewhere := keptByPull || s.Made(s.BranchHead)
	return s.BranchHead != "" && (s.InReview() || !keptElsewhere)
}

// Unfinished returns the newest work that never reached a draft and that nothing has superseded.
func (s Status) Unfinished() (history.Record, bool) {
	for _, r := range slices.Backward(s.Records) {
		if r.Discarded || s.drafted(r) || r.FoundNothingToDo() {
			break
		}
		if s.Holds(r) {
			return r, true
		}
	}
	return history.Record{}, false
}

// lastToAsk returns the newest run with a question that no draft and no round has followed, or the zero Record.
func (s Status) lastToAsk() history.Record {
	for i, r := range slices.Backward(s.Records) {
		askedTheSame := func(earlier history.Record) bool { return earlier.Question == r.Question }
		switch {
		case r.Updated && r.Question != "" && slices.ContainsFunc(s.Records[:i], askedTheSame): // it only repeats that
		case r.Question != "":
			return r
		case r.Discarded || s.drafted(r) || r.IsRound() && r.FoundNothingToDo():
			return history.Record{}
		}
	}
	return history.Record{}
}

// PendingDraft returns the newest run that made a draft, and whether its work is still kept. The work is pruned once
// the draft is known to be merged or closed.
func (s Status) PendingDraft() (history.Record, bool) {
	for _, r := range slices.Backward(s.Records) {
		if s.drafted(r) {
			return r, s.Holds(r)
		}
	}
	return history.Record{}, false
}

// Parent returns the draft that the task's newest draft stands on, if any.
func (s Status) Parent() work.ParentDraft {
	last, _ := s.PendingDraft()
	return last.Parent
}

// Upstream returns the commit after which the own changes of the task's branch begin, or "" if only git can tell. A
// person who has retargeted a draft away from its parent means the parent's changes to come along.
func (s Status) Upstream() string {
	last := s.LastDrafted()
	if retargeted := last.Parent.Task != "" && s.InReview() && s.Draft().BaseBranch != last.Parent.Branch(); retargeted {
		return ""
	}
	return last.Upstream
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

// Conversations lists where people talk about a task: its issue, the issue that Salvage opened, and its open draft.
func (s Status) Conversations(task work.Task) []int {
	return slices.DeleteFunc([]int{task.Issue, s.OwnIssue(), s.Draft().Number}, func(n int) bool { return n == 0 })
}

// Stale lists the refs that a person has dealt with, by merging or closing the draft that followed them. The work
// of later runs stays, and so do side work and what a rewound draft lacked. The draft's own record stays too: it is
// why the task is not due.
func (s Status) Stale() []string {
	last, pending := s.PendingDraft()
	// A local branch that was deleted without being merged may have been the only other copy.
	dealtWith := s.fateOfDraft(last) != DraftGone
	if !pending || s.InReview() || !dealtWith {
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

// ChildrenOf lists the slugs of the tasks whose drafts were built on a task's, and are not known to be dealt with.
func ChildrenOf(index *history.Index, slug string) (slugs []string) {
	for _, past := range index.All() {
		last, kept := Status{History: past}.PendingDraft()
		if kept && last.Parent.Task != "" && work.Slug(last.Parent.Task) == slug {
			slugs = append(slugs, past.Slug)
		}
	}
	return slugs
}

package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

// Board holds the tasks that bear on each other, and says where each may start. A sweep tells it what became of each
// task, so that a whole stack is built in one run.
type Board struct {
	// tasks, statuses and offers are by slug. A task's needs are all among the tasks.
	tasks    map[string]work.Task
	statuses map[string]Status
	offers   map[string]offer
}

// NewBoard takes the run's tasks together with all that they need or stand on. Statuses are by slug.
func NewBoard(tasks []work.Task, statuses map[string]Status) *Board {
	b := &Board{tasks: map[string]work.Task{}, statuses: map[string]Status{}, offers: map[string]offer{}}
	maps.Copy(b.statuses, statuses)
	for _, task := range tasks {
		b.tasks[work.Slug(task.Name)] = task
	}
	return b
}

// Status returns that of the task with this name or slug.
func (b *Board) Status(task string) Status { return b.statuses[work.Slug(task)] }

// Learn notes what a run made of a task.
func (b *Board) Learn(r work.Report) {
	if r.Outcome == work.Skipped {
		return
	}
	s, d := b.Status(r.Task.Name), r.Delivery
	s.Records = append(slices.Clip(s.Records), history.NewRecord(r, "", time.Time{}))
	if d.Branch != "" {
		s.BranchHead, s.NeedsUpdate = r.Work.Commit, false
	}
	// A link to compare stands in for a pull request that GitHub refused.
	if d.Branch != "" && d.CompareURL == "" {
		draft := work.Pull{Number: d.Pull, Open: true, HeadBranch: d.Branch, HeadSHA: s.BranchHead, BaseBranch: r.BaseBranch}
		if d.Pull == 0 {
			draft.Commits = append(slices.Clip(s.Draft().Commits), s.BranchHead)
		}
		s.Pulls = append([]work.Pull{draft}, s.Pulls...)
	}
	b.statuses[work.Slug(r.Task.Name)] = s
	clear(b.offers)
}

// offer is what a task offers to those that need it. With no reason to wait and no draft, a branch has its work.
type offer struct {
	wait Skip
	// draft is the completed draft that holds its work.
	draft work.ParentDraft
	// mergedInto is the branch that has its work, if that is known.
	mergedInto string
}

func waitFor(reason SkipReason, task string, draft int) offer {
	return offer{wait: Skip{Reason: reason, Needs: []string{task}, Draft: draft}}
}

func (b *Board) offerOf(name string) offer {
	slug := work.Slug(name)
	if _, known := b.offers[slug]; !known {
		// People can retarget drafts into a ring, which must not be followed for ever.
		b.offers[slug] = waitFor(NeedPending, name, 0)
		b.offers[slug] = b.findOffer(name)
	}
	return b.offers[slug]
}

func (b *Board) findOffer(name string) offer {
	s := b.Status(name)
	task, listed := b.tasks[work.Slug(name)]
	if !listed {
		task.Hash = s.Last().Hash
	}
	if task.Status == "done" {
		return offer{}
	}
	if s.InReview() || b.Orphaned(s) {
		return b.offerOfDraft(name, s)
	}

	last, _ := s.PendingDraft()
	skip := s.notDueByItsRuns(task, s.runsThatCount(task))
	branchWasDeleted := skip.Reason == DraftGone && skip.Draft == 0
	switch {
	case skip.Reason == DraftMerged:
		return b.offerOfMerged(name, s.draftNamed(skip.Draft, last.Commit))
	case skip.Reason == Discarded:
		return waitFor(NeedRejected, name, last.Pull)
	case skip.Reason == DraftClosed || branchWasDeleted:
		return waitFor(NeedRejected, name, skip.Draft)
	}
	return waitFor(NeedPending, name, 0)
}

// offerOfDraft offers an open draft, if it is completed and what it stands on is still wanted.
func (b *Board) offerOfDraft(name string, s Status) offer {
	last, _ := s.PendingDraft()
	switch _, wait := b.stackBaseOfDraft(s); {
	case wait.Reason != Due:
		return offer{wait: wait}
	case !s.InReview():
		return waitFor(NeedPending, name, 0)
	case last.Outcome != work.Completed:
		return waitFor(NeedUnfinished, name, s.Draft().Number)
	}
	root := cmp.Or(last.Parent.Root, s.Draft().BaseBranch, last.BaseBranch)
	return offer{draft: work.ParentDraft{Task: last.Task, Pull: s.Draft().Number, Head: s.BranchHead, Root: root}}
}

// offerOfMerged offers the branch that a draft went into. If a person merged it into its parent, it shares the parent's
// fate, unless the parent had been merged before: then its work has gone nowhere.
func (b *Board) offerOfMerged(name string, draft work.Pull) offer {
	parentSlug, intoParent := strings.CutPrefix(draft.BaseBranch, work.BranchPrefix)
	parentRun, _ := b.Status(parentSlug).PendingDraft()
	if !intoParent || parentRun.Task == "" {
		return offer{mergedInto: draft.BaseBranch}
	}
	if parent := b.Status(parentSlug).DraftOf(parentRun); parent.Merged && parent.ClosedAt.Before(draft.ClosedAt) {
		return waitFor(NeedRejected, name, draft.Number)
	}
	return b.offerOf(parentRun.Task)
}

// Orphaned reports whether GitHub closed a task's draft because its parent's branch was deleted. One that was closed
// before its parent was, a person has rejected.
func (b *Board) Orphaned(s Status) bool {
	last, kept := s.PendingDraft()
	if !kept || last.Parent.Task == "" || s.BranchHead == "" || s.InReview() {
		return false
	}
	draft, parent := s.DraftOf(last), b.Status(last.Parent.Task)
	targetWasDeleted := draft.BaseBranch == last.Parent.Branch() && parent.BranchHead == ""
	closedBeforeParent := draft.ClosedAt.Before(parent.draftNamed(last.Parent.Pull, last.Parent.Head).ClosedAt)
	return !draft.Merged && targetWasDeleted && !closedBeforeParent
}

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
// task, so that a chain is built in one run.
type Board struct {
	// tasks and statuses are by slug. A task's needs are all among the tasks.
	tasks    map[string]work.Task
	statuses map[string]Status
	known    map[string]standing
}

// NewBoard takes the run's tasks together with all that they need or stand on. Statuses are by slug.
func NewBoard(tasks []work.Task, statuses map[string]Status) *Board {
	b := &Board{tasks: map[string]work.Task{}, statuses: map[string]Status{}, known: map[string]standing{}}
	maps.Copy(b.statuses, statuses)
	for _, task := range tasks {
		b.tasks[work.Slug(task.Name)] = task
	}
	return b
}

// Status is that of the task with this name or slug.
func (b *Board) Status(task string) Status { return b.statuses[work.Slug(task)] }

// Learn notes what a run made of a task.
func (b *Board) Learn(r work.Report) {
	if r.Outcome == work.Skipped {
		return
	}
	s := b.Status(r.Task.Name)
	s.Records = append(slices.Clip(s.Records), history.NewRecord(r, "", time.Time{}))
	if d := r.Delivery; d.Branch != "" {
		s.BranchHead, s.BranchMerged, s.Conflicts = r.Work.Commit, false, false
		s.BranchIsDraft = s.BranchIsDraft || d.HandedOff && d.Pull == 0
		if d.Pull != 0 {
			draft := work.Pull{Number: d.Pull, Open: true, HeadBranch: d.Branch, HeadSHA: s.BranchHead, BaseBranch: r.BaseBranch}
			s.Pulls = append([]work.Pull{draft}, s.Pulls...)
		}
	}
	b.statuses[work.Slug(r.Task.Name)] = s
	clear(b.known)
}

// standing is what a task offers to those that need it. With no reason to wait and no draft, the base has its work.
type standing struct {
	wait Skip
	// draft is the completed draft that holds its work.
	draft work.ParentDraft
	// branch is the one that it was merged into, if that is known.
	branch string
}

func waitFor(reason SkipReason, task string, draft int) standing {
	return standing{wait: Skip{Reason: reason, Needs: []string{task}, Draft: draft}}
}

func (b *Board) standing(name string) standing {
	slug := work.Slug(name)
	if _, found := b.known[slug]; !found {
		// People can retarget drafts into a ring, which must not be followed for ever.
		b.known[slug] = waitFor(NeedPending, name, 0)
		b.known[slug] = b.findStanding(name)
	}
	return b.known[slug]
}

func (b *Board) findStanding(name string) standing {
	s := b.Status(name)
	task, isTask := b.tasks[work.Slug(name)]
	if !isTask {
		task.Hash = s.Last().Hash
	}
	if task.Status == "done" {
		return standing{}
	}
	if last, _ := s.PendingDraft(); s.InReview() || b.Orphaned(s) {
		switch _, wait := b.under(s); {
		case wait.Reason != Due:
			return standing{wait: wait}
		case !s.InReview():
			return waitFor(NeedPending, name, 0)
		case last.Outcome != work.Completed:
			return waitFor(NeedUnfinished, name, s.Draft().Number)
		}
		root := cmp.Or(last.Parent.Root, s.Draft().BaseBranch, last.BaseBranch)
		return standing{draft: work.ParentDraft{Task: last.Task, Pull: s.Draft().Number, Head: s.BranchHead, Root: root}}
	}
	switch skip := s.notDue(task, s.runsThatCount(task)); {
	case skip.Reason == DraftMerged:
		return b.merged(name, s.numbered(skip.Draft))
	case skip.Reason == BranchGone && s.BranchMerged:
		return standing{}
	case skip.Reason == Discarded:
		last, _ := s.PendingDraft()
		return waitFor(NeedRejected, name, last.Pull)
	case skip.Reason == BranchGone || skip.Reason == DraftClosed:
		return waitFor(NeedRejected, name, skip.Draft)
	}
	return waitFor(NeedPending, name, 0)
}

// merged gives the standing of a merged draft. One that a person merged into the draft below shares that one's fate.
func (b *Board) merged(name string, pull work.Pull) standing {
	slug, intoDraft := strings.CutPrefix(pull.BaseBranch, work.BranchPrefix)
	below, _ := b.Status(slug).PendingDraft()
	if !intoDraft || below.Task == "" {
		return standing{branch: pull.BaseBranch}
	}
	if holder := b.Status(slug).numbered(below.Pull); holder.Merged && holder.ClosedAt.Before(pull.ClosedAt) {
		return waitFor(NeedRejected, name, pull.Number)
	}
	return b.standing(below.Task)
}

// Orphaned reports whether GitHub closed a task's draft because the lower branch was deleted. One that was closed
// before the lower draft was, a person has rejected.
func (b *Board) Orphaned(s Status) bool {
	last, kept := s.PendingDraft()
	if !kept || last.Parent.Task == "" || s.BranchHead == "" || s.Draft().Open {
		return false
	}
	draft, lower := s.numbered(last.Pull), b.Status(last.Parent.Task)
	return !draft.Merged && draft.BaseBranch == last.Parent.Branch() && lower.BranchHead == "" &&
		!draft.ClosedAt.Before(lower.numbered(last.Parent.Pull).ClosedAt)
}

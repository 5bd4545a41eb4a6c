package plan

import (
	"slices"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

// StackBase is what a task's work is to stand on. The zero StackBase is the base branch or, for an open draft, wherever
// that stands.
type StackBase struct {
	// Parent is the draft to start from, or to be restacked on.
	Parent work.ParentDraft
	// Join says that the task also needs work of the base branch which that draft may lack.
	Join bool
	// Restack says that the task's draft must leave the parent that it was built on. It goes to Parent, else to the
	// branch Onto, else to the base branch.
	Restack bool
	Onto    string
}

// Place gives a request its StackBase, or a reason to wait. In a sweep it also makes a task due for an update, if its
// draft has to be restacked or does not fit its target.
func (b *Board) Place(r Request) Request {
	s := b.Status(r.Task.Name)
	orphaned := b.Orphaned(s)
	base, wait := StackBase{}, Skip{}
	switch {
	case s.InReview() || orphaned:
		base, wait = b.stackBaseOfDraft(s)
	case r.Skip.Reason == Due:
		base, wait = b.stackBaseOfNeeds(r.Task)
	}
	r.StackBase = &base

	skippedForItsDraft := r.Skip.Reason == DraftOpen || orphaned && r.Skip.Reason == DraftClosed
	// A person may have the agent go on with an open draft, even if its parent was rejected.
	startsNewDraft := r.Skip.Reason == Due && !s.InReview()
	mustWait := wait.Reason != Due && (skippedForItsDraft || startsNewDraft || r.Intent == Update)
	needsUpdate := skippedForItsDraft && r.Task.Status != "done" && (base.Restack || s.NeedsUpdate)
	// A restack gets one try whatever max_runs says, or a stack would end where a task took two runs.
	mayUpdate := s.runsSpent(r.Task) < r.Task.Policy.MaxRuns || base.Restack && !s.lastUpdateFailed()
	isRound := r.Swept && r.Skip.Reason == Due && s.InReview()
	switch {
	case mustWait:
		r.Skip = wait
	case needsUpdate && mayUpdate:
		r.Skip, r.Intent = Skip{}, Update
	case needsUpdate:
		r.Skip = Skip{Reason: UpdateFailed, Draft: s.Draft().Number, AnswerOn: r.Skip.AnswerOn}
	case isRound && (s.NeedsUpdate || len(s.failedChecks()) > 0): // CI tests the draft together with its target
		r.Intent = Continue
	}
	return r
}

// Mergeable reports whether a placed task's draft, which now targets a branch, may be merged once it is restacked.
// Nothing is ever merged into another draft's branch.
func (r Request) Mergeable(target string) bool {
	if r.StackBase.Restack {
		return r.StackBase.Parent.Task == ""
	}
	return !strings.HasPrefix(target, work.BranchPrefix)
}

// stackBaseOfDraft says whether a draft stays on its parent, has to be restacked, or waits since its parent was
// rejected.
func (b *Board) stackBaseOfDraft(s Status) (StackBase, Skip) {
	parent := s.Parent()
	if parent.Task == "" {
		return StackBase{}, Skip{}
	}
	// A person, or GitHub, may have retargeted the draft already. It then waits for nothing.
	retargeted := s.InReview() && s.Draft().BaseBranch != parent.Branch()
	builtOn := b.Status(parent.Task).draftNamed(parent.Pull, parent.Head)

	var now offer
	switch {
	case builtOn.Merged:
		now = b.offerOfMerged(parent.Task, builtOn)
	case builtOn.Open:
		if wait := b.offerOf(parent.Task).wait; wait.Reason == NeedRejected && !retargeted {
			return StackBase{}, wait
		}
		return StackBase{}, Skip{}
	default: // it was rejected, and its task may have a new draft by now
		now = b.offerOf(parent.Task)
	}

	switch {
	case now.wait.Reason != Due && retargeted:
		return StackBase{}, Skip{}
	case now.wait.Reason != Due:
		return StackBase{}, now.wait
	case retargeted && now.draft.Task == "":
		now.mergedInto = s.Draft().BaseBranch
	}
	return StackBase{Parent: now.draft, Restack: true, Onto: now.mergedInto}, Skip{}
}

// stackBaseOfNeeds finds the one draft that holds all of a task's unmerged needs: the top of their stack.
func (b *Board) stackBaseOfNeeds(task work.Task) (StackBase, Skip) {
	var drafts []work.ParentDraft
	var merged []string
	for _, need := range task.Needs {
		switch now := b.offerOf(need); {
		case now.wait.Reason != Due:
			return StackBase{}, now.wait
		case now.draft.Task == "":
			merged = append(merged, need)
		case !slices.Contains(drafts, now.draft):
			drafts = append(drafts, now.draft)
		}
	}
	if len(drafts) == 0 {
		return StackBase{}, Skip{}
	}

	tops := b.topsOf(drafts)
	if len(tops) == 1 {
		return StackBase{Parent: tops[0], Join: b.mayLack(tops[0].Task, merged)}, Skip{}
	}
	wait := Skip{Reason: NeedsApart}
	for _, draft := range tops {
		wait.Needs = append(wait.Needs, draft.Task)
	}
	return StackBase{}, wait
}

// topsOf returns those of some drafts that none of the others stands on.
func (b *Board) topsOf(drafts []work.ParentDraft) []work.ParentDraft {
	if len(drafts) == 1 {
		return drafts
	}
	below := map[string]bool{}
	for _, draft := range drafts {
		parent := b.Status(draft.Task).Parent()
		for !below[parent.Task] && b.Status(parent.Task).draftNamed(parent.Pull, parent.Head).Open {
			below[parent.Task] = true
			parent = b.Status(parent.Task).Parent()
		}
	}
	return slices.DeleteFunc(drafts, func(draft work.ParentDraft) bool { return below[draft.Task] })
}

// mayLack reports whether a task's draft may be older than one of some merged tasks. It has those that it needs itself,
// directly or through others.
func (b *Board) mayLack(task string, merged []string) bool {
	seen := map[string]bool{}
	for queue := []string{task}; len(merged) > 0 && len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		queue = append(queue, b.tasks[work.Slug(name)].Needs...)
		merged = slices.DeleteFunc(merged, func(need string) bool { return need == name })
	}
	return len(merged) > 0
}

// runsSpent counts a draft's runs and its updates toward max_runs. An update that went through with no agent is free,
// and rounds have a count of their own.
func (s Status) runsSpent(task work.Task) int {
	last, _ := s.PendingDraft()
	task.Hash = last.Hash
	count := spent(slices.DeleteFunc(s.runsThatCount(task), history.Record.IsRound))
	for _, r := range s.Records {
		wasFree := r.SaysNothing() || r.ByHand || r.Rechecked && s.drafted(r)
		if r.Updated && r.Hash == task.Hash && !wasFree {
			count++
		}
	}
	return count
}

func (s Status) lastUpdateFailed() bool {
	last := s.Last()
	return last.Updated && !s.drafted(last) && !last.SaysNothing() && last.Ending != work.Cancelled
}

package plan

import (
	"slices"
	"strings"

	"salvage/internal/work"
)

// StackBase is what a task's work is to stand on. The zero StackBase is the base, or wherever its open draft stands.
type StackBase struct {
	// Parent is the draft to start from, or to move to.
	Parent work.ParentDraft
	// Join says that the task also needs work of the base which that draft may lack.
	Join bool
	// Moves says that the task's draft must leave the one that it was built on. It goes to Parent, else to the branch
	// Onto, else to the base.
	Moves bool
	Onto  string
}

// Place gives a request its footing, or a reason to wait. In a sweep it also makes a task due for an update, if its
// draft has to move or conflicts with its target.
func (b *Board) Place(r Request) Request {
	s := b.Status(r.Task.Name)
	orphaned := b.Orphaned(s)
	footing, wait := StackBase{}, Skip{}
	switch {
	case s.InReview() || orphaned:
		footing, wait = b.under(s)
	case r.Skip.Reason == Due:
		footing, wait = b.onNeeds(r.Task)
	}
	r.StackBase = &footing
	drafted := r.Skip.Reason == DraftOpen || r.Skip.Reason == BranchAwaits || orphaned && r.Skip.Reason == DraftClosed
	switch {
	case wait.Reason != Due && (drafted || r.Update || r.Skip.Reason == Due && !s.InReview()):
		r.Skip = wait
	case !drafted || r.Task.Status == "done" || !footing.Moves && !s.Conflicts:
	// A draft that has to move gets one try whatever max_runs says, or a chain would end where a task took two runs.
	case s.runsSpent(r.Task) < r.Task.Policy.MaxRuns || footing.Moves && !s.updateFailed():
		r.Skip, r.Update = Skip{}, true
	default:
		r.Skip = Skip{Reason: UpdateFailed, Draft: s.Draft().Number, AnswerOn: r.Skip.AnswerOn}
	}
	return r
}

// Mergeable reports whether a placed task's draft, which targets a branch, may be merged once it has moved.
func (r Request) Mergeable(target string) bool {
	if r.StackBase.Moves {
		return r.StackBase.Parent.Task == ""
	}
	return !strings.HasPrefix(target, work.BranchPrefix)
}

// under says whether a draft has to leave the one that it was built on, or to wait since that was rejected.
func (b *Board) under(s Status) (StackBase, Skip) {
	lower := s.Parent()
	if lower.Task == "" {
		return StackBase{}, Skip{}
	}
	// A person, or GitHub, may have retargeted it already.
	draft := s.Draft()
	retargeted := draft.Open && draft.BaseBranch != lower.Branch()
	var now standing
	switch below := b.Status(lower.Task); {
	case below.numbered(lower.Pull).Merged:
		now = b.merged(lower.Task, below.numbered(lower.Pull))
	case below.BranchMerged:
	case below.InReview() && below.continues(lower):
		if wait := b.standing(lower.Task).wait; wait.Reason == NeedRejected && !retargeted {
			return StackBase{}, wait
		}
		return StackBase{}, Skip{}
	default:
		now = b.standing(lower.Task)
	}
	switch {
	case now.wait.Reason != Due && retargeted:
		return StackBase{}, Skip{}
	case now.wait.Reason != Due:
		return StackBase{}, now.wait
	case retargeted && now.draft.Task == "":
		now.branch = draft.BaseBranch
	}
	return StackBase{Parent: now.draft, Moves: true, Onto: now.branch}, Skip{}
}

// onNeeds finds the one draft that holds all of a task's unmerged needs.
func (b *Board) onNeeds(task work.Task) (StackBase, Skip) {
	var drafts []work.ParentDraft
	var merged []string
	for _, need := range task.Needs {
		switch now := b.standing(need); {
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
	tops := slices.Clone(drafts)
	if len(drafts) > 1 {
		below := map[string]bool{}
		for _, draft := range drafts {
			b.markBelow(draft.Task, below)
		}
		tops = slices.DeleteFunc(tops, func(draft work.ParentDraft) bool { return below[draft.Task] })
	}
	if len(tops) == 1 {
		return StackBase{Parent: tops[0], Join: b.mayLack(tops[0].Task, merged)}, Skip{}
	}
	wait := Skip{Reason: NeedsApart}
	for _, draft := range tops {
		wait.Needs = append(wait.Needs, draft.Task)
	}
	return StackBase{}, wait
}

// markBelow marks the open drafts that a task's draft stands on.
func (b *Board) markBelow(task string, below map[string]bool) {
	for {
		lower := b.Status(task).Parent()
		if s := b.Status(lower.Task); lower.Task == "" || below[lower.Task] || !s.InReview() || !s.continues(lower) {
			return
		}
		task, below[lower.Task] = lower.Task, true
	}
}

// mayLack reports whether a task's draft may be older than one of some merged tasks. It has those that it needs itself.
func (b *Board) mayLack(task string, merged []string) bool {
	seen := map[string]bool{}
	for queue := []string{task}; len(merged) > 0 && len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			seen[name], queue = true, append(queue, b.tasks[work.Slug(name)].Needs...)
			merged = slices.DeleteFunc(merged, func(need string) bool { return need == name })
		}
	}
	return len(merged) > 0
}

// Parent is what the task's newest draft stands on.
func (s Status) Parent() work.ParentDraft {
	last, _ := s.PendingDraft()
	return last.Parent
}

// continues reports whether the task's open draft is the one that some work was built on, and no later one.
func (s Status) continues(lower work.ParentDraft) bool {
	if !s.BranchIsDraft {
		return s.Draft().Number == lower.Pull
	}
	commit := s.BranchHead
	for _, r := range slices.Backward(s.Records) {
		if commit != lower.Head && r.Commit == commit {
			commit = r.Base
		}
	}
	return commit == lower.Head
}

// runsSpent counts toward max_runs, updates included. One that went through with no agent is free.
func (s Status) runsSpent(task work.Task) int {
	last, _ := s.PendingDraft()
	task.Hash = last.Hash
	spent := len(s.runsThatCount(task))
	for _, r := range s.Records {
		if r.Updated && r.Hash == task.Hash && !r.ProviderFailed && !r.ByHand && (!r.Rechecked || !s.drafted(r)) {
			spent++
		}
	}
	return spent
}

func (s Status) updateFailed() bool {
	last := s.Last()
	return last.Updated && !s.drafted(last) && !last.ProviderFailed && last.Ending != work.Cancelled
}

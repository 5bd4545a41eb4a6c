package policy

import (
	"cmp"
	"slices"

	"salvage/internal/work"
)

// TargetMerge is a merge of a draft's target that Salvage has made for a task to start from.
type TargetMerge struct {
	// Tip is the commit of the target that was merged.
	Tip string `json:"tip" mask:"-"`
	// Conflicts are left to the agent.
	work.Conflicts
	// Update is set if the merge is all that is asked for. An agent then runs only for conflicts or a failing gate.
	Update *Update `json:"update,omitempty"`
	// Tree is set if the merge has nothing but the draft and its target. Salvaged says that the draft is not completed.
	Tree     string `json:"tree,omitempty" mask:"-"`
	Salvaged bool   `json:"salvaged,omitempty"`
}

// Update is what was known of a draft before it was updated. The draft goes on saying the same of its task.
type Update struct {
	Ending     work.Ending `json:"ending,omitempty"`
	Complete   bool        `json:"complete,omitempty"`
	Undeclared bool        `json:"undeclared,omitempty"`
	Question   string      `json:"question,omitempty"`
}

// StartFromMerge has a task begin with a commit that holds a merge.
func (in *TaskInput) StartFromMerge(commit string, m TargetMerge) {
	in.Start, in.Merge = commit, &m
	policy := &in.Task.Policy
	// Another attempt would start from the draft's head, and so drop the merge.
	policy.MaxAttempts = 1
	if m.Update == nil {
		return
	}
	policy.Rewind, policy.OnTimeout = 0, work.Salvage
	// After a clean merge, the first repair stands in for the coding step.
	if !m.Any() {
		policy.Repairs++
	}
}

// Conflicts returns those that the task begins with.
func (in TaskInput) Conflicts() work.Conflicts {
	if in.Merge == nil {
		return work.Conflicts{}
	}
	return in.Merge.Conflicts
}

func (in TaskInput) isUpdate() bool { return in.Merge != nil && in.Merge.Update != nil }

// isOnlyMerge reports whether a candidate adds nothing to that merge, as when the agent has only answered a question.
func (in TaskInput) isOnlyMerge(c Candidate) bool {
	return in.Merge != nil && c.Tree != "" && c.Tree == in.Merge.Tree
}

// ConflictsIn returns the task's conflicts as they stand for a candidate. Every run is told of them, so those without
// markers are decided once a run that led to the candidate has finished and declared itself done.
func (s State) ConflictsIn(c Candidate) work.Conflicts {
	conflicts, carried := s.Conflicts(), c.Carry.OpenConflicts()
	for c.Origin == Final && len(conflicts.Undecided()) > 0 {
		run := s.Runs.Maker(c)
		conflicts.Decided = run.Ending == work.Finished && run.Done && !run.prepares()
		c = s.Runs.Candidate(run.From)
	}
	if carried.Any() {
		return conflicts.Plus(carried)
	}
	return conflicts
}

// takeUpMerge lets a merge with no conflict stand in for the coding step. Unlike kept work, it may be repaired.
func (s *State) takeUpMerge() {
	s.takeUp(work.Finished)
	s.Rescued = ""
	s.lastRun().Why = TargetMerged
}

// describeUpdate carries over what the draft said of its task before the update.
func (s State) describeUpdate(r *Summary) {
	before, clean := s.Merge.Update, !s.Merge.Any()
	r.Updated = true
	r.Rechecked = clean && len(s.Runs) == 1
	r.Question = cmp.Or(r.Question, before.Question)
	if !r.Outcome.Delivered() {
		return
	}
	if clean {
		r.Ending = cmp.Or(before.Ending, r.Ending)
		r.Agent.Ending = r.Ending
	}
	if before.Undeclared && !r.Undeclared() {
		r.Warnings = append(slices.Clone(r.Warnings), work.Warning{Kind: work.WarnUndeclared})
		r.Complete = false
	}
}

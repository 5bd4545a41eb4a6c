package policy

import (
	"cmp"
	"slices"

	"salvage/internal/work"
)

// TargetMerge is a merge of a draft's target that Salvage has made for a task to start from.
type TargetMerge struct {
	Tip string `json:"tip" mask:"-"`
	// Conflicts lists the files that are left to the agent.
	Conflicts []string `json:"conflicts,omitempty"`
	// Update is set if the merge is all that is asked for. An agent then runs only for conflicts or a failing gate.
	Update *Update `json:"update,omitempty"`
}

// Update is what was known of a draft before it was updated. A merge makes its work no more whole than it was.
type Update struct {
	Ending     work.Ending `json:"ending,omitempty"`
	Complete   bool        `json:"whole,omitempty"`
	Undeclared bool        `json:"undeclared,omitempty"`
	Question   string      `json:"question,omitempty"`
}

// FromMerge gives the brief of a task that starts from a merge.
func (b TaskInput) FromMerge(start string, m TargetMerge) TaskInput {
	p := &b.Task.Policy
	// Another attempt would start from the draft's head, and so drop the merge.
	b.Start, b.Merge, p.MaxAttempts = start, &m, 1
	if m.Update == nil {
		return b
	}
	p.PlanPrompt, p.TestsPrompt, p.ReviewPrompt, p.Rewind, p.OnTimeout = "", "", "", 0, work.Salvage
	if len(m.Conflicts) == 0 { // the first repair stands in for the coding step
		p.Repairs++
	}
	return b
}

// Conflicts lists the files that the task began with conflict markers in.
func (b TaskInput) Conflicts() []string {
	if b.Merge == nil {
		return nil
	}
	return b.Merge.Conflicts
}

func (b TaskInput) updates() bool { return b.Merge != nil && b.Merge.Update != nil }

// checkTarget gives the next action towards the base check of a merge, which is measured from the target's tip.
func (s State) checkTarget() Action {
	if s.CheckedOut != s.Merge.Tip && !s.Task.Policy.CleanVerify {
		return Action{Kind: Restore, Why: SpareAgent, Commit: s.Merge.Tip, Attempt: 1}
	}
	return Action{Kind: CheckBase, Why: SpareAgent, Commit: s.Merge.Tip, Attempt: s.Attempt}
}

// takeUpMerge lets a merge with no conflict stand in for the coding step. Unlike kept work, it may be repaired.
func (s *State) takeUpMerge() {
	s.takeUp(work.Finished)
	s.Rescued, s.lastRun().Why = "", TargetMerged
}

// describeUpdate keeps what the draft said of its task.
func (s State) describeUpdate(a *Summary) {
	if !a.Outcome.Delivered() {
		a.Conflicting = s.Conflicts()
	}
	if !s.updates() {
		return
	}
	before, clean := s.Merge.Update, len(s.Merge.Conflicts) == 0
	a.Updated, a.Rechecked, a.Question = true, clean && len(s.Runs) == 1, cmp.Or(a.Question, before.Question)
	if clean && a.Outcome.Delivered() {
		a.Ending = cmp.Or(before.Ending, a.Ending)
		a.Agent.Ending = a.Ending
	}
	if before.Undeclared && a.Outcome.Delivered() {
		a.Warnings, a.Complete = append(slices.Clone(a.Warnings), work.Warning{Kind: work.WarnUndeclared}), false
	}
}

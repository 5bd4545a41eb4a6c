package run

import (
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/task/checklist"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// takeUpStory has the run go on from what was said of the task's open draft, and from the first part of its plan that
// is not finished. Kept is the record of the work that the run begins with, if any.
func (s *start) takeUpStory(kept history.Record) {
	state, status := &s.job.State, s.at.Status
	if status.BranchHasWork() && state.Task.PullBranch == "" { // a commit on a person's branch speaks only for itself
		state.Earlier = status.LastDrafted().Story
	}
	// Kept work that is only verified again keeps its words, and so do the parts that it has finished.
	if kept.Commit != "" && (s.intent == plan.Recheck || kept.Parts.Done > state.Earlier.Parts.Done) {
		state.Earlier = kept.Story
	}
	if s.intent == plan.Update {
		return
	}
	s.notes = append(s.notes, render.OpenPoints(state.Earlier.Judgement))
	list := checklist.Read(state.Task.Prompt)
	if !list.IsPlan() || state.Task.Policy.Split == work.Off {
		state.Earlier.Parts = work.Parts{}
		return
	}
	done := status.PartsDone(state.Task)
	if state.Task.HasHash(kept.Hash) {
		done = max(done, kept.Parts.Done)
	}
	state.Earlier.Parts = work.Parts{Done: len(list.Parts), Total: len(list.Parts)}
	state.StartPlan(len(list.Parts), list.OpenParts(), done)
}

package plan

import (
	"path/filepath"
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

// PartsDone counts the parts of a plan that its open or merged draft has finished. A merged draft brings its ticks into
// a file of the repository, which from then on says so itself.
func (s Status) PartsDone(task work.Task) int {
	last := s.LastDrafted()
	ticksAreInText := filepath.IsLocal(task.File)
	if task.HasHash(last.Hash) && (s.BranchHasWork() || s.DraftOf(last).Merged && !ticksAreInText) {
		return last.Parts.Done
	}
	return 0
}

// unfinishedPlan returns the runs since a plan last came a part further, and whether its draft, open or merged, lacks
// some parts. A draft that a person has closed ends the plan.
func (s Status) unfinishedPlan(runs []history.Record) (since []history.Record, unfinished bool) {
	done := 0
	for _, r := range runs {
		since = append(since, r)
		if r.Parts.Done > done && s.drafted(r) {
			since, done = nil, r.Parts.Done
		}
	}
	for _, r := range slices.Backward(runs) {
		if r.Discarded {
			break
		}
		if s.drafted(r) {
			return since, r.Parts.Left() && (s.InReview() || s.fateOfDraft(r) == DraftMerged)
		}
	}
	return nil, false
}

// notDueInPlan is NotDue for a plan that has parts left. Each part has max_runs to itself.
func notDueInPlan(task work.Task, last history.Record, since []history.Record) Skip {
	switch {
	case last.Question != "":
		return Skip{Reason: AwaitsAnswer}
	case last.FoundNothingToDo():
		return Skip{Reason: NothingToChange}
	case spent(since) >= task.Policy.MaxRuns:
		return Skip{Reason: RunsUsed}
	}
	return Skip{}
}

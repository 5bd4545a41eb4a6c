package laptop

import (
	"salvage/internal/render"
	"salvage/internal/work"
)

// Merges is what became of each task that was to be merged.
type Merges []work.Merge

// Code is the exit code. A stop that no gate and no conflict caused, with nothing merged, is a refusal.
func (merges Merges) Code() int {
	moved := false
	for _, m := range merges {
		switch m.Result {
		case work.Merged, work.AlreadyMerged:
			moved = moved || m.Result == work.Merged
		case work.MergeFailed:
			return work.ExitFailed
		case work.MergeConflict, work.MergeNotGreen, work.MergeMoving, work.MergeCancelled:
			return work.ExitIncomplete
		default:
			if moved {
				return work.ExitIncomplete
			}
			return work.ExitRefused
		}
	}
	return work.ExitOK
}

// JSON is the record for scripts.
func (merges Merges) JSON(links work.RunLinks) any {
	type entry struct {
		Task     string           `json:"task"`
		Result   work.MergeResult `json:"result"`
		Reason   string           `json:"reason"`
		Branch   string           `json:"branch"`
		Work     string           `json:"work"`
		Base     string           `json:"base"`
		SHA      string           `json:"sha"`
		Verdict  work.Verdict     `json:"verdict"`
		Gates    []work.Gate      `json:"gates"`
		Warnings []work.Warning   `json:"warnings"`
		Paths    []string         `json:"paths"`
		Notes    []string         `json:"notes"`
	}
	entries := []entry{}
	for _, m := range merges {
		e := entry{
			Task: m.Task.Name, Result: m.Result, Reason: render.MergeReason(m), Branch: m.Branch, Work: m.Work, Base: m.Onto,
			Verdict: m.Evidence.Verdict, Gates: []work.Gate{}, Warnings: orEmpty(m.Evidence.Warnings),
			Paths: orEmpty(m.Paths), Notes: orEmpty(render.MergeNotes(m, links)),
		}
		if m.Result == work.Merged {
			e.SHA = m.Commit
		}
		for _, gate := range m.Evidence.Gates {
			e.Gates = append(e.Gates, gate.Gate)
		}
		entries = append(entries, e)
	}
	return map[string]any{"schema": 1, "tasks": entries}
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

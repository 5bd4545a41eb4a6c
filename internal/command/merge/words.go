package merge

import (
	"fmt"
	"strings"

	"salvage/internal/text/render"
	"salvage/internal/work"
)

// Merges is what became of each task that `salvage merge` was given.
type Merges []Merge

// Code returns the exit code. A stop that no gate and no conflict caused, with nothing merged, is a refusal.
func (merges Merges) Code() int {
	branchMoved := false
	for _, m := range merges {
		switch m.Result {
		case Merged, AlreadyMerged:
			branchMoved = branchMoved || m.Result == Merged
		case Failed:
			return work.ExitFailed
		case Conflict, NotGreen, BranchMoving, Cancelled:
			return work.ExitIncomplete
		default:
			if branchMoved {
				return work.ExitIncomplete
			}
			return work.ExitRefused
		}
	}
	return work.ExitOK
}

// Text returns what `salvage merge` prints.
func (merges Merges) Text(links work.RunLinks) string {
	if len(merges) == 0 {
		return "No task is ready. `salvage status` says where each stands.\n"
	}
	var out strings.Builder
	done := 0
	for _, m := range merges {
		verdict := "Not merged. "
		if m.Result.Done() {
			verdict = ""
			done++
		}
		fmt.Fprintf(&out, "%s: %s%s\n", render.OneLine(m.Task.Name), verdict, m.reason())
		if m.Result == NotGreen {
			out.WriteString(render.FailingGates(m.Evidence))
		}
		for _, w := range m.Evidence.Warnings {
			fmt.Fprintf(&out, "  Warning %s: %s\n", w.Kind, render.OneLine(w.Detail))
		}
		for _, note := range m.advice(links) {
			fmt.Fprintf(&out, "  %s\n", note)
		}
	}
	if len(merges) > 1 {
		fmt.Fprintf(&out, "%d of %d merged.\n", done, len(merges))
	}
	return out.String()
}

// JSON returns the record for scripts, whose lists are never null.
func (merges Merges) JSON(links work.RunLinks) any {
	type entry struct {
		Task     string         `json:"task"`
		Result   Result         `json:"result"`
		Reason   string         `json:"reason"`
		Branch   string         `json:"branch"`
		Work     string         `json:"work"`
		Base     string         `json:"base"`
		SHA      string         `json:"sha"`
		Verdict  work.Verdict   `json:"verdict"`
		Gates    []work.Gate    `json:"gates"`
		Warnings []work.Warning `json:"warnings"`
		Paths    []string       `json:"paths"`
		Notes    []string       `json:"notes"`
	}
	entries := []entry{}
	for _, m := range merges {
		e := entry{
			Task: m.Task.Name, Result: m.Result, Reason: m.reason(), Branch: m.Branch, Work: m.Work, Base: m.Onto,
			Verdict: m.Evidence.Verdict, Gates: m.Evidence.Results(), Warnings: work.NotNull(m.Evidence.Warnings),
			Paths: work.NotNull(m.Paths), Notes: work.NotNull(m.advice(links)),
		}
		if m.Result == Merged {
			e.SHA = m.Commit
		}
		entries = append(entries, e)
	}
	return map[string]any{"schema": 1, "tasks": entries}
}

// reason says in a sentence what became of the task.
func (m Merge) reason() string { return render.Say("merges", m.Result, m) }

// advice returns what a person should know or do next.
func (m Merge) advice(links work.RunLinks) (notes []string) {
	facts := struct {
		Merge
		work.RunLinks
	}{m, links}
	if remedy := render.Say("merge-remedies", m.Result, facts); remedy != "" {
		return []string{remedy}
	}
	add := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	var submodules string
	for _, path := range m.Submodules {
		submodules += " " + render.ShellWord(render.Harmless(path))
	}
	merged := m.Result == Merged
	add(merged && m.Outcome != work.Completed && m.Outcome != "",
		"Its run was %s, not completed, so parts of the task may be missing.", m.Outcome)
	add(m.Result.Done() && m.Later != "", "Later work on it, which was not green, stays at %s.", m.Later)
	add(merged && m.Checkout == "", "%s is not checked out, so no file of yours has changed.", m.Branch)
	add(merged && m.Pull != 0, "Nothing was pushed. Once you have pushed %s, close its draft %d.", m.Branch, m.Pull)
	add(len(m.Pointers) > 0, "These are LFS pointers until you run `git lfs pull`: %s", render.PathList(m.Pointers))
	add(submodules != "", "To check out its submodules: git submodule update --init --%s", submodules)
	add(len(m.Removed) > 0, "These are submodules no more, and git has left their files: %s", render.PathList(m.Removed))
	return notes
}

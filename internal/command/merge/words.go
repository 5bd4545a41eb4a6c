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
func (m Merge) reason() string {
	paths, said := render.PathList(m.Paths), render.GatesSaid(m.Evidence)
	return map[Result]string{
		Merged: fmt.Sprintf("Merged into %s as %.7s (%s), on which %s.",
			m.Branch, m.Commit, render.ChangeTotals(m.Changes), said),
		AlreadyMerged: m.Branch + " has this work already.",
		NoWork:        "It has no branch and no kept work.",
		Waits:         fmt.Sprintf("It stands on the draft of %s, which %s lacks.", render.OneLine(m.Parent), m.Branch),
		Objected:      "Its draft is held back: " + render.OneLine(m.Detail) + ".",
		Unrelated:     fmt.Sprintf("It shares no history with %s.", m.Branch),
		Conflict:      fmt.Sprintf("It conflicts with %s in %s.", m.Branch, paths),
		NoGates:       "There are no gates, so nothing could verify the result.",
		InTheWay:      fmt.Sprintf("Your own changes to %s are in the way, in %s.", paths, m.Checkout),
		Busy:          fmt.Sprintf("A git %s is under way on %s.", m.Detail, m.Branch),
		NotGreen: strings.TrimSuffix(fmt.Sprintf("Together with %s, the verdict is %s: %s; %s",
			m.Branch, m.Evidence.Verdict, said, render.OneLine(m.Evidence.Detail)), "; ") + ".",
		BranchMoving: m.Branch + " kept moving while the gates ran.",
		Cancelled:    "The merge was cancelled.",
		Failed:       "The merge failed: " + render.OneLine(m.Detail),
		NotTried:     "It was not tried, since an earlier task stopped the merge.",
	}[m.Result]
}

// advice returns what a person should know or do next.
func (m Merge) advice(links work.RunLinks) (notes []string) {
	if remedy := m.remedy(links); remedy != "" {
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

// remedy returns what gets a merge that has stopped going again, or "".
func (m Merge) remedy(links work.RunLinks) string {
	goOn := render.CommandLine("continue", m.Task.Name, links.ContinueFlags)
	notGreen := "Mend the gates or setup, then merge again."
	if m.Evidence.Verdict == work.Red || m.Evidence.Unresolved {
		notGreen = "To have the agent mend that, and then merge again: " + goOn
	}
	return map[Result]string{
		NoWork:       "To have the agent work on it: " + goOn,
		Waits:        "Merge that first: " + render.CommandLine("merge", m.Parent, links.MergeFlags),
		Objected:     "Merge again once that is settled, or with --force.",
		Unrelated:    "Name the branch that it was made for with --base, or fetch more history.",
		Conflict:     "To have the agent resolve that, and then merge again: " + goOn,
		NoGates:      "Give them with --verify, or as verify in .salvage/config.yml.",
		InTheWay:     "Commit, stash or move them, then merge again. They are as you left them.",
		Busy:         "Finish or abort it, then merge again.",
		BranchMoving: "Merge again when it is quiet.",
		NotGreen:     notGreen,
	}[m.Result]
}

package render

import (
	"fmt"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// MergeMessage is that of the commit which puts a record's work on a branch of the user's. That the work is partial
// stays true in history.
func MergeMessage(task work.Task, record history.Record) string {
	if record.Rest != "" {
		task.Title = taskTitle(task) + partialMark
	}
	return CommitMessage(task, nil)
}

// command is a line that a person can type next, with the flags that it would otherwise lack.
func command(name, task, flags string) string {
	return strings.TrimSpace("salvage " + name + " " + taskWord(task) + " " + flags)
}

func taskWord(task string) string {
	if strings.HasPrefix(task, "-") || task != oneLine(task) {
		return work.BranchPrefix + work.Slug(task)
	}
	return shellWord(task)
}

// Flag spells a flag with its value for a shell.
func Flag(name, value string) string { return "--" + name + " " + shellWord(value) }

func paths(all []string) string { return oneLine(spell.Few(all)) }

// MergeReason says in a sentence what became of a task that was to be merged.
func MergeReason(m work.Merge) string {
	return map[work.MergeResult]string{
		work.Merged: fmt.Sprintf("Merged into %s as %.7s (%s), on which %s.",
			m.Branch, m.Commit, totals(m.Changes), said(m.Evidence)),
		work.AlreadyMerged:  m.Branch + " has this work already.",
		work.MergeNoWork:    "It has no branch and no kept work.",
		work.MergeWaits:     fmt.Sprintf("It stands on the draft of %s, which %s lacks.", oneLine(m.Parent), m.Branch),
		work.MergeUnrelated: fmt.Sprintf("It shares no history with %s.", m.Branch),
		work.MergeConflict:  fmt.Sprintf("It conflicts with %s in %s.", m.Branch, paths(m.Paths)),
		work.MergeNoGates:   "There are no gates, so nothing could verify the result.",
		work.MergeInTheWay:  fmt.Sprintf("Your own changes to %s are in the way, in %s.", paths(m.Paths), m.Checkout),
		work.MergeBusy:      fmt.Sprintf("A git %s is under way on %s.", m.Detail, m.Branch),
		work.MergeNotGreen: strings.TrimSuffix(fmt.Sprintf("Together with %s, the verdict is %s: %s; %s",
			m.Branch, m.Evidence.Verdict, said(m.Evidence), oneLine(m.Evidence.Detail)), "; ") + ".",
		work.MergeMoving:    m.Branch + " kept moving while the gates ran.",
		work.MergeCancelled: "The merge was cancelled.",
		work.MergeFailed:    "The merge failed: " + oneLine(m.Detail),
		work.MergeNotTried:  "It was not tried, since an earlier task stopped the merge.",
	}[m.Result]
}

// MergeAdvice says what a person should know or do next.
func MergeAdvice(m work.Merge, links work.RunLinks) (notes []string) {
	add := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	words := func(all []string) (line string) {
		for _, path := range all {
			line += " " + shellWord(clean(path))
		}
		return line
	}
	is, merged := func(r work.MergeResult) bool { return m.Result == r }, m.Result == work.Merged
	goOn := command("continue", m.Task.Name, links.ContinueFlags)
	add(is(work.MergeNoWork), "To have the agent work on it: %s", goOn)
	add(is(work.MergeWaits), "Merge that first: %s", command("merge", m.Parent, links.MergeFlags))
	add(is(work.MergeUnrelated), "Name the branch that it was made for with --base, or fetch more history.")
	add(is(work.MergeConflict), "To have the agent resolve that, and then merge again: %s", goOn)
	add(is(work.MergeNoGates), "Give them with --verify, or as verify in .salvage/config.yml.")
	add(is(work.MergeInTheWay), "Commit, stash or move them, then merge again. They are as you left them.")
	add(is(work.MergeBusy), "Finish or abort it, then merge again.")
	add(is(work.MergeMoving), "Merge again when it is quiet.")
	if red := m.Evidence.Verdict == work.Red; is(work.MergeNotGreen) {
		add(red, "To have the agent mend that, and then merge again: %s", goOn)
		add(!red, "Mend the gates or setup, then merge again.")
	}
	add(merged && m.Outcome != work.Completed && m.Outcome != "",
		"Its run was %s, not completed, so parts of the task may be missing.", m.Outcome)
	add(m.Result.Done() && m.Later != "", "Later work on it, which was not green, stays at %s.", m.Later)
	add(merged && m.Checkout == "", "%s is not checked out, so no file of yours has changed.", m.Branch)
	add(merged && m.Pull != 0, "Nothing was pushed. Once you have pushed %s, close its draft %d.", m.Branch, m.Pull)
	add(len(m.Pointers) > 0, "These are LFS pointers until you run `git lfs pull`: %s", paths(m.Pointers))
	add(len(m.Submodules) > 0, "To check out its submodules: git submodule update --init --%s", words(m.Submodules))
	add(len(m.Removed) > 0, "These are submodules no more, and git has left their files: %s", paths(m.Removed))
	return notes
}

// Merges is what `salvage merge` prints.
func Merges(merges []work.Merge, links work.RunLinks) string {
	var out strings.Builder
	done := 0
	for _, m := range merges {
		verdict := "Not merged. "
		if m.Result.Done() {
			verdict, done = "", done+1
		}
		fmt.Fprintf(&out, "%s: %s%s\n", oneLine(m.Task.Name), verdict, MergeReason(m))
		if m.Result == work.MergeNotGreen {
			gates := terminal.execute("gate-lines", budgets[1], m.Evidence.Failing())
			out.WriteString(strings.TrimSuffix("  "+gates, "  \n"))
		}
		for _, w := range m.Evidence.Warnings {
			fmt.Fprintf(&out, "  Warning %s: %s\n", w.Kind, oneLine(w.Detail))
		}
		for _, note := range MergeAdvice(m, links) {
			fmt.Fprintf(&out, "  %s\n", note)
		}
	}
	if len(merges) > 1 {
		fmt.Fprintf(&out, "%d of %d merged.\n", done, len(merges))
	}
	return out.String()
}

package render

import (
	"fmt"
	"strings"

	"salvage/internal/backlog/plan"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// waiting says in a sentence which needs a task waits for.
func waiting(s plan.Skip) string {
	needs, draft := strings.Join(s.Needs, " and "), "branch"
	if s.Draft != 0 {
		draft = fmt.Sprintf("draft %d", s.Draft)
	}
	switch s.Reason {
	case plan.NeedUnfinished:
		return fmt.Sprintf("It waits for %s, whose %s is not completed; merge that, or have the agent go on.", needs, draft)
	case plan.NeedRejected:
		return fmt.Sprintf("It waits for %s, whose %s was rejected; change that task's text to run it again, "+
			"or set its status to done.", needs, draft)
	case plan.NeedsApart:
		return fmt.Sprintf("It waits for %s, whose drafts are not one chain; merge one of them.", needs)
	}
	return fmt.Sprintf("It waits for %s to be merged, be done or have a completed draft.", needs)
}

func updateFailed(task work.Task, s plan.Skip) string {
	const stuck = "%s is behind its target, and the task has used max_runs (%d); %s."
	if s.Draft == 0 {
		return fmt.Sprintf(stuck, "Its branch "+task.Branch(), task.Policy.MaxRuns, "raise that, or merge by hand")
	}
	return fmt.Sprintf(stuck, fmt.Sprintf("Its draft %d", s.Draft), task.Policy.MaxRuns, "comment /salvage update on it")
}

func claimed(by work.Pull) string {
	from := ""
	if by.Fork {
		from = ", from a fork,"
	}
	return fmt.Sprintf("The open pull request %d by %s%s says that it closes this issue; "+
		"comment /salvage run on the issue to run it anyway.", by.Number, by.Author, from)
}

// Replaced is for a draft that GitHub closed because its target was deleted.
func Replaced(old, by work.Pull) string {
	return fmt.Sprintf("This draft was closed because its target, %s, was deleted. The work goes on in #%d.",
		Code(old.BaseBranch), by.Number)
}

// MergedIn tells people which merge a run began with. From is the draft that the work has left, if any.
func MergedIn(branch, tip string, conflicts work.Conflicts, from work.ParentDraft) string {
	text := fmt.Sprintf("Merged %s, at %.7s, into the draft.", branch, tip)
	if from.Task != "" {
		text = fmt.Sprintf("Carried the work from the draft of %s to %s, at %.7s.", from.Task, branch, tip)
	}
	if conflicts.Any() {
		text += " That left conflicts in " + spell.Few(conflicts.Conflicting) + " to the agent."
	}
	return text
}

// UpdateNotes tell an agent of the merge in its tree. Only says that the merge is all there is to do.
func UpdateNotes(branch string, conflicts work.Conflicts, only bool) string {
	text := "The branch " + Code(branch) + " has moved, and has been merged into the work in this tree."
	if only {
		text += " The task above has been worked on already: do not do it again. " +
			"Your task now is only to make that work fit the branch, keeping what both meant."
	}
	if !conflicts.Any() {
		return text
	}
	text += "\n\nResolve the conflicts in these files:\n\n" + fileList(conflicts.Conflicting) +
		"\n\nBetween conflict markers, the work's version comes first and the branch's second. " +
		"The merge is committed already, as HEAD: edit the files, and do not merge, rebase or reset. " +
		"Work that still has the markers is not accepted."
	if len(conflicts.Unmarked) == 0 {
		return text
	}
	return text + "\n\nThese have no markers, since they are binary or one side deleted, moved or changed the mode of " +
		"them. Git has kept just one side:\n\n" + fileList(conflicts.Unmarked) + "\n\nThe work's version is in `HEAD^1` " +
		"and the branch's in `HEAD^2`. Decide what each should be. " +
		"They count as resolved only once you declare the task done."
}

func fileList(paths []string) string {
	const listed = 200
	text := Block(strings.Join(paths[:min(len(paths), listed)], "\n"))
	if len(paths) > listed {
		text += fmt.Sprintf("\n\nThere are %d more.", len(paths)-listed)
	}
	return text
}

// BuiltOn tells people that work began on another task's draft.
func BuiltOn(lower work.ParentDraft) string {
	text := fmt.Sprintf("Built on the draft of %s, at %.7s, which has to be merged first.", lower.Task, lower.Head)
	if lower.Joined != "" {
		text += " The base was merged into that, since the task needs its work too."
	}
	return text
}

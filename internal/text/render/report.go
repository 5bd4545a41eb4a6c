// Package render writes all that people and agents read: drafts, verdicts, summaries, commit messages and prompts.
//
// Whatever came from a task, an agent or a gate is untrusted, and stays text in every one of them.
package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/work"
)

const titleLimit = 256

const (
	partialMark  = " (partial)"
	salvagedMark = " (salvaged)"
)

// Title is the title of the task's draft. Work that was interrupted says so in every list of pull requests.
func Title(r work.Report) string { return Retitle(workTitle(r.Task, r.Description), r) }

// Retitle gives a draft's title with the mark of its newest run. One that a person has changed stays theirs.
func Retitle(title string, r work.Report) string {
	mark := ""
	if isPartial(r) {
		mark = partialMark
	} else if r.Outcome == work.Salvaged {
		mark = salvagedMark
	}
	title = strings.TrimSuffix(strings.TrimSuffix(title, partialMark), salvagedMark)
	if r.Description.Title != "" && title == workTitle(r.Task, work.Description{Title: r.Past.Title}) {
		title = workTitle(r.Task, r.Description)
	}
	return clipChars(title, titleLimit-len(mark)) + mark
}

func isPartial(r work.Report) bool { return r.Rewound != nil || r.Parts.Left() }

// workTitle names a task's work, in its draft and its commit.
func workTitle(task work.Task, d work.Description) string {
	const longest = 100
	return clipChars(cmp.Or(Plain(d.Title), taskTitle(task)), longest)
}

// MergeTitle is the subject of the commit that squashes a pull request. That the work is partial stays true in history,
// but that it was salvaged is of no interest once a person has accepted it.
func MergeTitle(pull work.Pull) string {
	return fmt.Sprintf("%s (#%d)", Plain(strings.TrimSuffix(pull.Title, salvagedMark)), pull.Number)
}

// IssueTitle is the title of the issue that Salvage opens for a task that needs a person. The body is its Comment.
func IssueTitle(r work.Report) string {
	if r.Question != "" {
		return clipChars("Blocked task: "+taskTitle(r.Task), titleLimit)
	}
	if r.Outcome.Delivered() {
		return clipChars("Work without a pull request: "+taskTitle(r.Task), titleLimit)
	}
	return clipChars("Incomplete task: "+taskTitle(r.Task), titleLimit)
}

func taskTitle(t work.Task) string { return cmp.Or(Plain(t.Title), Plain(t.Name), "Untitled task") }

// Marker is the first line of a task's verdict comment, by which a later run finds the comment to edit.
func Marker(taskName string) string { return "<!-- salvage:" + work.Slug(taskName) + " -->" }

func body(template string, v view) string {
	return fit(bodyLimit, func(b budget) string { return markdown.execute(template, b, v) })
}

// Comment is the verdict on the task's issue or pull request.
func Comment(r work.Report, s work.RunLinks) string {
	return Marker(r.Task.Name) + "\n" + Verdict(r, s)
}

// FetchCommand checks out a preserved commit in a clone.
func FetchCommand(ref, commit string) string {
	return "git fetch origin " + ShellWord(ref) + " && git switch --detach " + ShellWord(commit)
}

// Terminal is the verdict as plain text.
func Terminal(r work.Report, s work.RunLinks) string {
	v := newView(r, s)
	v.InTerminal = true
	return terminal.execute("report.txt.tmpl", budgets[1], v)
}

// Verification is a verdict on a commit alone, with no agent's run behind it.
func Verification(e work.Evidence, s work.RunLinks) string {
	return body("verification.md.tmpl", newView(work.Report{
		Facts:   work.Facts{Verdict: e.Verdict},
		Details: work.Details{Evidence: e},
	}, s))
}

// Verified lists, as plain text, each piece of kept work with the verdict that a report gave it.
func Verified(reports []work.Report, links work.RunLinks) string {
	green := slices.DeleteFunc(slices.Clone(reports), func(r work.Report) bool { return r.Verdict != work.Green })
	facts := map[string]any{"Reports": reports, "Links": links, "Green": len(green)}
	return terminal.execute("verified.txt.tmpl", budgets[0], facts)
}

// VerifiedForSummary gives the text of Verified for a job summary.
func VerifiedForSummary(text string) string {
	return "## What the gates say now\n\n" + Block(clip(text, summaryLimit/2)) + "\n"
}

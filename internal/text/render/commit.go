package render

import (
	"regexp"
	"slices"
	"strings"

	"salvage/internal/work"
)

// CommitWords are what the message of a task's commit is made from.
type CommitWords struct {
	Task        work.Task
	Description work.Description
	// Subjects are those of the agent's own commits.
	Subjects []string
}

const (
	ownCommits  = "The agent's own commits:\n"
	taskTrailer = "Salvage-Task: "
)

// CommitMessage is the message of the one commit that is published: the title, the summary, and the agent's own
// subjects.
func CommitMessage(w CommitWords) string {
	const lineLimit, listed = 200, 50
	title := workTitle(w.Task, w.Description)
	var rows []string
	for _, subject := range w.Subjects {
		if subject := Plain(subject); subject != "" && subject != title {
			rows = append(rows, "- "+clipChars(subject, lineLimit))
		}
	}
	paragraphs := []string{title, CommitBody(w.Description.Summary)}
	if shown := first(rows, listed); len(rows) > 0 {
		paragraphs = append(paragraphs, ownCommits+withMore(shown.Items, shown.More))
	}
	return strings.Join(append(slices.DeleteFunc(paragraphs, blank), taskTrailer+work.Slug(w.Task.Name)), "\n\n") + "\n"
}

// WordsIn returns what CommitMessage has made a message from. Any other message gives words that are as harmless.
func WordsIn(message string, task work.Task) CommitWords {
	w := CommitWords{Task: task}
	message, _, _ = strings.Cut(message, "\n"+taskTrailer)
	title, rest, _ := strings.Cut(message, "\n")
	summary, list, _ := strings.Cut(rest, "\n"+ownCommits)
	w.Description.Summary = summary
	if !task.TitleGiven {
		w.Description.Title = title
	}
	for line := range strings.Lines(list) {
		if subject, listed := strings.CutPrefix(line, "- "); listed {
			w.Subjects = append(w.Subjects, strings.TrimSpace(subject))
		}
	}
	return w
}

// MergeMessage is that of the commit which puts a task's work on a branch of the user's. That the work is partial stays
// true in history.
func MergeMessage(r work.Report) string {
	message := CommitMessage(CommitWords{Task: r.Task, Description: r.Description})
	if isPartial(r) {
		return strings.Replace(message, "\n", partialMark+"\n", 1)
	}
	return message
}

var (
	htmlComment = regexp.MustCompile(`(?s)<!--.*?-->`)
	// Git drops a line that begins with # from a message that is edited, and `git am` ends a message at the others.
	headingMarks = regexp.MustCompile(`(?m)^(#+[ \t]+)+`)
	endsMessage  = regexp.MustCompile(`(?m)^(---|diff -|Index: )`)
	blankLines   = regexp.MustCompile(`[ \t]+\n|\n{3,}`)
)

// CommitBody gives a summary as the body of a commit message, in which it closes no issue, mentions nobody, skips no CI
// and forges no trailer.
func CommitBody(summary string) string {
	const longest, width = 8000, 72
	text := headingMarks.ReplaceAllString(htmlComment.ReplaceAllString(clean(summary), ""), "")
	text = endsMessage.ReplaceAllString(wrapAt(defuse(text), width), " $1")
	for range 2 { // a line of spaces is blank only after the first pass
		text = blankLines.ReplaceAllStringFunc(text, func(space string) string {
			return strings.Repeat("\n", min(2, strings.Count(space, "\n")))
		})
	}
	return clip(strings.TrimRight(strings.TrimLeft(text, "\n"), " \t\n"), longest)
}

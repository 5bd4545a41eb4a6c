package render

import (
	"cmp"
	"fmt"
	"strings"

	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

// entry is a task on a page.
type entry struct {
	overview.Task
	Page *page
}

// Place is the address of the page on which a person acts on the task, or "".
func (e entry) Place() string {
	number := e.Conversation
	switch {
	case e.State == overview.Asks:
		number = cmp.Or(e.Skip.AnswerOn, number)
	case e.Draft != nil:
		return e.Draft.URL
	}
	if number == 0 || e.Page.Links.Local() {
		return ""
	}
	return fmt.Sprintf("%s/issues/%d", e.Page.Links.RepoURL, number)
}

// WorkTitle is that of the task's draft or else its own, unless that only repeats its name.
func (e entry) WorkTitle() string {
	title := e.Title
	if e.Draft != nil {
		title = cmp.Or(e.Draft.Description.Title, title)
	}
	if title == e.Name {
		return ""
	}
	return title
}

// Lacks says in a few words why the task's draft may not be all that was asked for, or returns "".
func (e entry) Lacks() string { return Say("lacks", e.Draft.Lack(), e.Draft) }

// Asked is the question as a quotation, which unlike a fenced block wraps on a phone.
func (e entry) Asked() string {
	question := clip(strings.TrimSpace(clean(e.Question)), e.Page.width)
	if !e.Page.Markdown {
		return quoted(wrap(question))
	}
	var lines []string
	for line := range strings.Lines(question) {
		if !blank(line) {
			lines = append(lines, "  > "+Text(line))
		}
	}
	return strings.Join(lines, "\n  >\n")
}

// Other is another task, by its slug.
func (e entry) Other(slug string) entry {
	other := e.Page.byName[slug]
	other.Name = cmp.Or(other.Name, slug)
	return entry{other, e.Page}
}

// Proof says what the tests showed of a draft's commits.
func (e entry) Proof() string {
	words := e.Draft.ProofLabels()
	if len(words) == 0 || words[0] == string(work.ProofUnknown) && len(words) == 1 {
		return "proof unknown"
	}
	return strings.Join(words, ", then ")
}

// Why says what keeps sweeps from the task, or that the next one takes it.
func (e entry) Why() string {
	switch {
	case e.State == overview.Running:
		return "Another job of this run is at work on it, or was cancelled."
	case e.Skip.Reason != plan.Due:
		return Skip(e.Task.Task, e.Skip)
	case !e.Swept:
		return e.Unrecorded
	}
	return strings.TrimSpace(e.Unrecorded + " The next sweep takes it.")
}

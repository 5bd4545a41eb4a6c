package checklist

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"salvage/internal/text/spell"
)

// The statuses that mean something to Salvage.
const (
	Done      = "done"
	InReview  = "in-review"
	Cancelled = "cancelled"
	ToDo      = "todo"
)

// statusWords are those of other tools, by the status that each means.
var statusWords = map[string][]string{
	Done:      {"done", "complete", "completed", "finished", "implemented"},
	InReview:  {"inreview", "review", "readyforreview"},
	Cancelled: {"cancelled", "canceled", "wontdo", "wontfix", "obsolete", "superseded"},
	ToDo: {
		"todo", "backlog", "draft", "drafted", "approved", "ready", "readyfordev", "open", "pending", "notstarted",
		"inprogress", "blocked",
	},
}

// remark begins what follows the word in "Done (2025-03-01)" and "Done - see the notes".
var remark = regexp.MustCompile(`\(| [-–—] `)

// StatusOf returns the status that a value such as "✅ Complete" or "Ready for Review" means, or "".
func StatusOf(value string) string {
	letters := strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return r
	}, remark.Split(value, 2)[0])
	for status, words := range statusWords {
		if slices.Contains(words, spell.Squash(letters)) {
			return status
		}
	}
	return ""
}

// statusLabel matches "Status:" and "**Status**:" before a value, and the word alone.
var statusLabel = regexp.MustCompile(`(?i)^[^\pL\pN]*status[*_\s]*(:|$)`)

// CutStatus returns the status that a text gives itself, or "", and the text without that word. A status stands in or
// under a heading "Status", or in a line "Status: Done" above the first subheading. Further down, such a line is about
// one section.
func CutStatus(source string) (status, rest string) {
	if !strings.Contains(strings.ToLower(source), "status") {
		return "", source
	}
	raw, rest := asTyped(source), source
	aboveSections, valueFollows := true, false
	_ = ast.Walk(markdown.Parse(text.NewReader(raw)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		h, isHeading := node.(*ast.Heading)
		isProse := isHeading || node.Kind() == ast.KindParagraph || node.Kind() == ast.KindTextBlock
		if !isProse || !entering {
			return ast.WalkContinue, nil
		}
		mayBeLabelled := aboveSections || isHeading && h.Level <= 2
		for _, line := range node.Lines().Sliced(0, node.Lines().Len()) {
			label := statusLabel.Find(line.Value(raw))
			start := line.Start + len(label)
			if valueFollows || mayBeLabelled && label != nil {
				status, valueFollows = StatusOf(source[start:line.Stop]), label != nil && start >= line.Stop-1
			}
			if status != "" {
				rest = source[:start] + source[line.Stop:]
				return ast.WalkStop, nil
			}
		}
		aboveSections = aboveSections && (!isHeading || h.Level == 1)
		return ast.WalkSkipChildren, nil
	})
	return status, rest
}

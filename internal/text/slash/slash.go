// Package slash finds the `/salvage` command in a comment. The bot carries it out, and the reader of feedback passes
// over it.
package slash

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// The commands.
const (
	Run      = "run"
	Continue = "continue"
	Fix      = "fix"
	Verify   = "verify"
	Update   = "update"
	Merge    = "merge"
	Discard  = "discard"
	Status   = "status"
	Help     = "help"
)

// Names lists the commands.
var Names = []string{Run, Continue, Fix, Verify, Update, Merge, Discard, Status, Help}

// Command is what a comment asks for.
type Command struct {
	// Name is in lower case, and may be none of Names. Argument is the rest of its line.
	Name, Argument string
	// Words are all that the comment says besides the command. They include the argument if that is a note.
	Words string
}

// TakesNotes reports whether the bot gives the command's words to the agent.
func (c Command) TakesNotes() bool {
	return slices.Contains([]string{Run, Continue, Fix, Update}, c.Name)
}

// Find returns the first command that begins a line of a comment, outside quotes and code.
func Find(body string) (Command, bool) {
	body = strings.NewReplacer("\r\n", "\n", "\uFEFF", "").Replace(body)
	start := commandLine(body)
	if start < 0 {
		return Command{}, false
	}
	line, after, _ := strings.Cut(body[start:], "\n")
	c := Command{Name: Help}
	if words := strings.Fields(line); len(words) > 1 {
		_, argument, _ := strings.Cut(strings.TrimSpace(line)[len(words[0]):], words[1])
		c.Name, c.Argument = strings.TrimRight(strings.ToLower(words[1]), ".,:;!"), strings.TrimSpace(argument)
	}
	if c.TakesNotes() && c.Argument != "" {
		after = c.Argument + "\n" + after
	}
	c.Words = strings.TrimSpace(body[:start] + after)
	return c, true
}

// commandLine returns the offset of the first line that GitHub shows as prose and whose first word is /salvage, or -1.
func commandLine(body string) int {
	found := -1
	visit := func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.Blockquote, *ast.CodeSpan: // a block of code or of HTML has no text nodes
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			start := strings.LastIndexByte(body[:node.Segment.Start], '\n') + 1
			line, _, _ := strings.Cut(body[start:], "\n")
			beginsLine := strings.TrimSpace(body[start:node.Segment.Start]) == ""
			if words := strings.Fields(line); beginsLine && len(words) > 0 && strings.EqualFold(words[0], "/salvage") {
				found = start
				return ast.WalkStop, nil
			}
		}
		return ast.WalkContinue, nil
	}
	if strings.Contains(strings.ToLower(body), "/salvage") {
		_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader([]byte(body))), visit) // visit never fails
	}
	return found
}

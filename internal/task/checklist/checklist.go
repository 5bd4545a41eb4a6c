// Package checklist reads what shows progress in a task's Markdown: its boxes, the parts of a plan, and a status. It
// ticks boxes without changing any other byte.
package checklist

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	boxes "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// List is the boxes of a text, as GitHub shows them: what looks like one in code or in a comment is none.
type List struct {
	Boxes []Box
	// Parts holds the heading of each part. It is empty unless the text is a plan.
	Parts []string
	// Text is what was read.
	Text string
}

// Box is one item of a task list.
type Box struct {
	// Text is the item's first paragraph, as Markdown on one line.
	Text   string
	Ticked bool
	// Part counts from 1, and is 0 where there is no plan.
	Part int
	// mark is the offset of the character between its brackets.
	mark int
}

var markdown = goldmark.New(goldmark.WithExtensions(extension.TaskList)).Parser()

// begun matches the boxes [-] and [~], with which Kiro marks what is under way. They are still to do.
var begun = regexp.MustCompile(`(?m)^([ \t]*[-*+] \[)[-~]\]`)

// Read finds the boxes of a text.
func Read(source string) List {
	list := List{Text: source}
	if !strings.Contains(source, "[") {
		return list
	}
	raw := begun.ReplaceAll(asTyped(source), []byte("$1 ]"))
	var headings []heading
	_ = ast.Walk(markdown.Parse(text.NewReader(raw)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if h, ok := node.(*ast.Heading); ok && entering && h.Lines().Len() > 0 {
			headings = append(headings, heading{linesOf(h, raw), h.Level, len(list.Boxes)})
		}
		if box, ok := node.(*boxes.TaskCheckBox); ok && entering {
			const brackets = len("[ ]")
			words := linesOf(box.Parent(), raw)
			words = strings.TrimSpace(words[min(brackets, len(words)):])
			// An empty box is a template's placeholder, and `[x](address)` a link.
			if mark := box.Parent().Lines().At(0).Start + 1; words != "" && raw[mark+2] <= ' ' {
				list.Boxes = append(list.Boxes, Box{Text: words, Ticked: box.IsChecked, mark: mark})
			}
		}
		return ast.WalkContinue, nil
	})
	list.findParts(headings)
	return list
}

// pasted replaces a byte order mark, and the no-break spaces of a web page, each with as many bytes.
var pasted = strings.NewReplacer("\uFEFF", "\n\n\n", "[\u00a0]", " [ ]", "\u00a0", "  ")

// asTyped returns a text for the parser, with every offset as it was.
func asTyped(source string) []byte { return []byte(pasted.Replace(source)) }

func linesOf(block ast.Node, raw []byte) string {
	return strings.Join(strings.Fields(string(block.Lines().Value(raw))), " ")
}

// Unticked lists the boxes that are still to do.
func (l List) Unticked() []Box {
	return slices.DeleteFunc(slices.Clone(l.Boxes), func(b Box) bool { return b.Ticked })
}

// Blank returns the text with no box ticked.
func (l List) Blank() string { return l.marked(func(Box) bool { return false }) }

// WithoutProgress returns what stays the same as work on the task goes on: the text with no tick and no status.
func (l List) WithoutProgress() string {
	_, rest := CutStatus(l.Blank())
	return rest
}

// TickedLike returns the text with each box as another list has the box with the same words. It leaves those alone that
// the other lacks.
func (l List) TickedLike(other List) string {
	ticks := map[string][]bool{}
	for _, box := range other.Boxes {
		ticks[box.Text] = append(ticks[box.Text], box.Ticked)
	}
	return l.marked(func(box Box) bool {
		same := ticks[box.Text]
		if len(same) == 0 {
			return box.Ticked
		}
		ticks[box.Text] = same[1:]
		return same[0]
	})
}

// marked returns the text with the boxes ticked that a function wants ticked. It is asked about each, in order.
func (l List) marked(wantsTick func(Box) bool) string {
	var out strings.Builder
	rest := 0
	for _, box := range l.Boxes {
		out.WriteString(strings.TrimSuffix(l.Text[rest:box.mark], "\xc2")) // the first byte of a no-break space
		switch wanted := wantsTick(box); {
		case !wanted:
			out.WriteByte(' ')
		case box.Ticked:
			out.WriteByte(l.Text[box.mark])
		default:
			out.WriteByte('x')
		}
		rest = box.mark + 1
	}
	return out.String() + l.Text[rest:]
}

package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extended "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var proseParser = goldmark.New(goldmark.WithExtensions(extension.Table, extension.TaskList)).Parser()

// Prose gives an agent's Markdown as Markdown that mentions, closes and loads nothing. It keeps paragraphs, headings,
// lists, tables, quotations, emphasis and code. A link shows its address as code, an image only its label, and HTML its
// source. The text is parsed and written anew, so nothing in it can reach past its end.
func Prose(markdown string) string {
	source := prose(clean(markdown))
	return source.blocks(proseParser.Parse(text.NewReader(source)), "\n\n", 0)
}

// Phrase is Prose for a text that stands within a line.
func Phrase(markdown string) string {
	const lead = "x " // after a word, nothing opens a heading or a list
	return strings.TrimPrefix(Prose(lead+OneLine(markdown)), lead[:1]+" ")
}

// prose is the source of some Markdown.
type prose []byte

// unshown finds the HTML whose source says nothing to a reader: comments and images.
var unshown = regexp.MustCompile(`(?is)<!--.*?-->|<img\b[^>]*>`)

// deepest is how far lists and quotations nest. What lies deeper moves up.
const deepest = 4

func (p prose) blocks(parent ast.Node, between string, depth int) string {
	var parts []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		parts = append(parts, p.block(node, depth))
	}
	return strings.Join(slices.DeleteFunc(parts, blank), between)
}

func (p prose) block(node ast.Node, depth int) string {
	switch node := node.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return p.inline(node)
	case *ast.Heading: // below Salvage's own, so that none can pass for one of them
		return "#### " + strings.ReplaceAll(p.inline(node), "\n", " ")
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		return Block(inCode(string(node.Lines().Value(p))))
	case *ast.HTMLBlock:
		source := string(node.Lines().Value(p))
		if node.HasClosure() {
			source += string(node.ClosureLine.Value(p))
		}
		return Text(unshown.ReplaceAllString(source, ""))
	case *extended.Table:
		return p.table(node)
	case *ast.List:
		if depth < deepest {
			return p.list(node, depth+1)
		}
	case *ast.Blockquote:
		if depth < deepest {
			return indent("> ", "> ", p.blocks(node, "\n\n", depth+1))
		}
	}
	return p.blocks(node, "\n\n", depth)
}

func indent(first, later, lines string) string {
	return first + strings.ReplaceAll(lines, "\n", "\n"+later)
}

func (p prose) list(list *ast.List, depth int) string {
	var items []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		mark, between := "- ", "\n\n"
		if list.IsOrdered() {
			mark = fmt.Sprintf("%d. ", len(items)+1)
		}
		if list.IsTight && item.ChildCount() == 2 && item.LastChild().Kind() == ast.KindList && depth < deepest {
			between = "\n"
		}
		if content := p.blocks(item, between, depth); content != "" {
			items = append(items, indent(mark, strings.Repeat(" ", len(mark)), content))
		}
	}
	return strings.Join(items, "\n")
}

func (p prose) table(t *extended.Table) string {
	var rows []string
	for row := t.FirstChild(); row != nil; row = row.NextSibling() {
		line := "|"
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			// A pipe ends a cell even in code, so a character that looks like one takes its place.
			line += " " + strings.NewReplacer(`\|`, "∣", "|", "∣").Replace(p.inline(cell)) + " |"
		}
		rows = append(rows, line)
	}
	return strings.Join(slices.Insert(rows, 1, "|"+strings.Repeat("---|", len(t.Alignments))), "\n")
}

// inline writes the words of a block, each line for itself.
func (p prose) inline(block ast.Node) string {
	var w words
	_ = ast.Walk(block, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		return p.visit(&w, node, entering), nil
	})
	w.add("")
	lines := strings.Split(w.out.String(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(slices.DeleteFunc(lines, blank), "\n")
}

func (p prose) visit(w *words, node ast.Node, entering bool) ast.WalkStatus {
	switch node := node.(type) {
	case *ast.Emphasis:
		w.add(strings.Repeat("*", node.Level))
	case *ast.Link:
		if !entering && len(node.Destination) > 0 {
			w.pending += " ("
			w.add(Code(inCode(string(node.Destination))))
			w.pending += ")"
		}
	}
	if !entering {
		return ast.WalkContinue
	}
	switch node := node.(type) {
	case *ast.Text:
		w.pending += string(util.UnescapePunctuations(util.ResolveNumericReferences(util.ResolveEntityNames(node.Value(p)))))
		if node.SoftLineBreak() || node.HardLineBreak() {
			w.add("\n")
		}
	case *ast.CodeSpan:
		code := ""
		for part := node.FirstChild(); part != nil; part = part.NextSibling() {
			code += string(part.(*ast.Text).Value(p))
		}
		w.add(Code(inCode(code)))
		return ast.WalkSkipChildren
	case *ast.AutoLink:
		w.add(Code(inCode(string(node.Label(p)))))
	case *ast.RawHTML:
		w.pending += unshown.ReplaceAllString(string(node.Segments.Value(p)), "")
	case *extended.TaskCheckBox:
		w.add(map[bool]string{true: "[x] ", false: "[ ] "}[node.IsChecked])
	}
	return ast.WalkContinue
}

// words gathers text until markup comes, so that a mention which the source has in pieces is still seen as one.
type words struct {
	out     strings.Builder
	pending string
}

// add writes the pending text so that it stays text, and then some markup.
func (w *words) add(markup string) {
	pending := clean(w.pending)
	w.pending = ""
	before, after := spaceAt(strings.HasPrefix, pending), spaceAt(strings.HasSuffix, pending)
	for _, piece := range []string{before, Text(pending), after, markup} {
		switch sofar := w.out.String(); {
		case piece == " " && strings.HasSuffix(sofar, " "):
		case strings.HasPrefix(piece, "`") && strings.HasSuffix(sofar, "`"): // two code spans must not touch
			w.out.WriteString(" " + piece)
		default:
			w.out.WriteString(piece)
		}
	}
}

// spaceAt returns the space that Text drops from one end of a text, or "".
func spaceAt(end func(s, affix string) bool, s string) string {
	if end(s, " ") || end(s, "\t") {
		return " "
	}
	return ""
}

// actsInCommit finds what does nothing in code, but would once a squash has made the description a commit's message.
var actsInCommit = regexp.MustCompile(
	`(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+\S*(#|gh-|/issues/)\d|` +
		`\[ ?(skip|no|ci|actions)[ _-]|no_ci|\w-by ?:|skip-checks ?:`)

func inCode(code string) string { return actsInCommit.ReplaceAllStringFunc(code, defuse) }

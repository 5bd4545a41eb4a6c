package render

import (
	"embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/template"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// Sizes in bytes, which are never fewer than GitHub's characters. They leave room for a last masking of secrets.
const (
	bodyLimit    = 60_000
	summaryLimit = 500_000 // for each of a job summary's two parts
)

// budget is how much of each untrusted thing a text shows. Shrinking the parts, and never the whole,
// is what keeps a cut from falling inside a fence.
type budget struct {
	// failing and passing are lines of a gate's output, and block the bytes of any one output.
	failing, passing, block int
	// items is the length of a list, and width the bytes of one of its lines.
	items, width int
	gates        int
}

// budgets are tried in order. The last is small enough for any report.
var budgets = []budget{
	{failing: 40, passing: 5, block: 6000, items: 40, width: 1000, gates: 100},
	{failing: 20, passing: 3, block: 2000, items: 15, width: 500, gates: 50},
	{failing: 8, passing: 1, block: 500, items: 5, width: 300, gates: 25},
	{failing: 3, passing: 1, block: 150, items: 2, width: 150, gates: 5},
}

func fit(limit int, render func(budget) string) (text string) {
	for _, b := range budgets {
		text = render(b)
		if len(text) <= limit {
			break
		}
	}
	return text
}

func (b budget) line(s string) string { return clip(OneLine(s), b.width) }

// some is the start of a list, and the number of items after it.
type some[T any] struct {
	Items []T
	More  int
}

func first[T any](all []T, n int) some[T] {
	n = min(n, len(all))
	return some[T]{Items: all[:n], More: len(all) - n}
}

//go:embed templates/*.tmpl
var files embed.FS

// medium is how a template's functions mark text up. The same sentences serve GitHub and the terminal.
type medium struct {
	text, code, block, bold func(string) string
	// prose and phrase are for an agent's Markdown.
	prose, phrase func(string) string
	link          func(label, address string) string
}

var (
	markdown = medium{text: Text, code: Code, block: Block, bold: bold, link: link, prose: Prose, phrase: Phrase}
	terminal = medium{
		text: OneLine, code: OneLine, block: quoted, bold: OneLine, link: plainLink,
		prose: quotedProse, phrase: OneLine,
	}
)

func bold(s string) string { return "**" + s + "**" }

func plainLink(label, address string) string {
	if address == "" {
		return label
	}
	return label + " (" + OneLine(address) + ")"
}

// quoted sets another program's output apart from Salvage's own words.
func quoted(s string) string { return "    | " + strings.ReplaceAll(clean(s), "\n", "\n    | ") }

func quotedProse(s string) string {
	if s == "" {
		return ""
	}
	return quoted(wrap(s))
}

func (m medium) funcs(b budget) template.FuncMap {
	return template.FuncMap{
		"text":   func(s any) string { return m.text(b.line(fmt.Sprint(s))) },
		"code":   func(s any) string { return m.code(clip(clean(fmt.Sprint(s)), b.width)) },
		"output": m.block, "bold": m.bold, "link": m.link, "fenced": fenced,
		"short": short, "count": count, "elapsed": elapsed, "spent": spent, "usage": usage, "totals": ChangeTotals,
		"diffstat": b.diffstat, "lines": b.lines, "whyLeftOut": whyLeftOut,
		"prose":    func(s string) string { return wrap(lastLines(s, b.failing, b.block)) },
		"texts":    func(all []string) some[string] { return first(all, b.items) },
		"leftOut":  func(all []work.LeftOut) some[work.LeftOut] { return first(all, b.items) },
		"sideWork": func(all []work.SideWork) some[work.SideWork] { return first(all, b.items) },
		"warnings": func(all []work.Warning) some[work.Warning] { return first(all, b.items) },
		"problems": func(all []work.Problem) some[work.Problem] { return first(all, b.items) },
		"gates":    b.showGates, "said": GatesSaid, "ending": ending, "ended": Ended, "sentence": sentence,
		"summary": func(s string) string { return m.prose(clip(strings.TrimSpace(clean(s)), 3*b.block)) },
		"phrase":  func(s string) string { return m.phrase(b.line(s)) }, "found": found, "oneLine": b.line,
		"requirements": func(all []work.Requirement) some[work.Requirement] { return first(all, 2*b.items) },
		"findings":     func(all []work.Finding) some[work.Finding] { return first(all, b.items) },
		"warningLines": warningLines, "requirementLines": requirementLines, "findingLines": findingLines, "place": place,
		"warned":  work.WarningKind.In,
		"join":    func(all []string) string { return strings.Join(all, "\n") },
		"capital": capital,
		"pass":    Pass, "proofWord": ProofWord, "doubts": doubts, "failedTests": failedTests,
		"few":    func(all []string) some[string] { return first(all, min(3, b.items)) },
		"sorted": func(all []string) []string { return slices.Sorted(slices.Values(all)) },
		"brief":  func(s string) string { return clip(OneLine(s), 120) },
		"word":   ShellWord, "moment": moment, "cost": Cost, "spending": spending,
		"plain": Plain, "some": spell.Few, "paths": PathList, "command": CommandLine, "fetch": FetchCommand,
		"tail": func(s string) string { return strings.TrimPrefix(lastLines(s, 3, b.block), ellipsis+"\n") },
		"nth":  func(index int) int { return index + 1 },
		"newest": func(all []work.RunBrief) some[work.RunBrief] {
			more := max(0, len(all)-b.items)
			return some[work.RunBrief]{all[more:], more}
		},
		"seconds": seconds, "size": byteSize, "dir": filepath.Dir, "base": filepath.Base, "startOfDiff": startOfDiff,
		"question": func(s string) string { return wrap(clip(clean(s), b.block)) },
		"list": func(first string, more ...[]string) []string {
			return slices.DeleteFunc(append([]string{first}, slices.Concat(more...)...), func(s string) bool { return s == "" })
		},
	}
}

// templates are parsed on first use. Every keeper starts this binary, and would otherwise pay for it.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(markdown.funcs(budgets[0])).ParseFS(files, "templates/*.tmpl"))
})

// execute cannot fail on data: the templates are embedded, and the tests run each of their branches.
// Should it fail anyway, the reader gets what was written and the error, since a verdict must still be posted.
func (m medium) execute(name string, b budget, data any) string {
	var out strings.Builder
	bound, err := templates().Clone()
	if err == nil {
		err = bound.Funcs(m.funcs(b)).ExecuteTemplate(&out, name, data)
	}
	if err != nil {
		out.WriteString("\n\nSalvage could not render the rest: " + m.code(err.Error()))
	}
	return strings.TrimSpace(out.String()) + "\n"
}

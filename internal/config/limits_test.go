package config

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

var times = strings.Repeat

// numbered joins the texts that a function gives for the numbers below n.
func numbered(n int, text func(i int) string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(text(i))
	}
	return all.String()
}

func stairs(levels int, key string) string {
	return numbered(levels, func(i int) string { return times(" ", i) + key + ":\n" })
}

// costlyMatter is front matter that is made to cost much, each with its error, if it has one.
var costlyMatter = map[string]struct{ matter, refusal string }{
	"lists in brackets":    {"x: " + times("[", 30000) + times("]", 30000), tooDeep},
	"open brackets":        {"x: " + times("[", 65000), tooDeep},
	"mappings in braces":   {"x: " + times("{a: ", 13000) + times("}", 13000), tooDeep},
	"closed before opened": {"x: " + times("] ", 100) + times("[", 100), invalid},
	"dashes":               {"x:\n" + times("- ", 32000) + "a", tooDeep},
	"dashes in brackets":   {"x: [\n" + times(" -", 32000) + " a]", invalid},
	"question marks":       {times("? ", 32000) + "a", tooDeep},
	"indentation":          {stairs(350, "x"), ""},
	"lists under keys":     {numbered(99, func(i int) string { return times("  ", i) + "- x:\n" }), "must be lines of"},
	"tags":                 {"title: " + times("!a ", 21000) + "a", invalid},
	"anchors":              {"x: " + times("&a ", 21000) + "a", invalid},
	"keys":                 {times("x:\n", 21000), ""},
	"items":                {"x: [" + times("a,", 32000) + "]", ""},
	"documents":            {times("--- a\n", 10000), "must be lines of"},
	"a long key":           {times("k", 60000) + ": [" + times("a,", 2000) + "]", ""},
	"a long key after ?":   {"? &a " + times("k", 60000) + "\n  [" + times("a,", 2000) + "]", ""},
	"merge signs":          {"x: 1\ny: " + times("<<", 32000), ""},
	"tabs in quotes":       {`x: "` + times("a\t", 32000) + `"`, ""},
	"blank lines":          {"x: |\n a" + times("\n", 65000), ""},
	"one line too long":    {"x: " + times("a", 70000), "limit of 64 KiB; move"},

	"empty items":           {"x:\n" + times("-\n", 32000), ""},
	"long paths":            {stairs(19, times("k", 256)) + times(" ", 19) + "[" + times("a,", 2470) + "]", ""},
	"the longest line":      {"x: " + times("a ", 32000), ""},
	"stairs inside braces":  {"x: {\n" + stairs(250, times("k", 128)) + "}", invalid},
	"brackets in texts":     {strings.ReplaceAll(everyKindOfText, "TEXT", times("[{- ", 3000)), ""},
	"indentation in a text": {"x: |\n " + strings.ReplaceAll(stairs(300, "x"), "\n", "\n "), ""},
	"comments":              {times("#\n", 32000), ""},
	"mappings side by side": {"x:\n" + times("- a: {b: [1], c: 2}\n  d:\n  - e\n", 200), ""},
	"aliases that multiply": {"x0: &x0 [a]\n" + numbered(150, multiplying("[*x%[2]d, *x%[2]d, *x%[2]d, *x%[2]d]")), ""},
	"merges that multiply":  {"x0: &x0 {a: b}\n" + numbered(150, multiplying("{<<: [*x%[2]d, *x%[2]d, *x%[2]d]}")), ""},
	"a mapping far right":   {"title: " + times(" ", 50000) + "{" + times("a: b,", 1200) + "}", "is a mapping"},
}

const everyKindOfText = "x: 'TEXT'\ny: \"TEXT\"\nz: |\n  TEXT\n# TEXT\nw: aTEXT"

const (
	invalid = "the front matter is not valid YAML"
	tooDeep = invalid + " (exceeded max depth"
)

// multiplying gives lines whose values each refer to the line before.
func multiplying(value string) func(int) string {
	return func(i int) string { return fmt.Sprintf("x%[1]d: &x%[1]d "+value+"\n", i+1, i) }
}

func TestFrontMatterCostsLittleWhateverItHolds(t *testing.T) {
	for name, c := range costlyMatter {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := ParseTask("a.md", []byte("---\n"+c.matter+"\n---\ntext"), Options{})
			runtime.ReadMemStats(&after)
			// This counts what was freed again too.
			if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 250 {
				t.Errorf("it took %d MiB", allocated)
			}
			if c.refusal != "" {
				wantError(t, err, c.refusal)
			} else if err != nil {
				t.Errorf("%.300v", err)
			}
		})
	}
}

func BenchmarkCostlyFrontMatter(b *testing.B) {
	for name, c := range costlyMatter {
		b.Run(name, func(b *testing.B) {
			text := []byte("---\n" + c.matter + "\n---\ntext")
			for b.Loop() {
				_, _ = ParseTask("a.md", text, Options{})
			}
		})
	}
}

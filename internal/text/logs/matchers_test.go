package logs

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// matchers has the patterns that the setup actions give the runner, each with a line that it is for. Of a matcher that
// takes two lines, it has the one that is particular.
var matchers = []struct{ owner, pattern, line string }{
	{"setup-go", `((?:\.{0,2}\/|\.{0,2}\\)(?:.+\.go)):(?:(\d+):(\d+):)? (.*)`, "./a_test.go:12:3: boom"},
	{"setup-go", `^\s*(.+\.go):(?:(\d+):(\d+):)? (.*)`, "vet: a.go: b.go:1:2: boom"},
	{
		"setup-node: tsc",
		`^(?:\s+\d+\>)?([^\s].*)\((\d+)(?:,(\d+)(?:,\d+(?:,\d+)?)?)?\)\s*:\s+(error|warning|info)\s+(\w{1,2}\d+)\s*:\s*(.*)$`,
		"src/a.ts(3,7): error TS2322: boom",
	},
	{
		"setup-node: tsc",
		`^([^\s].*)[\(:](\d+)[,:](\d+)(?:\):\s+|\s+-\s+)(error|warning|info)\s+TS(\d+)\s*:\s*(.*)$`,
		"src/a.ts:3:7 - error TS2322: boom",
	},
	{
		"setup-node: eslint-compact", `^(.+):\sline\s(\d+),\scol\s(\d+),\s(Error|Warning|Info)\s-\s(.+)\s\((.+)\)$`,
		"a.js: line 50, col 11, Error - boom (no-unused-vars)",
	},
	{
		"setup-node: eslint-stylish", `^\s+(\d+):(\d+)\s+(error|warning|info)\s+(.*)\s\s+(.*)$`,
		"  1:10  error  boom  no-unused-vars",
	},
	{"setup-python", `^\s*File\s\"(.*)\",\sline\s(\d+),\sin\s(.*)$`, `  File "a.py", line 3, in boom`},
	{
		"setup-dotnet", `^(.*)\((\d+)(?:,\d+|,\d+,\d+)?\):\s+(error|warning)\s+([a-zA-Z]+\d+):\s*(.*?)\s+\[(.*?)\]$`,
		"A.cs(10,39): error CS1002: boom [a.csproj]",
	},
}

// showEverywhere gives the log of a text that was relayed, quoted in a verdict and named in a line of Salvage's own.
func showEverywhere(o Options, text string) string {
	c, out := newConsole(o)
	relay := c.Relay()
	fmt.Fprintln(relay, text)
	relay.Close()
	c.Print(text + "\n    " + text)
	c.Say("%s\n%[1]s", text)
	if !o.Runner {
		c.Warn("%s", text)
	}
	return out.String()
}

func annotations(log string) (found []string) {
	for _, m := range matchers {
		pattern := regexp.MustCompile(m.pattern)
		for _, line := range strings.Split(log, "\n") {
			if pattern.MatchString(line) {
				found = append(found, m.owner+" takes "+line)
			}
		}
	}
	return found
}

func TestShownLinesRaiseNoAnnotations(t *testing.T) {
	for _, m := range matchers {
		if !regexp.MustCompile(m.pattern).MatchString(m.line) {
			t.Errorf("%s does not take %q even as it is", m.owner, m.line)
		}
		for _, o := range []Options{{Runner: true}, {Matchers: true}} {
			log := showEverywhere(o, strings.Replace(m.line, ":", "\x1b[31m:\x1b[0m", 1))
			if found := annotations(log); len(found) > 0 || !strings.Contains(log, "boom") {
				t.Errorf("%q in:\n%s", found, log)
			}
		}
		if log := showEverywhere(Options{}, m.line); strings.Contains(log, ratio) {
			t.Errorf("off a runner the line is changed:\n%s", log)
		}
	}
}

func TestNoMixOfDiagnosticsRaisesAnAnnotation(t *testing.T) {
	pieces := []string{" ", "\t", ":", ": ", ".go", "./a", ":1", "\r"}
	for _, m := range matchers {
		pieces = append(pieces, m.line)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		if found := annotations(showEverywhere(Options{Runner: true}, text)); len(found) > 0 {
			t.Fatal(found)
		}
	})
}

func TestOtherLinesStayAsTheyAre(t *testing.T) {
	const text = "12:30:05: dial 127.0.0.1:80: refused; see notes.md: config.yml:2: f(1): done"
	if log := showEverywhere(Options{Runner: true}, text); strings.Contains(log, ratio) {
		t.Error(log)
	}
}

package testpaths

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// skips finds the ways in which test frameworks leave tests out, or run only some.
	skips = lazyRegexp(`(?m)\.Skip(f|Now)?\(` +
		`|\b(it|test|describe|suite|context|t|this)\.(skip|only|todo|failing|skipIf)\b` +
		`|\b[xf](it|describe|context)[( ]|\bxtest\(` +
		`|\bskip: *(true|['"])|\bmark\.(skip|xfail)|\bpytest\.(skip|xfail|importorskip)` +
		`|@(unittest\.)?(skip|expectedFailure)|\bskipTest\(|\bSkipTest\b` +
		`|#\[ignore|@(Disabled|Ignore)|^\s*(skip|pending)( ['"]|\(|$)|^//go:build ignore`)
	// exits finds what ends a whole run with success, or narrows it to a few tests.
	exits = lazyRegexp(`\b(os\.Exit|process\.exit|sys\.exit|os\._exit)\(0?\)|\bpytest\.exit\(` +
		`|\b(it|test|describe|suite)\.only\(`)

	testCase = lazyRegexp(`^(func (\(.*\) )?(Test|Benchmark|Fuzz|Example)|t\.Run\(` +
		`|(await )?(it|test|describe|context|suite|specify|scenario)[.( ]` +
		`|(async )?def test|class \w*Test|#\[([\w:]+::)?(test|rstest)|@\w*Test\b|exports\[)`)
	// scaffolding may stand beside a new case: comments, attributes, and functions in languages that refuse a second
	// definition.
	scaffolding = lazyRegexp(`^(//|#|/?\*|@|[)\]}{]|func |(pub )?(async )?fn |fun |(public )?void |` + "`;)")
	closer      = lazyRegexp(`^([\s)\]};,]*|\s*end|if __name__ == .*|\s+(unittest|pytest)\.main\(.*\))$`)
	// takesOver finds definitions that run around other tests.
	takesOver  = lazyRegexp(`^(func (TestMain|init)\(|@(Before|After)|@pytest\.fixture)`)
	definition = lazyRegexp(`^\s*(?:async )?(?:def|class) (\w+)`)
)

// onlyExtends reports whether the one change is whole new test cases at the end of a file, or of its last suite.
func onlyExtends(before, after string) bool {
	old, now := significantLines(before), significantLines(after)
	same := 0
	for same < len(old) && same < len(now) && old[same] == now[same] {
		same++
	}
	end := len(now) - len(old[same:])
	if len(old) == 0 || end < same || !slices.Equal(old[same:], now[end:]) {
		return false
	}
	if end == same {
		return true // Only blank lines or line endings differ.
	}
	notCloser := func(line string) bool { return !closer().MatchString(line) }
	return !slices.ContainsFunc(old[same:], notCloser) && areNewCases(now[same:end], old)
}

func areNewCases(added, old []string) bool {
	if text := strings.Join(added, "\n"); skips().MatchString(text) || exits().MatchString(text) {
		return false
	}
	defined := map[string]bool{}
	for _, line := range old {
		defined[definition().FindString(line)] = true
	}
	outermost, cases := indent(added[0]), 0
	for _, line := range added {
		if indent(line) > outermost {
			continue
		}
		// In Python and Ruby, a second definition silently replaces the first.
		if name := definition().FindString(line); name != "" && defined[name] {
			return false
		}
		switch line := strings.TrimSpace(line); {
		case takesOver().MatchString(line):
			return false
		case testCase().MatchString(line):
			cases++
		case !scaffolding().MatchString(line) && !closer().MatchString(line):
			return false
		}
	}
	return cases > 0
}

func significantLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimRight(line, " \t\r\n"); trimmed != "" {
			lines = append(lines, trimmed)
		}
	}
	return lines
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

var (
	testMain  = lazyRegexp(`func TestMain\((\w+) `)
	firstExit = lazyRegexp(`(?m)^(os\._exit|sys\.exit|pytest\.exit|process\.exit)\(0?\)` +
		`|^\s*(it|test|describe|suite)\.only\(|^func init\(\) \{\s*os\.Exit\(`)
)

// stopsOthers reports whether a new test file can keep existing tests from running or from failing the run.
func stopsOthers(file string, content []byte) bool {
	if m := testMain().FindSubmatch(content); m != nil && path.Ext(file) == ".go" {
		runs := regexp.MustCompile(`\b` + string(m[1]) + `\.Run\(\)|[( ]` + string(m[1]) + `[,)]`)
		return !runs.Match(content) || exits().Match(content)
	}
	return firstExit().Match(content)
}

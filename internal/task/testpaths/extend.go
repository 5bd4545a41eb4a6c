package testpaths

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/text/table"
)

var (
	// preamble finds what belongs to the definition below it, and closer the end of one.
	preamble   = table.Regexp(`^\s*(#\[|\[[A-Z]|@[\w.]+(\(.*\))?$|/\*\*|\*)`)
	closer     = table.Regexp(`^\s*([)\]}{].*|end)$`)
	comment    = table.Regexp(`^\s*(//|#)( |$)`)
	definition = table.Regexp(`^\s*(?:async )?(?:def|class|function) (\w+)`)
	// imports finds statements that import, also over several lines. Its groups are the names that one binds.
	imports = table.Regexp(`(?m)^[ \t]*(?:from \S+ import (\([^)]*\)|.*)` +
		`|import (?:\([^)]*\)|((?:\w+, )?\{[^}]*\}|\w+) from .*|.*)` +
		`|(?:const|let|var) (\{[^}]*\}|\w+) += require\(.*` +
		`|use [\w:]+(?:\{[^}]*\}|\*)?;|using [\w.]+;|require(?:_relative)? .*)$`)
	word = table.Regexp(`\w+`)
)

// onlyExtends reports whether a file only gains whole test cases, anywhere in it, with their helpers and imports.
func onlyExtends(before, after string) bool {
	old, now := significantLines(before), significantLines(after)
	if len(old) == 0 || slices.Equal(old, now) { // only blank lines or line endings may differ
		return len(old) > 0
	}
	if !keepsImports(strings.Join(old, "\n"), strings.Join(now, "\n")) {
		return false
	}
	code := func(lines []string) []string {
		rest := imports().ReplaceAllString(strings.Join(lines, "\n"), "")
		return slices.DeleteFunc(significantLines(rest), comment().MatchString)
	}
	old, now = code(old), code(now)
	gainsCase := false
	for at := 0; at < len(now); {
		header, end := definitionAt(now, at)
		oldHeader, _ := definitionAt(old, 0)
		isCase := slices.ContainsFunc(now[at:header+1], known().TestCase.MatchString)
		isNew := len(old) == 0 || now[header] != old[oldHeader]
		switch {
		case isNew && (isCase || known().Helper.MatchString(now[header])):
			text := strings.Join(now[at:end], "\n")
			runsAround := slices.ContainsFunc(now[at:header+1], known().TakesOver.MatchString)
			if known().Skips.MatchString(text) || known().Exits.MatchString(text) || runsAround || isDefinedTwice(now, header) {
				return false
			}
			at, gainsCase = end, gainsCase || isCase
		case len(old) > 0 && now[at] == old[0]:
			at, old = at+1, old[1:]
		default:
			return false
		}
	}
	return len(old) == 0 && gainsCase
}

// definitionAt finds the first line after any preamble, and the end of the block which that line opens.
func definitionAt(lines []string, at int) (header, end int) {
	header = at
	for header+1 < len(lines) && preamble().MatchString(lines[header]) {
		header++
	}
	inString := false
	for end = header; end < len(lines); end++ {
		line, depth := lines[end], indent(lines[header])
		if end > header && !inString && (indent(line) < depth || indent(line) == depth && !closer().MatchString(line)) {
			break
		}
		inString = inString != ((strings.Count(line, "`")+strings.Count(line, `"""`))%2 == 1)
	}
	return header, end
}

// isDefinedTwice reports whether a definition's scope has another of its name. In Python, Ruby and JavaScript, the
// second silently replaces the first.
func isDefinedTwice(lines []string, at int) bool {
	name := definition().FindString(lines[at])
	for _, step := range []int{-1, 1} {
		for i := at + step; name != "" && i >= 0 && i < len(lines) && indent(lines[i]) >= indent(lines[at]); i += step {
			if definition().FindString(lines[i]) == name {
				return true
			}
		}
	}
	return false
}

// keepsImports reports whether a file imports all that it did, and binds none of those names once more.
func keepsImports(before, after string) bool {
	count := func(text string) (words, bound map[string]int) {
		words, bound = map[string]int{}, map[string]int{}
		for _, m := range imports().FindAllStringSubmatch(text, -1) {
			for _, w := range word().FindAllString(m[0], -1) {
				words[w]++
			}
			for _, w := range word().FindAllString(m[1]+m[2]+m[3], -1) {
				bound[w]++
			}
		}
		return words, bound
	}
	old, oldBound := count(before)
	now, nowBound := count(after)
	for w := range old {
		if now[w] < old[w] || w != "as" && oldBound[w] > 0 && nowBound[w] > oldBound[w] {
			return false
		}
	}
	return true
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

var testMain = table.Regexp(`func TestMain\((\w+) `)

// stopsOthers reports whether a new test file can keep existing tests from running or from failing the run.
func stopsOthers(file string, content []byte) bool {
	if m := testMain().FindSubmatch(content); m != nil && path.Ext(file) == ".go" {
		runs := regexp.MustCompile(`\b` + string(m[1]) + `\.Run\(\)|[( ]` + string(m[1]) + `[,)]`)
		return !runs.Match(content) || known().Exits.Match(content)
	}
	return known().FirstExit.Match(content)
}

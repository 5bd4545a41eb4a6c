package logs

import (
	"regexp"
	"strings"
)

// A runner tries every line of a step's log against the problem matchers that earlier steps added, such as setup-go's,
// and makes an error annotation of each match. A step can remove a matcher only for the rest of the job. So the colon
// by which matchers know a diagnostic is shown as this character, which reads the same.
const ratio = "∶"

// diagnostics match around that colon. A line that lacks the clue is spared the search.
var diagnostics = []struct {
	clue    string
	pattern *regexp.Regexp
}{
	{": ", regexp.MustCompile(`(\.go(?::\d+)?|\.[A-Za-z]\w*:\d+:\d+):( )`)},        // Go, gcc and most linters
	{"):", regexp.MustCompile(`(\(\d+(?:,\d+)*\)):(\s+(?:error|warning|info)\s)`)}, // tsc and csc
	{"TS", regexp.MustCompile(`(\sTS\d+\s*):()`)},                                  // tsc --pretty
	{", col", regexp.MustCompile(`():(\sline\s\d+, col)`)},                         // ESLint, compact
	{"  ", regexp.MustCompile(`^(\s+\d+):(\d+\s+(?:error|warning|info)\s)`)},       // ESLint, stylish
	{`File "`, regexp.MustCompile(`^(\s*File)( ".*", line \d+)`)},                  // Python, which has no colon
}

// unmatch keeps a line from raising an annotation.
func (c *Console) unmatch(line string) string {
	if !c.options.Runner && !c.options.Matchers {
		return line
	}
	for _, d := range diagnostics {
		if strings.Contains(line, d.clue) {
			line = d.pattern.ReplaceAllString(line, "${1}"+ratio+"${2}")
		}
	}
	return line
}

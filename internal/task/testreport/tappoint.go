package testreport

import (
	"regexp"
	"strconv"
	"strings"

	"salvage/internal/work"
)

// tapPoint is a line of TAP that gives one test's result.
type tapPoint struct {
	depth int
	// number is zero if the line has none.
	number int
	name   string
	status work.TestStatus
	// dashed says that a dash stands before the name, and opens that a brace follows it.
	dashed, opens bool
	// said is set for a failure.
	said *transcript
	// exited says that its YAML has an exit code, as Node gives for a file, and threw an error in Vitest's form.
	exited, threw bool
}

var (
	directive = regexp.MustCompile(`(?i)(^|\s)#\s*((skip\w*|todo)\b|time=[\d.]+m?s|in \d+ ?ms$)`)
	unescape  = strings.NewReplacer(`\\`, `\`, `\#`, `#`).Replace
)

// parsePoint returns nil for a line that is no point. Words are one space apart in a point, unlike in a table.
func parsePoint(line string, depth int) *tapPoint {
	p := &tapPoint{depth: depth, status: work.TestPassed}
	line, failed := strings.CutPrefix(line, "not ")
	if failed {
		p.status = work.TestFailed
	}
	rest, spaced := strings.CutPrefix(line+" ", "ok ")
	if !spaced || strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, "\t") {
		return nil
	}
	if word, after, _ := strings.Cut(rest, " "); word != "" && word[0] >= '0' && word[0] <= '9' {
		if n, err := strconv.Atoi(word); err == nil {
			p.number, rest = n, after
		}
	}
	rest, p.dashed = strings.CutPrefix(rest, "- ")
	p.name = strings.TrimSpace(rest)
	if strings.Contains(rest, "#") {
		p.cutDirective()
	}
	p.name = unescape(p.name)
	return p
}

// cutDirective takes off what follows the name. A test that is still to do says nothing by failing or by passing.
func (p *tapPoint) cutDirective() {
	found := directive.FindAllStringSubmatchIndex(p.name, 2)
	for _, at := range found {
		if at[6] >= 0 {
			p.status = work.TestSkipped
		}
	}
	if found != nil {
		// A name may end in a brace too, but not after a directive.
		p.name, p.opens = p.name[:found[0][0]], strings.HasSuffix(p.name, " {")
	}
}

// diagnose takes a line of YAML into a failure's message, unless it is a runner's bookkeeping.
func (p *tapPoint) diagnose(line string) {
	p.threw = p.threw || line == "error:"
	switch key, _, _ := strings.Cut(line, ":"); key {
	case "exitCode":
		p.exited = true
	case "duration_ms", "type", "failureType":
	default:
		p.said.add(line + "\n")
	}
}

// standsForFile reports whether a failure with no subtests is that of a file which could not be loaded.
func (p *tapPoint) standsForFile() bool {
	return scriptFile.MatchString(p.name) && (p.exited || p.threw && p.depth == 0 && !strings.Contains(p.name, " "))
}

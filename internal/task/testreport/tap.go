package testreport

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/work"
)

// tap reads TAP documents, one after another, out of lines that may be anything. A document's tests are held back
// until it ends: a subtest comes before the line that names its parent, and a lone "ok" may prove to be no TAP.
type tap struct {
	results *Results
	// levels has the document, then its open subtests.
	levels []*tapLevel
	// sure says that the document has shown itself to be TAP, and versioned that it did so by its first line.
	sure, versioned bool
	// heading is the last comment, which is where tape puts a test's name.
	heading string
	// held counts the tests in levels, and messages those of them that have one.
	held, messages int

	// last is the point that diagnostics may still follow, and yaml the indentation of its open block, or zero.
	last *tapPoint
	yaml int
}

type tapLevel struct {
	// plan is how many points are promised, or zero.
	plan, seen int
	tests      []tapTest
	// announced names the subtest that is under way, and opener is its point if that came first, before a brace.
	announced string
	opener    *tapPoint
}

type tapTest struct {
	name, message string
	status        work.TestStatus
	// group marks a parent that passed. It has a status to compare, but only its subtests are counted.
	group bool
}

func (t *tap) line(line []byte) {
	text := bytes.TrimLeft(line, " ")
	indent := len(line) - len(text)
	if t.last != nil && t.inYAML(line, text, indent) {
		return
	}
	if indent%4 == 0 && indent/4 < maxDepth && t.structure(text, indent/4) {
		return
	}
	// Without YAML, a failure is explained by the comments or the indented lines that follow it.
	comment, isComment := bytes.CutPrefix(text, []byte("#"))
	switch {
	case t.last != nil && t.last.said != nil && (isComment || indent > t.last.depth*4 || len(text) == 0):
		t.last.said.add(string(comment) + "\n")
	default:
		t.settle()
	}
	if isComment && indent == 0 && t.versioned {
		t.heading = string(bytes.TrimSpace(comment))
	}
}

// inYAML reads a line of the block that follows a point, and reports whether it was one.
func (t *tap) inYAML(line, text []byte, indent int) bool {
	switch {
	case t.yaml == 0:
		if string(text) != "---" || indent <= t.last.depth*4 {
			return false
		}
		t.yaml = indent
	case indent == t.yaml && string(text) == "...":
		t.settle()
	case indent < t.yaml && len(text) > 0:
		t.settle()
		return false
	case t.last.said != nil && len(text) > 0:
		t.last.diagnose(string(line[t.yaml:]))
	}
	return true
}

// structure reads a line that is part of TAP's own grammar, and reports whether it was one.
func (t *tap) structure(text []byte, depth int) bool {
	has := func(prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }
	switch {
	case has("ok") || has("not ok"):
		p := parsePoint(string(text), depth)
		return p != nil && t.point(p)
	case has("1.."):
		count, _, _ := strings.Cut(string(text[len("1.."):]), " #")
		n, err := strconv.Atoi(count)
		if err != nil || n < 0 {
			return false
		}
		t.plan(n, depth)
	case has("TAP version 1") && len(text) == len("TAP version 13") && depth == 0:
		t.close()
		t.sure, t.versioned = true, true
	case has("# Subtest: "):
		t.settle()
		t.level(depth).announced = t.results.name(unescape(string(text[len("# Subtest: "):])))
	case has("Bail out!") && (t.sure || t.level(0).plan > 0 || t.level(0).seen > 0):
		t.sure = true
		t.results.incomplete("the TAP output ends with %q", t.results.name(string(text)))
		t.flush()
	case string(text) == "}" && depth < len(t.levels) && t.levels[depth].opener != nil:
		t.settle()
		t.last, t.levels[depth].opener = t.levels[depth].opener, nil
		t.settle()
	default:
		return false
	}
	return true
}

func (t *tap) level(depth int) *tapLevel {
	for len(t.levels) <= depth {
		t.levels = append(t.levels, &tapLevel{})
	}
	return t.levels[depth]
}

func (t *tap) plan(n, depth int) {
	t.settle()
	l := t.level(depth)
	switch {
	case depth > 0:
		l.plan = n
	case l.plan == 0 && l.seen > 0 && (t.sure || l.seen == n), t.versioned && n == 0:
		l.plan, t.sure, t.versioned = n, true, false
		t.close()
	case l.plan == 0 && l.seen == 0:
		l.plan = n
	default:
		t.close()
		t.level(0).plan = n
	}
}

// point takes in a line that begins with "ok" or "not ok", unless it is out of place.
func (t *tap) point(p *tapPoint) bool {
	t.settle()
	if t.startsAnew(p) {
		t.close()
	}
	l := t.level(p.depth)
	inTurn := p.number == l.seen+1
	framed := t.versioned || t.levels[0].plan > 0
	if !p.dashed && !framed && (p.number > 0 && !inTurn || p.number == 0 && t.sure) {
		return false
	}
	t.sure = t.sure || p.dashed || framed || inTurn && (p.number > 1 || p.status == work.TestFailed)
	l.seen++
	p.name = cmp.Or(p.name, "test "+strconv.Itoa(l.seen))
	if !p.dashed && p.depth == 0 {
		p.name = join(t.heading, p.name)
	}
	if p.status == work.TestFailed {
		p.said = newTranscript(t.results.secrets)
	}
	if p.opens {
		l.opener = p
	} else {
		t.last = p
	}
	return true
}

// startsAnew reports whether a point cannot belong to the same document as those before it.
func (t *tap) startsAnew(p *tapPoint) bool {
	root := t.level(0)
	switch {
	case root.seen == 0:
		return false
	case root.seen == root.plan:
		return true
	case p.depth > 0 || t.versioned:
		return false
	case t.sure:
		return p.number == 1
	}
	return (p.dashed || p.number > 0) && p.number != root.seen+1
}

// settle files the last point, now that nothing more will be said of it, and its subtests under its name.
func (t *tap) settle() {
	p := t.last
	if p == nil {
		return
	}
	t.last, t.yaml = nil, 0
	test := tapTest{name: t.results.name(p.name), status: p.status}
	l := t.levels[p.depth]
	first := len(l.tests)
	t.fold(p.depth, test.name)
	subtests := l.tests[first:]
	l.announced = ""
	switch {
	case p.status == work.TestFailed && slices.ContainsFunc(subtests, tapTest.failed):
		return
	case p.status == work.TestFailed && len(subtests) == 0 && p.standsForFile():
		t.results.unbuilt = true
		return
	case t.held >= maxTests:
		if t.sure {
			t.results.overflow()
		}
		return
	case p.status == work.TestFailed && t.messages < maxTranscripts:
		t.messages++
		test.message = p.said.close()
	}
	test.group = len(subtests) > 0 && p.status != work.TestFailed
	l.tests = append(l.tests, test)
	t.held++
}

func (t tapTest) failed() bool { return t.status == work.TestFailed }

// fold ends the levels below depth, and moves their tests up to it as subtests of name.
func (t *tap) fold(depth int, name string) {
	if depth+1 >= len(t.levels) {
		return
	}
	l, below := t.levels[depth], t.levels[depth+1]
	t.fold(depth+1, below.underWay())
	t.checkPlan(below)
	for _, test := range below.tests {
		test.name = t.results.name(join(name, test.name))
		l.tests = append(l.tests, test)
	}
	t.levels = t.levels[:depth+1]
}

func (l *tapLevel) underWay() string {
	if l.opener != nil {
		return l.opener.name
	}
	return l.announced
}

func (t *tap) checkPlan(l *tapLevel) {
	if t.sure && l.seen < l.plan {
		t.results.incomplete("the TAP output has %d of the %d tests that it planned", l.seen, l.plan)
	}
}

// close ends the document.
func (t *tap) close() {
	t.settle()
	root := t.level(0)
	t.checkPlan(root)
	if t.sure && root.plan == 0 && (t.versioned && root.seen > 0 || len(t.levels) > 1) {
		t.results.incomplete("the TAP output ends before its plan")
	}
	t.flush()
}

// flush hands over the document's tests, if it was one, and makes ready for the next.
func (t *tap) flush() {
	t.settle()
	root := t.level(0)
	t.fold(0, root.underWay())
	for _, test := range root.tests {
		switch {
		case !t.sure:
		case test.group:
			t.results.record(test.name, test.status)
		default:
			t.results.addPrinted(test.name, test.status, test.message)
		}
	}
	*t = tap{results: t.results}
}

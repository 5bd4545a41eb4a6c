package testreport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"salvage/internal/work"
)

// maxTranscripts bounds how many running tests have their output kept at one time.
const maxTranscripts = 1000

// goTest reads the events of `go test -json`, and shows what plain `go test` would: the output of packages and of
// failing tests.
type goTest struct {
	results  *Results
	shown    *bytes.Buffer
	packages map[string]*goPackage
	// open counts the packages and tests that have begun and not ended, and transcripts those with output.
	open, transcripts int
}

type goPackage struct {
	running                   map[string]*goCase
	failed, panicked, unbuilt bool
}

type goCase struct {
	said   *transcript
	paused bool
}

type goEvent struct{ Action, Package, Test, Output, FailedBuild string }

var goStatuses = map[string]work.TestStatus{"pass": work.TestPassed, "fail": work.TestFailed, "skip": work.TestSkipped}

func goUnbuilt(line []byte) bool {
	return bytes.HasPrefix(line, []byte("FAIL\t")) &&
		(bytes.Contains(line, []byte(" [build failed]")) || bytes.Contains(line, []byte(" [setup failed]")))
}

// event reads a line, and reports whether it was an event.
func (g *goTest) event(line []byte) bool {
	var e goEvent
	mayBeOne := bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"Action":`))
	if !mayBeOne || json.Unmarshal(line, &e) != nil {
		return false
	}
	switch e.Action {
	case "build-output":
		g.shown.WriteString(e.Output)
		return true
	case "build-fail":
		g.results.unbuilt = true
		return true
	case "start", "run", "pause", "cont", "output", "pass", "fail", "skip", "bench", "attr", "artifacts":
	default:
		return false
	}
	// `go tool test2json` names no package unless it is told one.
	if e.Package == "" && e.Test == "" && g.packages[""] == nil {
		return false
	}
	e.Package = g.bounded(e.Package)
	p := g.packages[e.Package]
	if p == nil {
		if !g.begin() {
			return true
		}
		p = &goPackage{running: map[string]*goCase{}}
		g.packages[e.Package] = p
	}
	p.panicked = p.panicked || strings.HasPrefix(e.Output, "panic: ")
	// A benchmark begins like a test, but has no event for passing.
	if e.Test == "" || strings.HasPrefix(e.Test, "Benchmark") {
		g.packageEvent(p, e)
	} else {
		g.testEvent(p, e)
	}
	return true
}

func (g *goTest) bounded(name string) string {
	if len(name) > nameBytes {
		return g.results.name(name)
	}
	return name
}

func (g *goTest) begin() bool {
	if g.open == maxTests {
		g.results.overflow()
		return false
	}
	g.open++
	return true
}

func (g *goTest) packageEvent(p *goPackage, e goEvent) {
	p.unbuilt = p.unbuilt || e.FailedBuild != "" || goUnbuilt([]byte(e.Output))
	if e.Output != "PASS\n" {
		g.shown.WriteString(e.Output)
	}
	if e.Test != "" || goStatuses[e.Action] == 0 {
		return
	}
	abandoned := g.endPackage(e.Package)
	switch {
	case p.unbuilt:
		g.results.unbuilt = true
	case abandoned || e.Action == "fail" && p.panicked:
		g.cutShort(e.Package)
	case e.Action == "fail" && !p.failed:
		g.results.incomplete("package %s failed outside its tests", g.results.name(e.Package))
	}
}

func (g *goTest) testEvent(p *goPackage, e goEvent) {
	e.Test = g.bounded(e.Test)
	c := p.running[e.Test]
	switch {
	case goStatuses[e.Action] != 0:
		g.endTest(e.Package, e.Test, goStatuses[e.Action], "")
	case c == nil && e.Action == "run":
		if g.begin() {
			p.running[e.Test] = &goCase{}
		}
	case c == nil:
		g.shown.WriteString(e.Output)
	case e.Action == "pause" || e.Action == "cont":
		c.paused = e.Action == "pause"
	case e.Output != "" && !goFraming(e.Output):
		if c.said == nil && g.transcripts < maxTranscripts {
			c.said = newTranscript(g.results.secrets)
			g.transcripts++
		}
		if c.said != nil {
			c.said.add(e.Output)
		}
	}
}

// goFraming reports whether a line of output only repeats an event.
func goFraming(output string) bool {
	output = strings.TrimLeft(output, " ")
	return slices.ContainsFunc(
		[]string{"=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME ", "--- PASS: ", "--- FAIL: ", "--- SKIP: "},
		func(prefix string) bool { return strings.HasPrefix(output, prefix) })
}

func (g *goTest) endTest(pkg, test string, status work.TestStatus, remark string) {
	p, said := g.packages[pkg], ""
	if c := p.running[test]; c != nil {
		if c.said != nil {
			g.transcripts--
		}
		said = c.said.close()
		delete(p.running, test)
		g.open--
	}
	said = remark + said
	if status == work.TestFailed {
		p.failed = true
		g.shown.WriteString("--- FAIL: " + test + "\n" + said)
	}
	if status != 0 {
		g.results.addPrinted(join(pkg, test), status, said)
	}
}

// endPackage fails the tests that are still running, and reports whether there were any. Those that only waited
// for their turn are not to blame, and count as not run.
func (g *goTest) endPackage(pkg string) bool {
	running := g.packages[pkg].running
	abandoned := len(running) > 0
	for _, test := range slices.Sorted(maps.Keys(running)) {
		status := work.TestFailed
		if running[test].paused {
			status = 0
		}
		g.endTest(pkg, test, status, "This test started and never ended.\n")
	}
	delete(g.packages, pkg)
	g.open--
	return abandoned
}

func (g *goTest) cutShort(pkg string) {
	g.results.incomplete("the tests of %s did not run to their end", cmp.Or(g.results.name(pkg), "a package"))
}

func (g *goTest) close() {
	for _, pkg := range slices.Sorted(maps.Keys(g.packages)) {
		g.endPackage(pkg)
		g.cutShort(pkg)
	}
}

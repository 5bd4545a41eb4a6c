// Package testreport reads what a gate says of its tests: `go test -json` and TAP in its output, and JUnit XML in
// the files that it writes. All of it comes from untrusted code, so everything read and kept has a limit.
package testreport

import (
	"bytes"
	_ "embed"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/text/lines"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/text/table"
	"salvage/internal/work"
)

// What is kept of one gate.
const (
	maxTests    = 200_000
	maxNamed    = 100
	maxMessages = 20
	maxNotes    = 10
	nameBytes   = 300
	// messageBytes bounds each of the two ends of a message.
	messageBytes = 1000
	// maxDepth bounds the nesting of subtests and of XML elements.
	maxDepth = 32
)

// within joins a test's name to that of its package, class or suite.
const within = " > "

// Results gathers the tests of one gate. It is not safe for concurrent use.
type Results struct {
	secrets *redact.Secrets
	// relative takes the checkout's own path out of a text.
	relative *strings.Replacer

	tests    work.Tests
	failures []work.TestFailure
	cases    map[string]work.TestStatus
	// printed counts the tests in the output that no file has repeated yet.
	printed map[outcome]int
	notes   []string
	partial bool
	unbuilt bool
	output  logs.Ends
}

type outcome struct {
	name   string
	status work.TestStatus
}

// New returns empty results for a gate that runs in dir.
func New(secrets *redact.Secrets, dir string) *Results {
	var pairs []string
	resolved, _ := filepath.EvalSymlinks(dir)
	for _, path := range []string{resolved, filepath.Clean(dir)} {
		if len(path) > 1 && filepath.IsAbs(path) {
			pairs = append(pairs, "file://"+path+"/", "", path+"/", "", path, ".")
		}
	}
	return &Results{
		secrets: secrets, relative: strings.NewReplacer(pairs...),
		cases: map[string]work.TestStatus{}, printed: map[outcome]int{},
		output: logs.Ends{Head: signBytes, Tail: signBytes},
	}
}

// Fill adds the results to a run whose status is known, and leaves that status as it is.
func (r *Results) Fill(run *work.GateRun) {
	if len(r.cases) > 0 {
		tests := r.tests
		tests.Failures = append([]string{}, tests.Failures...)
		run.Tests, run.Failures, run.Cases = &tests, r.failures, r.cases
	}
	run.ReportNotes, run.CasesPartial = r.notes, r.partial
	// A failing test may quote a compiler, so signs count only where no test explains the failure.
	run.Unbuilt = run.Status != work.GatePassed && (r.unbuilt || r.tests.Failed == 0 && r.showsUnbuilt())
}

// addPrinted records a test from the gate's output.
func (r *Results) addPrinted(name string, status work.TestStatus, message string) {
	name = r.name(name)
	if r.record(name, status) {
		r.printed[spelled(name, status)]++
		r.count(name, status, message)
	}
}

// addFiled records a test from a file, unless the output had it too.
func (r *Results) addFiled(name string, status work.TestStatus, message string) {
	name = r.name(name)
	if twin := spelled(name, status); r.printed[twin] > 0 {
		r.printed[twin]--
	} else if r.record(name, status) {
		r.count(name, status, message)
	}
}

// spelled is what two formats agree on: some join a suite and its test with a mere space.
func spelled(name string, status work.TestStatus) outcome {
	return outcome{strings.ReplaceAll(name, within, " "), status}
}

// record notes a test's status, and reports whether there was room for it.
func (r *Results) record(name string, status work.TestStatus) bool {
	if len(r.cases) >= maxTests {
		r.overflow()
		return false
	}
	r.cases[name] = max(r.cases[name], status)
	return true
}

func (r *Results) count(name string, status work.TestStatus, message string) {
	switch status {
	case work.TestPassed:
		r.tests.Passed++
	case work.TestSkipped:
		r.tests.Skipped++
	case work.TestFailed:
		r.tests.Failed++
		if len(r.tests.Failures) == maxNamed || slices.Contains(r.tests.Failures, name) {
			return
		}
		r.tests.Failures = append(r.tests.Failures, name)
		if len(r.failures) < maxMessages {
			r.failures = append(r.failures, work.TestFailure{Name: name, Message: r.message(message)})
		}
	}
}

// name makes a name fit to show and to compare. A checksum keeps long names apart that differ only past the cut.
func (r *Results) name(raw string) string {
	name := r.relative.Replace(strings.Join(strings.Fields(logs.Plain(r.secrets, raw)), " "))
	name = r.secrets.String(name)
	if len(name) > nameBytes {
		return fmt.Sprintf("%s%08x", logs.Cut(name, nameBytes), crc32.ChecksumIEEE([]byte(name)))
	}
	return name
}

func (r *Results) message(raw string) string {
	short := logs.Ends{Head: messageBytes, Tail: messageBytes}
	_, _ = io.WriteString(&short, r.secrets.String(r.relative.Replace(logs.Plain(r.secrets, raw))))
	return strings.TrimSpace(short.String())
}

func (r *Results) note(clause string) {
	if len(r.notes) < maxNotes && !slices.Contains(r.notes, clause) {
		r.notes = append(r.notes, clause)
	}
}

// incomplete notes why some tests may be missing.
func (r *Results) incomplete(format string, args ...any) {
	r.partial = true
	r.note(fmt.Sprintf(format, args...))
}

func (r *Results) overflow() { r.incomplete("only the first %d tests were read", maxTests) }

// join names a test within a group, which may have no name.
func join(group, name string) string {
	if group == "" {
		return name
	}
	return group + within + name
}

// transcript is what one test said, in pieces. It is masked as a whole before its middle is dropped, since a secret
// can lie across two pieces. The nil transcript is empty.
type transcript struct {
	kept   logs.Ends
	masked io.WriteCloser
}

func newTranscript(secrets *redact.Secrets) *transcript {
	t := &transcript{kept: logs.Ends{Head: 4 * messageBytes, Tail: 4 * messageBytes}}
	t.masked = secrets.Writer(&t.kept)
	return t
}

func (t *transcript) add(text string) { _, _ = io.WriteString(t.masked, text) }

func (t *transcript) close() string {
	if t == nil {
		return ""
	}
	_ = t.masked.Close()
	return t.kept.String()
}

// signBytes is how much of each end of a gate's output is searched for signs.
const signBytes = 32 << 10

//go:embed unbuilt.yml
var signsFile []byte

var signs = table.Of[table.Pattern](signsFile)

func (r *Results) showsUnbuilt() bool { return signs().MatchString(logs.Plain(nil, r.output.String())) }

// scriptFile matches the name under which a JavaScript runner reports on a whole file.
var scriptFile = regexp.MustCompile(`\.[cm]?[jt]sx?$`)

// lineBytes is how much of one line is read.
const lineBytes = 64 << 10

// Stream returns the writer for a gate's masked output. It passes that on to shown, with the events of
// `go test -json` turned into text. Writes never fail. Close ends the reading, and leaves shown open.
func (r *Results) Stream(shown io.Writer) io.WriteCloser {
	s := &stream{results: r, shown: shown, tap: tap{results: r}}
	s.golang = goTest{results: r, shown: &s.toShow, packages: map[string]*goPackage{}}
	s.lines = lines.Splitter{Longest: lineBytes, Each: s.read}
	return s
}

type stream struct {
	results *Results
	lines   lines.Splitter
	golang  goTest
	tap     tap
	// isEvent is true if the latest line was one of Go's.
	isEvent bool
	// toShow gathers the lines of one write.
	toShow bytes.Buffer
	shown  io.Writer
}

func (s *stream) Write(p []byte) (int, error) {
	_, _ = s.results.output.Write(p)
	_, _ = s.lines.Write(p)
	_, _ = s.toShow.WriteTo(s.shown)
	return len(p), nil
}

func (s *stream) read(piece lines.Piece) {
	line := piece.Text
	if piece.IsLine {
		s.isEvent = s.golang.event(line)
	}
	if !s.isEvent {
		s.toShow.Write(piece.Raw)
	}
	if s.isEvent || !piece.IsLine {
		return
	}
	// Before version 1.24, Go says this outside its events.
	if goUnbuilt(line) {
		s.results.unbuilt = true
	}
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = []byte(logs.Plain(nil, string(line)))
	}
	s.tap.line(bytes.TrimRight(line, " "))
}

func (s *stream) Close() error {
	s.lines.Close()
	s.golang.close()
	s.tap.close()
	_, _ = s.toShow.WriteTo(s.shown)
	return nil
}

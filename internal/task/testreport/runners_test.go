package testreport

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/text/redact"
	"salvage/internal/work"
)

var update = flag.Bool("update", false, "rewrite the golden file")

const secret = "tok_4fQz81LmXw0pRb7YhN2c"

// read gives the results of a failed gate whose output came in pieces of the given size.
func read(output string, piece int, reports ...string) work.GateRun {
	r := New(redact.New(secret), "/checkout")
	var shown strings.Builder
	stream := r.Stream(&shown)
	for p := range slices.Chunk([]byte(output), piece) {
		_, _ = stream.Write(p)
	}
	_ = stream.Close()
	for _, report := range reports {
		if err := r.readJUnit(strings.NewReader(report)); err != nil {
			r.note(err.Error())
		}
	}
	run := work.GateRun{Gate: work.Gate{Status: work.GateFailed}, Tail: shown.String()}
	r.Fill(&run)
	return run
}

// summary has a line for each test and each remark.
func summary(run work.GateRun) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(run.Cases)) {
		lines = append(lines, []string{"", "skip ", "pass ", "fail "}[run.Cases[name]]+name)
	}
	if run.Unbuilt {
		lines = append(lines, "unbuilt")
	}
	if run.CasesPartial {
		lines = append(lines, "partial")
	}
	return append(lines, run.ReportNotes...)
}

func recorded(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func recordings() (names []string) {
	paths, _ := filepath.Glob("testdata/*.[tx][xm][tl]")
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

// The recordings are what real runners gave, with the paths and the host's name replaced.
func TestRealRunners(t *testing.T) {
	var got strings.Builder
	for _, name := range recordings() {
		text := recorded(t, name)
		run := read("", 1, text)
		if strings.HasSuffix(name, ".txt") {
			run = read(text, len(text))
			if diff := cmp.Diff(run, read(text, 7)); diff != "" {
				t.Errorf("%s differs when it comes in pieces:\n%s", name, diff)
			}
		}
		fmt.Fprintf(&got, "== %s\n%s\n", name, strings.Join(summary(run), "\n"))
		if n := run.Tests; n != nil {
			fmt.Fprintf(&got, "%d passed, %d failed, %d skipped\n", n.Passed, n.Failed, n.Skipped)
		}
		for _, f := range run.Failures {
			lines := strings.Split(f.Message, "\n")
			fmt.Fprintf(&got, "%s: %q\n", f.Name, lines[:min(3, len(lines))])
		}
	}
	if *update {
		_ = os.WriteFile("testdata/results.golden", []byte(got.String()), 0o644)
	}
	if diff := cmp.Diff(recorded(t, "results.golden"), got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestTwoFormatsCountOnce(t *testing.T) {
	for output, report := range map[string]string{
		"go.txt": "gotestsum.xml", "node20.txt": "node20.xml", "node24.txt": "node24.xml",
		"vitest.txt": "vitest.xml", "vitest-flat.txt": "vitest.xml",
	} {
		alone, both := read(recorded(t, output), 512), read(recorded(t, output), 512, recorded(t, report))
		if diff := cmp.Diff(alone, both); diff != "" {
			t.Errorf("%s with %s:\n%s", output, report, diff)
		}
	}
}

func TestGoEventsAreShownAsText(t *testing.T) {
	tail := read("before\n"+recorded(t, "go.txt")+`{"other": 1}`, 100).Tail
	for _, want := range []string{
		"before\n", "undefined: Missing\n", "--- FAIL: TestFails\n    a_test.go:4: got 3, want 4\n", `{"other": 1}`,
	} {
		if !strings.Contains(tail, want) || strings.Contains(tail, "Action") || strings.Contains(tail, "chatter") {
			t.Errorf("want %q in:\n%s", want, tail)
		}
	}
}

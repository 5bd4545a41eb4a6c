package testreport

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"salvage/internal/text/redact"
	"salvage/internal/work"
)

func event(action, test, output string) string {
	line, _ := json.Marshal(goEvent{Action: action, Package: "p", Test: test, Output: output})
	return string(line) + "\n"
}

func TestOutput(t *testing.T) {
	const cutShort = "partial; the tests of p did not run to their end"
	for _, c := range [][2]string{
		{"ok  \tpkg\t0.1s\nok    Release notes\nok\nok then\nokay\nnot ok\n", ""},
		{"ok 1 file copied\nok 200\n1..5\n", ""},
		{"Bail out! of the boat\n}\n    # Subtest: x\n", ""},
		{"ok 1 - a\nnot ok 2 - b", "pass a; fail b"},
		{"ok - a\n", "pass a"},
		{"ok 1 a\nok 2 b\n", "pass a; pass b"},
		{"ok\nnot ok\n1..2\n", "pass test 1; fail test 2"},
		{"ok then\nok 1 - a\nok  \tpkg\t0.1s\nok 200\nok now\nnoise\nok 2 - b\n", "pass a; pass b"},
		{"1..2\r\n\x1b[32mok\x1b[0m 1 - a\r\n\x1b[1;31mnot ok 2 - b\x1b[0m\r\n", "pass a; fail b"},
		{"ok 1 - a # skip no\nnot ok 2 - b # TODO\n", "skip a; skip b"},
		{"ok 1 - c \\# skip\nok 2 - d #4 {", "pass c # skip; pass d #4 {"},
		{"ok 1 - a\nnot ok 2 - a\nok 3 - a # SKIP\n", "fail a"},
		{"1..1\nok 1 - a\n1..1\nok 1 - b\nok 1 - c\n1..1\n", "pass a; pass b; pass c"},
		{"1..3\nok 1 - a\n", "pass a; partial; the TAP output has 1 of the 3 tests that it planned"},
		{"1..3\nok 1 - a\nok 1 - b\nok 2 - c\n1..2",
			"pass a; pass b; pass c; partial; the TAP output has 1 of the 3 tests that it planned"},
		{"TAP version 14\nok 1 - a\n", "pass a; partial; the TAP output ends before its plan"},
		{"TAP version 14\n1..0 # SKIP all\n", ""},
		{"1..3\nok 1 - a\nBail out! no db\n", `pass a; partial; the TAP output ends with "Bail out! no db"`},
		{"TAP version 14\n    # Subtest: s\n    ok 1 - a\n    1..1\nok 1 - s\n1..1\n", "pass s; pass s > a"},
		{"# Subtest: s\n    ok 1 - a\nnot ok 1 - s\n", "fail s; pass s > a"},
		{"# Subtest: s\n    not ok 1 - a\n", "fail s > a; partial; the TAP output ends before its plan"},
		{"not ok 1 - a\n  ---\n  out: |\n    ok 1 - b\n    ...\n    Bail out!\n  ...\nok 2 - c\n", "fail a; pass c"},
		{"not ok 1 - a\n  ---\n  never: closed\nok 2 - b\n", "fail a; pass b"},
		{"not ok 1 - fixture.js\nok 2 - /checkout/t/a.t\n", "fail fixture.js; pass t/a.t"},
		{"not ok 1 - a\nCannot find module 'x'\n", "fail a"},
		{"ok 1 - a\nCannot find module 'x'\n", "pass a; unbuilt"},
		{"a.go:1:1: expected 3\n", ""},
		{"FAIL\tq [build failed]\n" + event("fail", "TestA", "") + event("fail", "", ""), "fail p > TestA; unbuilt"},
		{event("run", "TestA", "") + event("run", "TestB", "") + event("pause", "TestB", ""), "fail p > TestA; " + cutShort},
		{event("start", "", "") + `{"Action":"pass","Pack`, cutShort},
		{`{"Action":"start"}` + "\n" + `{"Action":"deploy","Package":"p"}` + "\n" + `{"Action":"output","Output":"x"}`, ""},
		{"{" + strings.Repeat("x", 3*lineBytes) + "\nok 1 - a\n", "pass a"},
	} {
		for _, piece := range []int{1, 1 << 20} {
			run := read(c[0], piece)
			if got := strings.Join(summary(run), "; "); got != c[1] {
				t.Errorf("%.200q in pieces of %d\n got %s\nwant %s", c[0], piece, got, c[1])
			}
			if !strings.Contains(c[0], "Action") && run.Tail != c[0] {
				t.Errorf("%.200q was shown as %.200q", c[0], run.Tail)
			}
		}
	}
}

func TestSecretsAreMaskedBeforeAnythingIsCut(t *testing.T) {
	coloured := secret[:9] + "\x1b[0m" + secret[9:]
	for _, cut := range []int{nameBytes, messageBytes, 4 * messageBytes} {
		pad, rest := strings.Repeat("x", cut-12), strings.Repeat("y", 10*messageBytes)
		run := read(event("run", "T", "")+event("output", "T", pad+secret[:12])+event("output", "T", secret[12:]+rest)+
			event("fail", "T", "")+"not ok 1 - "+pad+coloured+"\n", 100,
			`<testsuite><testcase name="`+pad+`&#116;`+secret[1:]+`"><failure>`+pad+coloured+rest+
				`</failure></testcase></testsuite>`)
		// The capture masks what is passed on unchanged.
		run.Tail = strings.ReplaceAll(run.Tail, coloured, "")
		if all := fmt.Sprint(run, run.Tests); strings.Contains(all, secret[:6]) {
			t.Errorf("a part of the secret shows at the cut of %d", cut)
		}
	}
}

func TestLimits(t *testing.T) {
	var output strings.Builder
	long := strings.Repeat("n", 2*nameBytes)
	for i := range 2 * maxNamed {
		fmt.Fprintf(&output, "not ok - %s%d\n# first\n# %s\n# last\n", long, i, strings.Repeat("m", 9000))
	}
	run := read(output.String(), 4096)
	message := run.Failures[0].Message
	if run.Tests.Failed != 2*maxNamed || len(run.Cases) != 2*maxNamed || len(run.Tests.Failures) != maxNamed ||
		len(run.Failures) != maxMessages || !strings.HasPrefix(message, "first") || !strings.HasSuffix(message, "last") {
		t.Errorf("%d cases, %d names, %d messages: %q", len(run.Cases), len(run.Tests.Failures), len(run.Failures), message)
	}
	wantFit(t, run)

	r := New(nil, "/checkout")
	for i := range maxTests + 1 {
		r.record(fmt.Sprint(i), work.TestPassed)
	}
	if len(r.cases) != maxTests || !r.partial {
		t.Errorf("%d tests were kept", len(r.cases))
	}
}

// wantFit checks what holds for any input.
func wantFit(t *testing.T, run work.GateRun) {
	t.Helper()
	fit := func(text string, limit int, allowed string) {
		unfit := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune(allowed, r) }
		if len(text) > limit || !utf8.ValidString(text) || strings.ContainsFunc(text, unfit) ||
			strings.Contains(text, secret) {
			t.Errorf("unfit to show: %q", text)
		}
	}
	for name := range run.Cases {
		fit(name, nameBytes+20, "")
	}
	for _, note := range run.ReportNotes {
		fit(note, 10*nameBytes, "")
	}
	for _, f := range run.Failures {
		fit(f.Message, 2*messageBytes+20, "\n\t")
		if run.Cases[f.Name] != work.TestFailed {
			t.Errorf("%q did not fail", f.Name)
		}
	}
	if (run.Tests == nil) != (len(run.Cases) == 0) || run.Tests != nil && run.Tests.Failures == nil {
		t.Errorf("tests %+v for cases %v", run.Tests, run.Cases)
	}
}

func FuzzResults(f *testing.F) {
	for _, name := range recordings() {
		f.Add(recorded(f, name), uint8(9))
	}
	f.Fuzz(func(t *testing.T, text string, piece uint8) {
		whole, inPieces := read(text, len(text)+1, text), read(text, int(piece)+1, text)
		wantFit(t, whole)
		if fmt.Sprint(summary(whole), whole.Tail) != fmt.Sprint(summary(inPieces), inPieces.Tail) {
			t.Errorf("whole: %q\nin pieces: %q", summary(whole), summary(inPieces))
		}
	})
}

func BenchmarkOtherOutput(b *testing.B) {
	for name, text := range map[string]string{
		"log": "2026-01-02 compiled internal/part/case.c in 12 ms\n", "short": "y\n", "endless": "x",
		"coloured": "\x1b[32mINFO\x1b[0m compiled internal/part/case.c in 12 ms\n",
		"json":     `{"level":"info","message":"compiled internal/part/case.c"}` + "\n",
		"ok":       "ok then, compiled internal/part/case.c in 12 ms\n",
	} {
		b.Run(name, func(b *testing.B) {
			piece := []byte(strings.Repeat(text, 32<<10/len(text)))
			stream := New(redact.New(secret), "/checkout").Stream(io.Discard)
			b.SetBytes(int64(len(piece)))
			for b.Loop() {
				_, _ = stream.Write(piece)
			}
		})
	}
}

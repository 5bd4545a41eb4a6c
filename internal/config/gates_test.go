package config

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Set before the flags are parsed, so that -rapid.seed can still try others.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

var wholeGates = []string{
	"go test ./...", "a; b", "a;", "a; \\\n  b", "a \\\n  --flag", "a &&\n  b", "a |\n  # why\n  b",
	"! grep -r TODO .", "echo '#' \"a\n# b\" c#d",
	"if a; then\n  b # why\n\nfi", "for f in *; do\n  a \"$f\"\ndone",
	"cat <<EOF\n# text\n\nEOF", "cat <<EOF\nEOF", "cat <<-'E' | a; b\n\tx\n\tE",
	"cat <<A <<B # why\n1\nA\n2\nB", "cd web && npm test", "CI=1 npm test",
	"export A=1; a", "serve & sleep 1; curl x", "a & wait $!", "(\n  cd x\n  a\n)",
	"[[ -f é ]]", "set -x; a",
}

func TestGatesSurviveAnyLayout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gates := rapid.SliceOfN(rapid.SampledFrom(wholeGates), 0, 8).Draw(t, "gates")
		var text strings.Builder
		for _, gate := range gates {
			before := rapid.SampledFrom([]string{"", "\n", "  ", "# note\n", "# off \\\n", "#\n\n\t"}).Draw(t, "before")
			text.WriteString(before + gate)
			if !strings.Contains(gate, "<<") {
				text.WriteString(rapid.SampledFrom([]string{"", " ", " # it's so; a ", "\t#"}).Draw(t, "after"))
			}
			text.WriteString("\n")
		}
		script := strings.ReplaceAll(text.String(), "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline"))
		if got, err := SplitGates(script); err != nil || !slices.Equal(got, gates) {
			t.Fatalf("%q gives %q, %v", script, got, err)
		}
	})
}

func TestACommentDoesNotContinueItsLine(t *testing.T) {
	if got, err := SplitGates("a # --off \\\nb"); err != nil || !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestGatesThatCannotJudgeAreRefused(t *testing.T) {
	for gate, remedy := range map[string]string{
		"cd web": "cd web && COMMAND", "cd web || exit 1": "&& COMMAND",
		"export CI=1": "export CI=1 && COMMAND", "A=1": "A=1 && COMMAND",
		"source env.sh": "source env.sh && COMMAND", ". env.sh; cd x": "own shell",
		"f() { a; }": "own shell", "set -euo pipefail": "remove the line",
		"npm test &": "always pass", "a; (b &)": "always pass",
		"a & b & wait": "always pass", "- npm test": "one command a line",
		"echo 'a": `"echo 'a" is not valid bash`, "if a; then b": "not valid bash",
	} {
		_, err := SplitGates("true\n\n" + gate + "\nfalse")
		wantError(t, err, "line 3: ", remedy)
	}
}

func FuzzSplitGates(f *testing.F) {
	for _, gate := range wholeGates {
		f.Add(gate + " # x\n" + gate)
	}
	f.Fuzz(func(t *testing.T, text string) {
		gates, _ := SplitGates(text)
		for _, gate := range gates {
			if strings.Trim(gate, " \t\n") == "" {
				t.Errorf("%q gives an empty gate, which would pass", text)
			}
		}
	})
}

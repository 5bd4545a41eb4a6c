package render

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

// The compiler cannot tell that a code has no words, or that its words name a field which is gone.
func TestEveryCodeHasItsWords(t *testing.T) {
	for group, of := range map[string]struct {
		pkg, kind string
		value     any
	}{
		"reasons": {"task/policy", "Reason", nil}, "endings": {"work", "Ending", "it"}, "verdicts": {"work", "Verdict", nil},
		"left-out": {"work", "LeftOutReason", nil}, "passes": {"work", "PassKind", nil},
		"why-pass": {"work", "PassKind", nil},
		"skips":    {"backlog/plan", "SkipReason", passedOver{}}, "halts": {"backlog/plan", "HaltReason", plan.Halt{}},
		"rounds-ended": {"backlog/plan", "RoundsEnd", work.Task{}}, "carries": {"work", "CarryKind", work.Carry{}},
	} {
		files, _ := filepath.Glob("../../" + of.pkg + "/*.go")
		var source []byte
		for _, file := range files {
			text, _ := os.ReadFile(file)
			source = append(source, text...)
		}
		codes := regexp.MustCompile(`(?m)^\t\w+ +`+of.kind+` = "(.+?)"`).FindAllSubmatch(source, -1)
		if len(codes) == 0 {
			t.Errorf("%s has no %s", of.pkg, of.kind)
		}
		for _, match := range codes {
			code := string(match[1])
			// The first two are worded with the attempt's number, and the last is never shown.
			if code == "next-attempt" || code == "attempt-begins" || code == "in-rescue" {
				continue
			}
			if said := Say(group, code, of.value); said == "" || strings.Contains(said, "could not render") {
				t.Errorf("words.yml: %s: %s says %q", group, code, said)
			}
		}
	}
}

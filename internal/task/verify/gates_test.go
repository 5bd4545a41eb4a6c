package verify

import (
	"strings"
	"testing"

	"salvage/internal/work"
)

func TestVerdict(t *testing.T) {
	for statuses, want := range map[string]work.Verdict{
		"": work.NotVerifiable, "passed passed": work.Green, "timed-out failed passed": work.Red,
		"passed could-not-run": work.CouldNotRun, "timed-out passed": work.CouldNotRun, "unheard-of": work.CouldNotRun,
	} {
		var gates []work.GateRun
		for status := range strings.FieldsSeq(statuses) {
			gates = append(gates, work.GateRun{Gate: work.Gate{Status: work.GateStatus(status)}})
		}
		if got := verdict(gates); got != want {
			t.Errorf("%q: %s, want %s", statuses, got, want)
		}
	}
}

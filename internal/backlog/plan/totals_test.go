package plan

import (
	"strings"
	"testing"

	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// add counts a task that ended as a word says.
func add(totals *Totals, word string) {
	r := work.Report{Facts: work.Facts{Outcome: work.Outcome(word)}}
	s := policy.State{Runs: policy.Runs{{Captured: true}}}
	switch word {
	case "rewound":
		r.Outcome, r.Rewound = work.Salvaged, &work.Rewind{}
	case "blocked":
		r.Outcome, r.Ending = work.Incomplete, work.Blocked
	case "no-provider":
		r.Outcome, s.Runs[0].Ending = work.Incomplete, work.ProviderError
	case "uncaptured":
		r.Outcome, s.Runs[0].Captured = work.Incomplete, false
	case "unpublished":
		r.Outcome, r.Delivery.Problems = work.Incomplete, []work.Problem{{Fatal: true}}
	case "refused":
		r.Outcome, s = work.Skipped, policy.State{Failure: policy.Stop{Reason: policy.SetupFailed}}
	case "cannot-start":
		totals.AddSkipped(work.Report{Facts: work.Facts{Outcome: work.Skipped}}, Skip{Reason: CannotStart})
		return
	}
	totals.Add(r, s)
}

func TestHaltingAndTheExitCode(t *testing.T) {
	for tasks, want := range map[string]struct {
		halt HaltReason
		code int
	}{
		"":                                {NotHalted, 0},
		"completed unchanged salvaged":    {NotHalted, 0},
		"incomplete salvaged incomplete":  {NotHalted, 1},
		"incomplete unchanged incomplete": {TooManyIncomplete, 1},
		"incomplete rewound incomplete":   {TooManyIncomplete, 1},
		"blocked blocked incomplete":      {NotHalted, 1},
		"no-provider":                     {ProviderFailed, 1},
		"uncaptured":                      {WorkUnsaved, 1},
		"unpublished completed":           {NotHalted, 3},
		"refused cannot-start":            {NotHalted, 2},
		"refused completed":               {NotHalted, 1},
	} {
		totals := Totals{HaltAfter: 2, FailOnIncomplete: true}
		for word := range strings.FieldsSeq(tasks) {
			add(&totals, word)
		}
		if halt, code := totals.Halt.Reason, totals.ExitCode(false); halt != want.halt || code != want.code {
			t.Errorf("%q: halt %v and exit code %v, want %v", tasks, halt, code, want)
		}
		if skipped := totals.Skip(Request{}, false, false).Reason == SweepHalted; skipped != (want.halt != NotHalted) {
			t.Errorf("%q: the next task is skipped: %t", tasks, skipped)
		}
	}
}

func TestAnIncompleteTaskMayPassButAnIdleCancelDoesNot(t *testing.T) {
	totals := Totals{HaltAfter: 3}
	if code := totals.ExitCode(true); code != work.ExitIncomplete {
		t.Errorf("cancelled before any task: %d", code)
	}
	add(&totals, "incomplete")
	if code := totals.ExitCode(true); code != work.ExitOK {
		t.Errorf("without fail_on_incomplete: %d", code)
	}
}

func TestTheWorstTask(t *testing.T) {
	for tasks, want := range map[string]work.Outcome{
		"": "", "unchanged completed refused": work.Completed, "salvaged incomplete completed": work.Incomplete,
	} {
		var totals Totals
		for word := range strings.FieldsSeq(tasks) {
			add(&totals, word)
		}
		if got := Worst(totals.Reports).Outcome; got != want {
			t.Errorf("%q: %q, want %q", tasks, got, want)
		}
	}
}

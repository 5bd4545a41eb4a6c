package render

import (
	"os"
	"slices"
	"strings"
	"testing"

	"salvage/internal/work"
)

func TestEveryEndingAndVerdictOpensHonestly(t *testing.T) {
	endings := []work.Ending{"", work.Finished, work.Failed, work.Truncated, work.Stalled, work.Looping, work.Ceiling,
		work.OverBudget, work.Cancelled, work.ProviderError, work.External}
	verdicts := []work.Verdict{
		work.Green, work.Red, work.CouldNotRun, work.NotVerifiable, work.Void, work.NoChanges, work.Unverified,
	}
	seen := map[string]bool{}
	for _, ending := range endings {
		for _, verdict := range verdicts {
			r := with(incomplete(), func(r *work.Report) { r.Ending, r.Verdict, r.Evidence.Verdict = ending, verdict, verdict })
			switch {
			case verdict == work.Green && ending == work.Finished:
				r = completed()
			case verdict == work.Green:
				r = with(salvaged(), func(r *work.Report) { r.Ending = ending })
			case verdict == work.NoChanges:
				r.Work, r.Evidence = work.Snapshot{Commit: baseSHA}, work.Evidence{Commit: baseSHA}
				if ending == work.Finished || ending == work.External {
					r.Outcome = work.Unchanged
				}
			}
			lead := strings.Split(Terminal(r, site), "\n")[:2]
			if seen[lead[0]] || !strings.HasPrefix(lead[1], "Next: ") ||
				strings.Contains(lead[0], "passed") != (verdict == work.Green) {
				t.Errorf("%s, %s opens with %q", ending, verdict, lead)
			}
			seen[lead[0]] = true
			comment := Comment(r, site)
			wantFetch := verdict != work.Green && verdict != work.NoChanges
			if strings.Contains(comment, "git fetch origin") != wantFetch {
				t.Errorf("%s, %s: a fetch command is wanted: %t\n%s", ending, verdict, wantFetch, comment)
			}
			all := comment + Draft(r, site) + Terminal(r, work.RunLinks{}) + Verification(r.Evidence, site) +
				Summary([]work.Report{r}, site, "")
			if strings.Contains(all, "could not render") || strings.Contains(all, "<no value>") ||
				strings.Contains(all, "\n\n\n") {
				t.Errorf("%s, %s:\n%s", ending, verdict, all)
			}
		}
	}
}

func TestFirstLineNeverClaimsWhatIsUnknown(t *testing.T) {
	for want, r := range map[string]work.Report{
		"Incomplete. The run was cancelled.\n": {
			Base:  baseSHA,
			Facts: work.Facts{Outcome: work.Incomplete, Ending: work.Cancelled, Verdict: work.Unverified},
		},
		"Incomplete. The agent did not get to the task, and 1 of 2 gates failed on the base.\n": {
			Base:    baseSHA,
			Facts:   work.Facts{Outcome: work.Incomplete},
			Details: work.Details{Evidence: work.Evidence{Commit: baseSHA, Verdict: work.Red, Gates: redGates()}},
		},
		"Next: the work is in no ref and no bundle.": with(incomplete(), func(r *work.Report) { r.Ref = "" }),
		"all that it changed had to be left out": with(unchanged(), func(r *work.Report) {
			r.Work.LeftOut = []work.LeftOut{{Path: ".env", Reason: work.LeftSecret}}
		}),
		"is not known to pass the base's own: a gate could not run": with(completed(), func(r *work.Report) {
			r.Evidence.BaseTests = &work.Evidence{Verdict: work.CouldNotRun}
		}),
	} {
		if got := Terminal(r, site); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestOnlyACompletedDraftClosesItsIssue(t *testing.T) {
	onPull := with(completed(), func(r *work.Report) { r.IssueIsPull = true })
	if !strings.Contains(Draft(completed(), site), "\nCloses #12.") {
		t.Error("a completed draft does not close its issue")
	}
	for _, r := range []work.Report{salvaged(), rewound(), onPull} {
		if got := Draft(r, site); strings.Contains(got, "Closes") || !strings.Contains(got, "Refers to #12") {
			t.Errorf("should only refer to its issue:\n%s", got)
		}
	}
	got := Comment(completed(), site)
	if strings.Contains(got, "Closes") || !strings.HasPrefix(got, Marker("fix-parser")+"\n") {
		t.Errorf("comment:\n%s", got)
	}
}

func TestFailingGateIsShownAmongVeryMany(t *testing.T) {
	r := incomplete()
	passes := slices.Repeat([]work.GateRun{gateRun("true", work.GatePassed, 0, 0, "")}, 500)
	r.Evidence.Gates = append(passes, r.Evidence.Gates...)
	if got := Comment(r, site); !strings.Contains(got, "TestQuoted") || !strings.Contains(got, "and 402 more") {
		t.Errorf("comment:\n%s", got)
	}
}

func TestStatus(t *testing.T) {
	for _, c := range []struct {
		evidence           work.Evidence
		state, description string
	}{
		{salvaged().Evidence, "success", "Both gates passed"},
		{testsChanged().Evidence, "success", "Both gates passed, but the work fails the base's own tests"},
		{incomplete().Evidence, "failure", "1 of 2 gates failed: go test ./..."},
		{work.Evidence{Verdict: work.Red, Gates: []work.GateRun{gateRun("echo 🎉 ✅\nfalse", work.GateFailed, 1, 0, "")}},
			"failure", "The gate failed: echo false"},
		{work.Evidence{Verdict: work.CouldNotRun, Detail: "npm was not found"},
			"error", "A gate could not run to the end: npm was not found"},
		{work.Evidence{Verdict: work.NotVerifiable}, "error", "There is no gate to run"},
		{work.Evidence{}, "pending", "The gates gave no verdict"},
	} {
		if state, description := Status(c.evidence); state != c.state || description != c.description {
			t.Errorf("got %s, %q; want %s, %q", state, description, c.state, c.description)
		}
	}
}

func TestTitles(t *testing.T) {
	for got, want := range map[string]string{
		Title(completed()):       "Fix quoted fields in the parser",
		Title(salvaged()):        "Fix quoted fields in the parser (salvaged)",
		Title(rewound()):         "Fix quoted fields in the parser (partial)",
		IssueTitle(incomplete()): "Incomplete task: Fix quoted fields in the parser",
		Title(skipped()):         "bump-deps",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheNoteIsDocumentedWordForWord(t *testing.T) {
	page, err := os.ReadFile("../../../docs/task-files.md")
	if err != nil {
		t.Fatal(err)
	}
	const task = "  Anything, *as it is*: @me, #1.\n"
	prompt := Prompt(PromptData{
		Task:     work.Task{Prompt: task, Gates: []string{"npm run lint", "npm test"}},
		DoneFile: "/path/to/done", BlockedFile: "/path/to/blocked",
	})
	note, verbatim := strings.CutPrefix(prompt, task)
	if !verbatim || !strings.Contains(string(page), strings.TrimSpace(note)) {
		t.Errorf("the prompt is not the task and then the documented note:\n%s", note)
	}
}

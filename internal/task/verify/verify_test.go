package verify_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"salvage/internal/machine/workspace"
	"salvage/internal/task/verify"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

const (
	runTest   = "sh tests/answer_test.sh"
	gitCommit = "git -c user.name=A -c user.email=a@localhost commit -q --allow-empty -m more"
)

var mended = files{"answer": "new\n"}

func TestTheVerdictOfRealGates(t *testing.T) {
	f := newFixture(t, true, mended)
	for _, c := range []struct {
		gates            []string
		verdict          work.Verdict
		statuses, detail string
	}{
		{nil, work.NotVerifiable, "", ""},
		{[]string{runTest, "touch untracked"}, work.Green, "passed passed", ""},
		{[]string{"false | true", "no-such-program", runTest}, work.Red, "failed could-not-run passed", ""},
		{[]string{"no-such-program", runTest}, work.CouldNotRun, "could-not-run passed", ""},
		{[]string{"echo other > answer", "echo new > answer"}, work.Void, "passed passed", "answer"},
		{[]string{"rm answer; false"}, work.Void, "failed", "answer"},
		{[]string{gitCommit}, work.Void, "passed", "HEAD"},
		{[]string{"git checkout -qb other"}, work.Void, "passed", "salvage/fix"},
		{[]string{runTest + " && test ! -e untracked"}, work.Green, "passed", ""},
	} {
		e := f.verify(c.gates...)
		if e.Commit != f.work.Commit || e.Verdict != c.verdict || statuses(e) != c.statuses ||
			!strings.Contains(e.Detail, c.detail) {
			t.Errorf("%q: %+v, want %s, %q, %q", c.gates, e, c.verdict, c.statuses, c.detail)
		}
	}
}

func TestAGateThatTimesOutIsNotRed(t *testing.T) {
	f := newFixture(t, false, mended)
	f.work.Task.Limits.Verify = 20 * time.Millisecond
	if e := f.verify("sleep 600"); e.Verdict != work.CouldNotRun || statuses(e) != "timed-out" {
		t.Errorf("%+v", e)
	}
}

func TestTheDeadlineLeavesWorkUnverifiedUnlessAGateWasRed(t *testing.T) {
	for first, want := range map[string]work.Verdict{"true": work.Unverified, "false": work.Red} {
		t.Run(first, func(t *testing.T) {
			f := newFixture(t, true, mended)
			f.work.Commit = f.work.Base
			f.work.Task.Policy.BaseCheck = work.BaseReport
			var e work.Evidence
			// The deadline must fall in the second gate, however slow the machine is.
			for allowed := time.Second; len(e.Gates) == 0; allowed *= 2 {
				f.By = time.Now().Add(allowed)
				e = f.verify(first, "sleep 600", "echo late >> $NOTES")
			}
			if e.Verdict != want || len(e.Gates) != 1 || f.noted() != "" {
				t.Errorf("%+v, notes %q, want %s from one gate", e, f.noted(), want)
			}
			if known := f.KnownBase(f.work.Task, f.work.Base); known != nil {
				t.Errorf("a base check that was cut short is kept: %+v", known)
			}
		})
	}
}

func TestNothingStartsAfterTheDeadline(t *testing.T) {
	f := newFixture(t, true, mended)
	f.By = time.Now().Add(-time.Second)
	for _, setup := range []string{"", "echo setup >> $NOTES"} {
		f.Setup = setup
		if e := f.verify("echo gate >> $NOTES"); e.Verdict != work.Unverified || e.Detail == "" || f.noted() != "" {
			t.Errorf("setup %q: %+v, notes %q", setup, e, f.noted())
		}
	}
}

func TestACancelGivesNoVerdict(t *testing.T) {
	f := newFixture(t, true, mended)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	logFile := f.LogFile
	f.LogFile = func(task work.Task, what string) string {
		if what == "gate-2" {
			cancel()
		}
		return logFile(task, what)
	}
	f.work.Task.Gates = []string{"true", "true"}
	if e, err := f.Verify(ctx, f.work); !errors.Is(err, context.Canceled) || e.Verdict != "" {
		t.Errorf("%+v, %v", e, err)
	}
}

func TestNoGateRunsAfterSetupHasFailed(t *testing.T) {
	f := newFixture(t, false, mended)
	f.Setup = "echo first; echo no space for " + secret + "; exit 7"
	e := f.verify("echo gate >> $NOTES")
	if !e.SetupFailed() || e.Commit != f.work.Commit || f.noted() != "" {
		t.Errorf("%+v, notes %q", e, f.noted())
	}
	if !strings.Contains(e.Detail, "7") || !strings.Contains(e.Detail, "no space for ***") {
		t.Errorf("the detail %q lacks the exit code or the last line, masked", e.Detail)
	}
	tree, setup, err := f.Restore(t.Context(), f.work)
	setup.Stop()
	if err != nil || tree != nil || setup.Failure == nil || setup.Failure.Detail != e.Detail {
		t.Errorf("Restore: %v, %+v, %v", tree, setup, err)
	}
}

func TestCleanVerifyHasWhatSetupMakesButNotWhatEarlierStepsInstalled(t *testing.T) {
	f := newFixture(t, true, mended)
	f.user.Write(files{"cache/installed": ""})
	f.Setup, f.work.Ignored = "touch made", []string{"cache/"}
	gates := []string{"test -e made", "test -e cache/installed"}
	if e := f.verify(gates...); statuses(e) != "passed passed" || warnings(e) != "ignored-files" {
		t.Errorf("in place: %+v", e)
	}
	f.work.Task.Policy.CleanVerify = work.On
	for way, e := range map[string]work.Evidence{"Verify": f.verify(gates...), "VerifyIn": f.verifyIn(f.work.Commit)} {
		if statuses(e) != "passed failed" || warnings(e) != "" {
			t.Errorf("%s: %+v", way, e)
		}
	}
}

func TestBothWaysInGiveTheSameWarnings(t *testing.T) {
	weakened := files{"tests/answer_test.sh": "true\n"}
	for name, c := range map[string]struct {
		changes            files
		gate               string
		verdict, baseTests work.Verdict
		warnings           string
	}{
		"a red base":     {mended, runTest, work.Green, "", "base-red"},
		"a green base":   {mended, "true", work.Green, "", "base-green"},
		"a new test":     {files{"tests/more_test.sh": "true\n"}, "true", work.Green, "", ""},
		"a broken base":  {mended, "grep -q old answer", work.Red, "", ""},
		"a weaker test":  {weakened, runTest, work.Green, work.Red, "tests-changed base-red"},
		"red regardless": {weakened, "false", work.Red, "", "tests-changed base-red"},
	} {
		for _, way := range []string{"Verify", "VerifyIn"} {
			t.Run(name+"/"+way, func(t *testing.T) {
				slow.Except(t, name, "a red base", "a weaker test")
				f := newFixture(t, true, c.changes)
				f.work.Task.Gates, f.work.Task.Policy.BaseCheck = []string{c.gate}, work.BaseReport
				f.work.Ignored = []string{"cache/"}
				var e work.Evidence
				if way == "Verify" {
					e = f.verify(c.gate)
				} else {
					if base := f.verifyIn(f.work.Base); warnings(base) != "" {
						t.Errorf("the base has warnings: %+v", base)
					}
					e = f.verifyIn(f.work.Commit)
				}
				var baseTests work.Verdict
				if e.BaseTests != nil {
					baseTests = e.BaseTests.Verdict
				}
				want := strings.TrimSpace(c.warnings + " ignored-files")
				if e.Verdict != c.verdict || baseTests != c.baseTests || warnings(e) != want {
					t.Errorf("%+v, with the base's tests %q; want %s, %q, %q", e, baseTests, c.verdict, c.baseTests, want)
				}
				if head := f.user.Git("rev-parse", "HEAD"); head != f.work.Commit || f.user.Git("status", "-s") != "" {
					t.Errorf("the worktree is left at %s, with %q", head, f.user.Git("status", "-s"))
				}
			})
		}
	}
}

func TestTheBaseIsCheckedOnceAndOnlyIfAsked(t *testing.T) {
	f := newFixture(t, true, mended)
	for _, check := range []work.BaseCheck{work.BaseOff, work.BaseReport, work.BaseGreen, work.BaseOff} {
		f.work.Task.Policy.BaseCheck = check
		if e := f.verify("cat answer >> $NOTES"); (warnings(e) == "") != (check == work.BaseOff) {
			t.Errorf("base_check %s: %+v", check, e)
		}
	}
	if want := "new old new new new"; f.noted() != want {
		t.Errorf("the gate saw %q, want %q", f.noted(), want)
	}
}

func TestWhichTasksShareABaseCheck(t *testing.T) {
	task := work.Task{Name: "a", Gates: []string{"make", "test"}}
	for name, c := range map[string]struct {
		change func(*work.Task)
		shared bool
	}{
		"name and text":  {func(t *work.Task) { t.Name, t.Prompt, t.Hash = "b", "Other.", "1" }, true},
		"agent's limits": {func(t *work.Task) { t.Limits.Stall, t.Policy.Repairs = time.Hour, 3 }, true},
		"base_check":     {func(t *work.Task) { t.Policy.BaseCheck = work.BaseGreen }, true},
		"order of gates": {func(t *work.Task) { t.Gates = []string{"test", "make"} }, false},
		"gates joined":   {func(t *work.Task) { t.Gates = []string{"make test"} }, false},
		"verify_timeout": {func(t *work.Task) { t.Limits.Verify = time.Second }, false},
		"clean_verify":   {func(t *work.Task) { t.Policy.CleanVerify = work.On }, false},
	} {
		other := task
		c.change(&other)
		if shared := verify.BaseKey(task, "base") == verify.BaseKey(other, "base"); shared != c.shared {
			t.Errorf("%s: shared = %t", name, shared)
		}
	}
	if verify.BaseKey(task, "base") == verify.BaseKey(task, "other") {
		t.Error("two bases share a check")
	}
}

func TestWithoutAPermitNoCommandRuns(t *testing.T) {
	f := newFixture(t, true, mended)
	tree, setup, err := f.Restore(t.Context(), f.work)
	must(t, err)
	defer setup.Stop()
	f.work.Permit, f.work.Task.Gates = workspace.Permit{}, []string{"echo gate >> $NOTES"}
	f.Setup = "echo setup >> $NOTES"
	for _, clean := range []work.Switch{work.Off, work.On} {
		f.work.Task.Policy.CleanVerify = clean
		_, inTree := f.VerifyIn(t.Context(), f.work, tree)
		_, alone := f.Verify(t.Context(), f.work)
		_, setup, restored := f.Restore(t.Context(), f.work)
		setup.Stop()
		if inTree == nil || alone == nil || restored == nil || f.noted() != "" {
			t.Errorf("clean_verify %s: errors %v, %v, %v, notes %q", clean, inTree, alone, restored, f.noted())
		}
	}
}

func TestEvidenceHoldsNoSecret(t *testing.T) {
	f := newFixture(t, true, files{secret: "a\n"})
	f.work.Task.Policy.BaseCheck, f.work.Ignored = work.BaseReport, []string{"cache/" + secret}
	e := f.verify("echo " + secret + " && rm " + secret)
	text, err := json.Marshal([]any{e, f.KnownBase(f.work.Task, f.work.Base)})
	must(t, err)
	if e.Verdict != work.Void || warnings(e) != "base-red ignored-files" || strings.Contains(string(text), secret) {
		t.Errorf("%s", text)
	}
}

package verify

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"salvage/internal/work"
)

// passOf makes a pass of one gate from words: how it ended, and then name:status for tests, ~path for a file that
// setup changed, and any others for its output.
func passOf(words string) *pass {
	fields := strings.Fields(words)
	gate := work.GateRun{Gate: work.Gate{Command: "test"}, Cases: map[string]work.TestStatus{}}
	p := &pass{}
	switch fields[0] {
	case "late":
		return nil
	case "no-setup":
		return &pass{Evidence: work.Evidence{Verdict: work.CouldNotRun}, setup: &work.GateRun{Tail: "npm ci"}}
	case "green", "void":
		gate.Status = work.GatePassed
	case "red", "unbuilt", "cut":
		gate.Status, gate.ExitCode = work.GateFailed, 1
		gate.Unbuilt, gate.CasesPartial = fields[0] == "unbuilt", fields[0] == "cut"
	case "missing":
		gate.Status, gate.ExitCode = work.GateCouldNotRun, 127
	case "slow":
		gate.Status = work.GateTimedOut
	}
	statuses := map[string]work.TestStatus{"ok": work.TestPassed, "fail": work.TestFailed, "skip": work.TestSkipped}
	for _, word := range fields[1:] {
		if name, status, isTest := strings.Cut(word, ":"); isTest {
			gate.Cases[name], gate.Tests = statuses[status], &work.Tests{}
		} else if path, altered := strings.CutPrefix(word, "~"); altered {
			p.altered = append(p.altered, path)
		} else {
			gate.Tail += word + "\n"
		}
	}
	p.Gates = []work.GateRun{gate}
	p.Verdict = verdict(p.Gates)
	if fields[0] == "void" {
		p.Verdict = work.Void
	}
	return p
}

type example struct {
	change func(*facts)
	// base is the base check, if any. passes are "kind words" in the order in which they must be asked for.
	base   string
	passes []string
	want   string
}

func decideAll(t *testing.T, policy work.Policy, examples map[string]example) {
	for name, c := range examples {
		t.Run(name, func(t *testing.T) {
			f := facts{policy: policy, passes: map[work.PassKind]*pass{}}
			f.policy.BaseCheck = cmp.Or(policy.BaseCheck, work.BaseOff)
			if c.base != "" {
				f.base = passOf(c.base)
			}
			if c.change != nil {
				c.change(&f)
			}
			for _, given := range c.passes {
				want, words, _ := strings.Cut(given, " ")
				kind, soFar := next(f)
				if string(kind) != want {
					t.Fatalf("the next pass is %q, want %q", kind, want)
				}
				f.passes[kind] = passOf(words)
				if p := f.passes[kind]; p != nil {
					p.Fresh = kind != work.PassWorkspace && (soFar.Fresh || kind != work.PassProof && kind != work.PassBaseTests)
				}
			}
			kind, e := next(f)
			if got := describe(e); kind != "" || got != c.want {
				t.Errorf("the evidence is %q and the next pass %q, want %q and none", got, kind, c.want)
			}
		})
	}
}

func describe(e work.Evidence) string {
	words := []string{string(e.Verdict)}
	for _, w := range e.Warnings {
		words = append(words, string(w.Kind))
	}
	if e.SameOnBase {
		words = append(words, "as-base")
	}
	if e.Verdict == work.Red && e.Fresh {
		words = append(words, "saying", e.Gates[0].Tail)
	}
	if e.Proof.Detail != "prove is false" {
		words = append(append(words, string(e.Proof.Kind)), e.Proof.By...)
	}
	if e.Proof.Unbuilt {
		words = append(words, "unbuilt")
	}
	for _, kind := range e.Dropped {
		words = append(words, fmt.Sprint("-", kind))
	}
	return strings.Join(strings.Fields(strings.Join(append(words, e.Mended...), " ")), " ")
}

func passes(all ...string) []string { return all }

func TestASecondOpinion(t *testing.T) {
	earlierFiles := func(f *facts) { f.earlierFiles = true }
	greenThenRed := passes("workspace green", "fresh red one", "fresh-again red two")
	then := func(more ...string) []string { return append(greenThenRed[:3:3], more...) }
	decideAll(t, work.Policy{CleanVerify: work.Auto}, map[string]example{
		"both green": {passes: passes("workspace green", "fresh green"), want: "green"},
		"both red":   {passes: passes("workspace red", "fresh no-setup"), want: "red"},
		"a stale workspace": {
			passes: passes("workspace missing", "fresh green", "fresh-again green"), want: "green flaky",
		},
		"a flake": {passes: passes("workspace green", "fresh red", "fresh-again green"), want: "green flaky"},
		"green by chance": {
			passes: passes("workspace red", "fresh green", "fresh-again red x"), want: "red saying x",
		},
		"stale output":           {base: "green", passes: then("base-fresh green"), want: "red saying two"},
		"the base's setup fails": {base: "green", passes: then("base-fresh no-setup"), want: "green in-place"},
		"it fails there only":    {base: "green", passes: then("base-fresh red"), want: "green in-place"},
		"or with another code":   {base: "red", passes: then("base-fresh missing"), want: "green in-place"},
		"or in the work's words": {base: "red assertion", passes: then("base-fresh red two"), want: "green in-place"},
		"but not in other words": {
			base: "red assertion", passes: then("base-fresh red downloading"), want: "red saying two",
		},
		"nor with other timings": {base: "red 0.25s", passes: then("base-fresh red 12.5s"), want: "red saying two"},
		"an install, on trial":   {earlierFiles, "red", then("base-fresh red", "earlier-files green"), "green in-place"},
		"no install, on trial":   {earlierFiles, "red", then("base-fresh red", "earlier-files red"), "red saying two"},
		"with no base check":     {earlierFiles, "", then("base-fresh red x", "earlier-files green"), "green in-place"},
		"a void is not retried":  {passes: passes("workspace void"), want: "void"},
		"nor is a timeout":       {passes: passes("workspace slow"), want: "could-not-run"},
		"void only when fresh":   {passes: passes("workspace green", "fresh void", "base-fresh green"), want: "void"},
		"and so is the base": {
			passes: passes("workspace green", "fresh void", "base-fresh void"), want: "green in-place",
		},
		"no time for it":          {passes: passes("workspace green", "fresh late"), want: "green in-place -fresh"},
		"a rewind's red is final": {func(f *facts) { f.rewind = true }, "", passes("workspace red"), "red"},
		"the work breaks setup": {
			base: "green", passes: passes("workspace green", "fresh no-setup", "fresh-again no-setup", "base-fresh green"),
			want: "red saying npm ci",
		},
		"a base that is known to need the workspace": {
			change: func(f *facts) { f.passes[work.PassBaseFresh] = passOf("no-setup") },
			passes: passes("workspace green", "fresh no-setup"), want: "green in-place",
		},
		"setup mends a lockfile": {
			base: "green ~stamp", passes: passes("workspace green", "fresh green ~lock ~stamp", "base-fresh green"),
			want: "void lock",
		},
		"as it does on the base": {
			base: "green", passes: passes("workspace green", "fresh green ~lock", "base-fresh green ~lock"), want: "green",
		},
		"or did before the agent mended it": {
			base: "green", passes: passes("workspace green ~lock", "fresh green"), want: "green",
		},
	})
	decideAll(t, work.Policy{}, map[string]example{
		"clean_verify: false":    {passes: passes("workspace green"), want: "green"},
		"still sees the commit":  {base: "green", passes: passes("workspace green ~lock"), want: "void lock"},
		"clean_verify: true too": {func(f *facts) { f.policy.CleanVerify = work.On }, "", passes("fresh green"), "green"},
	})
}

func TestTheProof(t *testing.T) {
	tests := func(c testChanges) func(*facts) { return func(f *facts) { f.tests = c } }
	files := []string{"a_test.go"}
	adds, edits := tests(testChanges{files: files}), tests(testChanges{files: files, existing: true})
	green := func(cases string, more ...string) []string {
		return append(passes("workspace green "+cases, "fresh green "+cases), more...)
	}
	decideAll(t, work.Policy{CleanVerify: work.Auto, Prove: true}, map[string]example{
		"by a test":        {adds, "green a:ok", green("a:ok b:ok", "proof red a:ok b:fail"), "green proved b"},
		"by a gate":        {adds, "green", green("", "proof red"), "green proved test"},
		"by not building":  {adds, "green", green("b:ok", "proof unbuilt"), "green proved test unbuilt"},
		"by the base":      {nil, "red a:fail", green("a:ok", "base-fresh red a:fail"), "green proved a"},
		"always passing":   {adds, "green", green("b:ok", "proof green b:ok"), "green unproved"},
		"no test":          {nil, "green", green("", "base-fresh green"), "green untested"},
		"only tests":       {tests(testChanges{files: files, only: true}), "green", green(""), "green tests-only"},
		"an unsteady base": {nil, "green", green("", "base-fresh red"), "green unknown"},
		"cannot run":       {adds, "green", green("", "proof no-setup"), "green unknown"},
		"no time":          {adds, "green", green("", "proof late"), "green unknown -proof"},
		"inline tests":     {tests(testChanges{inline: true}), "green", green("", "base-fresh green"), "green unknown"},
		"flaky":            {adds, "", passes("workspace red", "fresh green", "fresh-again green"), "green flaky unknown"},
		"a failing test that the source now skips": {
			nil, "red a:fail", green("a:skip", "base-fresh red a:fail"), "green tests-gone unproved",
		},
		"a failing test is deleted, and another added": {
			edits, "red a:fail", green("b:ok", "base-tests red", "proof red b:fail"), "green tests-gone unproved",
		},
		"a passing test is renamed": {
			edits, "green a:ok", green("b:ok", "base-tests red", "proof red b:fail"), "green tests-gone proved b",
		},
		"the test script is emptied": {
			tests(testChanges{existing: true, mixed: true}), "red", green("", "base-tests red"), "green unknown",
		},
		"in place": {
			func(f *facts) { f.policy.CleanVerify = work.Off }, "red", passes("workspace green"), "green proved test",
		},
	})
}

func TestARedBase(t *testing.T) {
	const base = "red a:ok b:fail"
	both := func(words string) []string { return passes("workspace "+words, "fresh "+words) }
	severalCommands := func(f *facts) {
		f.base.Gates[0].Command = "go test -json && make lint"
		f.passes[work.PassWorkspace] = f.base
		f.policy.CleanVerify = work.Off
	}
	decideAll(t, work.Policy{CleanVerify: work.Auto, BaseCheck: work.BaseCompare}, map[string]example{
		"the same tests fail":   {nil, base, both("red a:ok b:fail c:ok"), "no-worse as-base"},
		"fewer do":              {nil, base + " c:fail", both("red a:ok b:fail c:ok"), "no-worse as-base"},
		"another does":          {nil, base, both("red a:ok b:fail c:fail"), "red"},
		"a passing one is gone": {nil, base, both("red b:fail"), "red as-base"},
		"or skipped":            {nil, base, both("red a:skip b:fail"), "red tests-gone as-base"},
		"something else broke":  {nil, base, both("unbuilt a:ok b:fail"), "red"},
		"a report is cut":       {nil, base, both("cut a:ok b:fail"), "red as-base"},
		"no test results":       {nil, "red boom", both("red boom"), "red as-base"},
		"other words":           {nil, "red boom", both("red bang"), "red"},
		"several commands":      {severalCommands, base, nil, "red as-base"},
		"only under compare":    {func(f *facts) { f.policy.BaseCheck = work.BaseReport }, base, both(base), "red as-base"},
		"in a rescue":           {nil, "", passes("workspace "+base, "base-fresh "+base, "fresh "+base), "no-worse as-base"},
		"worse in a fresh checkout": {
			nil, base, passes("workspace "+base, "fresh red a:fail b:fail", "fresh-again red a:fail b:fail", "base-fresh "+base),
			"red saying",
		},
	})
}

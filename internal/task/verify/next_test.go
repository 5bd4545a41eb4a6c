package verify

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"salvage/internal/task/testpaths"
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
					inVerdictsCheckout := kind == work.PassProof || kind == work.PassProofAgain || kind == work.PassBaseTests
					p.Fresh = kind != work.PassWorkspace && (soFar.Fresh || !inVerdictsCheckout)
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

func TestTheOrderOfPasses(t *testing.T) {
	earlierFiles := func(f *facts) { f.earlierFiles = true }
	then := func(more ...string) []string {
		return append(passes("fresh red one", "workspace green", "fresh-again red two"), more...)
	}
	decideAll(t, work.Policy{CleanVerify: work.Auto}, map[string]example{
		"green is green":           {passes: passes("fresh green"), want: "green"},
		"both red":                 {passes: passes("fresh red new", "workspace red stale"), want: "red saying new"},
		"and one lacks an install": {earlierFiles, "", passes("fresh red no-module", "workspace red"), "red"},
		"or cannot be set up":      {passes: passes("fresh no-setup", "workspace red"), want: "red"},
		"a flake": {
			passes: passes("fresh red", "workspace green", "fresh-again green"), want: "green flaky",
		},
		"stale output":           {base: "green", passes: then("base-fresh green"), want: "red saying two"},
		"the base's setup fails": {base: "green", passes: then("base-fresh no-setup"), want: "green in-place"},
		"it fails there only":    {base: "green", passes: then("base-fresh red"), want: "green in-place"},
		"or with another code":   {base: "red", passes: then("base-fresh missing"), want: "green in-place"},
		"or in the work's words": {base: "red assertion", passes: then("base-fresh red two"), want: "green in-place"},
		"but not in other words": {nil, "red assertion", then("base-fresh red downloading"), "red saying two"},
		"nor with other timings": {base: "red 0.25s", passes: then("base-fresh red 12.5s"), want: "red saying two"},
		"an install, on trial":   {earlierFiles, "red", then("base-fresh red", "earlier-files green"), "green in-place"},
		"one that is first used": {
			earlierFiles, "green", then("base-fresh green", "earlier-files green"), "green in-place",
		},
		"no install, on trial":  {earlierFiles, "red", then("base-fresh red", "earlier-files red"), "red saying two"},
		"with no base check":    {earlierFiles, "", then("base-fresh red x", "earlier-files green"), "green in-place"},
		"a void is not retried": {passes: passes("fresh void"), want: "void"},
		"nor is a timeout":      {passes: passes("fresh slow"), want: "could-not-run"},
		"void only when fresh":  {earlierFiles, "", passes("fresh void", "workspace green", "base-fresh green"), "void"},
		"and so is the base": {
			earlierFiles, "", passes("fresh void", "workspace green", "base-fresh void"), "green in-place",
		},
		"no time to explain":      {passes: passes("fresh red", "workspace late"), want: "red saying -workspace"},
		"nor to try the installs": {earlierFiles, "", passes("fresh red", "workspace late"), "unverified -workspace"},
		"a rewind's red is final": {func(f *facts) { f.rewind = true }, "", passes("fresh red"), "red saying"},
		"the work breaks setup": {
			base: "green", passes: passes("fresh no-setup", "workspace green", "fresh-again no-setup", "base-fresh green"),
			want: "red saying npm ci",
		},
		"a base that is known to need the workspace": {
			change: func(f *facts) { f.passes[work.PassBaseFresh] = passOf("no-setup") },
			passes: passes("fresh no-setup", "workspace green"), want: "green in-place",
		},
		"setup mends a lockfile": {
			base: "green ~stamp", passes: passes("fresh green ~lock ~stamp", "base-fresh green"), want: "void lock",
		},
		"as it does on the base": {nil, "green", passes("fresh green ~lock", "base-fresh green ~lock"), "green"},
	})
	decideAll(t, work.Policy{}, map[string]example{
		"clean_verify: false":    {passes: passes("workspace green"), want: "green"},
		"still sees the commit":  {base: "green", passes: passes("workspace green ~lock"), want: "void lock"},
		"clean_verify: true too": {func(f *facts) { f.policy.CleanVerify = work.On }, "", passes("fresh red"), "red saying"},
	})
}

func TestTheProof(t *testing.T) {
	tests := func(c testChanges) func(*facts) { return func(f *facts) { f.tests = c } }
	files, library := []string{"a_test.go"}, testpaths.Split{Support: []string{"go.mod"}}
	adds, edits := tests(testChanges{files: files}), tests(testChanges{files: files, existing: true})
	supported := tests(testChanges{files: files, Split: library})
	draws := tests(testChanges{files: files, Split: testpaths.Split{TestText: "if rand.Intn(2) == 0 {"}})
	green := func(cases string, more ...string) []string { return append(passes("fresh green "+cases), more...) }
	const old, both = "green a:ok", "a:ok b:ok"
	decideAll(t, work.Policy{CleanVerify: work.Auto, Prove: true}, map[string]example{
		"by a test":            {adds, old, green(both, "proof red a:ok b:fail"), "green proved b"},
		"by a silent gate":     {adds, "green", green("", "proof red"), "green proved test"},
		"by one that names it": {adds, "green", green("", "proof red a_test.go"), "green proved test"},
		"by not building":      {adds, old, green(both, "proof unbuilt ./a_test.go"), "green proved test unbuilt"},
		"by the base":          {nil, "red a:fail", green("a:ok", "proof red a:fail"), "green proved a"},
		"by the base's gate":   {nil, "red boom", green("", "proof red boom"), "green proved test"},
		"by a changed test": {
			edits, old, green("a:ok", "base-tests red", "proof red a:fail", "proof-again red a:fail"), "green proved a",
		},
		"always passing": {adds, "green", green("b:ok", "proof green b:ok"), "green unproved"},
		"no test":        {nil, "green", green(""), "green untested"},
		"only tests":     {tests(testChanges{files: files, only: true}), "green", green(""), "green tests-only"},
		"no source":      {tests(testChanges{noSource: true}), "red", green(""), "green unproved"},
		"cannot run":     {adds, "green", green("", "proof no-setup"), "green unknown"},
		"no time":        {adds, "green", green("", "proof late"), "green unknown -proof"},
		"inline tests":   {tests(testChanges{inline: true}), "green", green(""), "green unknown"},
		"flaky":          {adds, "", passes("fresh red", "workspace green", "fresh-again green"), "green flaky unknown"},

		"an old test, by chance": {
			adds, old, green(both, "proof red a:fail b:ok", "proof-again green "+both), "green unproved",
		},
		"and a new one for cause": {adds, old, green(both, "proof red a:fail b:fail"), "green proved b"},
		"a new one, by chance":    {draws, old, green(both, "proof red b:fail", "proof-again green "+both), "green unproved"},
		"a gate, by chance":       {adds, "green", green("", "proof red port-in-use", "proof-again green"), "green unproved"},
		"a gate, twice": {
			adds, "green", green("", "proof red wrong", "proof-again red wrong"), "green proved test",
		},
		"no time to tell": {
			adds, "green", green("", "proof red x", "proof-again late"), "green unknown -proof-again",
		},
		"the base, by chance":     {nil, "red", green("", "proof green"), "green unproved"},
		"each time another test":  {nil, "red a:fail b:ok", green(both, "proof red a:ok b:fail"), "green unproved"},
		"a threshold":             {adds, old, green(both, "proof red "+both+" coverage"), "green unproved"},
		"old source, new library": {supported, "green", green("", "proof unbuilt", "proof-again green"), "green unproved"},
		"with no base check":      {nil, "", green("", "proof red", "proof-again red"), "green proved test"},

		"a failing test that the source now skips": {nil, "red a:fail", green("a:skip"), "green tests-gone unproved"},
		"a failing test is deleted, and another added": {
			edits, "red a:fail", green("b:ok", "base-tests red"), "green tests-gone unproved",
		},
		"a passing test is renamed": {
			edits, old, green("b:ok", "base-tests red", "proof red b:fail"), "green tests-gone proved b",
		},
		"the test script is emptied": {
			tests(testChanges{existing: true, mixed: true}), "red", green("", "base-tests red"), "green unknown",
		},
		"in place": {
			func(f *facts) { f.policy.CleanVerify = work.Off }, "red", passes("workspace green", "proof red"),
			"green proved test",
		},
	})
}

func TestTheEvidenceNamesTheTestsOnBothSidesOfTheChange(t *testing.T) {
	for _, without := range []string{"red a:ok b:fail", "unbuilt a_test.go"} {
		_, e := next(facts{
			policy: work.Policy{CleanVerify: work.Auto, Prove: true}, base: passOf("green a:ok"),
			tests:  testChanges{files: []string{"a_test.go"}},
			passes: map[work.PassKind]*pass{work.PassFresh: passOf("green a:ok b:ok c:skip"), work.PassProof: passOf(without)},
		})
		if got := fmt.Sprint(e.Proof.Tests, e.Passed()); got != "[b] [a b]" {
			t.Errorf("after %q: %s", without, got)
		}
	}
}

func TestARedBase(t *testing.T) {
	const base = "red a:ok b:fail"
	both := func(words string) []string { return passes("fresh "+words, "workspace "+words) }
	severalCommands := func(f *facts) {
		f.base.Gates[0].Command = "go test -json && make lint"
		f.passes[work.PassWorkspace] = f.base
		f.policy.CleanVerify = work.Off
	}
	decideAll(t, work.Policy{CleanVerify: work.Auto, BaseCheck: work.BaseCompare}, map[string]example{
		"the same tests fail":   {nil, base, passes("fresh red a:ok b:fail c:ok"), "no-worse as-base"},
		"fewer do":              {nil, base + " c:fail", passes("fresh red a:ok b:fail c:ok"), "no-worse as-base"},
		"another does":          {nil, base, both("red a:ok b:fail c:fail"), "red saying"},
		"a passing one is gone": {nil, base, both("red b:fail"), "red as-base saying"},
		"or skipped":            {nil, base, both("red a:skip b:fail"), "red tests-gone as-base saying"},
		"something else broke":  {nil, base, both("unbuilt a:ok b:fail"), "red saying"},
		"a report is cut":       {nil, base, both("cut a:ok b:fail"), "red as-base saying"},
		"no test results":       {nil, "red boom", both("red boom"), "red as-base saying boom"},
		"other words":           {nil, "red boom", both("red bang"), "red saying bang"},
		"several commands":      {severalCommands, base, nil, "red as-base"},
		"only under compare": {
			func(f *facts) { f.policy.BaseCheck = work.BaseReport }, base, both(base), "red as-base saying",
		},
		"in a rescue": {nil, "", passes("fresh "+base, "base-fresh "+base), "no-worse as-base"},
		"worse in a fresh checkout": {
			nil, base, passes("fresh red a:fail b:fail", "workspace "+base, "fresh-again red a:fail b:fail", "base-fresh "+base),
			"red saying",
		},
	})
}

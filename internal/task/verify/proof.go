package verify

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// These bound the names in a proof.
const (
	mostProvedBy = 20
	mostTests    = 1000
)

// proof says what the tests show about green work. In doubt it is never proved.
func (r *reading) proof(e work.Evidence) work.Proof {
	unknown := func(why string) work.Proof { return work.Proof{Kind: work.ProofUnknown, Detail: why} }
	unproved := func(why string) work.Proof { return work.Proof{Kind: work.Unproved, Detail: why} }
	base, hasTests := r.knownBase(), len(r.tests.files) > 0
	untested := work.Proof{Kind: work.Untested}
	if r.tests.inline {
		untested = unknown("the new tests lie inside source files, so they cannot be run without the change")
	}
	switch dropped := gone(e, base, work.TestFailed); {
	case !r.policy.Prove:
		return unknown("prove is false")
	case r.tests.only:
		return work.Proof{Kind: work.TestsOnly}
	case work.WarnFlaky.In(e.Warnings):
		return unknown("the gates are flaky")
	case r.tests.mixed && (e.BaseTests == nil || e.BaseTests.Verdict != work.Green):
		return unknown("the work changed tests, or how they run, inside a file that holds more than tests")
	case !hasTests && base != nil && base.Verdict == work.Green:
		return untested
	case len(dropped) > 0:
		return unproved("what failed on the base no longer runs: " + spell.Few(dropped))
	case r.tests.noSource:
		return unproved("the work changes no source, only tests, dependencies, samples or what the gates allow")
	}

	without := r.get(work.PassProof)
	switch {
	case without == nil:
		return unknown("there was no time for it")
	case without.Verdict != work.Green && without.Verdict != work.Red:
		return unknown("without the change, the gates could not run to a verdict")
	case without.Verdict == work.Red:
		return r.provedBy(e, without)
	case hasTests:
		return work.Proof{Kind: work.Unproved}
	case base == nil || base.Verdict != work.Red:
		return untested
	}
	return unproved("what failed on the base passes without the change to the source")
}

// A failure is a test that fails without the change and passes with it, or a gate that names no test.
type failure struct {
	gate int
	test string
	// sure says that it is known to be the work's own test, or one that failed on the base too. Any other failure may be
	// chance, and counts only if it happens again.
	sure bool
}

// provedBy looks for a cause among what failed without the change.
func (r *reading) provedBy(with work.Evidence, without *pass) work.Proof {
	var failures []failure
	for i := range without.Gates {
		failures = append(failures, r.failuresOf(i, with, without.Gates[i])...)
	}
	if len(failures) == 0 {
		return work.Proof{Kind: work.Unproved, Detail: "what fails without the change is no test that it makes pass"}
	}
	hasSureTest := slices.ContainsFunc(failures, func(f failure) bool { return f.sure && f.test != "" })
	if !slices.ContainsFunc(failures, func(f failure) bool { return f.sure }) {
		again := r.get(work.PassProofAgain)
		if again == nil {
			return work.Proof{Kind: work.ProofUnknown, Detail: "there was no time to rule out chance"}
		}
		failures = slices.DeleteFunc(failures, func(f failure) bool { return !r.failsAgain(f, again) })
	} else if !hasSureTest || !r.tests.existing { // else the other tests are likely those that the work changed
		failures = slices.DeleteFunc(failures, func(f failure) bool { return !f.sure })
	}

	proof, unbuilt := work.Proof{Kind: work.Proved}, true
	var gates, notBuilt []string
	for _, f := range failures {
		if gate := without.Gates[f.gate]; f.test != "" {
			proof.Tests = append(proof.Tests, f.test)
		} else {
			gates, unbuilt = append(gates, gate.Command), unbuilt && gate.Unbuilt
			notBuilt = append(notBuilt, r.newTests(f.gate, with, gate)...)
		}
	}
	proof.By = proof.Tests[:min(len(proof.Tests), mostProvedBy)]
	switch {
	case len(failures) == 0:
		return work.Proof{Kind: work.Unproved, Detail: "what failed without the change passed on a second try"}
	case len(proof.Tests) == 0:
		proof.By, proof.ByGates, proof.Unbuilt, proof.Tests = gates, true, unbuilt, notBuilt
	}
	proof.Tests = proof.Tests[:min(len(proof.Tests), mostTests)]
	return proof
}

// drawsLots matches a test that may itself fail by chance.
var drawsLots = regexp.MustCompile(`(?i)random|\brand\b|\bsleep\b|\$\$|date \+`)

// failuresOf returns what in one gate could be a cause.
func (r *reading) failuresOf(i int, with work.Evidence, gate work.GateRun) (all []failure) {
	if gate.Status != work.GateFailed {
		return nil
	}
	baseRan, onBase := sameGates(with, r.knownBase()), work.GateRun{}
	if baseRan {
		onBase = r.knownBase().Gates[i]
	}
	// With no test of its own, the work can only mend what failed on the base.
	mayBeWorks := len(r.tests.files) > 0 || !baseRan
	steadyTests := len(r.tests.files) > 0 && !drawsLots.MatchString(r.tests.TestText)
	for _, name := range failed(gate) {
		failedOnBase, isNew := onBase.Cases[name] == work.TestFailed, baseRan && onBase.Cases[name] != work.TestPassed
		if with.Gates[i].Cases[name] == work.TestPassed && (failedOnBase || mayBeWorks) {
			all = append(all, failure{i, name, failedOnBase || isNew && steadyTests})
		}
	}
	// A gate that names its tests, and fails though none of them does, has missed a threshold or the like.
	namesOwnTest, saysNothing := r.readOutput(with.Gates[i], gate)
	hidesTests := gate.Tests == nil || gate.Unbuilt || with.Gates[i].CasesPartial || namesOwnTest && len(failed(gate)) == 0
	failedOnBase := onBase.Status == work.GateFailed && r.sameWay(onBase, gate)
	if hidesTests && (mayBeWorks || onBase.Status == work.GateFailed) {
		// The work's dependencies and settings may not fit the old source, so it must fail without those too.
		isWorks := steadyTests && (namesOwnTest || saysNothing) && len(r.tests.Support) == 0
		all = append(all, failure{i, "", failedOnBase || isWorks})
	}
	return all
}

// readOutput looks at the lines that a gate prints only without the change: whether one names a file of the work's
// tests or quotes it, and whether there are none.
func (r *reading) readOutput(with, without work.GateRun) (namesOwnTest, saysNothing bool) {
	usual, testText := r.lines(with), steady(r.tests.TestText)
	news := slices.DeleteFunc(r.lines(without), func(l string) bool { return l == "" || slices.Contains(usual, l) })
	return slices.ContainsFunc(news, func(line string) bool {
		const longEnough = 8
		names := func(file string) bool { return strings.Contains(line, steady(path.Base(file))) }
		line = strings.TrimSpace(line)
		return slices.ContainsFunc(r.tests.files, names) || len(line) >= longEnough && strings.Contains(testText, line)
	}), len(news) == 0
}

// failsAgain reports whether a second pass bears a failure out. That pass lacks the tests' support, so where there is
// some, a test may not even start.
func (r *reading) failsAgain(f failure, again *pass) bool {
	if again.SetupFailed() {
		return len(r.tests.Support) > 0
	}
	gate := again.Gates[f.gate]
	return gate.Status != work.GatePassed && (f.test == "" || gate.Cases[f.test] != work.TestPassed)
}

// newTests lists those that a gate passes with the change, and runs neither without it nor on the base.
func (r *reading) newTests(i int, with work.Evidence, without work.GateRun) []string {
	if !sameGates(with, r.knownBase()) || !without.Unbuilt {
		return nil
	}
	return slices.DeleteFunc(with.Gates[i].Named(work.TestPassed), func(name string) bool {
		return without.Cases[name] != 0 || r.knownBase().Gates[i].Cases[name] != 0
	})
}

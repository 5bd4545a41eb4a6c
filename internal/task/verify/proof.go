package verify

import (
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// mostProvedBy bounds the names in a proof.
const mostProvedBy = 20

// proof says what the tests show about green work. In doubt it is never proved.
func (r *reading) proof(e work.Evidence) work.Proof {
	unknown := func(why string) work.Proof { return work.Proof{Kind: work.ProofUnknown, Detail: why} }
	switch {
	case !r.policy.Prove:
		return unknown("prove is false")
	case r.tests.only:
		return work.Proof{Kind: work.TestsOnly}
	case work.WarnFlaky.In(e.Warnings):
		return unknown("the gates are flaky")
	case r.tests.mixed && (e.BaseTests == nil || e.BaseTests.Verdict != work.Green):
		return unknown("the work changed tests, or how they run, inside a file that holds more than tests")
	}
	without := r.withoutTheChange(e.Fresh)
	switch {
	case without == nil:
		return unknown("there was no time for it")
	case without.Verdict == work.Green && len(r.tests.files) > 0:
		return work.Proof{Kind: work.Unproved}
	case without.Verdict == work.Green && r.tests.inline:
		return unknown("the new tests lie inside source files, so they cannot be run without the change")
	case without.Verdict == work.Green:
		return work.Proof{Kind: work.Untested}
	case without.Verdict != work.Red:
		return unknown("without the change, the gates could not run to a verdict")
	case len(r.tests.files) == 0 && r.base != nil && r.base.Verdict == work.Green:
		return unknown("the base passed once and failed once")
	}
	if dropped := gone(e, r.knownBase(), work.TestFailed); len(dropped) > 0 {
		return work.Proof{Kind: work.Unproved, Detail: "what failed on the base no longer runs: " + spell.Few(dropped)}
	}
	return provedBy(e, without.Evidence)
}

// withoutTheChange is the base with the work's tests, in the kind of checkout that gave the green.
func (r *reading) withoutTheChange(fresh bool) *pass {
	switch {
	case len(r.tests.files) > 0:
	case r.base != nil && r.base.Fresh == fresh:
		return r.base
	case fresh:
		return r.get(work.PassBaseFresh)
	}
	return r.get(work.PassProof)
}

// provedBy names the tests that fail without the change and pass with it, or else the gates.
func provedBy(with, without work.Evidence) work.Proof {
	var tests, gates, notPassing []string
	unbuilt := true
	for i, gate := range without.Gates {
		if gate.Status != work.GateFailed {
			continue
		}
		for _, name := range failed(gate) {
			if with.Gates[i].Cases[name] == work.TestPassed {
				tests = append(tests, name)
			} else {
				notPassing = append(notPassing, name)
			}
		}
		if len(failed(gate)) == 0 || gate.Unbuilt || with.Gates[i].CasesPartial {
			gates, unbuilt = append(gates, gate.Command), unbuilt && gate.Unbuilt
		}
	}
	switch {
	case len(tests) > 0:
		return work.Proof{Kind: work.Proved, By: tests[:min(len(tests), mostProvedBy)]}
	case len(gates) > 0:
		return work.Proof{Kind: work.Proved, By: gates, ByGates: true, Unbuilt: unbuilt}
	}
	detail := "what fails without the change does not run with it: " + spell.Few(notPassing)
	return work.Proof{Kind: work.Unproved, Detail: detail}
}

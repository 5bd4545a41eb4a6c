package verify

import (
	"slices"
	"time"

	"salvage/internal/task/testpaths"
	"salvage/internal/work"
)

// pass is one run of all the gates.
type pass struct {
	work.Evidence
	// setup is setup's run, if that failed. altered lists the tracked files that it changed.
	setup   *work.GateRun
	altered []string
	// made lists the outermost ignored paths that setup and the gates left in a fresh checkout.
	made []string
	// dir is the checkout, whose path shows in the gates' output.
	dir  string
	took time.Duration
}

// facts is all that the choice of the next pass, and the verdict, are made from. Both are pure.
type facts struct {
	policy work.Policy
	// rewind marks a checkpoint, whose red is not worth explaining.
	rewind bool
	// earlierFiles says that the workspace has files of earlier steps, which a fresh checkout lacks.
	earlierFiles bool
	tests        testChanges
	// base is the base check, if there was one.
	base *pass
	// passes holds those that have been run, and nil for one that there was no time for.
	passes map[work.PassKind]*pass
}

// testChanges is what the work does to its tests.
type testChanges struct {
	// files are the tests and their configuration that it adds, edits or deletes. only says that it changes no other.
	files []string
	only  bool
	// Split is set if there may be a proof. noSource says that nothing is left beside tests and their support.
	testpaths.Split
	noSource bool
	// existing says that it changes what the base already had.
	existing bool
	// mixed says that it changes existing tests inside other files, and inline that it adds some there. Those cannot be
	// laid over the base without the change itself.
	mixed, inline bool
}

// reading goes through the facts as if every pass had been run or dropped, and notes the first that was neither.
type reading struct {
	facts
	need work.PassKind
}

func (r *reading) get(kind work.PassKind) *pass {
	p, settled := r.passes[kind]
	if !settled && r.need == "" {
		r.need = kind
	}
	return p
}

// next gives the pass to run next or, if none is needed, the evidence.
func next(f facts) (work.PassKind, work.Evidence) {
	r := &reading{facts: f}
	first := r.get(firstPass(f.policy))
	if first == nil {
		return r.need, work.Evidence{}
	}
	// A rescue has had no base check, which only a fresh checkout can make up for.
	unchecked := f.base == nil && f.policy.BaseCheck != work.BaseOff && firstPass(f.policy) == work.PassFresh
	hasTests := slices.ContainsFunc(first.Gates, func(g work.GateRun) bool { return g.Tests != nil })
	if unchecked && (hasTests || first.Verdict == work.Red || first.Verdict == work.Green && f.policy.Prove) {
		r.get(work.PassBaseFresh)
	}
	e := r.withMended(r.opinion(first))
	if e.Verdict == work.Green && f.tests.existing {
		if p := r.get(work.PassBaseTests); p != nil {
			e.BaseTests = &p.Evidence
		}
	}
	e = r.againstBase(e)
	if e.Verdict == work.Green {
		e.Proof = r.proof(e)
	}
	for kind, p := range f.passes {
		if p == nil {
			e.Dropped = append(e.Dropped, kind)
		}
	}
	slices.Sort(e.Dropped)
	return r.need, e
}

// firstPass is the one without which there is no verdict.
func firstPass(p work.Policy) work.PassKind {
	if p.CleanVerify == work.On || p.CleanVerify == work.Auto {
		return work.PassFresh
	}
	return work.PassWorkspace
}

// knownBase is the base check or, without one, the base in a fresh checkout if that has been run.
func (f facts) knownBase() *pass {
	if f.base != nil {
		return f.base
	}
	return f.passes[work.PassBaseFresh]
}

func warn(e work.Evidence, kind work.WarningKind, detail string) work.Evidence {
	e.Warnings = append(slices.Clone(e.Warnings), work.Warning{Kind: kind, Detail: detail})
	return e
}

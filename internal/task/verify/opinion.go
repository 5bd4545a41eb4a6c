package verify

import (
	"cmp"
	"slices"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// rank orders passes by how well they went: green, no worse than the base, anything else.
func (f facts) rank(p *pass) int {
	return slices.Index([]work.Verdict{work.NoWorse, work.Green}, f.evidence(p).Verdict) + 1
}

func (f facts) evidence(p *pass) work.Evidence {
	e := p.Evidence
	if base := f.knownBase(); f.policy.BaseCheck == work.BaseCompare && base != nil && noWorse(e, base.Evidence) {
		e.Verdict = work.NoWorse
	}
	return e
}

// opinion returns the verdict that the first pass comes to. Under clean_verify: auto, that was in a fresh checkout:
//
//  1. Green there is green.
//  2. Otherwise the gates run in the workspace. If they fail there too, the work is at fault.
//  3. If not, the failure was chance, or the checkout lacked what earlier steps installed, or the work leans on
//     something that no commit has.
func (r *reading) opinion(fresh *pass) work.Evidence {
	timedOut := slices.ContainsFunc(fresh.Gates, func(g work.GateRun) bool { return g.Status == work.GateTimedOut })
	needsNoReason := !r.earlierFiles && (fresh.Verdict == work.Void || timedOut || r.rewind)
	if r.policy.CleanVerify != work.Auto || r.rank(fresh) > 0 || fresh.Verdict == work.Unverified || needsNoReason {
		return r.evidence(fresh)
	}
	workspace := r.get(work.PassWorkspace)
	switch {
	case workspace == nil && r.earlierFiles:
		const why = "the gates fail without what earlier steps installed, and there was no time to run them with it"
		return work.Evidence{Commit: fresh.Commit, Verdict: work.Unverified, Detail: why}
	case workspace == nil:
		return fresh.Evidence
	case r.rank(workspace) > 0:
		return r.explain(fresh, workspace)
	case r.earlierFiles || fresh.Verdict != work.Red: // the fresh checkout's output may only say what it lacks
		return workspace.Evidence
	}
	return fresh.Evidence
}

// explain is the last step of opinion.
func (r *reading) explain(fresh, workspace *pass) work.Evidence {
	inPlace := warn(r.evidence(workspace), work.WarnInPlace,
		"the gates pass only in the workspace; move what earlier steps install into setup")
	// Once more is no use against a void, or where the base is known to need the workspace.
	_, baseKnown := r.passes[work.PassBaseFresh]
	if (baseKnown || fresh.Verdict == work.Void) && r.baseNeedsWorkspace(fresh) {
		return inPlace
	} else if fresh.Verdict == work.Void {
		return fresh.Evidence
	}
	again := cmp.Or(r.get(work.PassFreshAgain), fresh)
	if r.rank(again) > 0 {
		return warn(r.evidence(again), work.WarnFlaky, "the gates failed once by chance, and passed in a fresh checkout")
	}
	if r.baseNeedsWorkspace(again) {
		return inPlace
	}
	// The work may be the first to use an install, or the gate may print too little to compare. Only a trial can tell.
	if r.earlierFiles {
		if borrowing := r.get(work.PassEarlierFiles); borrowing != nil && r.rank(borrowing) >= r.rank(workspace) {
			return inPlace
		}
	}
	// A fresh pass that cannot run counts as red, and the repair is to see why.
	e := again.Evidence
	e.Verdict, e.Detail = work.Red, "in a fresh checkout"
	if again.setup != nil {
		e.Gates, e.Detail = []work.GateRun{*again.setup}, "setup fails in a fresh checkout"
	} else if again.Detail != "" {
		e.Detail += ": " + again.Detail
	}
	return e
}

// baseNeedsWorkspace reports whether the base too fares worse in a fresh checkout, in each gate that the work fails
// there.
func (r *reading) baseNeedsWorkspace(fresh *pass) bool {
	base := r.get(work.PassBaseFresh)
	switch {
	case base == nil:
		return false
	case base.SetupFailed() || fresh.SetupFailed() || fresh.Verdict == work.Void:
		return base.SetupFailed() || base.Verdict == work.Void && fresh.Verdict == work.Void
	}
	worse := false
	for i, gate := range fresh.Gates {
		if gate.Status == work.GatePassed {
			continue
		}
		if base.Gates[i].Status == work.GatePassed {
			return false
		}
		// Output differs for many reasons, such as a first download. It counts only if the work's fails as the base's.
		worse = worse || r.base != nil && !r.sameWay(r.base.Gates[i], base.Gates[i]) &&
			(!sameEnd(r.base.Gates[i], base.Gates[i]) || r.sameWay(base.Gates[i], gate))
	}
	return worse
}

// withMended voids a verdict on anything but the commit: setup changed a tracked file that it leaves alone on the base.
func (r *reading) withMended(e work.Evidence) work.Evidence {
	latest := r.passes[work.PassWorkspace]
	if fresh := r.passes[work.PassFresh]; fresh != nil && !fresh.SetupFailed() && !work.WarnInPlace.In(e.Warnings) {
		latest = fresh
	}
	if latest == nil || e.Verdict == work.Unverified {
		return e
	}
	mended, compared := slices.Clone(latest.altered), false
	alsoOn := func(base *pass) {
		if base != nil && !base.SetupFailed() {
			mended = slices.DeleteFunc(mended, func(path string) bool { return slices.Contains(base.altered, path) })
			compared = true
		}
	}
	alsoOn(r.base)
	if len(mended) > 0 && (r.base == nil || latest.Fresh && !r.base.Fresh) {
		alsoOn(r.get(work.PassBaseFresh))
	}
	if len(mended) > 0 && compared {
		e.Verdict, e.Mended, e.Warnings = work.Void, mended, nil
		e.Detail = "setup changed " + spell.Few(mended) + ", which it leaves alone on the base"
	}
	return e
}

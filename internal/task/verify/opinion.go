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

// opinion gives the verdict that the first pass and a second opinion on it come to.
func (r *reading) opinion(first *pass) work.Evidence {
	timedOut := slices.ContainsFunc(first.Gates, func(g work.GateRun) bool { return g.Status == work.GateTimedOut })
	settled := first.Verdict == work.Void || first.Verdict == work.Unverified || timedOut || r.rewind && r.rank(first) == 0
	if r.policy.CleanVerify != work.Auto || settled {
		return r.evidence(first)
	}
	inPlace := warn(r.evidence(first), work.WarnInPlace, "the gates pass only in the workspace, and the base fares worse "+
		"in a fresh checkout too; move what earlier steps install into setup")
	fresh := r.get(work.PassFresh)
	switch {
	case fresh == nil && r.rank(first) > 0:
		return warn(r.evidence(first), work.WarnInPlace, "there was no time to run the gates in a fresh checkout too")
	case fresh == nil || r.rank(first) == 0 && r.rank(fresh) == 0:
		return r.evidence(first)
	case r.rank(first) == r.rank(fresh):
		return r.evidence(fresh)
	}
	// Once more is no use against a void, or where the base is known to need the workspace.
	_, baseKnown := r.passes[work.PassBaseFresh]
	if (baseKnown || fresh.Verdict == work.Void) && r.needsWorkspace(first, fresh) {
		return inPlace
	} else if fresh.Verdict == work.Void {
		return fresh.Evidence
	}
	again := cmp.Or(r.get(work.PassFreshAgain), fresh)
	switch {
	case r.rank(again) > 0 && r.rank(again) >= r.rank(first):
		where := "in the workspace, which may be stale,"
		if r.rank(fresh) < r.rank(first) {
			where = "once by chance,"
		}
		return warn(r.evidence(again), work.WarnFlaky, "the gates failed "+where+" and passed in a fresh checkout")
	case r.needsWorkspace(first, again):
		return inPlace
	case r.rank(again) > 0:
		return r.evidence(again)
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

// needsWorkspace reports whether the work fares worse in a fresh checkout only because the base does too.
func (r *reading) needsWorkspace(workspace, fresh *pass) bool {
	if r.rank(fresh) >= r.rank(workspace) {
		return false
	}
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
	if worse || !r.earlierFiles {
		return worse
	}
	// The base fails alike in both places, as it does under a gate that prints nothing. Only a trial can tell.
	borrowing := r.get(work.PassEarlierFiles)
	return borrowing != nil && r.rank(borrowing) >= r.rank(workspace)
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

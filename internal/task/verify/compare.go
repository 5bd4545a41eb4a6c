package verify

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

func failed(gate work.GateRun) []string { return gate.Named(work.TestFailed) }

// sameEnd reports whether two runs of a gate ended alike, their output aside.
func sameEnd(a, b work.GateRun) bool {
	return a.Status == b.Status && a.ExitCode == b.ExitCode && a.Unbuilt == b.Unbuilt && slices.Equal(failed(a), failed(b))
}

// varying matches times, addresses and the like.
var varying = regexp.MustCompile(`(0x)?[0-9a-f]*[0-9][0-9a-f]*`)

// lines returns a gate's output, less what differs from pass to pass.
func (f facts) lines(gate work.GateRun) []string {
	text := gate.Tail
	for _, p := range append(slices.Collect(maps.Values(f.passes)), f.base) {
		if p != nil && p.dir != "" {
			text = strings.ReplaceAll(text, p.dir, "")
		}
	}
	return strings.Split(steady(strings.TrimSpace(text)), "\n")
}

func steady(text string) string { return varying.ReplaceAllString(text, "") }

// sameWay reports whether two runs of a gate fare alike. Without test results that goes by their last lines.
func (f facts) sameWay(a, b work.GateRun) bool {
	last := func(lines []string) []string { return lines[max(0, len(lines)-5):] }
	return sameEnd(a, b) && (len(failed(a)) > 0 || slices.Equal(last(f.lines(a)), last(f.lines(b))))
}

// failsOnlyAsBase reports whether a gate failed in named tests alone, all of which fail on the base too.
func failsOnlyAsBase(gate, base work.GateRun) bool {
	anew := func(name string) bool { return base.Cases[name] != work.TestFailed }
	whole := !gate.CasesPartial && !gate.Unbuilt && gate.Status == work.GateFailed && gate.ExitCode == base.ExitCode
	return whole && len(failed(gate)) > 0 && !slices.ContainsFunc(failed(gate), anew)
}

// noWorse reports whether red work fails only tests that the base fails too, and passes all that the base passes.
func noWorse(e, base work.Evidence) bool {
	if e.Verdict != work.Red || len(e.Gates) != len(base.Gates) {
		return false
	}
	for i, gate := range e.Gates {
		lost := slices.DeleteFunc(base.Gates[i].Named(work.TestPassed), func(name string) bool {
			return gate.Cases[name] == work.TestPassed
		})
		// Where a gate has several commands, a failing test keeps the later ones from saying anything.
		excused := failsOnlyAsBase(gate, base.Gates[i]) && isOneCommand(gate.Command)
		if len(lost) > 0 || base.Gates[i].CasesPartial || gate.Status != work.GatePassed && !excused {
			return false
		}
	}
	return true
}

func isOneCommand(gate string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(gate), "")
	if err != nil || len(file.Stmts) != 1 {
		return false
	}
	_, simple := file.Stmts[0].Cmd.(*syntax.CallExpr)
	return simple
}

// sameGates reports whether all gates ran, on the work and on the base.
func sameGates(e work.Evidence, base *pass) bool {
	sameCommand := func(a, b work.GateRun) bool { return a.Command == b.Command }
	return base != nil && len(e.Gates) > 0 && slices.EqualFunc(e.Gates, base.Gates, sameCommand)
}

// gone lists the tests that ran on the base with one of some statuses, and are now missing or skipped. A gate that
// failed may have stopped early, so there only skips count.
func gone(e work.Evidence, base *pass, statuses ...work.TestStatus) []string {
	if !sameGates(e, base) {
		return nil
	}
	ran := map[string]bool{}
	for _, gate := range e.Gates {
		for name, status := range gate.Cases {
			ran[name] = ran[name] || status != work.TestSkipped
		}
	}
	var all []string
	for i, gate := range e.Gates {
		ranAll := !gate.CasesPartial && (gate.Status == work.GatePassed || e.Verdict == work.NoWorse)
		all = append(all, slices.DeleteFunc(base.Gates[i].Named(statuses...), func(name string) bool {
			return ran[name] || !ranAll && gate.Cases[name] != work.TestSkipped
		})...)
	}
	return all
}

// againstBase says which of the work's failures the base has too, and which of the base's tests the work lacks.
func (f facts) againstBase(e work.Evidence) work.Evidence {
	base := f.knownBase()
	if names := gone(e, base, work.TestPassed, work.TestFailed); len(names) > 0 {
		e = warn(e, work.WarnTestsGone, "ran on the base, and now missing or skipped: "+spell.Few(names))
	}
	if !sameGates(e, base) {
		return e
	}
	e.Gates, e.SameOnBase = slices.Clone(e.Gates), e.Verdict == work.Red || e.Verdict == work.NoWorse
	for i := range e.Gates {
		gate, onBase := &e.Gates[i], base.Gates[i]
		if gate.Status == work.GatePassed {
			continue
		}
		gate.FailsOnBase, gate.Failures = onBase.Status == gate.Status, slices.Clone(gate.Failures)
		for j, failure := range gate.Failures {
			gate.Failures[j].OnBase = onBase.Cases[failure.Name] == work.TestFailed
		}
		e.SameOnBase = e.SameOnBase && (failsOnlyAsBase(*gate, onBase) || f.sameWay(*gate, onBase))
	}
	return e
}

package render

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"salvage/internal/work"
)

// gateView is one gate, cut to a budget.
type gateView struct {
	Mark, Result string
	// Command is the first line, and Script the whole of a command that has more.
	Command, Script string
	Tail            string
	Failures        some[work.TestFailure]
	Notes           []string
}

// showGates keeps the gates in order. If some must go, those that passed go first.
func (b budget) showGates(gates []work.GateRun) some[gateView] {
	shown := some[gateView]{More: max(0, len(gates)-b.gates)}
	roomForPassed := b.gates - (len(gates) - counted(gates, work.GatePassed))
	for _, g := range gates {
		view := gateView{Mark: "✗", Result: gateResult(g.Gate) + tested(g), Tail: lastLines(g.Tail, b.failing, b.block)}
		view.Failures, view.Notes = b.failures(g), first(g.ReportNotes, b.items).Items
		if g.Closed != "" {
			view.Notes = append([]string{g.Closed}, view.Notes...)
		}
		if g.Status == work.GatePassed {
			roomForPassed--
			if roomForPassed < 0 {
				continue
			}
			view.Mark, view.Tail = "✓", lastLines(g.Tail, b.passing, b.block/2)
		} else if g.Status != work.GateFailed {
			view.Mark = "?"
		}
		command := strings.TrimSpace(clean(g.Command))
		view.Command = command
		if firstLine, _, more := strings.Cut(command, "\n"); more {
			view.Command, view.Script = firstLine+" "+ellipsis, clip(command, b.block)
		}
		if len(shown.Items) < b.gates {
			shown.Items = append(shown.Items, view)
		}
	}
	return shown
}

// failures gives the first of a gate's failing tests, each with the start of its message.
func (b budget) failures(g work.GateRun) some[work.TestFailure] {
	shown := first(slices.Clone(g.Failures), max(1, b.items/4))
	for i, failure := range shown.Items {
		shown.Items[i].Message = clip(strings.TrimSpace(clean(failure.Message)), b.block/6)
	}
	if g.Tests != nil {
		shown.More = max(0, g.Tests.Failed-len(shown.Items))
	}
	return shown
}

// tested completes a gate's result with its tests, and with how the base fares.
func tested(g work.GateRun) (text string) {
	if g.FailsOnBase {
		text = ", and on the base too"
	}
	if t := g.Tests; t != nil {
		text += fmt.Sprintf("; %s passed, %d failed, %d skipped", count(t.Passed, "test"), t.Failed, t.Skipped)
	}
	return text
}

func gateResult(g work.Gate) string {
	took := seconds(g.Seconds)
	switch g.Status {
	case work.GatePassed:
		return fmt.Sprintf("passed in %s (exit %d)", took, g.ExitCode)
	case work.GateFailed:
		return fmt.Sprintf("failed in %s (exit %d)", took, g.ExitCode)
	case work.GateTimedOut:
		return fmt.Sprintf("timed out after %s (exit %d)", took, g.ExitCode)
	}
	return fmt.Sprintf("could not run (exit %d after %s)", g.ExitCode, took)
}

func counted(gates []work.GateRun, statuses ...work.GateStatus) int {
	n := 0
	for _, g := range gates {
		if slices.Contains(statuses, g.Status) {
			n++
		}
	}
	return n
}

// GatesSaid puts a verdict in a lower-case clause of Salvage's own words.
func GatesSaid(e work.Evidence) string {
	share := func(statuses ...work.GateStatus) string {
		n, all := counted(e.Gates, statuses...), len(e.Gates)
		switch {
		case n == 0:
			return "a gate"
		case all == 1:
			return "the gate"
		case n == all && all == 2:
			return "both gates"
		case n == all:
			return fmt.Sprintf("all %d gates", all)
		}
		return fmt.Sprintf("%d of %d gates", n, all)
	}
	switch e.Verdict {
	case work.Green:
		return share(work.GatePassed) + " passed"
	case work.Red:
		return share(work.GateFailed) + " failed"
	case work.NoWorse:
		return share(work.GateFailed) + " failed only in tests that the base fails too"
	case work.CouldNotRun:
		return share(work.GateCouldNotRun, work.GateTimedOut) + " could not run to the end"
	case work.NotVerifiable:
		return "there is no gate to run"
	case work.Void:
		if e.Unresolved {
			return "the conflicts of a merge are not resolved, so no gate ran"
		}
		return "the tree changed under the gates, which voids their result"
	case work.NoChanges:
		return "there are no changes to verify"
	}
	return "the gates gave no verdict"
}

const statusLimit = 140

// Status gives the state and description of the commit status. Only green is success, and only a gate that failed is
// a failure.
func Status(e work.Evidence) (state, description string) {
	state, description = work.StatusError, GatesSaid(e)
	switch e.Verdict {
	case work.Green:
		state = work.StatusSuccess
		if e.BaseTests != nil && e.BaseTests.Verdict == work.Red {
			description += ", but the work fails the base's own tests"
		} else if slices.ContainsFunc(e.Warnings, func(w work.Warning) bool { return w.Kind == work.WarnTestsChanged }) {
			description += ", but the work changed existing tests"
		}
	case work.Red, work.NoWorse:
		state = work.StatusFailure
		if i := slices.IndexFunc(e.Gates, func(g work.GateRun) bool { return g.Status == work.GateFailed }); i >= 0 {
			description += ": " + e.Gates[i].Command
		}
	case work.Unverified, "":
		state = work.StatusPending
	}
	if e.Detail != "" && e.Verdict != work.Green && e.Verdict != work.Red {
		description += ": " + e.Detail
	}
	description = strings.Map(func(r rune) rune {
		if r > 0xFFFF || unicode.In(r, unicode.So, unicode.Variation_Selector, unicode.Cf, unicode.Me) {
			return -1
		}
		return r
	}, description)
	return state, clipChars(OneLine(capital(description)), statusLimit)
}

// Pass completes "the gates run".
func Pass(kind work.PassKind) string { return Say("passes", kind, nil) }

// WhyPass gives the reason for a pass in a lower-case clause.
func WhyPass(kind work.PassKind) string { return Say("why-pass", kind, nil) }

// doubts lists the kinds of warning that belong beside a proof. Those about the base only repeat it.
func doubts(warnings []work.Warning) []work.WarningKind {
	var kinds []work.WarningKind
	for _, w := range warnings {
		if !isAboutBase(w) && !slices.Contains(kinds, w.Kind) {
			kinds = append(kinds, w.Kind)
		}
	}
	return kinds
}

func isAboutBase(w work.Warning) bool {
	return w.Kind == work.WarnBaseRed || w.Kind == work.WarnBaseGreen
}

// failedTests counts the failures that the gates reported. A gate can swallow them, and pass.
func failedTests(gates []work.GateRun) int {
	failed := 0
	for _, gate := range gates {
		if gate.Tests != nil {
			failed += gate.Tests.Failed
		}
	}
	return failed
}

// ProofWord is a proof for a table of tasks, where a fix must not look like a test that was skipped.
func ProofWord(proof work.Proof, warnings []work.Warning) string {
	kind := proof.Label()
	switch {
	case kind == "":
		return "–"
	case work.WarnTestsGone.In(warnings):
		return kind + ", tests gone"
	case work.WarnTestsChanged.In(warnings):
		return kind + ", tests changed"
	}
	return kind
}

package render

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"salvage/internal/work"
)

// gateView is one gate, cut to a budget.
type gateView struct {
	Mark, Result string
	// Command is the first line, and Script the whole of a command that has more.
	Command, Script string
	Tail            string
}

// showGates keeps the gates in order. If some must go, those that passed go first.
func (b budget) showGates(gates []work.GateRun) some[gateView] {
	shown := some[gateView]{More: max(0, len(gates)-b.gates)}
	roomForPassed := b.gates - (len(gates) - counted(gates, work.GatePassed))
	for _, g := range gates {
		view := gateView{Mark: "✗", Result: gateResult(g.Gate), Tail: lastLines(g.Tail, b.failing, b.block)}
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

func gateResult(g work.Gate) string {
	took := elapsed(time.Duration(g.Seconds * float64(time.Second)))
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

// said puts a verdict in a lower-case clause of Salvage's own words.
func said(e work.Evidence) string {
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
	case work.CouldNotRun:
		return share(work.GateCouldNotRun, work.GateTimedOut) + " could not run to the end"
	case work.NotVerifiable:
		return "there is no gate to run"
	case work.Void:
		return "the tree changed under the gates, which voids their result"
	case work.NoChanges:
		return "there are no changes to verify"
	}
	return "the gates gave no verdict"
}

const statusLimit = 140

// Status gives the state and description of the commit status. Only green is success, and only red is failure.
func Status(e work.Evidence) (state, description string) {
	state, description = work.StatusError, said(e)
	switch e.Verdict {
	case work.Green:
		state = work.StatusSuccess
		if e.BaseTests != nil && e.BaseTests.Verdict == work.Red {
			description += ", but the work fails the base's own tests"
		} else if slices.ContainsFunc(e.Warnings, func(w work.Warning) bool { return w.Kind == work.WarnTestsChanged }) {
			description += ", but the work changed existing tests"
		}
	case work.Red:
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
	return state, clipChars(oneLine(capital(description)), statusLimit)
}

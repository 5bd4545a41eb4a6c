package gate

import "salvage/internal/work"

// Verdict sums up the gates of one commit. No evidence is never a pass, and a gate that could not run is never red.
func Verdict(gates []work.GateRun) work.Verdict {
	if len(gates) == 0 {
		return work.NotVerifiable
	}
	verdict := work.Green
	for _, g := range gates {
		switch g.Status {
		case work.GatePassed:
		case work.GateFailed:
			return work.Red
		default:
			verdict = work.CouldNotRun
		}
	}
	return verdict
}

package verify

import (
	"context"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// baseRed names the gates that failed on the base.
func baseRed(_ context.Context, v *verified) (string, error) {
	if v.baseCheck == nil || v.baseCheck.Verdict != work.Red {
		return "", nil
	}
	var red []string
	closed := ""
	for _, gate := range v.baseCheck.Gates {
		if gate.Status == work.GateFailed {
			red = append(red, gate.Command)
		}
		if gate.Closed != "" && v.evidence.Verdict != work.Green {
			closed = "; " + gate.Closed
		}
	}
	return "already red before the agent started: " + spell.Few(red) + closed, nil
}

// baseGreen warns of green that shows nothing about the task.
func baseGreen(_ context.Context, v *verified) (string, error) {
	bothGreen := v.baseCheck != nil && v.baseCheck.Verdict == work.Green && v.evidence.Verdict == work.Green
	if !bothGreen || v.changes.addsTests || v.evidence.Proof.Kind == work.Proved {
		return "", nil
	}
	return "the base passed the same gates, and no test was added", nil
}

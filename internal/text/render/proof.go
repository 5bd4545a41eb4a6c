package render

import (
	"slices"

	"salvage/internal/work"
)

var passes = map[work.PassKind]struct{ where, why string }{
	work.PassWorkspace:    {"in the workspace", "that may explain the failure"},
	work.PassFresh:        {"in a fresh checkout", "only the commit and setup may count"},
	work.PassFreshAgain:   {"once more in a fresh checkout", "the first two passes differ"},
	work.PassBaseFresh:    {"on the base in a fresh checkout", "that shows what is owed to the work"},
	work.PassEarlierFiles: {"in a fresh checkout with earlier steps' files", "those may be what it lacked"},
	work.PassBaseTests:    {"with the base's versions of the tests", "the work changed existing ones"},
	work.PassProof:        {"on the base with the work's tests", "they should fail without the change"},
	work.PassProofAgain:   {"once more on the base with the work's tests", "they may have failed for another reason"},
}

// Pass completes "the gates run".
func Pass(kind work.PassKind) string { return passes[kind].where }

// WhyPass gives the reason for a pass in a lower-case clause.
func WhyPass(kind work.PassKind) string { return passes[kind].why }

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

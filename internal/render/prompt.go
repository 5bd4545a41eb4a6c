package render

import (
	"cmp"
	"strings"

	"salvage/internal/work"
)

// PromptData is what one agent run is told.
type PromptData struct {
	Task work.Task
	Step work.Step
	// Plan, Tests and Code are what the earlier steps said at their ends.
	Plan, Tests, Code string
	// Failing is the verdict that a repair has to mend.
	Failing *work.Evidence
	// FromPreserved is true when the tree holds work that an earlier run preserved.
	FromPreserved bool
	// Notes come from reviewers, or from the last verdict.
	Notes string
}

// promptBudget gives an agent more of an output than a reviewer gets, and stays far below what its stdin takes.
var promptBudget = budget{failing: 200, block: 16_000, items: 100, width: 1000, gates: 10}

// Prompt is the text on the agent's stdin. The task comes first and unchanged, whatever the step.
func Prompt(d PromptData) string {
	const longestResult = 32_000
	d.Step = cmp.Or(d.Step, work.StepCode)
	for _, text := range []*string{&d.Plan, &d.Tests, &d.Code, &d.Notes} {
		*text = clip(strings.TrimSpace(clean(*text)), longestResult)
	}
	return d.Task.Prompt + "\n\n" + markdown.execute("prompt.md.tmpl", promptBudget, struct {
		PromptData
		Gates string
	}{d, strings.Join(d.Task.Gates, "\n")})
}

package policy

import (
	"slices"

	"salvage/internal/work"
)

// Steps are the purposes for which the agent is started, in order. Each may return an output, which the steps that read
// it get in their prompts.
var Steps = []Step{
	// Plans the work.
	{Name: work.StepPlan, When: BeforeCoding, Prompt: func(p work.Policy) string { return p.PlanPrompt }},
	// Writes tests, which may fail for now.
	{
		Name: work.StepTests, When: BeforeCoding, Prompt: func(p work.Policy) string { return p.TestsPrompt },
		Reads: []work.Step{work.StepPlan},
	},
	// Carries out the task. It is the one step that always runs, and the one that is resumed after an interruption.
	{Name: work.StepCode, When: Coding, Reads: []work.Step{work.StepPlan, work.StepTests}},
	// Mends work that fails its gates, in the conversation that made it.
	{
		Name: work.StepRepair, When: WhileRed, KeepsConversation: true,
		Reads: []work.Step{work.StepPlan, work.StepTests, work.StepCode},
	},
	// Reads green work afresh, and may change it or object to it.
	{
		Name: work.StepReview, When: OnceGreen, Prompt: func(p work.Policy) string { return p.ReviewPrompt },
		Reads: []work.Step{work.StepPlan, work.StepTests, work.StepCode},
	},
	// Reads green work against the task, and describes it. Its edits are thrown away, so it leaves no candidate.
	{Name: work.StepJudge, When: OnceGreen, Reads: []work.Step{work.StepCode}},
	// Mends what the judge found open and what lies outside allowed_paths, in the conversation that made the work.
	{
		Name: work.StepAmend, When: OnceGreen, KeepsConversation: true,
		Reads: []work.Step{work.StepPlan, work.StepTests, work.StepCode},
	},
}

// Step is one entry of Steps.
type Step struct {
	Name work.Step
	When When
	// Prompt returns the user's instructions for a step that runs only if there are some. It is nil for any other.
	Prompt func(work.Policy) string
	// Reads lists the earlier steps whose outputs go into the step's prompt.
	Reads []work.Step
	// KeepsConversation has the step go on with the conversation of the run whose work it begins with.
	KeepsConversation bool
}

// When says at which point a step runs, and what becomes of the task if the step is cut short.
type When int

// The points.
const (
	// BeforeCoding steps run once, in order. If one is cut short, the task is incomplete.
	BeforeCoding When = iota + 1
	// Coding runs once in each attempt.
	Coding
	// WhileRed runs while the gates fail, up to repair_attempts times. If it is cut short, its tree is still verified.
	WhileRed
	// OnceGreen steps run once, in order, on green work. If one is cut short, the work goes on without its changes.
	OnceGreen
)

// StepNamed returns an entry of Steps, or the zero Step.
func StepNamed(name work.Step) Step {
	if i := slices.IndexFunc(Steps, func(step Step) bool { return step.Name == name }); i >= 0 {
		return Steps[i]
	}
	return Step{}
}

// Instructions returns what the user wrote for the step, or "".
func (step Step) Instructions(p work.Policy) string {
	if step.Prompt == nil {
		return ""
	}
	return step.Prompt(p)
}

// nextOptionalStep returns the first step of one point that the task asks for and has not had, or "". An update only
// makes existing work fit, and has none.
func (s State) nextOptionalStep(when When) work.Step {
	for _, step := range Steps {
		wanted := step.When == when && step.Instructions(s.Task.Policy) != ""
		if wanted && !s.isUpdate() && len(s.Runs.Of(step.Name)) == 0 {
			return step.Name
		}
	}
	return ""
}

// nextStepTowardsCoding returns the next step that prepares the coding step, or else that step itself.
func (s State) nextStepTowardsCoding() work.Step {
	if step := s.nextOptionalStep(BeforeCoding); step != "" {
		return step
	}
	return work.StepCode
}

// Output is what an earlier step has returned.
type Output struct {
	Step work.Step
	Text string
}

// OutputsFor returns the outputs that the step of an action reads. The coding step's is that of the run which made the
// work at hand, and that may have been a repair.
func (s State) OutputsFor(a Action) []Output {
	var outputs []Output
	for _, name := range StepNamed(a.Step).Reads {
		run := s.Runs.Of(name).Last()
		if name == work.StepCode {
			run = s.Runs.Maker(s.StepOrigin(a))
		}
		if name == work.StepCode && a.Why == Amended {
			run = s.amendment()
		}
		if text := run.output(); text != "" {
			outputs = append(outputs, Output{name, text})
		}
	}
	return outputs
}

// StepOrigin returns the candidate that the step of an action began with, before any resume.
func (s State) StepOrigin(a Action) Candidate {
	if a.Resume == 0 || a.Step == work.StepJudge {
		return s.Runs.Candidate(a.Candidate)
	}
	return s.Runs.stepOrigin(s.Runs.Last())
}

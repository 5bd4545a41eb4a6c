// Package work holds the values that Salvage's packages share. It imports the standard library only.
//
// These types are written to journals and records. Their JSON names are a stored format: add to them, never rename.
// Secrets are masked in every text of theirs, except in the names of things, which have the tag mask:"-".
package work

// Ending says why an agent run stopped.
type Ending string

// The endings.
const (
	Finished      Ending = "finished"
	Failed        Ending = "failed"
	Truncated     Ending = "truncated"
	Stalled       Ending = "stalled"
	Looping       Ending = "looping"
	Ceiling       Ending = "ceiling"
	OverBudget    Ending = "over-budget"
	Cancelled     Ending = "cancelled"
	ProviderError Ending = "provider-error"
	External      Ending = "external"
	Blocked       Ending = "blocked"
)

// ByItself reports whether the agent came to an end of its own choosing, and not through an error.
func (e Ending) ByItself() bool { return e == Finished || e == Blocked }

// Verdict says what the gates said about one commit.
type Verdict string

// The verdicts.
const (
	Green         Verdict = "green"
	Red           Verdict = "red"
	NoWorse       Verdict = "no-worse"
	CouldNotRun   Verdict = "could-not-run"
	NotVerifiable Verdict = "not-verifiable"
	Void          Verdict = "void"
	NoChanges     Verdict = "no-changes"
	Unverified    Verdict = "unverified"
)

// Drafts reports whether work with this verdict gets a draft.
func (v Verdict) Drafts() bool { return v == Green || v == NoWorse }

// Outcome says what became of the work.
type Outcome string

// The outcomes.
const (
	Completed  Outcome = "completed"
	Salvaged   Outcome = "salvaged"
	Unchanged  Outcome = "unchanged"
	Incomplete Outcome = "incomplete"
	Skipped    Outcome = "skipped"
)

// Delivered reports whether the outcome stands for work on the task's branch.
func (o Outcome) Delivered() bool { return o == Completed || o == Salvaged }

// Step is the purpose of one agent run. The agent sees it as SALVAGE_STEP.
type Step string

// The steps, in the order in which they can run.
const (
	StepPlan   Step = "plan"
	StepTests  Step = "tests"
	StepCode   Step = "code"
	StepRepair Step = "repair"
	StepReview Step = "review"
	StepJudge  Step = "judge"
	// StepAmend repairs green work on the judge's points. To agents and people it is one more repair.
	StepAmend Step = "amend"
)

// Public returns the name under which agents and people know the step.
func (s Step) Public() Step {
	if s == StepAmend {
		return StepRepair
	}
	return s
}

// Exit codes of the program.
const (
	ExitOK         = 0
	ExitIncomplete = 1
	ExitRefused    = 2
	ExitFailed     = 3
)

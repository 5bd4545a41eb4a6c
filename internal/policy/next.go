package policy

import (
	"fmt"
	"slices"

	"salvage/internal/work"
)

// ActionKind is what the engine is to do.
type ActionKind string

// The actions.
const (
	// Restore lays a commit down and runs setup.
	Restore   ActionKind = "restore"
	CheckBase ActionKind = "check-base"
	RunAgent  ActionKind = "run-agent"
	Capture   ActionKind = "capture"
	Preserve  ActionKind = "preserve"
	Verify    ActionKind = "verify"
	// Settle fixes the outcome. It has no effect but its entry in the journal.
	Settle ActionKind = "settle"
	// Publish puts a green commit on the task's branch and opens the draft.
	Publish ActionKind = "publish"
	// Conclude stores the record and tells people.
	Conclude ActionKind = "conclude"
	Done     ActionKind = "done"
)

// Action is one thing to do, and why.
type Action struct {
	Kind   ActionKind `json:"kind"`
	Reason string     `json:"reason"`
	// Candidate is the index of the candidate concerned, or -1.
	Candidate int          `json:"candidate"`
	Commit    string       `json:"commit,omitempty"`
	Attempt   int          `json:"attempt,omitempty"`
	Step      work.Step    `json:"step,omitempty"`
	Outcome   work.Outcome `json:"outcome,omitempty"`
	// Hindrance says, in a lower-case clause, what kept incomplete work from being judged or taken further.
	Hindrance string `json:"hindrance,omitempty"`
}

// Next decides what to do.
func Next(s State) Action {
	if s.Concluded {
		return s.on(Done, none, "nothing is left to do")
	}
	if len(s.Runs) > 0 && !s.Runs[len(s.Runs)-1].Captured {
		return s.on(Capture, none, "the agent has ended")
	}
	if i := s.newest(func(c Candidate) bool { return c.Wanted && !c.Tried }); i != none {
		return s.on(Preserve, i, "work leaves the machine before it is judged")
	}
	switch {
	case s.Choice == nil:
		return s.decide()
	case s.Choice.Outcome.Delivered() && !s.Published:
		return s.on(Publish, s.Choice.Candidate, "every gate passed on this commit")
	}
	return s.on(Conclude, s.Choice.Candidate, "the outcome is settled")
}

func (s State) on(kind ActionKind, candidate int, reason string) Action {
	a := Action{Kind: kind, Reason: reason, Candidate: candidate, Attempt: s.Attempt}
	if candidate != none {
		a.Commit = s.Candidates[candidate].Commit
	}
	return a
}

func (s State) run(step work.Step, reason string) Action {
	a := s.on(RunAgent, s.OnDisk, reason)
	a.Step = step
	return a
}

func (s State) restore(commit string, attempt int, reason string) Action {
	return Action{Kind: Restore, Reason: reason, Candidate: none, Commit: commit, Attempt: attempt}
}

func (s State) decide() Action {
	if len(s.Runs) == 0 {
		return s.begin()
	}
	if s.Cancelled {
		return s.keep("")
	}
	if i := s.newest(func(c Candidate) bool { return c.Trimmed && c.verdict() == work.Unverified }); i != none {
		if a, ok := s.check(i, "files that the remote refused were taken out"); ok {
			return a
		}
	}
	last := s.Runs[len(s.Runs)-1]
	switch {
	case last.Step == work.StepReview:
		return s.afterReview(last)
	case s.green() != none:
		return s.afterGreen(s.green())
	case s.Blocked != "":
		return s.keep(s.Blocked)
	case last.Attempt < s.Attempt:
		return s.runOrKeep(work.StepCode, fmt.Sprintf("attempt %d of %d", s.Attempt, s.Task.Policy.MaxAttempts))
	case last.Step != work.StepPlan && last.Step != work.StepTests:
		return s.judge(last)
	case last.Ending != work.Finished:
		return s.keep("")
	}
	return s.runOrKeep(s.stepAfter(last.Step), fmt.Sprintf("the %s step finished", last.Step))
}

// begin prepares the first agent run.
func (s State) begin() Action {
	check := s.Task.Policy.BaseCheck
	unchecked := s.BaseEvidence == nil && check != work.BaseOff && len(s.Task.Gates) > 0
	switch refusal := s.refusal(); {
	case s.Cancelled:
		return s.settle(none, work.Skipped, "The run was cancelled before the agent started.")
	case refusal != "":
		return s.settle(none, work.Skipped, refusal)
	case !s.before(s.AgentsBy()):
		return s.settle(none, work.Skipped, "Too little time was left before the deadline.")
	case unchecked && s.Laid != s.Base && !s.Task.Policy.CleanVerify:
		return s.restore(s.Base, 1, "the task starts from its base")
	case unchecked:
		a := s.on(CheckBase, none, "a broken environment should cost no agent run")
		a.Commit = s.Base
		return a
	case s.Laid != s.Start && s.Start == s.Base:
		return s.restore(s.Start, 1, "the task starts from its base")
	case s.Laid != s.Start:
		return s.restore(s.Start, 1, "the task resumes from preserved work")
	}
	return s.run(s.stepAfter(""), "the task begins")
}

// refusal says why no agent should be paid for, if there is a reason.
func (s State) refusal() string {
	check := s.Task.Policy.BaseCheck
	switch {
	case s.Blocked != "":
		return sentence("no agent ran, because " + s.Blocked)
	case check == work.BaseGreen && len(s.Task.Gates) == 0:
		return "No agent ran: base_check is green, and there are no gates; set verify."
	case check == work.BaseOff || s.BaseEvidence == nil:
		return ""
	}
	if i := slices.IndexFunc(s.BaseEvidence.Gates, func(g work.GateRun) bool { return g.NeverStarted() }); i >= 0 {
		gate := s.BaseEvidence.Gates[i]
		return fmt.Sprintf("No agent ran, because the gate %q cannot start on the base (exit code %d); "+
			"install what it needs in setup or, if the agent is to create it, set base_check to off.", gate.Command, gate.ExitCode)
	}
	if check == work.BaseGreen && s.BaseEvidence.Verdict != work.Green && s.BaseEvidence.Verdict != work.Unverified {
		return fmt.Sprintf("No agent ran, because base_check is green and the base is %s; mend the base or set base_check to report.", s.BaseEvidence.Verdict)
	}
	return ""
}

// Refused reports whether the task was skipped for a fault in its environment, which somebody has to mend.
func (s State) Refused() bool { return len(s.Runs) == 0 && !s.Cancelled && s.refusal() != "" }

func (s State) stepAfter(step work.Step) work.Step {
	switch p := s.Task.Policy; {
	case step == "" && p.PlanPrompt != "":
		return work.StepPlan
	case step != work.StepTests && p.TestsPrompt != "":
		return work.StepTests
	}
	return work.StepCode
}

// noAgent says why no agent may run again, or gives "".
func (s State) noAgent() string {
	switch {
	case s.Rescued != "":
		return "Salvage runs no agent in a rescue"
	case s.Blocked != "":
		return s.Blocked
	case s.Saw(work.ProviderError):
		return "the model's provider failed"
	case s.Saw(work.OverBudget) || s.Spent().Reaches(s.Task.Limits):
		return "the budget is spent"
	case !s.before(s.AgentsBy()):
		return "too little time was left before the deadline"
	}
	return ""
}

func (s State) runOrKeep(step work.Step, reason string) Action {
	if why := s.noAgent(); why != "" {
		return s.keep(why)
	}
	return s.run(step, reason)
}

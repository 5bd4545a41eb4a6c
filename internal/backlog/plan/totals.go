package plan

import (
	"slices"
	"time"

	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// HaltReason is the code of a reason to start no more tasks.
type HaltReason string

// The reasons to halt.
const (
	NotHalted         HaltReason = ""
	ProviderFailed    HaltReason = "provider-failed"
	AgentIdle         HaltReason = "agent-idle"
	WorkUnsaved       HaltReason = "work-unsaved"
	SalvageFailed     HaltReason = "salvage-failed"
	TooManyIncomplete HaltReason = "too-many-incomplete"
)

// Halt says why a sweep stopped early: after which task, and how many in a row had been incomplete.
type Halt struct {
	Reason HaltReason
	Task   string
	Streak int
}

// Totals is what the tasks of a run add up to.
type Totals struct {
	HaltAfter        int
	FailOnIncomplete bool

	Budget *work.Budget

	Reports []work.Report
	Halt    Halt
	// MayWait is what is left of max_wait. A wait that tasks spend side by side counts once.
	MayWait time.Duration
	// ran counts the tasks that got an agent, and refused those that something in the environment kept from one.
	ran, refused int
	// streak counts the last tasks in a row that were incomplete, and idle those on which the agent did nothing.
	streak, idle int
}

// Add counts a task that the engine has taken to its end.
func (t *Totals) Add(report work.Report, state policy.State) {
	t.Reports, t.MayWait = append(t.Reports, report), min(t.MayWait, state.MayWait())
	t.Budget.Settle(report.Usage)
	switch {
	case report.Idle:
		t.ran, t.idle = t.ran+1, t.idle+1
	case len(state.Runs) > 0:
		t.ran, t.idle = t.ran+1, 0
	case state.Refused():
		t.refused++
	}
	switch {
	case report.Outcome == work.Incomplete && report.Ending != work.Blocked:
		t.streak++
	case report.Outcome.Delivered() && report.Rewound == nil:
		t.streak = 0
	}
	if t.Halt.Reason != NotHalted { // this task was already running then
		return
	}
	t.Halt = Halt{Task: report.Task.Name, Streak: t.streak}
	switch {
	case state.NoAgentLeft():
		t.Halt.Reason = ProviderFailed
	case t.idle >= 2: // once may be the task's doing
		t.Halt.Reason = AgentIdle
	case !state.Safe():
		t.Halt.Reason = WorkUnsaved
	case report.Broken() && state.Failed():
		t.Halt.Reason = SalvageFailed
	case t.streak >= t.HaltAfter:
		t.Halt.Reason = TooManyIncomplete
	}
}

// AddDelivered counts a task that another job has run.
func (t *Totals) AddDelivered(report work.Report) {
	t.Reports, t.ran = append(t.Reports, report), t.ran+1
}

// AddSkipped counts a task that was passed over.
func (t *Totals) AddSkipped(report work.Report, why Skip) {
	t.Reports = append(t.Reports, report)
	if why.Reason == CannotStart {
		t.refused++
	}
}

// Refused reports whether something in the environment kept any task from starting.
func (t *Totals) Refused() bool { return t.refused > 0 }

// Skip says why a task does not start now. Late means that only the time for publishing is left.
func (t *Totals) Skip(r Request, cancelled, late bool) Skip {
	switch {
	case r.Skip.Reason != Due:
	case cancelled:
		return Skip{Reason: RunCancelled}
	case t.Halt.Reason != NotHalted:
		return Skip{Reason: SweepHalted, Halt: t.Halt}
	case late:
		return Skip{Reason: TooLate}
	case t.Budget.Spent() && r.Intent != Update: // which may need no agent
		return Skip{Reason: TotalSpent}
	}
	return r.Skip
}

// ExitCode is the run's exit code. One that did nothing because it was cancelled has not succeeded.
func (t *Totals) ExitCode(cancelled bool) int {
	code := work.ExitOK
	switch {
	case t.refused > 0 && t.ran == 0:
		code = work.ExitRefused
	case t.refused > 0, cancelled && t.ran == 0, t.Halt.Reason == AgentIdle && t.FailOnIncomplete:
		code = work.ExitIncomplete
	}
	for _, report := range t.Reports {
		if report.Broken() {
			return work.ExitFailed
		}
		if report.Outcome == work.Incomplete && t.FailOnIncomplete {
			code = max(code, work.ExitIncomplete)
		}
	}
	return code
}

// Worst is the report that most needs a person, or the zero Report if there is none.
func Worst(reports []work.Report) work.Report {
	order := []work.Outcome{"", work.Skipped, work.Unchanged, work.Completed, work.Salvaged, work.Incomplete}
	weigh := func(r work.Report) int {
		if r.Broken() {
			return len(order)
		}
		return slices.Index(order, r.Outcome)
	}
	var worst work.Report
	for _, report := range reports {
		if weigh(report) > weigh(worst) {
			worst = report
		}
	}
	return worst
}

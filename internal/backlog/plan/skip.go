package plan

import "salvage/internal/work"

// Skip says why a task is passed over. The zero Skip is that of a task that is due.
type Skip struct {
	Reason SkipReason
	// Draft is the pull request that the reason speaks of, or 0 if the draft is only a branch.
	Draft int
	// Detail is another party's words.
	Detail string
	Halt   Halt
	// Needs names the tasks that it waits for.
	Needs []string
	// Claim is the pull request that says it closes the task's issue.
	Claim work.Pull
	// AnswerOn is an issue or pull request on which a writer's comment would make the task due, or 0.
	AnswerOn int
	// RoundsEnd is set for an open draft with feedback that sweeps leave to a person.
	RoundsEnd RoundsEnd
}

// SkipReason is the code of a reason to pass a task over.
type SkipReason int

// The reasons to pass a task over.
const (
	Due SkipReason = iota

	DraftOpen       // its draft awaits a person
	StatusDone      // its file says `status: done`
	Discarded       // a person discarded its work
	DraftMerged     // its draft was merged
	DraftClosed     // its draft was closed
	DraftGone       // its draft was merged, closed or deleted, and nothing says which
	AwaitsAnswer    // its agent asked a question
	NothingToChange // its agent found nothing to do
	RunsUsed        // it has had max_runs
	UpdateFailed    // its draft could not be brought up to date within max_runs
	UpToDate        // an update found nothing to merge into its draft
	AllInTarget     // an update found nothing left of its draft
	NothingToFix    // `/salvage fix` found no feedback, and had no notes

	UntrustedAuthor // no writer vouches for its issue's text
	Claimed         // another open pull request says that it closes its issue

	MatrixFull   // a matrix holds no more jobs
	HeldBack     // a matrix does not get it, since the last runs would have halted a sweep
	RunCancelled // the run was cancelled before its turn
	SweepHalted  // the sweep halted before its turn
	TooLate      // only the time for publishing is left
	TotalSpent   // the run has spent max_total_cost_usd
	OtherRun     // another run on this machine has taken it
	CannotStart  // something in its environment is wrong

	NeedPending    // a task that it needs has no draft yet
	NeedUnfinished // or has one that is not completed
	NeedRejected   // or had its draft closed
	NeedsApart     // the drafts that it needs are not one stack
)

// Waits reports whether the reason lies with another task.
func (r SkipReason) Waits() bool { return r >= NeedPending && r <= NeedsApart }

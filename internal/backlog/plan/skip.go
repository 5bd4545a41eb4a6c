package plan

import (
	"strings"
	"time"

	"salvage/internal/work"
)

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
	// DueAgain is when `every` makes the task due.
	DueAgain time.Time
	// RoundsEnd is set for an open draft with feedback that sweeps leave to a person.
	RoundsEnd RoundsEnd
}

// SkipReason is the code of a reason to pass a task over.
type SkipReason string

// The reasons to pass a task over.
const (
	Due SkipReason = ""

	DraftOpen       SkipReason = "draft-open"        // its draft awaits a person
	StatusDone      SkipReason = "status-done"       // its file says `status: done`
	Discarded       SkipReason = "discarded"         // a person discarded its work
	DraftMerged     SkipReason = "draft-merged"      // its draft was merged
	DraftClosed     SkipReason = "draft-closed"      // its draft was closed
	DraftGone       SkipReason = "draft-gone"        // its draft was merged, closed or deleted, and nothing says which
	AwaitsAnswer    SkipReason = "awaits-answer"     // its agent asked a question
	NothingToChange SkipReason = "nothing-to-change" // its agent found nothing to do
	RunsUsed        SkipReason = "runs-used"         // it has had max_runs
	UpdateFailed    SkipReason = "update-failed"     // its draft could not be brought up to date within max_runs
	UpToDate        SkipReason = "up-to-date"        // an update found nothing to merge into its draft
	AllInTarget     SkipReason = "all-in-target"     // an update found nothing left of its draft
	NothingToFix    SkipReason = "nothing-to-fix"    // `/salvage fix` found no feedback, and had no notes

	UntrustedAuthor SkipReason = "untrusted-author" // no writer vouches for its issue's text
	Claimed         SkipReason = "claimed"          // another open pull request says that it closes its issue

	MatrixFull   SkipReason = "matrix-full"   // a matrix holds no more jobs
	HeldBack     SkipReason = "held-back"     // a matrix does not get it, since the last runs would have halted a sweep
	RunCancelled SkipReason = "run-cancelled" // the run was cancelled before its turn
	SweepHalted  SkipReason = "sweep-halted"  // the sweep halted before its turn
	TooLate      SkipReason = "too-late"      // only the time for publishing is left
	TotalSpent   SkipReason = "total-spent"   // the run has spent max_total_cost_usd
	OtherRun     SkipReason = "other-run"     // another run on this machine has taken it
	CannotStart  SkipReason = "cannot-start"  // something in its environment is wrong

	NeedPending    SkipReason = "need-pending"    // a task that it needs has no draft yet
	NeedUnfinished SkipReason = "need-unfinished" // or has one that is not completed
	NeedRejected   SkipReason = "need-rejected"   // or had its draft closed
	NeedsApart     SkipReason = "needs-apart"     // the drafts that it needs are not one stack
)

// Waits reports whether the reason lies with another task.
func (r SkipReason) Waits() bool { return strings.HasPrefix(string(r), "need") }

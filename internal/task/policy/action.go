package policy

import (
	"time"

	"salvage/internal/work"
)

// ActionKind is what the engine is to do.
type ActionKind string

// The actions.
const (
	// Restore checks a commit out and runs setup.
	Restore   ActionKind = "restore"
	CheckBase ActionKind = "check-base"
	RunAgent  ActionKind = "run-agent"
	// TakeUp takes the worktree for work that no agent of this run made.
	TakeUp ActionKind = "take-up"
	// Wait lets time pass until the provider may serve again.
	Wait     ActionKind = "wait"
	Capture  ActionKind = "capture"
	Preserve ActionKind = "preserve"
	Verify   ActionKind = "verify"
	// Reword gives a green commit the judge's title and summary. Its tree and its parents stay.
	Reword ActionKind = "reword"
	// Decide fixes the outcome. It has no effect but its entry in the journal.
	Decide ActionKind = "decide"
	// Sign has GitHub make a signed commit with the tree and the parents of a green one.
	Sign ActionKind = "sign"
	// Publish puts a green commit on the task's branch and opens the draft.
	Publish ActionKind = "publish"
	// Announce stores the record and tells people.
	Announce ActionKind = "announce"
	Done     ActionKind = "done"
)

// Action is one thing to do, and why.
type Action struct {
	Kind ActionKind `json:"kind"`
	Why  Reason     `json:"why,omitempty"`
	// Words is Why for those who read the journal. The engine fills it in, and no decision reads it.
	Words     string       `json:"reason"`
	Candidate ID           `json:"candidate,omitempty"`
	Commit    string       `json:"commit,omitempty" mask:"-"`
	Attempt   int          `json:"attempt,omitempty"`
	Step      work.Step    `json:"step,omitempty"`
	Outcome   work.Outcome `json:"outcome,omitempty"`
	// Part is the number of the plan's part at hand, or 0.
	Part int `json:"part,omitempty"`
	// Resume counts the times that the agent is started again in this step, from 1.
	Resume int `json:"resume,omitempty"`
	// Until is when a wait ends.
	Until time.Time `json:"until,omitzero"`
	// Conversation is the one that the agent is to go on with, if any.
	Conversation string `json:"conversation,omitempty" mask:"-"`
	// Stop is what kept the work at hand from being verified or taken further.
	Stop Reason `json:"stop,omitempty"`
}

// Reason is the code of a reason.
type Reason string

// The reasons to act.
const (
	FromBase        Reason = "from-base"
	FromPreserved   Reason = "from-preserved"
	SpareAgent      Reason = "spare-agent"
	TaskBegins      Reason = "task-begins"
	StepFinished    Reason = "step-finished"
	NextAttempt     Reason = "next-attempt"
	AttemptBegins   Reason = "attempt-begins"
	Interrupted     Reason = "interrupted"
	Undeclared      Reason = "undeclared"
	ProviderDown    Reason = "provider-down"
	NewConversation Reason = "new-conversation"
	WaitOver        Reason = "wait-over"
	NextAgent       Reason = "next-agent"
	FallBack        Reason = "fall-back"
	AgentStopped    Reason = "agent-stopped"
	SaveFirst       Reason = "save-first"
	LeftChanges     Reason = "left-changes"
	ReviewChanged   Reason = "review-changed"
	FilesRefused    Reason = "files-refused"
	PutAside        Reason = "put-aside"
	MayBeGreen      Reason = "may-be-green"
	BaseMended      Reason = "base-mended"
	BaseMoved       Reason = "base-moved"
	TargetMerged    Reason = "target-merged"
	Voided          Reason = "voided"
	GateTimedOut    Reason = "gate-timed-out"
	GateRed         Reason = "gate-red"
	NoWorse         Reason = "no-worse"
	WorkGreen       Reason = "work-green"
	NextPart        Reason = "next-part"
	JudgeObjects    Reason = "judge-objects"
	OutsidePaths    Reason = "outside-paths"
	Amended         Reason = "amended"
	Described       Reason = "described"
	HandedOver      Reason = "handed-over"
	MustBeSigned    Reason = "must-be-signed"
	NothingToDo     Reason = "nothing-to-do"
	NothingGreen    Reason = "nothing-green"
	OutcomeFixed    Reason = "outcome-fixed"
)

// The reasons to stop.
const (
	CancelledEarly  Reason = "cancelled-early"
	NoGates         Reason = "no-gates"
	GateCannotStart Reason = "gate-cannot-start"
	BaseNotGreen    Reason = "base-not-green"
	BaseVoid        Reason = "base-void"
	BaseNotMended   Reason = "base-not-mended"
	SetupFailed     Reason = "setup-failed"
	SalvageFailed   Reason = "salvage-failed"
	NoTime          Reason = "no-time"
	BudgetSpent     Reason = "budget-spent"
	ProviderFailed  Reason = "provider-failed"
	RejectedTwice   Reason = "rejected-twice"
	PartFailed      Reason = "part-failed"
	JudgeFailed     Reason = "judge-failed"
	InRescue        Reason = "in-rescue"
	UntrustedCode   Reason = "untrusted-code"
	TreeMoving      Reason = "tree-moving"
	PolicyDefers    Reason = "policy-defers"
	PolicyRetries   Reason = "policy-retries"
	NotDone         Reason = "not-done"
	WorkUnsaved     Reason = "work-unsaved"
	ChangedOnTheWay Reason = "changed-on-the-way"
	BaseRefused     Reason = "base-refused"
)

// Stop is a reason to stop, with the text of the failure where it is one.
type Stop struct {
	Reason Reason
	Detail string
}

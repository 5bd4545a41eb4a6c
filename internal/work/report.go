package work

import (
	"cmp"
	"time"
)

// Report is all that is known about one task in one run. Every text that people read is rendered from it.
type Report struct {
	Task Task
	// IssueIsPull is true when the task's issue is a pull request, which a draft must never close.
	IssueIsPull bool
	// Untrusted says that the work may hold a fork's code, which is saved and never run.
	Untrusted bool
	// InCheckout is set by a rescue from the command line.
	InCheckout *InCheckout
	Outcome    Outcome
	// Ending and Verdict are empty for a skipped task.
	Ending  Ending
	Verdict Verdict
	// Reason is one plain-text sentence that explains the outcome.
	Reason string
	// Fate is set for a skipped task that is finished: it is the overview's word for how.
	Fate string `mask:"-"`
	// Agent is the run that Ending describes, and Step its purpose.
	Agent AgentRun
	Step  Step
	// Question is why the agent declared that it cannot go on, if it did.
	Question string
	// ProviderFailed says that the last run of the agent ended for the provider's sake, whichever step it was of.
	ProviderFailed bool
	// Complete says that only the verdict could keep the work from being completed.
	Complete bool
	// Rechecked says that no agent ran: kept work was verified again, since its base was mended.
	Rechecked bool
	// Interruptions are those of the coding step, and the provider's in any step.
	Interruptions []Interruption
	// LastCommentID is the id of the newest comment that the agent was given. It is nil if the comments were not read.
	LastCommentID *int64

	// Base is the parent of the work's commit, and BaseBranch the branch that a draft targets.
	Base       string `mask:"-"`
	BaseBranch string `mask:"-"`
	// Parent is the draft that the work stands on, if any.
	Parent ParentDraft
	// Updated says that the run merged a draft's target into it. With Rechecked, that took no agent.
	Updated bool
	// Conflicts lists the files in which work that got no draft began with conflict markers.
	Conflicts []string
	// Carries lists the other bases that any of the task's work was carried to, oldest first.
	Carries []Carry
	// Work is the commit that was judged or kept, and Ref the ref that holds it on the remote, if any.
	Work     Snapshot
	Ref      string `mask:"-"`
	Evidence Evidence
	Warnings []Warning
	// Subjects are those of the commits that the agent made itself.
	Subjects []string
	// Timeline has a plain-text sentence for each attempt, repair, rewind and review, where there was more than one run.
	Timeline []string
	// Resumed has those of them that tell of a run that the agent was started again after.
	Resumed []string
	// Rewound is set when Work is an earlier checkpoint.
	Rewound *Rewind
	// Recovered is set when Work is what the agent had taken off the disk again: a stash, or the last snapshot before.
	Recovered bool
	// FoundIn is the place that Work stems from, if that is side work. SideWork is what the agent left in other places.
	FoundIn   Place
	SideWork  []SideWork
	Preserved []string `mask:"-"`
	Delivery  Delivery
	// Past is set for a draft's description.
	Past DraftPast

	Attempts int
	Repairs  int
	Resumes  int
	Usage    Usage
	// UsagePartial says that Usage lacks the price of some start of the agent.
	UsagePartial bool
	Spans        []Span
}

// Interruption is a run of the agent that was cut short. Its reason is a sentence.
type Interruption struct {
	Ending Ending `json:"ending"`
	Reason string `json:"reason"`
}

// Against is the commit from which the work's changes are measured.
func (r Report) Against() string { return cmp.Or(r.Work.Merged, r.Base) }

// Undeclared reports whether the agent finished without saying that the task is done.
func (r Report) Undeclared() bool { return WarnUndeclared.In(r.Warnings) }

// Rewind describes the later work that a rewound draft lacks.
type Rewind struct {
	Commit string `mask:"-"`
	Ref    string `mask:"-"`
	// Missing is the difference between the draft and Commit.
	Missing []Change
}

// SpanKind is how a stretch of time was spent.
type SpanKind string

// The kinds of span. A stall is the quiet end of an agent run, and is not also counted as agent time.
const (
	SpanSetup SpanKind = "setup"
	SpanAgent SpanKind = "agent"
	SpanStall SpanKind = "stall"
	SpanGates SpanKind = "gates"
	SpanWait  SpanKind = "wait"
)

// Span is a stretch of a task's time. Its label is Salvage's own word, such as "repair" or "base".
type Span struct {
	Kind  SpanKind  `json:"kind"`
	Label string    `json:"label"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// RunLinks is where a run takes place, for links and commands in rendered text.
type RunLinks struct {
	Run    string `json:"run"`
	RunURL string `json:"run_url,omitempty"`
	// RepoURL is the repository's web address. It is empty when work goes to the local repository.
	RepoURL string `json:"repo_url,omitempty"`
	// These are the flags of the command line that each command needs too, spelled for a shell.
	MergeFlags, ContinueFlags, ShowFlags string `json:"-"`
}

// Local reports whether work goes to the user's own repository, where there is no draft and no bot.
func (l RunLinks) Local() bool { return l.RepoURL == "" }

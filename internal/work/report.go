package work

import (
	"cmp"
	"time"
)

// Facts are what a run has concluded about a task. The report, the record and the handoff all embed them, so a fact
// that is added here reaches later runs and the publishing job with no further code.
type Facts struct {
	Outcome Outcome `json:"outcome"`
	// Ending and Verdict are empty for a skipped task.
	Ending  Ending  `json:"ending"`
	Verdict Verdict `json:"verdict"`
	// Reason is one plain-text sentence that explains the outcome.
	Reason string `json:"reason"`
	// Question is what a step asked or objected, if one declared that it cannot go on.
	Question string `json:"question,omitempty"`
	// LastCommentID is the newest comment that the agent was given. It is nil if the comments were not read.
	LastCommentID *int64 `json:"heard,omitempty"`
	// Round is the feedback on an open draft that the agent was given, with its replies.
	Round Round `json:"round,omitzero"`
	// ClosingMessage is the whole of the agent's last message, or of the one that held its question.
	ClosingMessage string `json:"closing_message,omitempty"`
	// ProviderFailed says that the last run of the agent ended for the provider's sake, whichever step it was of.
	ProviderFailed bool `json:"provider_failed,omitempty"`
	// Idle says that the agent finished with no tool call, change or declaration. Nobody knows whose failure that is.
	Idle bool `json:"idle,omitempty"`
	// Lost marks the facts of a run that had not ended. They are the last word only if its runner was lost.
	Lost bool `json:"lost,omitempty"`
	// Complete says that only the verdict could keep the work from being completed.
	Complete bool `json:"whole,omitempty"`
	// Rechecked says that no agent ran: the work was only verified again, on a base that had moved.
	Rechecked bool `json:"rechecked,omitempty"`
	// Updated says that the run merged a draft's target into it, or tried to.
	Updated bool `json:"updated,omitempty"`
	// Untrusted says that the work may hold a fork's code, which is saved and never run.
	Untrusted bool `json:"untrusted,omitempty"`
	Story
	// OfWholeDraft says that the warnings and the proof cover the draft's earlier commits too.
	OfWholeDraft bool      `json:"of_whole_draft,omitempty"`
	Warnings     []Warning `json:"warnings,omitempty"`
	// Conflicts are those that the work began with, if it got no draft. They may still be in it.
	Conflicts
	// Usage is what the agents spent. UsagePartial says that it lacks the price of some start of an agent.
	Usage        Usage `json:"usage,omitzero"`
	UsagePartial bool  `json:"usage_partial,omitempty"`
	// Transcript is the address of the artifact that tells what the agents said and did.
	Transcript string `json:"transcript,omitempty"`
}

// SaysNothing reports whether the run tells nothing of its task, since the provider or the runner may have failed it.
func (f Facts) SaysNothing() bool { return f.ProviderFailed || f.Idle || f.Lost }

// Undeclared reports whether the agent finished without saying that the task is done.
func (f Facts) Undeclared() bool { return WarnUndeclared.In(f.Warnings) }

// Unjudged reports whether a judge was to read the work, and none has.
func (f Facts) Unjudged() bool { return f.Judgement.Missing != "" }

// TaskDone reports whether the work is completed, and neither its agent nor its judge has failed to say so. Only such a
// draft closes an issue.
func (f Facts) TaskDone() bool { return f.Outcome == Completed && !f.Undeclared() && !f.Unjudged() }

// FoundNothingToDo reports whether the agent changed nothing and meant it, so that running it again is no use.
func (f Facts) FoundNothingToDo() bool { return f.Outcome == Unchanged && !f.Undeclared() }

// IsRound reports whether the run was given feedback on an open draft.
func (f Facts) IsRound() bool { return len(f.Round.Points) > 0 }

// AnswersRound reports whether the run had feedback and came to its own end. One that a cancel or the provider cut off
// leaves its points to the next.
func (f Facts) AnswersRound() bool { return f.IsRound() && f.Ending != Cancelled && !f.ProviderFailed }

// Details say how a run came to its facts. The report and the handoff embed them; a record does not keep them.
type Details struct {
	// Agent is the run that the ending describes, and Step its purpose.
	Agent AgentRun `json:"agent"`
	Step  Step     `json:"step,omitempty"`
	// AskedBy is the step that the question comes from.
	AskedBy Step `json:"asked_by,omitempty"`
	// Unfinished is a later step that changed the work and did not end well, which keeps it from being completed.
	Unfinished *UnfinishedStep `json:"unfinished,omitempty"`
	Evidence   Evidence        `json:"evidence"`
	// Interruptions are the runs of the agent that were cut short.
	Interruptions []Interruption `json:"interruptions,omitempty"`
	// Subjects are those of the commits that the agent made itself.
	Subjects []string `json:"subjects,omitempty"`
	// Timeline has a plain-text sentence for each attempt, repair, rewind and review, where there was more than one run.
	Timeline []string `json:"timeline,omitempty"`
	// Resumed has those of them that tell of a run that the agent was started again after.
	Resumed []string `json:"resumed,omitempty"`
	// Recovered is set when the work is what the agent had taken off the disk again: a stash, or the last snapshot before.
	Recovered bool `json:"recovered,omitempty"`
	// FoundIn is the place that the work stems from, if that is side work.
	FoundIn  Place  `json:"found_in,omitzero"`
	Attempts int    `json:"attempts,omitempty"`
	Repairs  int    `json:"repairs,omitempty"`
	Resumes  int    `json:"resumes,omitempty"`
	Spans    []Span `json:"spans,omitempty"`
}

// UnfinishedStep is a step with the ending of its last run.
type UnfinishedStep struct {
	Step   Step   `json:"step"`
	Ending Ending `json:"ending"`
}

// Report is all that is known about one task in one run: its facts and details, its commits, and where they went.
// Every text that people read is rendered from it.
type Report struct {
	Task Task
	Facts
	Details
	// IssueIsPull is true when the task's issue is a pull request, which a draft must never close.
	IssueIsPull bool
	// InCheckout is set by a rescue from the command line.
	InCheckout *InCheckout
	// Fate is set for a skipped task that is finished: it is the overview's word for how.
	Fate string `mask:"-"`

	// Base is the parent of the work's commit, and BaseBranch the branch that a draft targets.
	Base       string `mask:"-"`
	BaseBranch string `mask:"-"`
	// Upstream is the commit after which the task's own changes begin, those of earlier runs included.
	Upstream string `mask:"-"`
	// Parent is the draft that the work stands on, if any.
	Parent ParentDraft
	// Carries lists the other bases that any of the task's work was carried to, oldest first.
	Carries []Carry

	// Work is the commit that was judged or kept, and Ref the ref that holds it on the remote, if any.
	Work Snapshot
	Ref  string `mask:"-"`
	// Rewound is set when Work is an earlier checkpoint.
	Rewound *Rewind
	// SideWork is what the agent left in other worktrees, on branches and in stashes.
	SideWork  []SideWork
	Preserved []string `mask:"-"`
	Delivery  Delivery
	// Past is set for a draft's description.
	Past DraftPast
}

// SkippedReport returns the report of a task on which nothing ran. The reason is a sentence.
func SkippedReport(task Task, reason string) Report {
	return Report{Task: task, Facts: Facts{Outcome: Skipped, Reason: reason}}
}

// Interruption is a run of the agent that was cut short. Its reason is a sentence.
type Interruption struct {
	Ending Ending `json:"ending"`
	Reason string `json:"reason"`
}

// Against is the commit from which the work's changes are measured.
func (r Report) Against() string { return cmp.Or(r.Work.Merged, r.Base) }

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

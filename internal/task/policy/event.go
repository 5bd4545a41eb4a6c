package policy

import (
	"time"

	"salvage/internal/work"
)

// EventKind is what happened.
type EventKind string

// The events.
const (
	Restored     EventKind = "restored"
	BaseChecked  EventKind = "base-checked"
	AgentStarted EventKind = "agent-started"
	Checkpointed EventKind = "checkpointed"
	BackedUp     EventKind = "backed-up"
	AgentEnded   EventKind = "agent-ended"
	TakenUp      EventKind = "taken-up"
	Waited       EventKind = "waited"
	Captured     EventKind = "captured"
	Preserved    EventKind = "preserved"
	Verified     EventKind = "verified"
	Judged       EventKind = "judged"
	Reworded     EventKind = "reworded"
	WasDecided   EventKind = "decided"
	WasSigned    EventKind = "signed"
	WasPublished EventKind = "published"
	WasAnnounced EventKind = "announced"
	// Cancelled is a signal, or the post step finding that Salvage was killed.
	Cancelled EventKind = "cancelled"
	// Failed is a failure of Salvage itself.
	Failed EventKind = "failed"
)

// Event is the result of an action, as one line of the journal. Each kind uses only some of the fields.
type Event struct {
	Kind EventKind `json:"kind"`
	// Number counts the task's earlier events, so that a replay notices one that is missing.
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	// Pauses are those that have come since the last event.
	Pauses work.Pauses `json:"pauses,omitempty"`
	// Action is what was performed.
	Action Action `json:"action,omitzero"`

	// Snapshot is a checkpoint, or the tree that the agent left, which is nil if it could not be captured. In
	// Preserved and WasPublished it is the candidate less the files that the remote refused, or on a newer base.
	Snapshot *work.Snapshot `json:"snapshot,omitempty"`
	// Sides is the side work that is no candidate yet, newest first. SidesUnread says that there may be more.
	Sides       []work.Snapshot `json:"sides,omitempty"`
	SidesUnread bool            `json:"sides_unread,omitempty"`
	// Unchanged says that a run which made no tool call has left the tree as it found it.
	Unchanged bool     `json:"unchanged,omitempty"`
	Subjects  []string `json:"subjects,omitempty"`
	Ignored   []string `json:"ignored,omitempty"`

	Run  *work.AgentRun `json:"run,omitempty"`
	Done bool           `json:"done,omitempty"`
	// Output is what the step wrote to its report file, capped and masked.
	Output string `json:"output,omitempty"`
	// Opinion is the judge's. If there is none, Unreadable says why in a clause.
	Opinion    *work.Opinion `json:"opinion,omitempty"`
	Unreadable string        `json:"unreadable,omitempty"`
	// Evidence is the gates' verdict or, in Restored, that of a setup that failed.
	Evidence *work.Evidence `json:"evidence,omitempty"`

	Ref            string         `json:"ref,omitempty" mask:"-"`
	Saved          bool           `json:"saved,omitempty"`
	Transcript     string         `json:"transcript,omitempty"`
	LeftOutBundled bool           `json:"left_out_bundled,omitempty"`
	Delivery       *work.Delivery `json:"delivery,omitempty"`
	Problem        *work.Problem  `json:"problem,omitempty"`
	Spans          []work.Span    `json:"spans,omitempty"`
}

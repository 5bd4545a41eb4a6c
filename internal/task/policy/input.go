package policy

import (
	"time"

	"salvage/internal/work"
)

// TaskInput is what is known about a task before anything runs.
type TaskInput struct {
	Task work.Task `json:"task"`
	// Base is the parent of every commit made, until work on a newer one is checked out. Start is what the first
	// attempt begins with: the base, or earlier work carried onto it.
	Base  string `json:"base" mask:"-"`
	Start string `json:"start" mask:"-"`
	// Upstream is set if the task adds to its own branch. It is the commit after which that branch's changes begin.
	Upstream string `json:"upstream,omitempty" mask:"-"`
	// DraftStart is that commit as git has it. All evidence is measured from there, and so is of the whole draft.
	DraftStart string `json:"draft_start,omitempty" mask:"-"`
	// BaseEvidence is set when an earlier task has already gated this base with these settings.
	BaseEvidence *work.Evidence `json:"base_evidence,omitempty"`
	Clock
	// Rescued is the ending of work that another tool left. No agent runs for such a task.
	Rescued work.Ending `json:"rescued,omitempty"`
	// Since is the commit on which rescued work was done, if that is not the base.
	Since string `json:"since,omitempty" mask:"-"`
	// InPlace says that rescued work can be verified where it lies, without being checked out again.
	InPlace bool `json:"in_place,omitempty"`
	// Untrusted says that the workspace will not run this code, so the work can only be saved.
	Untrusted bool `json:"untrusted,omitempty"`
	// Moving says that another process still changes rescued work, so that too can only be saved.
	Moving bool `json:"moving,omitempty"`
	// MustDeclare says that the agent's end is no sign that the task is done, as a model ends whenever it stops talking.
	MustDeclare bool `json:"must_declare,omitempty"`
	// Judge says that a second reader is to check green work. Plan is set for a task that is worked part by part.
	Judge bool `json:"judge,omitempty"`
	Plan  Plan `json:"plan,omitzero"`
	// Earlier is what was said of the work that the task goes on from.
	Earlier work.Story `json:"earlier,omitzero"`
	// Recheck is set when the work in Start failed only where its base did, and the base has moved since.
	Recheck *Recheck `json:"recheck,omitempty"`
	// Merge is set when Start is a draft with its target merged in.
	Merge *TargetMerge `json:"merge,omitempty"`
	// Received is set when another job has run the agent and the gates.
	Received *Received `json:"received,omitempty"`
	// Sign says that GitHub is to make the commit that is published.
	Sign bool `json:"sign,omitempty"`
	// MaxWait is what earlier tasks have left of max_wait.
	MaxWait time.Duration `json:"max_wait,omitempty"`
	// FirstWait, if set, replaces the first wait after an outage. Tests shorten it.
	FirstWait time.Duration `json:"-"`
}

// Recheck is kept work that is verified again, with no agent, if some gates pass on the base now.
type Recheck struct {
	Gates []string `json:"gates"`
	// Ending is that of the run which made the work, and Complete says that it would have been completed.
	Ending   work.Ending `json:"ending"`
	Complete bool        `json:"complete,omitempty"`
	// Only says that the task is not due for an agent.
	Only bool `json:"only,omitempty"`
}

// Clock is the time that a whole run has. Both fields are zero for no limit.
type Clock struct {
	Deadline time.Time     `json:"deadline,omitzero"`
	Allowed  time.Duration `json:"allowed,omitempty"`
}

// GatesBy is when the gates must have ended to leave time for publishing. It is zero if there is no deadline.
func (c Clock) GatesBy() time.Time {
	if c.Deadline.IsZero() {
		return time.Time{}
	}
	return c.Deadline.Add(-min(5*time.Minute, c.Allowed/10))
}

// AgentsBy is when an agent must have ended to leave time for the gates too.
func (s State) AgentsBy() time.Time {
	if s.Deadline.IsZero() {
		return time.Time{}
	}
	reserve := time.Duration(len(s.Task.Gates)) * s.Task.Limits.Verify
	if s.BaseEvidence != nil {
		seconds := 0.0
		for _, gate := range s.BaseEvidence.Gates {
			seconds += gate.Seconds
		}
		// Gates that take no time still have to wait for the agent to be stopped and its work to be pushed.
		const handover = 30 * time.Second
		reserve = max(time.Duration(2*seconds*float64(time.Second)), handover)
	}
	// A fresh checkout may take setup and the gates once more, and so does each tree that a resume may fall back to.
	var setup time.Duration
	for _, span := range s.Spans {
		if span.Kind == work.SpanSetup {
			setup = max(setup, s.Pauses.Between(span.Start, span.End))
		}
	}
	if s.Task.Policy.CleanVerify == work.Auto {
		reserve += reserve/2 + setup
	}
	reserve += time.Duration(s.interruptedTrees()) * (setup + reserve)
	return s.GatesBy().Add(-min(reserve, s.Allowed/4))
}

// TimeForAgent reports whether an agent may still start.
func (s State) TimeForAgent() bool { return s.Deadline.IsZero() || s.Now.Before(s.AgentsBy()) }

// TimeForGates reports whether anything but publishing may still be done.
func (c Clock) TimeForGates(now time.Time) bool {
	return c.Deadline.IsZero() || now.Before(c.GatesBy())
}

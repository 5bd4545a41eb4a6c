package policy

import (
	"fmt"
	"slices"
	"strconv"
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
	Captured     EventKind = "captured"
	Preserved    EventKind = "preserved"
	Verified     EventKind = "verified"
	Settled      EventKind = "settled"
	Published    EventKind = "published"
	Concluded    EventKind = "concluded"
	// Cancelled is a signal, or the post step finding that Salvage was killed.
	Cancelled EventKind = "cancelled"
	// Failed is a failure of Salvage itself.
	Failed EventKind = "failed"
)

// Event is the result of an action. Each kind uses only some of the fields.
type Event struct {
	Kind EventKind `json:"kind"`
	// Number counts the task's earlier events, so that a replay notices one that is missing.
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	// Action is what was performed.
	Action Action `json:"action,omitzero"`

	// Snapshot is a checkpoint, or the tree that the agent left, which is nil if it could not be captured. In
	// Preserved and Published it is the candidate less the files that the remote refused.
	Snapshot *Snapshot  `json:"snapshot,omitempty"`
	Shelves  []Snapshot `json:"shelves,omitempty"`
	Subjects []string   `json:"subjects,omitempty"`
	Ignored  []string   `json:"ignored,omitempty"`

	Run      *work.AgentRun `json:"run,omitempty"`
	Declared bool           `json:"declared,omitempty"`
	// Evidence is the gates' verdict or, in Restored, that of a setup that failed.
	Evidence *work.Evidence `json:"evidence,omitempty"`

	Ref      string         `json:"ref,omitempty"`
	Safe     bool           `json:"safe,omitempty"`
	Delivery *work.Delivery `json:"delivery,omitempty"`
	Problem  *work.Problem  `json:"problem,omitempty"`
	Spans    []work.Span    `json:"spans,omitempty"`
}

// Apply gives the state after an event. It does not change the state that it is given.
func Apply(s State, e Event) State {
	s.Runs, s.Candidates = slices.Clone(s.Runs), slices.Clone(s.Candidates)
	s.Events, s.Now, s.Spans = s.Events+1, e.Time, slices.Concat(s.Spans, e.Spans)
	if e.Delivery != nil {
		s.Delivery = *e.Delivery
	}
	if e.Problem != nil {
		s.Blocked, s.Delivery = e.Problem.What, s.Delivery.With(*e.Problem)
	}
	switch a := e.Action; e.Kind {
	case Restored:
		s.restored(a, e.Evidence)
	case BaseChecked:
		s.BaseEvidence = e.Evidence
	case AgentStarted:
		s.started(a)
	case Checkpointed:
		s.add(*e.Snapshot, Checkpoint)
	case BackedUp:
		if i := s.newest(func(c Candidate) bool { return c.Commit == e.Snapshot.Commit }); i != none {
			s.hold(i, e.Ref)
		}
	case AgentEnded:
		run := &s.Runs[len(s.Runs)-1]
		run.AgentRun, run.Declared = *e.Run, e.Declared
		s.Cancelled = s.Cancelled || run.Ending == work.Cancelled
	case Captured:
		s.captured(e)
	case Preserved:
		s.trim(a.Candidate, e.Snapshot)
		s.hold(a.Candidate, e.Ref)
		s.Candidates[a.Candidate].Tried, s.Candidates[a.Candidate].Safe = true, e.Safe
	case Verified:
		s.Candidates[a.Candidate].Evidence = e.Evidence
	case Settled:
		s.Choice = choiceOf(a)
		if a.Candidate != none && !s.Candidates[a.Candidate].Empty() {
			s.Candidates[a.Candidate].Wanted = true
		}
	case Published:
		s.Published = e.Snapshot == nil
		s.Candidates[a.Candidate].Safe = s.Candidates[a.Candidate].Safe || s.Delivery.Branch != ""
		s.trim(a.Candidate, e.Snapshot)
	case Concluded:
		s.Concluded = true
	case Cancelled:
		s.cancelled()
	case Failed:
	}
	return s
}

func (s *State) restored(a Action, failure *work.Evidence) {
	s.Attempt, s.Laid, s.OnDisk, s.LaidBefore = a.Attempt, a.Commit, a.Candidate, len(s.Runs)
	if failure == nil {
		return
	}
	s.Laid, s.OnDisk = "", none
	switch {
	case a.Candidate != none && s.Candidates[a.Candidate].Evidence == nil:
		s.Candidates[a.Candidate].Evidence = failure
	case len(s.Runs) == 0:
		s.BaseEvidence, s.Blocked = failure, failure.Detail
	default:
		s.Blocked = failure.Detail
	}
}

func (s *State) started(a Action) {
	label := strconv.Itoa(s.Attempt)
	switch a.Step {
	case work.StepCode:
	case work.StepRepair:
		label += fmt.Sprintf("-repair-%d", s.count(work.StepRepair, s.Attempt)+1)
	default:
		label += "-" + string(a.Step)
	}
	// Until it is known to have ended in another way, a run was cut off.
	cutOff := work.AgentRun{Ending: work.Cancelled, Detail: "Salvage itself was stopped"}
	s.Runs = append(s.Runs, Run{AgentRun: cutOff, Step: a.Step, Attempt: s.Attempt, Label: label, Work: none})
	s.Reviewed, s.OnDisk = s.OnDisk, none
}

// add makes a candidate of the latest run.
func (s *State) add(snapshot Snapshot, origin Origin) int {
	run := len(s.Runs) - 1
	c := Candidate{Snapshot: snapshot, Origin: origin, Run: run, Label: s.Runs[run].Label}
	if origin != Final {
		c.Label += fmt.Sprintf("-%s-%d", origin, len(s.Candidates)+1)
	}
	c.Wanted = origin != Checkpoint && (!c.Empty() || origin == Final && len(c.LeftOut) > 0)
	s.Candidates = append(s.Candidates, c)
	return len(s.Candidates) - 1
}

func (s *State) captured(e Event) {
	index := len(s.Runs) - 1
	run := &s.Runs[index]
	run.Captured, run.Subjects, run.Ignored = true, e.Subjects, e.Ignored
	for _, shelf := range slices.Backward(e.Shelves) {
		s.add(shelf, Shelf)
	}
	if e.Snapshot != nil {
		run.Work = s.add(*e.Snapshot, Final)
		if s.Rescued == "" || s.InPlace {
			s.OnDisk = run.Work
		}
	}
	// If the worktree lost the work, its last checkpoint is all there is.
	if e.Snapshot == nil || e.Snapshot.Empty() && run.Ending != work.Finished && len(e.Shelves) == 0 {
		if i := s.newest(func(c Candidate) bool { return c.Run == index && !c.Empty() }); i != none {
			s.Candidates[i].Wanted = true
		}
	}
}

// hold notes that a ref names a candidate now, and so no other.
func (s *State) hold(candidate int, ref string) {
	if ref == "" {
		return
	}
	for i := range s.Candidates {
		if s.Candidates[i].Ref == ref {
			s.Candidates[i].Ref = ""
		}
	}
	s.Candidates[candidate].Ref = ref
}

// trim replaces a candidate by a smaller one, about which nothing is known or decided yet.
func (s *State) trim(candidate int, smaller *Snapshot) {
	if smaller == nil {
		return
	}
	c := &s.Candidates[candidate]
	if c.Ref != "" {
		// Its ref still holds the whole, so the part gets another.
		whole := Candidate{Snapshot: c.Snapshot, Origin: Checkpoint, Run: c.Run, Label: c.Label, Ref: c.Ref}
		whole.Evidence = &work.Evidence{Commit: whole.Commit, Verdict: work.Unverified}
		s.Candidates = append(s.Candidates, whole)
		c = &s.Candidates[candidate]
		c.Label += "-trimmed"
	}
	c.Snapshot, c.Trimmed, c.Evidence = *smaller, c.Trimmed || c.Evidence != nil, nil
	c.Ref, c.Tried, c.Safe, s.Choice = "", false, false, nil
}

// cancelled voids any decision that has not been carried out. A task that is published or merely being reported on
// is past cancelling.
func (s *State) cancelled() {
	if s.Choice == nil || s.Choice.Outcome.Delivered() && !s.Published {
		s.Cancelled, s.Choice = true, nil
	}
}

package policy

import (
	"slices"

	"salvage/internal/work"
)

// Received is a task's result as the job that ran the agent has handed it over. The job that publishes enters the
// engine with it, and so preserves, trims, carries, signs and publishes work as any run does. It runs no agent and no
// gate, so work that has to be changed on the way is kept with no verdict.
type Received struct {
	// Facts and Details are the first job's word.
	work.Facts
	work.Details
	Pieces []Piece `json:"pieces"`
	// Work is the piece that was judged or kept, and Rest the one that a rewound draft lacks. Their ids count from 1.
	Work ID `json:"work"`
	Rest ID `json:"rest"`
	// Rewound says that the work is an earlier checkpoint.
	Rewound bool `json:"rewound,omitempty"`
	// NoWork stands in for the work if there is no such piece.
	NoWork work.Snapshot `json:"no_work"`
	// VerdictLost says, in a clause, why the first job's verdict is not of the work as it is here.
	VerdictLost string `json:"verdict_lost,omitempty"`
	// Place is where people find the work as it was handed over.
	Place string `json:"place"`
	// Delivery has the first job's problems and its bundle, and the draft if an earlier try has opened one.
	Delivery work.Delivery `json:"delivery"`
	// SideWork has the label of its piece in place of each ref.
	SideWork []work.SideWork `json:"side_work,omitempty"`
}

// Piece is a commit that is to get a ref. Ref is set if an earlier try has pushed it.
type Piece struct {
	work.Snapshot
	Label string `json:"label" mask:"-"`
	Ref   string `json:"ref,omitempty" mask:"-"`
}

// receive stands in for the runs of the first job. Each piece becomes a candidate.
func (s *State) receive(got *Received) {
	s.takeUp(got.Ending)
	s.Phase, s.Delivery = Deciding, got.Delivery
	run := s.lastRun()
	run.Captured = true
	for _, piece := range got.Pieces {
		s.LastID++
		c := Candidate{Snapshot: piece.Snapshot, ID: s.LastID, Origin: Final, Label: piece.Label, Ref: piece.Ref}
		c.Save = SavePending
		if piece.Ref != "" {
			c.Save = Saved
		}
		if c.ID == got.Work && got.VerdictLost == "" {
			c.Evidence = new(got.Evidence)
			c.Evidence.Commit = c.Commit
		}
		run.Candidates = append(run.Candidates, c)
	}
}

// decideReceived takes the first job's outcome, as long as its verdict is of the commit at hand.
func (s State) decideReceived() Action {
	c := s.Runs.Candidate(s.Received.Work)
	if s.Cancelled || c.ID != 0 && c.Evidence == nil {
		return s.decide(c, work.Incomplete, NothingGreen)
	}
	return s.decide(c, s.Received.Outcome, HandedOver)
}

// describeReceived lays the first job's word over a summary that has this job's commits and refs.
func (s State) describeReceived(r *Summary, chosen Candidate) {
	got, outcome := s.Received, r.Outcome
	r.Received = true
	r.Facts, r.Details = got.Facts, got.Details
	r.Outcome = outcome
	if chosen.ID == 0 {
		r.Work = got.NoWork
	}
	r.Evidence.Commit = r.Work.Commit
	s.describeReceivedRefs(r)

	verdictLost := chosen.ID != 0 && chosen.Evidence == nil
	if !verdictLost && !s.Cancelled {
		return
	}
	r.Verdict, r.Warnings, r.Complete = work.Unverified, nil, false
	r.Conflicts = r.Plus(chosen.Carry.OpenConflicts())
	r.Evidence = work.Evidence{Commit: r.Work.Commit, Verdict: r.Verdict}
	switch {
	case s.Cancelled:
		r.Ending = work.Cancelled
	case got.VerdictLost != "":
		r.Stop = Stop{ChangedOnTheWay, got.VerdictLost}
	case chosen.Carry != nil || chosen.Merged != got.Pieces[chosen.ID-1].Merged:
		r.Stop = Stop{Reason: BaseRefused}
	default:
		r.Stop = Stop{Reason: ChangedOnTheWay}
	}
}

func (s State) describeReceivedRefs(r *Summary) {
	got := s.Received
	r.HandedOver = HandedOverAt{Place: got.Place, Artifact: got.Delivery.Artifact}
	if got.Rewound {
		rest := s.Runs.Candidate(got.Rest)
		r.Rewound = &work.Rewind{Commit: rest.Commit, Ref: rest.Ref}
	}
	for _, side := range got.SideWork {
		i := slices.IndexFunc(got.Pieces, func(p Piece) bool { return p.Label == side.Ref })
		side.Ref = s.Runs.Candidate(ID(i + 1)).Ref
		r.SideWork = append(r.SideWork, side)
	}
}

// HandedOverAt is where the first job has left the work, and the artifact that has the files which it left out.
type HandedOverAt struct{ Place, Artifact string }

package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"salvage/internal/work"
)

// Apply gives the state after an event. It does not change the state that it is given.
func Apply(s State, e Event) State {
	s.Runs = slices.Clone(s.Runs)
	for i := range s.Runs {
		s.Runs[i].Candidates = slices.Clone(s.Runs[i].Candidates)
	}
	s.Events, s.Now, s.Spans = s.Events+1, e.Time, slices.Concat(s.Spans, e.Spans)
	s.Pauses = slices.Concat(s.Pauses, e.Pauses)
	if e.Delivery != nil {
		s.Delivery = *e.Delivery
	}
	if e.Problem != nil {
		s.Failure, s.Delivery = Stop{SalvageFailed, e.Problem.What}, s.Delivery.With(*e.Problem)
	}
	s.noteCarry(e.Snapshot)
	subject := s.edit(e.Action.Candidate)
	switch e.Kind {
	case Restored:
		s.restored(e.Action, subject, e.Evidence)
	case BaseChecked:
		s.BaseEvidence, s.BasesChecked = e.Evidence, append(slices.Clone(s.BasesChecked), e.Action.Commit)
		if e.Evidence.SetupFailed() {
			s.Failure = Stop{SetupFailed, e.Evidence.Detail}
		}
	case AgentStarted:
		s.started(e.Action)
	case Checkpointed:
		s.checkpointed(*e.Snapshot)
	case BackedUp:
		s.moveRef(e.Ref, s.edit(s.Runs.newest(func(c Candidate) bool { return c.Commit == e.Snapshot.Commit }).ID))
	case AgentEnded:
		run := s.lastRun()
		run.AgentRun, run.Ended = *e.Run, e.Time
		run.Done = run.Done || e.Done
		run.Output = cmp.Or(e.Output, run.Output)
		s.Cancelled = s.Cancelled || e.Run.Ending == work.Cancelled
	case TakenUp:
		if s.isUpdate() {
			s.takeUpMerge()
		} else {
			s.takeUp(s.Recheck.Ending)
		}
		s.InPlace, s.MustDeclare = true, false
	case Waited:
		s.waited(e)
	case Judged:
		s.judged(e)
	case Reworded:
		subject.reworded(*e.Snapshot)
	case Captured:
		s.captured(e)
	case Preserved:
		s.replace(subject, e.Snapshot)
		s.moveRef(e.Ref, subject)
		subject.Save, subject.LeftOutBundled = SaveFailed, e.LeftOutBundled
		if e.Saved {
			subject.Save = Saved
		}
	case Verified:
		subject.Evidence = e.Evidence
	case WasDecided:
		s.Phase, s.Decision, s.Transcript = Decided, e.Action, e.Transcript
		if !subject.Empty() {
			subject.keep()
		}
	case WasSigned:
		subject.SignTried = true
		subject.become(*e.Snapshot)
	case WasPublished:
		s.Phase = Published
		if s.Delivery.Branch != "" {
			subject.Save = Saved
		}
		s.replace(subject, e.Snapshot)
	case WasAnnounced:
		s.Phase = Announced
	case Cancelled:
		s.cancel()
	}
	return s
}

func (s *State) lastRun() *Run { return &s.Runs[len(s.Runs)-1] }

func (s *State) waited(e Event) {
	if e.Action.Step != work.StepJudge {
		s.lastRun().WaitEnded = e.Time
		return
	}
	s.Judges = slices.Clone(s.Judges)
	s.Judges[len(s.Judges)-1].WaitEnded = e.Time
}

// edit gives a candidate to change. If there is no such candidate, the changes are lost.
func (s *State) edit(id ID) *Candidate {
	for _, run := range s.Runs {
		if i := slices.IndexFunc(run.Candidates, func(c Candidate) bool { return c.ID == id }); i >= 0 {
			return &run.Candidates[i]
		}
	}
	return &Candidate{}
}

func (s *State) restored(a Action, subject *Candidate, failure *work.Evidence) {
	s.Attempt, s.CheckedOut, s.OnDisk, s.Ignored = a.Attempt, a.Commit, a.Candidate, nil
	s.standOn(a.Commit)
	if failure == nil {
		return
	}
	s.CheckedOut, s.OnDisk = "", 0
	if subject.ID != 0 && subject.Evidence == nil {
		subject.Evidence = failure
		return
	}
	s.Failure = Stop{SetupFailed, failure.Detail}
	if len(s.Runs) == 0 {
		s.BaseEvidence = failure
	}
}

func (s *State) started(a Action) {
	if a.Why == NextPart {
		s.Attempt = a.Attempt
	}
	// Until it is known to have ended in another way, a run was cut off.
	before, cutOff := s.Runs.Last(), work.AgentRun{Ending: work.Cancelled}
	s.Runs = append(s.Runs, Run{
		AgentRun: cutOff, Step: a.Step, Attempt: s.Attempt, Label: strconv.Itoa(s.Attempt), From: a.Candidate,
		Why: a.Why, Resume: a.Resume, StepBegan: s.Now, Began: s.Now,
		Continued: a.Conversation != "", Part: a.Part,
	})
	s.Phase, s.OnDisk = AgentAtWork, 0
	run := s.lastRun()
	switch a.Step {
	case work.StepCode:
	case work.StepRepair:
		run.Label += fmt.Sprintf("-repair-%d", s.repairs())
	default:
		run.Label += "-" + string(a.Step)
	}
	if a.Resume > 0 {
		run.Label += fmt.Sprintf("-resume-%d", a.Resume)
		run.StepBegan, run.Done, run.Output = before.StepBegan, before.Done, before.Output
		run.Renewed = before.Renewed || a.Why == NewConversation
	}
}

// add makes a candidate of the latest run.
func (s *State) add(snapshot work.Snapshot, origin Origin) {
	s.LastID++
	run := s.lastRun()
	c := Candidate{Snapshot: snapshot, ID: s.LastID, Origin: origin, Label: run.Label}
	if snapshot.Place.Kind != "" {
		c.Label = run.SideLabel(snapshot.Place)
	} else if origin != Final {
		c.Label += fmt.Sprintf("-%s-%d", origin, c.ID)
	}
	// A tree with no changes is kept if files were left out of it, since those still have to be bundled.
	hasWork := !c.Empty() || origin == Final && len(c.LeftOut) > 0
	if hasWork && !c.Interim() {
		c.keep()
	}
	run.Candidates = append(run.Candidates, c)
}

func (s *State) checkpointed(snapshot work.Snapshot) {
	if snapshot.Place.Kind != "" {
		s.add(snapshot, SideBackup)
	} else {
		s.add(snapshot, Checkpoint)
	}
}

func (s *State) captured(e Event) {
	run := s.lastRun()
	run.Captured, run.Subjects = e.Snapshot != nil && !e.SidesUnread, e.Subjects
	run.Idle = e.Unchanged && run.Ending == work.Finished && !run.Done
	s.Phase, s.Ignored = Deciding, slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Ignored, e.Ignored))))
	for _, side := range slices.Backward(e.Sides) {
		s.add(side, Side)
	}
	if e.Snapshot != nil {
		final := *e.Snapshot
		final.LeftOut, final.Apart = s.stillLeftOut(final.LeftOut), s.stillApart(final.Apart)
		s.add(final, Final)
		if s.Rescued == "" || s.InPlace {
			s.OnDisk = s.LastID
		}
	}
	// A resume that changed nothing takes over what is preserved already, or an outage would leave a ref for each try.
	from, left := s.edit(run.From), s.edit(run.Work().ID)
	unchanged := from.Tree == left.Tree && from.Merged == left.Merged && len(from.LeftOut)+len(left.LeftOut) == 0
	if run.Resume > 0 && from.Save == Saved && unchanged {
		left.Commit, left.Label, left.Ref = from.Commit, from.Label, from.Ref
		left.Save, from.Ref = Saved, ""
	}
	// If the worktree lost the work, its side work or its last checkpoint is all there is.
	worktreeLostIt := e.Snapshot == nil || e.Snapshot.Empty() && run.Ending != work.Finished
	if worktreeLostIt {
		s.edit(Runs{*run}.furthest().ID).keep()
	}
}

// moveRef notes that a ref names a candidate now, and so no other.
func (s *State) moveRef(ref string, to *Candidate) {
	if ref != "" {
		s.edit(s.Runs.newest(func(c Candidate) bool { return c.Ref == ref }).ID).Ref = ""
		to.Ref = ref
	}
}

// replace puts another snapshot in the place of a candidate that the remote refused: one with fewer files, or on a
// newer base. The new one has no verdict, so whatever was decided is open again.
func (s *State) replace(c *Candidate, by *work.Snapshot) {
	if by == nil {
		return
	}
	s.Replaced = append(slices.Clone(s.Replaced), c.Commit)
	mergedNewerTip := by.Merged != c.Merged
	carried := mergedNewerTip || s.BaseOf(*by) != s.BaseOf(c.Snapshot)
	if mergedNewerTip && s.OnDisk == c.ID { // the disk lacks what that merge brought
		s.OnDisk = 0
	}
	if carried && c.Evidence != nil {
		s.CarriedAfterVerdict++
	}
	// A candidate that was pushed before it was refused keeps that ref, so its replacement needs a ref of its own. The
	// old ref also uses up an id, which keeps the numbers in later refs as the journal has them.
	if c.Ref != "" {
		s.Superseded = append(slices.Clone(s.Superseded), c.Ref)
		s.LastID++
		if carried {
			c.Label += "-carried"
		} else {
			c.Label += "-trimmed"
		}
	}
	*c = Candidate{Snapshot: *by, ID: c.ID, Origin: c.Origin, Label: c.Label, Save: SavePending, Trimmed: c.tried()}
	s.Phase, s.Decision = Deciding, Action{}
}

// cancel voids a decision to publish that has not been carried out. A task that is published, or merely being
// reported on, is past cancelling.
func (s *State) cancel() {
	if s.Phase == Decided && s.Decision.Outcome.Delivered() {
		s.Phase, s.Decision = Deciding, Action{}
	}
	s.Cancelled = s.Cancelled || s.Phase < Decided
}

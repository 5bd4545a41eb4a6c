package app

import (
	"context"
	"slices"
	"time"

	"salvage/internal/history"
	"salvage/internal/work"
)

// Report verifies each piece of kept work again, in a scratch checkout. It changes no branch, ref or checkout, and
// posts nothing.
func Report(ctx context.Context, setting Setting) (Outcome, error) {
	s, err := Open(ctx, setting)
	if err != nil {
		return Outcome{}, err
	}
	defer s.Close(ctx)
	ctx, stop := s.Stoppable(ctx)
	defer stop()
	files, err := s.FileTasks()
	if err != nil {
		return Outcome{}, err
	}
	lookUp, err := s.standings(ctx)
	if err != nil {
		return Outcome{}, err
	}
	allGreen := true
	for _, past := range s.Ledger.All() {
		standing, err := lookUp(past.Slug)
		if err != nil {
			return Outcome{}, err
		}
		for _, record := range standing.Kept() {
			task, err := s.TaskOf(ctx, record)
			if i := slices.IndexFunc(files, func(t work.Task) bool { return t.Name == record.Task }); i >= 0 {
				task, err = files[i], nil
			}
			if err != nil {
				return Outcome{}, err
			}
			report, err := s.reverify(ctx, standing, record, task)
			if err != nil {
				return Outcome{}, err
			}
			s.tally.reports, allGreen = append(s.tally.reports, report), allGreen && report.Verdict == work.Green
		}
	}
	outcome := s.Outcome()
	if outcome.Code <= work.ExitIncomplete {
		if outcome.Code = work.ExitOK; !allGreen && s.Options.FailOnIncomplete {
			outcome.Code = work.ExitIncomplete
		}
	}
	return outcome, nil
}

func (s *Session) reverify(ctx context.Context, standing history.Standing, record history.Record, task work.Task) (work.Report, error) {
	task.Policy.CleanVerify = true
	r := work.Report{
		Task: task, Outcome: record.Outcome, Ending: record.Ending, Reason: record.Reason, Base: record.Base, BaseBranch: record.BaseBranch,
		Work: work.Snapshot{Commit: record.Commit}, Ref: record.Ref, Preserved: []string{record.Ref}, Agent: work.AgentRun{Ending: record.Ending},
	}
	if record.Rest != "" {
		r.Rewound = &work.Rewind{Ref: record.Rest}
	}
	if err := s.Vault.EnsureCommit(ctx, record.Commit, record.Commit, 2); err != nil {
		return r, err
	}
	if draft, _ := standing.Draft(); record.Branch != "" && standing.BranchHead != "" && (draft.Number != 0 || standing.Local) {
		// A person may have pushed to the draft, and its head is what would be merged.
		r.Work.Commit, r.Delivery = standing.BranchHead, work.Delivery{Branch: record.Branch, Pull: draft.Number, PullURL: draft.URL}
		if err := s.Vault.EnsureCommit(ctx, r.Work.Commit, r.Work.Commit, 1); err != nil {
			return r, err
		}
	}
	s.Console.Say("Verifying %s at %.7s.", task.Name, r.Work.Commit)
	span := work.Span{Kind: work.SpanGates, Label: "gates", Start: time.Now()}
	var err error
	if r.Evidence, err = s.Judge(ctx, task, r.Base, r.Work.Commit); err != nil {
		return r, err
	}
	span.End = time.Now()
	if r.Verdict, r.Warnings, r.Spans = r.Evidence.Verdict, r.Evidence.Warnings, []work.Span{span}; r.Verdict != work.Green {
		r.Outcome = work.Incomplete
	}
	r.Work.Changes, err = s.Vault.Read().Changes(ctx, r.Base, r.Work.Commit)
	return r, err
}

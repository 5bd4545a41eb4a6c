package command

import (
	"cmp"
	"context"
	"slices"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// ReportParts is what Report needs.
type ReportParts struct {
	Backlog   backlog.Backlog
	Vault     *vault.Vault
	Workspace *workspace.Workspace
	Verifier  *verify.Verifier
	Results   *Results
	Console   *logs.Console
	Digest    *Digest
}

// Report verifies each piece of kept work again, in a scratch checkout. It changes no branch, ref or checkout, and
// posts nothing but the digest, if the options ask for that.
func Report(ctx context.Context, p ReportParts) (Result, error) {
	files, err := p.Backlog.Tasks.Files()
	if err != nil {
		return Result{}, err
	}
	statuses, err := p.Backlog.Tracker.Statuses(ctx, p.Backlog.History.Slugs())
	if err != nil {
		return Result{}, err
	}
	var reports []work.Report
	code := work.ExitOK
	for _, slug := range p.Backlog.History.Slugs() {
		for _, record := range statuses[slug].Kept() {
			report, err := p.describe(ctx, statuses[slug], record, files)
			if err == nil {
				err = p.verify(ctx, &report, statuses[slug], record)
			}
			if err != nil {
				return Result{}, err
			}
			reports = append(reports, report)
			if report.Verdict != work.Green && p.Results.FailOnIncomplete {
				code = work.ExitIncomplete
			}
		}
	}
	result := p.Results.write(reports, "", code)
	result.Overview = p.Digest.Quietly(ctx, reports)
	return result, nil
}

// describe gives all that merging a record's work would bring.
func (p ReportParts) describe(
	ctx context.Context, status plan.Status, record history.Record, files []work.Task,
) (r work.Report, err error) {
	r = record.Report(work.Task{})
	r.Base, r.Work.Merged, r.Delivery = r.Against(), "", work.Delivery{}
	if i := slices.IndexFunc(files, func(t work.Task) bool { return t.Name == record.Task }); i >= 0 {
		r.Task = files[i]
	} else {
		r.Task, err = p.Backlog.Tasks.OfRecord(ctx, record)
	}
	if err := cmp.Or(err, p.Vault.EnsureCommit(ctx, record.Commit, record.Commit, 2)); err != nil {
		return r, err
	}
	if draft := status.Draft(); record.Branch != "" && status.BranchHead != "" && status.InReview() {
		// A person may have pushed to the draft, and its head is what would be merged.
		r.Work.Commit, r.BaseBranch = status.BranchHead, cmp.Or(draft.BaseBranch, r.BaseBranch)
		r.Delivery = work.Delivery{Branch: record.Branch, Pull: draft.Number, PullURL: draft.URL}
	}
	if err := p.Vault.EnsureCommit(ctx, r.Work.Commit, r.Work.Commit, 1); err != nil {
		return r, err
	}
	// The record's base is only where its own run began, which for a draft that was continued is the draft's old head.
	tip := p.Backlog.History.Branches[r.BaseBranch]
	if status.BranchIsDraft {
		tip = cmp.Or(tip, p.Vault.Source().Head)
	}
	if status.BranchHead != "" && tip != "" && tip != r.Base {
		fork, err := p.Vault.FetchForkPoint(ctx, tip, r.Work.Commit)
		if err != nil {
			return r, err
		}
		if fork != "" && fork != r.Work.Commit {
			r.Base = fork
		}
	}
	r.Work.Changes, err = p.Vault.Changes(ctx, r.Base, r.Work.Commit)
	return r, err
}

func (p ReportParts) verify(ctx context.Context, r *work.Report, status plan.Status, record history.Record) error {
	origin := workspace.Origin{Untrusted: record.Untrusted}
	p.Console.Say("Verifying %s at %.7s.", r.Task.Name, r.Work.Commit)
	r.Task.Policy.CleanVerify, r.Task.Policy.SecondOpinion = true, false
	start := time.Now()
	permit, err := p.Workspace.Admit(ctx, origin)
	if err != nil {
		r.Evidence, err = work.Evidence{Commit: r.Work.Commit, Verdict: work.Unverified, Detail: err.Error()}, nil
	} else {
		request := verify.Request{Task: r.Task, Base: r.Base, Commit: r.Work.Commit, Permit: permit}
		request.Target = vault.Branch{Name: r.BaseBranch, Tip: p.Backlog.History.Branches[r.BaseBranch]}
		r.Evidence, err = p.Verifier.Verify(ctx, request)
	}
	r.Verdict = r.Evidence.Verdict
	r.Spans = []work.Span{{Kind: work.SpanGates, Label: "gates", Start: start, End: time.Now()}}
	if r.Verdict != work.Green {
		r.Outcome = work.Incomplete
	}
	baseChecked := p.Verifier.KnownBase(r.Task, r.Base) != nil
	r.Warnings = render.Earlier(status.WarningsOf(record, r.Evidence.Warnings, baseChecked))
	return err
}

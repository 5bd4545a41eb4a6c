// Package report verifies stored work again, with no agent: all of it for `salvage report`, and one pull request's head
// for `/salvage verify`.
package report

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/backlog/stack"
	"salvage/internal/command"
	"salvage/internal/forge"
	"salvage/internal/git/vault"
	"salvage/internal/task/verify"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Command is what verifying stored work needs.
type Command struct {
	Backlog     backlog.Backlog
	Gates       command.Gates
	Destination forge.Destination
	Results     *command.Results
}

// All verifies each draft and each piece of kept work in a fresh checkout. It changes no branch, ref or checkout, and
// posts nothing but the digest, if the options ask for that.
func (c Command) All(ctx context.Context, digest *command.Digest) (command.Result, error) {
	digest.ReadTasks(ctx)
	files, err := c.Backlog.Tasks.Files()
	if err != nil {
		return command.Result{}, err
	}
	slugs := c.Backlog.History.Slugs()
	statuses, err := c.Backlog.Tracker.Statuses(ctx, slugs)
	if err != nil {
		return command.Result{}, err
	}

	var reports []work.Report
	for _, slug := range slugs {
		for _, record := range statuses[slug].Kept() {
			report, err := c.verifyKept(ctx, statuses[slug], record, files)
			if err != nil {
				return command.Result{}, err
			}
			reports = append(reports, report)
		}
	}

	code := work.ExitOK
	notGreen := func(r work.Report) bool { return r.Verdict != work.Green }
	if c.Results.FailOnIncomplete && slices.ContainsFunc(reports, notGreen) {
		code = work.ExitIncomplete
	}
	result := c.Results.WriteOf(reports, "", code)
	result.Verified = render.Verified(result.Reports, result.Links)
	result.Overview = digest.Quietly(ctx, reports)
	return result, nil
}

func (c Command) verifyKept(
	ctx context.Context, status plan.Status, record history.Record, files []work.Task,
) (work.Report, error) {
	r, err := c.describe(ctx, status, record, files)
	if err != nil {
		return r, err
	}
	c.Backlog.Console.Say("Verifying %s at %.7s.", r.Task.Name, r.Work.Commit)
	start := time.Now()
	r.Evidence, err = c.Gates.VerifyStored(ctx, verify.Stored{
		Task: r.Task, Purpose: verify.ForReport, History: status.History, Head: r.Work.Commit,
		Base: r.Base, Commit: r.Work.Commit,
		Target: vault.Branch{Name: r.BaseBranch, Tip: c.Backlog.History.Branches[r.BaseBranch]},
	})
	if _, mayBeForks := errors.AsType[verify.NotAdmitted](err); mayBeForks {
		r.Evidence, err = work.Evidence{Commit: r.Work.Commit, Verdict: work.Unverified, Detail: err.Error()}, nil
	}
	r.Spans = []work.Span{{Kind: work.SpanGates, Label: "gates", Start: start, End: time.Now()}}
	r.Verdict = r.Evidence.Verdict
	if r.Verdict != work.Green {
		r.Outcome = work.Incomplete
	}
	baseChecked := r.Task.Policy.BaseCheck != work.BaseOff && len(r.Evidence.Gates) > 0
	r.Warnings = render.Earlier(status.WarningsOf(record, r.Evidence.Warnings, baseChecked))
	return r, err
}

// describe returns the report of all that merging a record's work would bring, short of its verdict.
func (c Command) describe(
	ctx context.Context, status plan.Status, record history.Record, files []work.Task,
) (r work.Report, err error) {
	v := c.Backlog.Vault
	var task work.Task
	if i := slices.IndexFunc(files, func(t work.Task) bool { return t.Name == record.Task }); i >= 0 {
		task = files[i]
	} else {
		task, err = c.Backlog.Tasks.OfRecord(ctx, record)
	}
	if err := cmp.Or(err, v.EnsureCommit(ctx, record.Commit, record.Commit, 2)); err != nil {
		return r, err
	}
	r = record.Report(task)
	r.Base, r.Work.Merged, r.Delivery = r.Against(), "", work.Delivery{}
	w := stack.Work{Head: record.Commit, Upstream: record.Upstream}
	if draft := status.Draft(); draft.Open && record.Branch != "" && status.BranchHead != "" {
		// A person may have pushed to the draft, and its head is what would be merged.
		w = stack.Work{Head: status.BranchHead, Upstream: status.Upstream()}
		r.Work.Commit, r.BaseBranch = w.Head, draft.BaseBranch
		r.Delivery = work.Delivery{Branch: record.Branch, Pull: draft.Number, PullURL: draft.URL}
	}
	// Work that adds to a draft has more changes than those of its own run.
	if w != (stack.Work{Head: record.Commit, Upstream: r.Base}) {
		r.Base, err = c.ownChangesBegin(ctx, w, r.BaseBranch, r.Base)
	}
	if err == nil {
		r.Work.Changes, err = v.Changes(ctx, r.Base, r.Work.Commit)
	}
	return r, err
}

// ownChangesBegin returns the commit after which some work's own changes begin, or the fallback if its target cannot
// tell.
func (c Command) ownChangesBegin(ctx context.Context, w stack.Work, target, fallback string) (string, error) {
	v, tip := c.Backlog.Vault, c.Backlog.History.Branches[target]
	if v.Local() { // on a detached HEAD, the target is no branch
		tip = cmp.Or(tip, v.Source().Head)
	}
	if err := v.EnsureCommit(ctx, w.Head, w.Head, 1); err != nil || tip == "" {
		return fallback, err
	}
	switch start, err := stack.FindStart(ctx, v, w, tip); {
	case errors.Is(err, stack.ErrUnrelated) || start.Commit == w.Head:
		return fallback, nil
	default:
		return start.Commit, err
	}
}

// Head runs a task's gates on a pull request's head. Its changes are measured from where it left its target.
func (c Command) Head(ctx context.Context, s backlog.Subject, task work.Task) (work.Evidence, error) {
	v, pull := c.Backlog.Vault, s.Pull
	tip, err := c.Backlog.Tip(ctx, pull.BaseBranch)
	if err != nil {
		return work.Evidence{}, err
	}
	status := c.Backlog.StatusOfPull(s)
	start, err := stack.FindStart(ctx, v, stack.Work{Head: pull.HeadSHA, Upstream: status.Upstream()}, tip)
	if errors.Is(err, stack.ErrUnrelated) {
		err = fault.Refuse("this pull request shares no history with %s", pull.BaseBranch)
	}
	if err != nil {
		return work.Evidence{}, err
	}
	if changes, err := v.Changes(ctx, start.Commit, pull.HeadSHA); err != nil || len(changes) == 0 {
		return work.Evidence{Commit: pull.HeadSHA, Verdict: work.NoChanges}, err
	}
	return c.Gates.VerifyStored(ctx, verify.Stored{
		Task: task, Purpose: verify.ForReview, History: status.History, Head: pull.HeadSHA, Pull: pull,
		Base: start.Commit, Commit: pull.HeadSHA, Target: vault.Branch{Name: pull.BaseBranch, Tip: tip},
	})
}

// Record stores the verdict on a pull request's head, without which no comment can merge it.
func (c Command) Record(ctx context.Context, s backlog.Subject, e work.Evidence) error {
	return c.Destination.RecordVerdict(ctx, s.Pull.Number, e)
}

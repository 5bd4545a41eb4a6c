package laptop

import (
	"cmp"
	"context"
	"errors"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// combine makes the one commit that puts a task's work on the branch, or says why there is none. It gives the record
// of that work.
func (p MergeParts) combine(
	ctx context.Context, m *work.Merge, s plan.Status,
) (history.Record, work.MergeResult, error) {
	record, held, err := p.choose(ctx, m, s)
	m.Outcome, m.Parent = record.Outcome, record.Parent.Task
	switch {
	case err != nil:
		return record, "", err
	case held.All:
		return record, work.AlreadyMerged, nil
	case m.Work == "":
		return record, work.MergeNoWork, nil
	case held.From == "":
		return record, work.MergeUnrelated, nil
	}
	if has, err := p.hasLower(ctx, m.Onto, record.Parent); err != nil || !has {
		return record, work.MergeWaits, err
	}
	tree, err := p.Vault.MergeOnto(ctx, held.From, m.Work, m.Onto)
	if conflict, ok := errors.AsType[*vault.ConflictError](err); ok {
		m.Paths = conflict.Paths
		return record, work.MergeConflict, nil
	} else if err != nil {
		return record, "", err
	}
	m.Changes, err = p.Vault.Changes(ctx, m.Onto, tree)
	if err != nil || len(m.Changes) == 0 {
		return record, work.AlreadyMerged, err
	}
	m.Commit, err = p.User.Commit(ctx, tree, render.MergeMessage(m.Task, record), m.Onto)
	return record, "", err
}

// choose picks a task's draft or, if it has none that the branch lacks, the newest work that never reached one.
func (p MergeParts) choose(ctx context.Context, m *work.Merge, s plan.Status) (history.Record, backlog.Held, error) {
	record, held := backlog.LastDrafted(s.History), backlog.Held{}
	kept, unfinished := s.Unfinished()
	var err error
	if s.BranchHead != "" && (s.BranchIsDraft || s.BranchHasWork()) {
		m.Work = s.BranchHead
		held, err = p.holds(ctx, m.Onto, s.Slug, m.Work, record.Parent)
	} else {
		held.All, err = backlog.HoldsDraft(ctx, p.Vault, m.Onto, s.History)
	}
	// Asking twice for a draft must not bring in a failed attempt to go on from it.
	if err != nil || !unfinished || m.Work != "" && (!held.All || !p.Vault.Read().IsAncestor(ctx, kept.Base, m.Onto)) {
		m.Later = kept.Ref
		return record, held, err
	}
	m.Work = kept.Commit
	held, err = p.holds(ctx, m.Onto, s.Slug, m.Work, kept.Parent)
	held.All = held.All && !held.Adapted
	return kept, held, err
}

// holds first fetches work that is on GitHub.
func (p MergeParts) holds(ctx context.Context, tip, slug, head string, lower work.ParentDraft) (backlog.Held, error) {
	if p.Vault.Read().ForkPoint(ctx, tip, head) == "" && !p.Vault.Local() {
		if _, err := p.Vault.FetchForkPoint(ctx, head, head); err != nil {
			return backlog.Held{}, err
		}
	}
	return backlog.Holds(ctx, p.Vault, tip, slug, head, lower)
}

// hasLower reports whether a tip has the draft that some work stands on, as it was then.
func (p MergeParts) hasLower(ctx context.Context, tip string, lower work.ParentDraft) (bool, error) {
	if lower.Task == "" {
		return true, nil
	}
	h := p.Backlog.History.Of(lower.Task)
	record := backlog.LastDrafted(h)
	for _, r := range h.Records {
		if r.Commit == lower.Head {
			record = r
		}
	}
	held, err := p.holds(ctx, tip, h.Slug, cmp.Or(lower.Head, h.BranchHead), record.Parent)
	if err != nil || held.All || h.BranchHead == "" || !p.Vault.Read().IsAncestor(ctx, lower.Head, h.BranchHead) {
		return held.All, err
	}
	return backlog.HoldsDraft(ctx, p.Vault, tip, h)
}

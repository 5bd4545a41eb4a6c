package merge

import (
	"cmp"
	"context"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/stack"
	"salvage/internal/work"
)

// chooseWork picks a task's draft or, if it has none that the branch lacks, the newest work that never reached one.
func (u *usersBranch) chooseWork(ctx context.Context, m *Merge) (Result, error) {
	s := u.status
	u.record = s.LastDrafted()
	held, err := u.chooseDraft(ctx, m)
	if err != nil {
		return "", err
	}

	kept, hasKeptWork := s.Unfinished()
	// Asking twice for a draft must not bring in a failed attempt to go on from it.
	keptBeganAfterMerge := held.All && u.Backlog.Vault.Read().IsAncestor(ctx, kept.Base, m.Onto)
	if hasKeptWork && (m.Work == "" || keptBeganAfterMerge) {
		u.record, m.Work = kept, kept.Commit
		held, err = u.holds(ctx, m.Onto, s.Slug, stack.Work{Head: kept.Commit, Upstream: kept.Upstream})
		held.All = held.All && !held.Adapted
	} else {
		m.Later = kept.Ref
	}
	m.own, m.Outcome, m.Parent = held.Rest, u.record.Outcome, u.record.Parent.Task

	switch {
	case err != nil:
		return "", err
	case held.All:
		return AlreadyMerged, nil
	case m.Work == "":
		return NoWork, nil
	}
	if has, err := u.hasParent(ctx, m.Onto, u.record.Parent); err != nil || !has {
		return Waits, err
	}
	return "", nil
}

// chooseDraft names the task's branch as the work, and returns how much of it the tip has. A branch that has been
// deleted, or whose pull request is closed, is the work only if it was merged and then reverted.
func (u *usersBranch) chooseDraft(ctx context.Context, m *Merge) (stack.Held, error) {
	s, v := u.status, u.Backlog.Vault
	w := stack.Work{Head: cmp.Or(s.BranchHead, u.record.Commit), Upstream: u.record.Upstream}
	isLocalBranch := s.BranchHead != "" && len(s.Pulls) > 0 && s.Pulls[0].Number == 0
	if s.BranchHasWork() || isLocalBranch {
		m.Work = w.Head
		return u.holds(ctx, m.Onto, s.Slug, w)
	}
	merged, err := stack.HoldsDraft(ctx, v, m.Onto, s.History)
	if err != nil || !merged || v.Read().Resolve(ctx, w.Head+"^{commit}") == "" {
		return stack.Held{All: merged}, err
	}
	held, err := u.holds(ctx, m.Onto, s.Slug, w)
	if !held.All {
		m.Work = w.Head
	}
	return held, err
}

// holds returns how much of some work a tip has now. Work that was merged and then reverted is all to be merged again.
func (u *usersBranch) holds(ctx context.Context, tip, slug string, w stack.Work) (stack.Held, error) {
	v := u.Backlog.Vault
	// The work may be on GitHub, which does not know the user's tip.
	if !v.Local() && v.Read().ForkPoint(ctx, tip, w.Head) == "" {
		if _, err := v.FetchForkPoint(ctx, w.Head, w.Head); err != nil {
			return stack.Held{}, err
		}
	}
	held, err := stack.Holds(ctx, v, tip, slug, w)
	if wasMerged := held.All || held.Rest != w; err != nil || !wasMerged || w.Upstream == "" {
		return held, err
	}
	if reverted, err := stack.Reverted(ctx, v, tip, slug, w); err != nil || !reverted {
		return held, err
	}
	// The head itself may be in the tip's history, where git would see nothing to merge.
	w.Head, err = v.Commit(ctx, w.Head, "The work once more\n", w.Upstream)
	return stack.Held{Rest: w}, err
}

// hasParent reports whether a tip has the draft that some work stands on, as it was then or as it has become since.
func (u *usersBranch) hasParent(ctx context.Context, tip string, parent work.ParentDraft) (bool, error) {
	if parent.Task == "" {
		return true, nil
	}
	h, v := u.Backlog.History.Of(parent.Task), u.Backlog.Vault
	builtOn := stack.Work{Head: cmp.Or(parent.Head, h.BranchHead), Upstream: upstreamAt(h, parent.Head)}
	held, err := u.holds(ctx, tip, h.Slug, builtOn)
	wasAddedTo := h.BranchHead != "" && h.BranchHead != parent.Head && v.Read().IsAncestor(ctx, parent.Head, h.BranchHead)
	if err != nil || held.All || !wasAddedTo {
		return held.All, err
	}
	return stack.HoldsDraft(ctx, v, tip, h)
}

// upstreamAt returns the upstream of the run that made a commit of a task's draft, or else of the newest.
func upstreamAt(h history.History, commit string) string {
	for _, r := range h.Records {
		if r.Commit == commit {
			return r.Upstream
		}
	}
	return h.LastDrafted().Upstream
}

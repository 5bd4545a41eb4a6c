package publish

import (
	"context"
	"fmt"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// Retarget has nothing to change: only the record says what a branch is for.
func (Local) Retarget(_ context.Context, draft work.Pull, _ string) (work.Pull, error) {
	return draft, nil
}

// Retarget gives a replacement the old draft's title and description, with what people wrote there. GitHub reopens no
// pull request whose target is gone.
func (g *GitHub) Retarget(ctx context.Context, draft work.Pull, base string) (work.Pull, error) {
	if draft.Open && draft.BaseBranch == base {
		return draft, nil
	} else if draft.Open {
		draft.BaseBranch = base
		return draft, g.forge.RetargetPull(ctx, draft.Number, base)
	}
	pull, err := g.forge.CreateDraft(ctx, draft.Title, draft.Body, draft.HeadBranch, base)
	if err != nil {
		return pull, err
	}
	// The draft is there, and none of this is worth failing for.
	_ = g.Reply(ctx, draft.Number, render.Replaced(draft, pull))
	_ = g.forge.AddLabels(ctx, pull.Number, g.labels)
	_ = g.forge.RequestReviewers(ctx, pull.Number, g.reviewers)
	return pull, nil
}

// Mover moves drafts off the ones that they were built on.
type Mover struct {
	Config
	History *history.Index
}

// Move points a task's draft at another branch, and gives the status with that draft. It comes before the work is
// carried, so that nobody can merge the draft into a branch that is done with, whatever comes of that.
func (m Mover) Move(ctx context.Context, s plan.Status, base string) (plan.Status, error) {
	last, _ := s.PendingDraft()
	draft, err := m.Destination.Retarget(ctx, draftToMove(s), base)
	if err != nil || s.BranchIsDraft {
		return s, err
	}
	err = m.History.Amend(ctx, m.Vault, s.Slug, func(r *history.Record) {
		if r.Pull == last.Pull && r.Pull != 0 {
			r.Pull = draft.Number
		}
	})
	if err != nil {
		return s, fmt.Errorf("record that the draft is now %d: %w", draft.Number, err)
	}
	s.History, s.Pulls = m.History.Of(s.Slug), append([]work.Pull{draft}, s.Pulls...)
	return s, nil
}

// draftToMove is the open draft, or else the one that was closed with its target.
func draftToMove(s plan.Status) work.Pull {
	last, _ := s.PendingDraft()
	draft := s.Draft()
	for _, pull := range s.Pulls {
		if !draft.Open && pull.Number == last.Pull {
			draft = pull
		}
	}
	return draft
}

// Settle records that a task's draft stands on its target, where that took no new commit.
func (m Mover) Settle(ctx context.Context, s plan.Status, t work.Target) error {
	last, _ := s.PendingDraft()
	return m.History.Amend(ctx, m.Vault, s.Slug, func(r *history.Record) {
		if r.Run == last.Run {
			r.Parent, r.BaseBranch = t.Parent, t.BaseBranch
		}
	})
}

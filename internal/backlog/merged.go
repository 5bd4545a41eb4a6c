package backlog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/work"
)

// Held is how much of some work a branch has.
type Held struct {
	// All says that it has the whole, and Adapted that somebody changed it as they merged it.
	All, Adapted bool
	// From is the commit after which the changes that it lacks begin. It is "" if the two share no history.
	From string
}

// Holds says how much of a task's work a tip has: by a merge, by its content, or by a commit with the task's trailer,
// whatever was edited since. Head is the work's commit, and lower the draft that it stands on.
func Holds(ctx context.Context, v *vault.Vault, tip, slug, head string, lower work.ParentDraft) (Held, error) {
	objects := v.Read()
	from := objects.ForkPoint(ctx, tip, head)
	if from == head || from == "" {
		return Held{All: from == head, From: from}, nil
	}
	// A lower draft that was squashed is in no history but the upper one's.
	if own := lower.From(); own != "" && objects.IsAncestor(ctx, own, head) && !objects.IsAncestor(ctx, own, from) {
		from = own
	}
	has := func(holder, commit string) bool {
		tree, err := v.MergeOnto(ctx, from, commit, holder)
		return err == nil && tree == objects.Resolve(ctx, holder+"^{tree}")
	}
	if has(tip, head) {
		return Held{All: true, From: from}, nil
	}
	marked, err := objects.Marked(ctx, slug, head, tip)
	if err != nil || len(marked) == 0 {
		return Held{From: from}, err
	}
	// What was added to the work after it was merged is not merged.
	line, err := objects.Line(ctx, from, head)
	for _, own := range line {
		if slices.ContainsFunc(marked, func(m vault.Dated) bool { return has(m.Commit, own.Commit) }) {
			return Held{All: own.Commit == head, From: own.Commit}, nil
		}
	}
	adapted := len(line) > 0 && marked[0].Time >= line[0].Time
	return Held{All: adapted, Adapted: adapted, From: from}, err
}

// LastDrafted is the newest record whose work reached the task's branch, or the zero Record.
func LastDrafted(h history.History) history.Record {
	for _, r := range slices.Backward(h.Records) {
		if r.Branch != "" {
			return r
		}
	}
	return history.Record{}
}

// RootOf is the user's branch that a task's work is meant for, at the foot of its chain, or "".
func RootOf(past *history.Index, task string) string {
	for seen := map[string]bool{}; !seen[task]; {
		seen[task] = true
		branch := past.Of(task).Last().BaseBranch
		lower, chained := strings.CutPrefix(branch, work.BranchPrefix)
		if !chained && branch != "HEAD" {
			return branch
		} else if chained {
			task = lower
		}
	}
	return ""
}

// HoldsDraft reports whether a tip has all of a task's draft, also if its branch has been deleted since.
func HoldsDraft(ctx context.Context, v *vault.Vault, tip string, h history.History) (bool, error) {
	last := LastDrafted(h)
	head := cmp.Or(h.BranchHead, last.Commit)
	if head == "" {
		return false, nil
	} else if v.Read().Resolve(ctx, head+"^{commit}") == "" { // git has collected it
		marked, err := v.Read().Marked(ctx, h.Slug, last.Base, tip)
		return len(marked) > 0, err
	}
	held, err := Holds(ctx, v, tip, h.Slug, head, last.Parent)
	return held.All, err
}

// noteMerged looks for a task's work on the base, and on the branch that it was made for.
func (l local) noteMerged(ctx context.Context, s *plan.Status) error {
	if s.BranchHead == "" && len(s.Records) == 0 {
		return nil
	}
	base, err := l.Base(ctx)
	if err != nil {
		return err
	}
	// Whoever has checked a draft out to look at it has not merged it.
	if base.Commit == s.BranchHead && base.Branch == "HEAD" || strings.HasPrefix(base.Branch, work.BranchPrefix) {
		base.Commit = ""
	}
	for _, tip := range slices.Compact([]string{base.Commit, l.History.Branches[RootOf(l.History, s.Slug)]}) {
		if tip == "" {
			continue
		}
		if !s.BranchMerged {
			s.BranchMerged, err = HoldsDraft(ctx, l.Vault, tip, s.History)
			if err != nil {
				return err
			}
		}
		if err := l.noteKeptMerged(ctx, s, tip); err != nil {
			return err
		}
	}
	return nil
}

// noteKeptMerged counts the newest work as a merged draft if it never was a draft, and a person took it all the same.
func (l local) noteKeptMerged(ctx context.Context, s *plan.Status, tip string) error {
	i := len(s.Records) - 1
	for i >= 0 && cmp.Or(s.Records[i].Commit, s.Records[i].Base) == s.Records[i].Base {
		i--
	}
	if i < 0 || s.Records[i].Branch != "" || s.BranchHasWork() {
		return nil
	}
	kept := s.Records[i]
	marked, err := l.Vault.Read().Marked(ctx, s.Slug, kept.Base, tip)
	if err != nil || len(marked) == 0 || tip == kept.Commit && l.Facts.Named == "HEAD" {
		return err
	}
	held := Held{All: true} // or its ref would not have been pruned
	if s.Holds(kept) {
		held, err = Holds(ctx, l.Vault, tip, s.Slug, kept.Commit, kept.Parent)
	}
	if held.All && !held.Adapted {
		s.Records = slices.Clone(s.Records)
		s.Records[i].Branch, s.BranchMerged = work.BranchPrefix+s.Slug, true
	}
	return err
}

package backlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/work"
)

// Merged is a draft with its target merged in.
type Merged struct {
	// Commit has conflict markers in the files that Conflicts lists. It is empty if there is a reason to Skip.
	Commit, Tip string
	Conflicts   []string
	Skip        plan.SkipReason
}

// MergeTarget merges the tip of a route's target into a commit: the draft's head, or kept work on that. Parent is what
// the draft was built on.
func (r Router) MergeTarget(ctx context.Context, route plan.Route, commit string, lower work.ParentDraft) (Merged, error) {
	branch := route.Target.BaseBranch
	tip, err := r.Tip(ctx, branch)
	if err != nil {
		return Merged{}, err
	}
	fork, err := r.Vault.FetchForkPoint(ctx, tip, route.Base)
	switch {
	case err != nil:
		return Merged{}, fmt.Errorf("fetch the history of %s: %w", branch, err)
	case fork == "":
		return Merged{}, fmt.Errorf("the draft shares no history with %s", branch)
	case fork == tip:
		return Merged{Tip: tip, Skip: plan.UpToDate}, nil
	}
	from := r.Vault.Read().ForkPoint(ctx, tip, commit)
	// After a squash, only the record knows where the lower draft's changes end and this one's begin.
	if own := ownFrom(lower, route.Target); own != "" && r.between(ctx, from, own, commit) {
		from = own
	}
	m := Merged{Tip: tip}
	tree, err := r.Vault.MergeOnto(ctx, from, tip, commit)
	if conflict, ok := errors.AsType[*vault.ConflictError](err); ok {
		tree, m.Conflicts = conflict.Tree, conflict.Paths
	} else if err != nil {
		return Merged{}, err
	}
	snapshot, err := r.Vault.SnapshotOfMerge(ctx, route.Base, tip, tree, "Merge the draft's target\n")
	if err == nil && snapshot.Empty() && len(m.Conflicts) == 0 {
		return Merged{Tip: tip, Skip: plan.AllInTarget}, nil
	} else if err == nil && snapshot.Empty() { // a file that the draft deleted and its target edited is back
		snapshot.Commit, err = r.Vault.Commit(ctx, tree, "Merge the draft's target\n", route.Base, tip)
	}
	m.Commit = snapshot.Commit
	return m, err
}

// ownFrom gives the commit of a draft's old footing that its target takes the place of, or "".
func ownFrom(old work.ParentDraft, t work.Target) string {
	switch {
	case t.Parent.Task == "":
		return old.From()
	case t.BaseBranch == t.Parent.Branch():
		return old.Head
	}
	return "" // a person has retargeted it, and so means the lower draft's changes to come along
}

func (r Router) between(ctx context.Context, older, commit, newer string) bool {
	objects := r.Vault.Read()
	return objects.IsAncestor(ctx, older, commit) && objects.IsAncestor(ctx, commit, newer)
}

// Tip fetches a branch as it is now. The run's own base may be older than a merge that a task has waited for.
func (r Router) Tip(ctx context.Context, branch string) (string, error) {
	tip, err := r.Vault.BranchTip(ctx, branch)
	if err != nil {
		return "", err
	} else if tip != "" {
		return tip, r.Vault.EnsureCommit(ctx, tip, tip, 1)
	}
	base, err := r.Tracker.Base(ctx)
	if err == nil && base.Branch != branch { // on a detached HEAD, the base is no branch
		err = fmt.Errorf("the branch %s no longer exists", branch)
	}
	return base.Commit, err
}

// JoinMessage is that of the commit that joins a lower draft with the base. A job that publishes makes that commit
// again, and comes to the same one only with the same words.
const JoinMessage = "Merge the base branch\n"

// join gives a lower draft's head with the base merged in, or "" if it has all of the base.
func (r Router) join(ctx context.Context, lower work.ParentDraft, base plan.Base) (string, error) {
	fork, err := r.Vault.FetchForkPoint(ctx, base.Commit, lower.Head)
	if err != nil || fork == base.Commit || fork == "" {
		return "", err
	}
	tree, err := r.Vault.MergeOnto(ctx, fork, base.Commit, lower.Head)
	if conflict, ok := errors.AsType[*vault.ConflictError](err); ok {
		return "", fmt.Errorf("it needs both %s and the draft of %s, and merging them gives %w; update or merge that draft",
			base.Branch, lower.Task, conflict)
	} else if err != nil {
		return "", err
	}
	return r.Vault.Commit(ctx, tree, JoinMessage, lower.Head, base.Commit)
}

// findConflicts marks the open drafts of some tasks that conflict with their targets.
func (b Backlog) findConflicts(ctx context.Context, requests []plan.Request, statuses map[string]plan.Status) error {
	pairs := map[string][2]string{}
	for _, r := range requests {
		s := statuses[work.Slug(r.Task.Name)]
		last, _ := s.PendingDraft()
		tip := b.History.Branches[cmp.Or(s.Draft().BaseBranch, last.BaseBranch)]
		unmoved := s.BranchHead == last.Commit && (tip == last.Base || tip == last.Merged)
		if r.Swept && s.InReview() && s.BranchHead != "" && tip != "" && !unmoved {
			pairs[s.Slug] = [2]string{tip, s.BranchHead}
		}
	}
	v := b.Tasks.Vault
	forks, err := v.ForkPoints(ctx, slices.Collect(maps.Values(pairs)))
	for slug, pair := range pairs {
		if s, fork := statuses[slug], forks[pair]; fork != "" && fork != pair[0] {
			_, failure := v.MergeOnto(ctx, fork, pair[0], pair[1])
			_, s.Conflicts = errors.AsType[*vault.ConflictError](failure)
			if !s.Conflicts {
				err = cmp.Or(err, failure)
			}
			statuses[slug] = s
		}
	}
	return err
}

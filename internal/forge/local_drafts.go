package forge

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/backlog/stack"
	"salvage/internal/work"
)

// Status shows a task's branch as a pull request. That is open until the branch is deleted, or until a branch of the
// user's has its work.
func (l Local) Status(ctx context.Context, task string) (plan.Status, error) {
	s := plan.Status{History: l.History.Of(task)}
	if s.BranchHead == "" && len(s.Records) == 0 {
		return s, nil
	}
	base, err := l.Base(ctx, "")
	if err != nil {
		return s, err
	}
	mergedInto, err := l.findMerge(ctx, &s.History, base)

	newest, earlier := draftCommits(s.History)
	draft := work.Pull{
		HeadBranch: work.BranchPrefix + s.Slug, HeadSHA: s.BranchHead, Commits: newest,
		BaseBranch: cmp.Or(mergedInto, l.targetOf(s.LastDrafted(), base)),
		Merged:     mergedInto != "", Open: mergedInto == "" && s.BranchHead != "",
	}
	if last := s.LastDrafted(); draft.Merged && len(last.Drafts) == 0 && err == nil {
		draft.ClosedAt, err = l.mergedAt(ctx, last, cmp.Or(l.History.Branches[mergedInto], base.Commit))
	}
	s.Pulls = []work.Pull{draft, {Commits: earlier}}
	return s, err
}

// mergedAt returns the time of a branch's newest commit with a task's trailer. The time of the task's run stands in for
// an earlier one, or for none.
func (l Local) mergedAt(ctx context.Context, drafted history.Record, tip string) (time.Time, error) {
	marked, err := l.Vault.Read().Marked(ctx, work.Slug(drafted.Task), drafted.Base, tip)
	if len(marked) == 0 || marked[0].Time <= drafted.Time.Unix() {
		return drafted.Time, err
	}
	return time.Unix(marked[0].Time, 0), err
}

// targetOf returns the branch that a run's draft targets: its parent's, else the one that `base` names, else the one
// that it was made for, else the one that is checked out.
func (l Local) targetOf(drafted history.Record, base plan.Base) string {
	madeFor := drafted.BaseBranch
	switch {
	case drafted.Parent.Task != "":
		return drafted.Parent.Branch()
	case l.Options.Base == "" && l.History.Branches[madeFor] != "":
		return madeFor
	}
	return base.Branch
}

// draftCommits returns the heads that a task's branch has had: those of its newest draft, and those of all before.
func draftCommits(h history.History) (newest, earlier []string) {
	var previous history.Record
	for _, r := range h.Records {
		if r.Branch == "" {
			continue
		}
		addsToDraft := r.Upstream != r.Base && (r.Base == previous.Commit || r.Upstream == previous.Upstream)
		if addsToDraft {
			newest = append(newest, r.Base) // which a person may have committed
		} else {
			earlier, newest = append(earlier, newest...), nil
		}
		newest, previous = append(newest, r.Commit), r
	}
	if h.BranchHead != "" {
		newest = append(newest, h.BranchHead)
	}
	return newest, earlier
}

// findMerge returns the branch that has a task's work, or "". It looks at the base, and at the branch that the work was
// made for. Kept work that a person took all the same counts as a draft, and its record here then says so.
func (l Local) findMerge(ctx context.Context, h *history.History, base plan.Base) (string, error) {
	// Whoever has checked a draft out to look at it has not merged it.
	if base.Branch == "HEAD" && base.Commit == h.BranchHead || strings.HasPrefix(base.Branch, work.BranchPrefix) {
		base.Commit = ""
	}
	root := l.History.RootOf(h.Slug)
	mergedInto := ""
	for _, branch := range slices.Compact([]plan.Base{base, {Branch: root, Commit: l.History.Branches[root]}}) {
		if branch.Commit == "" {
			continue
		}
		if mergedInto == "" {
			switch merged, err := stack.HoldsDraft(ctx, l.Vault, branch.Commit, *h); {
			case err != nil:
				return "", err
			case merged:
				mergedInto = branch.Branch
			case h.BranchHead != "": // kept work does not count while the draft is open
				continue
			}
		}
		kept, err := l.keptWorkIn(ctx, *h, branch)
		if err != nil {
			return "", err
		}
		if kept >= 0 {
			h.Records = slices.Clone(h.Records)
			h.Records[kept].Branch = work.BranchPrefix + h.Slug
			return branch.Branch, nil
		}
	}
	return mergedInto, nil
}

// keptWorkIn returns the index of the record with a task's newest work, if that never was a draft and a branch has it
// all the same. Otherwise it returns -1.
func (l Local) keptWorkIn(ctx context.Context, h history.History, branch plan.Base) (int, error) {
	i := len(h.Records) - 1
	for i >= 0 && (h.Records[i].Commit == "" || h.Records[i].Commit == h.Records[i].Base) {
		i--
	}
	if i < 0 || h.Records[i].Branch != "" {
		return -1, nil
	}
	kept := h.Records[i]
	onlyCheckedOut := branch.Branch == "HEAD" && branch.Commit == kept.Commit
	marked, err := l.Vault.Read().Marked(ctx, h.Slug, kept.Base, branch.Commit)
	switch {
	case err != nil || len(marked) == 0 || onlyCheckedOut:
		return -1, err
	case !h.Holds(kept): // its ref is pruned only once it has been merged
		return i, nil
	}
	held, err := stack.Holds(ctx, l.Vault, branch.Commit, h.Slug, stack.Work{Head: kept.Commit, Upstream: kept.Upstream})
	if !held.All || held.Adapted {
		return -1, err
	}
	return i, err
}

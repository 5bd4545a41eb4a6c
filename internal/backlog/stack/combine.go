// Package stack puts a task's work together with other commits: the tip of its target, or the draft that it stands on.
// Both merge commands, updates, chains, the report and the digest go through Combine, so they agree on the result.
//
// Work is its own changes and nothing else. Git's merge base is not enough to find those, since the commit that the
// work began on may have left its branch:
//
//	M---U---W1---W2   the draft, which began on U
//	 \
//	  T               its target, after U was dropped, amended, or squashed in as part of T
//
// The merge base is M, so a plain merge would bring U back. Each record therefore names U as the work's upstream, and
// Combine applies only U..W2 to T, like `git rebase --onto T U W2`.
package stack

import (
	"context"
	"errors"

	"salvage/internal/git/vault"
)

// Work is a task's changes: those after Upstream and up to Head.
type Work struct {
	Head string
	// Upstream comes from the work's record. Without one, or if a person has rebased the work off it, the merge base
	// stands in for it.
	Upstream string
}

// Start is where some work's own changes begin, as seen from a tip.
type Start struct {
	// MergeBase is that of the work and the tip. It is empty if they share no history.
	MergeBase string
	// Commit is the one after which the work's own changes begin.
	Commit string
}

// Rewritten reports whether the work holds commits that are not its own and that the tip lacks. A merge by git or by
// GitHub would bring those along.
func (s Start) Rewritten() bool { return s.Commit != s.MergeBase }

// ErrUnrelated is for work that has neither a merge base with a tip nor a known upstream.
var ErrUnrelated = errors.New("the work shares no history with the branch")

// FindStart returns where some work's own changes begin. It fetches history only if the vault has too little.
func FindStart(ctx context.Context, v *vault.Vault, w Work, tip string) (Start, error) {
	mergeBase, err := findMergeBase(ctx, v, tip, w.Head)
	if err != nil {
		return Start{}, err
	}
	start := Start{MergeBase: mergeBase, Commit: mergeBase}
	upstreamApplies := w.Upstream != "" && w.Upstream != mergeBase && v.Read().IsAncestor(ctx, w.Upstream, w.Head)
	switch {
	case upstreamApplies && mergeBase == "":
		start.Commit = w.Upstream
	case upstreamApplies:
		start.Commit, err = newerOf(ctx, v, w.Upstream, mergeBase)
	case mergeBase == "":
		err = ErrUnrelated
	}
	return start, err
}

// newerOf returns a commit that holds both the work's upstream and its merge base. Neither may hold the other if a
// person has merged the rewritten target into the draft:
//
//	M---U---W1---W2   the draft
//	 \          /
//	  B--------'---T  its target, and the merge base B
//
// The work's own changes are then measured from a merge of U and B.
func newerOf(ctx context.Context, v *vault.Vault, upstream, mergeBase string) (string, error) {
	shared, err := findMergeBase(ctx, v, upstream, mergeBase)
	switch {
	case err != nil || shared == upstream || shared == "":
		return mergeBase, err
	case shared == mergeBase:
		return upstream, nil
	}
	both, err := v.Merge(ctx, shared, upstream, mergeBase)
	if err != nil || both.Any() { // the person has resolved that conflict, and so made it the work's own
		return mergeBase, err
	}
	return v.Commit(ctx, both.Tree, "What the work stands on\n", upstream, mergeBase)
}

func findMergeBase(ctx context.Context, v *vault.Vault, a, b string) (string, error) {
	if found := v.Read().ForkPoint(ctx, a, b); found != "" || v.Local() {
		return found, nil
	}
	return v.FetchForkPoint(ctx, a, b)
}

// Combination is some work together with a tip.
type Combination struct {
	Start
	// Merged is the tree with both. Between conflict markers, the work's side comes first.
	vault.Merged
	// UpToDate says that the work's head is that combination already.
	UpToDate bool
}

// Combine applies some work's own changes to a tip.
func Combine(ctx context.Context, v *vault.Vault, w Work, tip string) (c Combination, err error) {
	c.Start, err = FindStart(ctx, v, w, tip)
	if err != nil {
		return c, err
	}
	headTree := v.Read().Resolve(ctx, w.Head+"^{tree}")
	c.Tree = headTree
	if c.Commit != tip {
		c.Merged, err = v.Merge(ctx, c.Commit, w.Head, tip)
	}
	c.UpToDate = c.MergeBase == tip && c.Tree == headTree && !c.Any()
	return c, err
}

package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"salvage/internal/backlog/stack"
	"salvage/internal/git/vault"
	"salvage/internal/work"
)

const workflowDir = ".github/workflows"

// ErrNoNewerBase says that no branch explains a refusal of the base's workflow files.
var ErrNoNewerBase = errors.New("no branch has newer workflow files")

// Carry finds a base whose workflow files the remote takes, and gives the tree of a snapshot's work on it. The task
// began on first. Best is the tip of the base branch. Work that does not fit there stays on its first base, under one
// more commit with the newer workflow files.
func (p *Publisher) Carry(ctx context.Context, first string, s work.Snapshot) (string, *work.Carry, error) {
	branch, base := "refs/heads/"+p.target.BaseBranch, s.Carry.BaseOr(first)
	if p.rewrittenTip != "" {
		return p.ontoRewritten(ctx, first, stack.Work{Head: s.Commit, Upstream: cmp.Or(s.Merged, base)})
	}
	tips, err := p.Vault.RemoteRefs(ctx, "HEAD", "refs/heads/"+cmp.Or(p.target.BaseBranch, "HEAD"))
	if err != nil {
		return "", nil, err
	}
	// Work that may not be published may be a fork's, whose branch has nothing to do with ours of the same name.
	if p.target.PublishBlocker != "" {
		delete(tips, branch)
	}
	for _, ref := range []string{branch, "HEAD"} {
		carry := work.Carry{From: first, Tip: tips[ref], KeepOnly: ref == "HEAD"}
		if carry.Tip == "" {
			continue
		}
		if err := p.Vault.EnsureCommit(ctx, carry.Tip, carry.Tip, 1); err != nil {
			return "", nil, err
		}
		if p.workflows(ctx, carry.Tip) == p.workflows(ctx, base) || s.Carry != nil && s.Carry.Tip == carry.Tip {
			continue
		}
		if ref == branch {
			carry.Branch = p.target.BaseBranch
			_ = p.Vault.MoveTarget(ctx, carry.Tip) // only a gate that asks git what changed would miss it
			tree, err := p.ontoTip(ctx, &carry, base, s.Commit)
			if tree != "" || err != nil {
				return tree, &carry, err
			}
		}
		tree, err := p.ontoWorkflows(ctx, &carry, base, s.Commit)
		return tree, &carry, err
	}
	return "", nil, ErrNoNewerBase
}

// MergeTip gives the tree of a snapshot that holds a merge, with the base branch's tip merged too, and that tip.
func (p *Publisher) MergeTip(ctx context.Context, s work.Snapshot) (tree, tip string, err error) {
	if err := p.Vault.MoveTarget(ctx, ""); err != nil {
		return "", "", err
	}
	tip = p.Vault.Target().Tip
	if tip == "" || p.workflows(ctx, tip) == p.workflows(ctx, s.Merged) {
		return "", "", ErrNoNewerBase
	}
	combined, err := stack.Combine(ctx, p.Vault, stack.Work{Head: s.Commit, Upstream: s.Merged}, tip)
	if err == nil && combined.Any() {
		err = ErrNoNewerBase
	}
	return combined.Tree, tip, err
}

// workflows identifies the workflow files of a commit.
func (p *Publisher) workflows(ctx context.Context, commit string) string {
	return p.Vault.Read().Resolve(ctx, commit+":"+workflowDir)
}

// ontoTip returns the tree of some work on the tip. If it does not fit there, it returns "" and notes the conflicts.
func (p *Publisher) ontoTip(ctx context.Context, c *work.Carry, base, commit string) (string, error) {
	c.Kind, c.Onto = work.OntoTip, c.Tip
	if c.From == p.target.BranchHead {
		if fits, err := p.mergeTipIntoDraft(ctx, c); !fits || err != nil {
			return "", err
		}
	}
	moved, err := p.Vault.Merge(ctx, base, commit, c.Onto)
	if err != nil || moved.Any() {
		c.Conflicts = firstFew(moved.Conflicting)
		return "", err
	}
	c.KeepOnly = false
	return moved.Tree, nil
}

// mergeTipIntoDraft makes the new base of work that adds to a draft, whose commits must stay on their branch. It
// reports whether the two fit together.
func (p *Publisher) mergeTipIntoDraft(ctx context.Context, c *work.Carry) (bool, error) {
	combined, err := stack.Combine(ctx, p.Vault, stack.Work{Head: c.From, Upstream: p.target.Upstream}, c.Tip)
	switch {
	case errors.Is(err, stack.ErrUnrelated):
		c.KeepOnly = true
		return false, nil
	case err != nil || combined.MergeBase == c.From: // the tip has the draft
		return true, err
	}
	// If the work has to stay where it is, the tip's workflow files would replace those that somebody changed in the
	// draft.
	c.Kind, c.KeepOnly = work.OntoMerge, p.workflows(ctx, combined.Commit) != p.workflows(ctx, c.From)
	if combined.Any() {
		c.Conflicts = firstFew(combined.Conflicting)
		return false, nil
	}
	c.Onto, err = p.newBase(ctx, combined.Tree, "Merge the base branch", c.From, c.Tip)
	return true, err
}

func firstFew(paths []string) []string { return paths[:min(len(paths), 20)] }

// ontoWorkflows cannot conflict: it changes only workflow files, and the work has no change to those.
func (p *Publisher) ontoWorkflows(ctx context.Context, c *work.Carry, base, commit string) (string, error) {
	// Work that has been carried once may need what its present base brought.
	parent := base
	if old, made := p.underWorkflows[base]; made {
		parent = old
	}
	tree, err := p.withWorkflows(ctx, parent, c.Tip)
	if err == nil {
		c.Kind = work.OntoWorkflows
		c.Onto, err = p.newBase(ctx, tree, fmt.Sprintf("Take the workflow files of %.7s", c.Tip), parent)
	}
	if err != nil {
		return "", err
	}
	p.underWorkflows[c.Onto] = parent
	return p.withWorkflows(ctx, commit, c.Tip)
}

// withWorkflows gives a commit's tree with the workflow files of another.
func (p *Publisher) withWorkflows(ctx context.Context, commit, of string) (string, error) {
	entries, err := p.Vault.Read().Diff(ctx, commit, of)
	if err != nil {
		return "", err
	}
	maps.DeleteFunc(entries, func(path string, _ vault.Entry) bool { return !strings.HasPrefix(path, workflowDir+"/") })
	return p.Vault.Patch(ctx, commit, entries)
}

// newBase gives the same commit each time that it is asked for it, so that all of a task's work shares one base.
func (p *Publisher) newBase(ctx context.Context, tree, subject string, parents ...string) (string, error) {
	key := fmt.Sprint(tree, parents)
	if p.bases[key] == "" {
		why := "\n\nGitHub refuses a push with workflow files that no branch has any more.\n"
		if p.Signoff {
			why += "\n" + p.Vault.Author().Signoff() + "\n"
		}
		commit, err := p.Vault.Commit(ctx, tree, subject+why, parents...)
		if err != nil {
			return "", err
		}
		p.bases[key] = commit
	}
	return p.bases[key], nil
}

var keptOnly = work.Problem{
	Kind: work.ProblemUnpublished, Fatal: true,
	What: "GitHub takes this work only with other workflow files than its branch has, and a draft must not change those.",
	Remedy: "Bring the branch's workflow files up to date with the default branch and run again, " +
		"or use a GitHub App with the Workflows permission (app_id and app_private_key).",
}

// A force-push while the agent works may take the work's base B out of its branch:
//
//	M---B---W   the work
//	 \
//	  T---W'    the branch now, and the work once it is carried
//
// A push of W would bring B back, or be refused if the checkout is shallow, and no new clone could read a bundle of it.
// So Salvage looks before each push, and pushes W'.

var errBaseLost = errors.New("a force-push has taken its base out of the base branch")

// lostBase reports whether the branch has lost a base, and notes T for Carry. A draft's own commits are on its branch
// anyway, and so were never on the base branch, and neither were those that Salvage made.
func (p *Publisher) lostBase(ctx context.Context, r work.Report, base string) bool {
	madeForCarry := func(c work.Carry) bool { return c.Onto == base && c.Onto != c.Tip }
	made := base == r.Parent.Joined || slices.ContainsFunc(r.Carries, madeForCarry) || p.underWorkflows[base] != ""
	p.rewrittenTip = ""
	if !made && p.target.PublishBlocker == "" && (p.target.BranchHead == "" || p.target.Upstream == "") {
		p.rewrittenTip = p.Vault.TipWithout(ctx, p.target.BaseBranch, base)
	}
	return p.rewrittenTip != ""
}

// carryFirst is the answer to a push that is not made, since its work must be carried first.
func (p *Publisher) carryFirst() Preserved {
	problem := p.pushProblem(work.ProblemUnpreserved, "The work could not be pushed to its ref", errBaseLost)
	return Preserved{Problem: problem, Err: errBaseLost, Refused: Refusal{OldBase: true, BaseLost: true}}
}

// ontoRewritten returns the tree of W'. Its conflicts stay in it, since the work has no other base left.
func (p *Publisher) ontoRewritten(ctx context.Context, first string, w stack.Work) (string, *work.Carry, error) {
	tip := p.rewrittenTip
	_ = p.Vault.MoveTarget(ctx, tip) // only a gate that asks git what changed would miss it
	combined, err := stack.Combine(ctx, p.Vault, w, tip)
	return combined.Tree, &work.Carry{
		Kind: work.OntoRewritten, From: first, Onto: tip, Tip: tip, Branch: p.target.BaseBranch,
		Conflicts: combined.Conflicting, Unmarked: combined.Unmarked,
	}, err
}

package publish

import (
	"context"
	"errors"
	"slices"

	"salvage/internal/backlog/stack"
	"salvage/internal/work"
)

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

package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"salvage/internal/git/vault"
	"salvage/internal/text/logs"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Sign gives the work of a report as a commit that GitHub has made and signed, and moves the work's ref there. The
// gates' word holds for it, since it has the same tree and parents. With a problem, the work is as it was.
func (p *Publisher) Sign(ctx context.Context, r work.Report) (work.Snapshot, *work.Problem) {
	signed, twins, err := r.Work, map[string]string{}, errors.New("the work is on no ref")
	if r.Ref != "" {
		signed.Commit, err = p.sign(ctx, r.Work.Commit, twins)
	}
	if err == nil {
		_, err = p.push(ctx, vault.Update{Ref: r.Ref, Old: r.Work.Commit, New: signed.Commit})
	}
	if err != nil {
		return r.Work, new(p.Unsigned(err))
	}
	p.pushed[r.Ref] = signed.Commit
	if signed.Carry != nil && twins[signed.Carry.Onto] != "" {
		carry := *signed.Carry
		carry.Onto, signed.Carry = twins[carry.Onto], &carry
	}
	return signed, nil
}

// Unsigned describes a commit that should have been signed.
func (c Config) Unsigned(why error) work.Problem {
	const byHand = "Run the task again, or sign the draft's commit yourself: git commit --amend -S --no-edit"
	return work.Problem{
		Kind: work.ProblemUnsigned, Fatal: true, Remedy: strings.TrimSpace(fault.Remedy(why) + " " + byHand),
		What: "The commit is not signed: " + logs.Brief(c.Secrets, why.Error(), longestCause),
	}
}

// sign gives the signed twin of a commit, and adds it to twins. A base that Salvage made gets one first.
func (p *Publisher) sign(ctx context.Context, commit string, twins map[string]string) (string, error) {
	want, err := p.Vault.Read().Details(ctx, commit)
	for i, parent := range want.Parents {
		if err == nil && slices.Contains(slices.Collect(maps.Values(p.bases)), parent) {
			want.Parents[i], err = p.sign(ctx, parent, twins)
		}
	}
	if err != nil {
		return "", err
	}
	twin, err := p.Destination.CreateCommit(ctx, want.Message, want.Tree, want.Parents)
	if err == nil {
		err = p.Vault.FetchOnTop(ctx, twin)
	}
	if err != nil {
		return "", err
	}
	// The commit itself is read, since the answer only says what it is.
	switch got, err := p.Vault.Read().Details(ctx, twin); {
	case err != nil:
		return "", err
	case !got.SameWork(want):
		return "", fmt.Errorf("GitHub made %.7s, which has not the tree and the parents that were verified", twin)
	case !got.Signed:
		return "", fmt.Errorf("GitHub made %.7s without a signature", twin)
	}
	twins[commit] = twin
	return twin, nil
}

package publish

import (
	"context"
	"fmt"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/git/vault"
	"salvage/internal/work"
)

// Verdicts is Salvage's own memory of what the gates said. Any workflow may set a status, but these take a push.
type Verdicts struct {
	Vault   *vault.Vault
	History *history.Index
}

// Store replaces the verdict on a pull request's head.
func (v Verdicts) Store(ctx context.Context, pull int, e work.Evidence) error {
	ref := history.VerdictRef(pull)
	verdict := history.Verdict{Format: history.Format, Time: time.Now().UTC(), Commit: e.Commit, Verdict: e.Verdict}
	old, err := v.Vault.RemoteRefs(ctx, ref)
	note := ""
	if err == nil {
		note, err = v.Vault.EmptyCommit(ctx, verdict.Message())
	}
	if err == nil {
		_, err = v.Vault.Push(ctx, vault.Update{Ref: ref, Old: old[ref], New: note})
	}
	if err != nil {
		return fmt.Errorf("store the verdict, without which this head cannot be merged by a comment: %w", err)
	}
	return nil
}

// On gives the newest stored verdict on a pull request's head, or "".
func (v Verdicts) On(ctx context.Context, pull work.Pull) (work.Verdict, error) {
	ref := history.VerdictRef(pull.Number)
	refs, err := v.Vault.RemoteRefs(ctx, ref)
	if err != nil {
		return "", err
	}
	messages, err := v.Vault.Messages(ctx, refs)
	return v.History.VerdictOn(pull.HeadSHA, messages[ref]), err
}

package rescue

import (
	"context"

	"salvage/internal/work"
)

// inCheckout describes the user's own checkout after a rescue from the command line, for advice that works there.
func (c Command) inCheckout(ctx context.Context, r work.Report, since string) *work.InCheckout {
	if c.Workspace.OwnsCheckout {
		return nil
	}
	head, read := c.Workspace.Source.Head, c.Vault.Read()
	found := &work.InCheckout{Carried: r.Base != since}
	found.Committed = r.Work.Tree != "" && r.Work.Tree == read.Resolve(ctx, head+"^{tree}")
	if r.Outcome == work.Unchanged && since == head && len(r.Work.LeftOut) == 0 {
		found.Since = c.likelyStart(ctx)
	}
	return found
}

// likelyStart guesses where committed work began: where HEAD left its upstream or the main branch, or else at its
// parent. It gives "" for a first commit.
func (c Command) likelyStart(ctx context.Context) string {
	source := c.Workspace.Source
	for _, name := range []string{"@{upstream}", "origin/HEAD", "main", "master", "HEAD~"} {
		if other, err := c.Git.Resolve(ctx, source, name); err == nil {
			if fork := c.Vault.Read().ForkPoint(ctx, other, source.Head); fork != "" && fork != source.Head {
				return fork
			}
		}
	}
	return ""
}

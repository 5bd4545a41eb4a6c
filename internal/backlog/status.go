package backlog

import (
	"context"

	"salvage/internal/work"
)

func (g *gitHub) CommitStatus(ctx context.Context, sha string) (work.Status, error) {
	return g.Forge.Status(ctx, sha)
}

func (local) CommitStatus(context.Context, string) (work.Status, error) { return work.Status{}, nil }

package cli

import (
	"context"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/command"
)

// digest reads the tasks for the digest that follows a command.
func (in invocation) digest(ctx context.Context, to remote, p *parts) *command.Digest {
	in.options = p.backlog.Tasks.Options
	d := &command.Digest{
		Process: in.Process, Backlog: p.backlog, Board: to.board, Run: to.links.Run,
		Reread: func(ctx context.Context) (backlog.Backlog, error) {
			past, err := history.Load(ctx, p.vault)
			if err != nil {
				return backlog.Backlog{}, err
			}
			return in.assemble(to, p.git, p.vault, p.folder, past).backlog, nil
		},
	}
	d.ReadTasks(ctx)
	return d
}

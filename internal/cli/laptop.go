package cli

import (
	"context"

	"salvage/internal/laptop"
	"salvage/internal/redact"
	"salvage/internal/render"
	"salvage/internal/work"
)

// laptopArguments are what one of the laptopCommands takes besides options. They carry it out, and give its exit code.
type laptopArguments interface {
	run(ctx context.Context, in invocation, t terminal) (int, error)
}

// inRepository opens a run for the time of a command.
func (in invocation) inRepository(ctx context.Context, command func(*parts, work.RunLinks) (int, error)) (int, error) {
	to, err := in.connect()
	if err != nil {
		return 0, err
	}
	p, err := in.open(ctx, to, false)
	if err != nil {
		return 0, err
	}
	defer in.close(ctx, p)
	return command(p, to.links)
}

type mergeArguments struct {
	Tasks []string `arg:"" name:"task" sep:"none" help:"The tasks to merge, in this order."`
}

func (a *mergeArguments) run(ctx context.Context, in invocation, t terminal) (int, error) {
	return in.inRepository(ctx, func(p *parts, links work.RunLinks) (int, error) {
		merges, err := laptop.Merge(ctx, laptop.MergeParts{
			Backlog: p.backlog, Vault: p.vault, User: p.vault.User(in.Environ), Admit: p.workspace.Admit,
			Verify: p.runner.Verifier.Verify, Console: in.Console,
		}, a.Tasks)
		if err != nil {
			return 0, err
		}
		merges = redact.Fields(in.Secrets, merges)
		return merges.Code(), t.print(merges.JSON(links), render.Merges(merges, links))
	})
}

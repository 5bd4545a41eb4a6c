package cli

import (
	"context"
	"slices"
	"time"

	"salvage/internal/command/laptop"
	"salvage/internal/config/settings"
	"salvage/internal/machine/rundir"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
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

// folders lists those of other runs.
func (in invocation) folders() (root string, all []rundir.Stored, err error) {
	root, err = in.stateRoot()
	if err != nil {
		return "", nil, err
	}
	all, err = rundir.List(root)
	if err != nil {
		return "", nil, fault.Refuse("the state folder %s cannot be read: %w", root, err)
	}
	return root, all, nil
}

type statusArguments struct {
	All bool `help:"Give finished tasks a line each, too."`
}

func (a *statusArguments) run(ctx context.Context, in invocation, t terminal) (int, error) {
	_, folders, err := in.folders()
	if err != nil {
		return 0, err
	}
	return in.inRepository(ctx, func(p *parts, links work.RunLinks) (int, error) {
		all, err := laptop.Status(ctx, p.backlog, folders)
		if err != nil {
			return 0, err
		}
		all = redact.Fields(in.Secrets, all)
		return work.ExitOK, t.print(all.JSON(), render.Statuses(all.Overview, links, a.All))
	})
}

type showArguments struct {
	Task string `arg:"" help:"The task, by its name, branch or file."`
	Run  string `placeholder:"RUN" help:"An earlier run, by the start of its name. Default: the newest."`
	Diff bool   `xor:"part" help:"Print only the diff, and all of it."`
	Logs bool   `xor:"part" help:"Print only the logs."`
}

func (a *showArguments) run(ctx context.Context, in invocation, t terminal) (int, error) {
	_, folders, err := in.folders()
	if err != nil {
		return 0, err
	}
	return in.inRepository(ctx, func(p *parts, links work.RunLinks) (int, error) {
		s, err := laptop.Show(ctx, p.backlog, folders, laptop.Question{Task: a.Task, Run: a.Run, Logs: a.Logs})
		s = redact.Fields(in.Secrets, s)
		switch {
		case err != nil:
			return 0, err
		case t.json || !a.Diff && !a.Logs:
			return work.ExitOK, t.print(laptop.ShownJSON(s), render.Show(s, links))
		case a.Logs && s.Folder == "" && s.Record.Run != "":
			return 0, fault.Refuse("the state folder of run %s is gone, with its logs; "+
				"if the run had a --state-dir, give that", s.Record.Run)
		case a.Logs:
			t.out.Print(render.Logs(s.Logs))
		case s.Pruned:
			return 0, fault.Refuse("the commit %.7s of run %s is no longer in the repository", s.Record.Commit, s.Record.Run)
		case s.Patch == nil:
			in.Console.Say("There are no changes to show.")
		case isTerminal(t.stdout):
			t.out.Print(render.Harmless(s.Patch.Text))
			if s.Patch.Cut {
				in.Console.Say("The diff goes on; send it to a file or a pager for all of it.")
			}
		default:
			return work.ExitOK, p.vault.Read().WritePatch(ctx, s.Patch.From, s.Patch.To, t.stdout)
		}
		return work.ExitOK, nil
	})
}

type cleanArguments struct {
	Days   uint16 `default:"14" placeholder:"COUNT" help:"The age at which a run goes, finished or not. Default: 14."`
	DryRun bool   `help:"Only say what would be deleted."`
}

func (a *cleanArguments) run(ctx context.Context, in invocation, t terminal) (int, error) {
	root, folders, err := in.folders()
	if err != nil {
		return 0, err
	}
	c := laptop.Cleaning{Before: time.Now().AddDate(0, 0, -int(a.Days)), DryRun: a.DryRun}
	// A full disk or a mistake in a task file is no reason not to clean.
	if settings.Root(in.Locate(".")) != "" && a.Days > 0 && len(folders) > 0 {
		if _, err := in.inRepository(ctx, func(p *parts, _ work.RunLinks) (_ int, err error) {
			c.DealtWith, err = laptop.DealtWith(ctx, p.backlog, folders)
			return 0, err
		}); err != nil {
			in.Console.Warn("Going by age alone, since the tasks could not be read: %s", fault.Explain(err))
		}
	}
	cleaned, code := laptop.Clean(ctx, folders, c), work.ExitOK
	if slices.ContainsFunc(cleaned, func(f work.Cleaned) bool { return f.Error != "" }) {
		code = work.ExitFailed
	}
	record := map[string]any{"schema": 1, "dry_run": a.DryRun, "folders": cleaned}
	return code, t.print(record, render.Cleaning(root, cleaned, int(a.Days), a.DryRun))
}

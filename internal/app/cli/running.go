package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/command"
	"salvage/internal/command/laptop"
	"salvage/internal/config"
	"salvage/internal/machine/rundir"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

type continueArguments struct {
	Task  string   `arg:"" help:"The task, by its name, branch or file."`
	Notes []string `arg:"" optional:"" sep:"none" help:"What to tell the agent, such as the answer to its question."`
}

func (a *continueArguments) run(ctx context.Context, in invocation, t terminal) (int, error) {
	_, folders, err := in.folders()
	if err != nil {
		return 0, err
	}
	to, err := in.connect()
	if err != nil {
		return 0, err
	}
	p, err := in.open(ctx, to, false)
	if err != nil {
		return 0, err
	}
	result, err := a.goOn(ctx, in, to, p, folders)
	if err != nil {
		return 0, err
	}
	return result.Code, t.Result(result, "")
}

// goOn closes the parts.
func (a *continueArguments) goOn(
	ctx context.Context, in invocation, to remote, p *parts, folders []rundir.Stored,
) (command.Result, error) {
	defer func() { in.close(ctx, p) }()
	task, err := laptop.Find(ctx, p.backlog, a.Task)
	if err != nil {
		return command.Result{}, err
	}
	// The work stays on the branch that it was made for, whichever is checked out now.
	past := p.backlog.History
	if root := backlog.RootOf(past, task.Name); in.options.Base == "" && past.Branches[root] != "" {
		in.options.Base = root
		p = in.assemble(to, p.git, p.vault, p.folder, past)
	}
	request, err := laptop.Continue(ctx, p.backlog, folders, task, strings.Join(a.Notes, " "))
	if err != nil {
		return command.Result{}, err
	}
	p.workspace.NoteKilledRuns(ctx)
	in.noteUnseen(ctx, p, task)
	if request.Skip.Reason.Waits() {
		return command.Result{}, fault.Refuse("%s cannot go on yet. %s", task.Name, render.Skip(task, request.Skip))
	}
	if _, err := p.runner.Run(ctx, request); err != nil {
		return command.Result{}, err
	}
	return p.runner.Results.Write(), nil
}

// noteUnseen names the uncommitted changes in a person's checkout, but for the files that a run reads from the disk.
func (in invocation) noteUnseen(ctx context.Context, p *parts, more ...work.Task) {
	if in.host.Job().Isolation.OwnsCheckout {
		return
	}
	root := p.vault.Source().Root
	edits, _ := p.vault.User(in.Environ).Edits(ctx, root) // a run needs no checkout
	tasks, _ := p.backlog.Tasks.Files()                   // the run tells of their mistakes
	named, _ := filepath.Rel(root, in.Locate(in.options.Config))
	read := []string{config.DefaultFile, named}
	for _, task := range append(tasks, more...) {
		read = append(read, task.File)
	}
	unseen := slices.DeleteFunc(slices.Concat(edits.Unmerged, edits.Tracked, edits.Untracked), func(path string) bool {
		return slices.ContainsFunc(read, func(file string) bool {
			return file == path || strings.HasSuffix(path, "/") && strings.HasPrefix(file, path)
		})
	})
	if len(unseen) > 0 {
		in.Console.Warn("%s", render.Unseen(unseen))
	}
}

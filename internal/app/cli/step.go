package cli

import (
	"cmp"
	"context"
	"fmt"

	"salvage/internal/app/action"
	"salvage/internal/backlog/history"
	"salvage/internal/command"
	"salvage/internal/config"
	"salvage/internal/config/settings"
	"salvage/internal/git/vault"
	"salvage/internal/machine/host"
	"salvage/internal/machine/rundir"
	"salvage/internal/machine/workspace"
	"salvage/internal/work"
)

// mainStep is the action's main step.
func mainStep(ctx context.Context, p host.Process) int {
	step, err := action.Read(p)
	code, in := work.ExitOK, ofStep(step)
	switch {
	case err != nil:
	case in.command == "bot" || in.command == "publish" && in.host.Job().Event.Comment != 0:
		code, err = in.answer(ctx, step)
	default:
		code, err = in.dispatch(ctx, step)
	}
	if err != nil {
		return step.Fail(err)
	}
	return code
}

func ofStep(step action.Step) invocation {
	runner := host.Actions(step.Process, step.Runner)
	run := settings.Run{
		Command: step.Mode(), Given: step.Inputs, Way: config.Action, Options: step.Options, Event: runner.Job().Event,
		Console: step.Console,
	}
	pending := &configuration{run, run.FromDefaultBranch, step.Runner.Event.DefaultBranch}
	return invocation{step.Process, runner, step.Mode(), step.Options, pending}
}

// postStep finishes every run of this job that did not end by itself. It fails only if it could not save or report
// work: the main step has given the verdict on the job.
func postStep(ctx context.Context, p host.Process) int {
	// The post step has one job, and a signal is no reason to drop it.
	ctx = context.WithoutCancel(ctx)
	step, _ := action.Read(p) // bad inputs were refused by the main step, which then left nothing to finish
	code, in := work.ExitOK, ofStep(step)
	root, _ := in.stateRoot() // a runner always has one
	for _, folder := range rundir.Unfinished(root, in.host.Job().Shared, in.Dir) {
		resume, unfinished := command.TakeOver(ctx, folder, in.Process)
		if !unfinished {
			continue
		}
		result, err := in.finish(ctx, folder, resume)
		if len(result.Reports) > 0 {
			err = step.Result(result, "")
		}
		if err != nil {
			in.Fail(err)
		}
		if err != nil || result.Code == work.ExitFailed {
			code = work.ExitFailed
		}
	}
	return code
}

func (in invocation) finish(ctx context.Context, folder *rundir.Dir, resume rundir.ResumeFile) (command.Result, error) {
	in.Secrets.Add(append(resume.Credentials, resume.Token)...)
	in.options = in.asConfigured(folder)
	in.options.GitHubToken = cmp.Or(in.options.GitHubToken, resume.Token)
	git, noGit := vault.NewGit(in.Environ)
	to, err := in.connect()
	if err := cmp.Or(noGit, err); err != nil {
		in.release(folder, func(string) {}, workspace.New(workspace.Config{Folder: folder}).Leave(ctx))
		return command.Result{}, fmt.Errorf("finish the main step: %w", err)
	}
	v := vault.Open(git, folder.Private("vault"), resume.Source, to.git(resume.Source))
	p := in.assemble(to, git, v, folder, &history.Index{})
	defer in.close(ctx, p)
	parts := command.PostParts{Folder: folder, Workspace: p.workspace, Engine: p.runner.Engine, Results: p.runner.Results}
	result, err := command.Post(ctx, parts, resume.Tree)
	result.Code = max(result.Code, in.closeOutbox(ctx, p, result))
	return result, err
}

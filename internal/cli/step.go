package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"salvage/action"
	"salvage/internal/bot"
	"salvage/internal/command"
	"salvage/internal/config"
	"salvage/internal/history"
	"salvage/internal/host"
	"salvage/internal/plan"
	"salvage/internal/publish"
	"salvage/internal/rundir"
	"salvage/internal/settings"
	"salvage/internal/vault"
	"salvage/internal/work"
	"salvage/internal/workspace"
)

// mainStep is the action's main step.
func mainStep(ctx context.Context, p host.Process) int {
	step, err := action.Read(p)
	code, in := work.ExitOK, ofStep(step)
	switch {
	case err != nil:
	case step.Mode() == "bot":
		code, err = in.answer(ctx, step)
	default:
		code, err = in.dispatch(ctx, step.Mode(), step)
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
	return invocation{step.Process, runner, step.Options, pending}
}

// answer has the bot answer the event's comment.
func (in invocation) answer(ctx context.Context, step action.Step) (int, error) {
	asked, found, err := bot.Read(step.Runner.EventName, step.Runner.Event)
	if err != nil {
		return 0, err
	} else if !found {
		in.Console.Say("Nothing to do: only the first line of a person's new comment can be a command.")
		return work.ExitOK, nil
	}
	to, client, github, err := in.connectGitHub()
	if err != nil {
		return 0, err
	}
	// What the bot opens is closed once it has replied.
	finish := func() (int, error) { return work.ExitOK, nil }
	open := func(ctx context.Context) (context.Context, bot.Repository, error) {
		p, err := in.open(ctx, to, false)
		if err != nil {
			return ctx, bot.Repository{}, err
		}
		ctx, stop := p.folder.UntilTakenOver(ctx)
		refresh := func() {}
		if p.backlog.Tasks.Options.Digest {
			digest := in.digest(ctx, to, p)
			refresh = func() { digest.Quietly(ctx, nil) }
		}
		finish = func() (int, error) {
			defer stop()
			defer in.close(ctx, p)
			refresh()
			if len(p.runner.Results.Reports) == 0 {
				return work.ExitOK, nil
			}
			result := p.runner.Results.Write()
			return result.Code, step.Result(result, "")
		}
		return ctx, bot.Repository{
			Options: p.backlog.Tasks.Options, Verdicts: publish.Verdicts{Vault: p.vault, History: p.backlog.History},
			Git: p.vault, History: p.backlog.History, Status: p.backlog.Tracker.Status, TaskOf: p.backlog.Tasks.OfRecord,
			Admit: p.workspace.Admit, Verify: p.runner.Verifier.Verify, Run: p.runner.Run, Place: p.backlog.Place,
			Discard: func(ctx context.Context, s plan.Status) (publish.Discarded, error) {
				return github.Discard(ctx, p.vault, s)
			},
		}, nil
	}
	code, err := bot.Answer(ctx, bot.Bot{
		Command: asked, Links: to.links, Console: in.Console, Secrets: in.Secrets,
		GitHub: client, Rules: client, Publisher: github, Open: open,
	})
	taskCode, untold := finish()
	return max(code, taskCode), errors.Join(err, untold)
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
		resume, unfinished := command.TakeOver(ctx, folder, in.Console)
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
	return command.Post(ctx, parts, resume.Tree)
}

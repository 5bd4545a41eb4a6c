package cli

import (
	"context"
	"errors"
	"slices"

	"salvage/internal/app/action"
	"salvage/internal/app/bot"
	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/deliver/intake"
	"salvage/internal/deliver/publish"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// answer has the bot answer the event's comment.
func (in invocation) answer(ctx context.Context, step action.Step) (int, error) {
	asked, found, err := bot.Read(step.Runner.EventName, step.Runner.Event)
	switch {
	case err != nil:
		return 0, err
	case !found && in.options.Publishes():
		return in.publishForComment(ctx, step)
	case !found:
		in.Console.Say("Nothing to do: only the first line of a person's new comment can be a command.")
		return work.ExitOK, nil
	}
	in.command = "bot"
	to, client, github, err := in.connectGitHub()
	if err != nil {
		return 0, err
	}
	d := &desk{invocation: in, to: to, github: github}
	b := bot.Bot{
		Command: asked, Links: to.links, Console: in.Console, Secrets: in.Secrets,
		GitHub: client, Rules: client, Publisher: github, Open: d.open,
	}
	if in.options.HandsOff() {
		b.Role = bot.HandsOff
	} else if in.options.Publishes() {
		b.Role = bot.Publishes
	}
	code, err := bot.Answer(ctx, b)
	taskCode, untold := d.close(ctx, step)
	return max(code, taskCode), errors.Join(err, untold)
}

// publishForComment is for a workflow that runs its own task on a comment. Only a writer's can have started that.
func (in invocation) publishForComment(ctx context.Context, step action.Step) (int, error) {
	_, client, _, err := in.connectGitHub()
	if err != nil {
		return 0, err
	}
	switch allowed, err := client.CanWrite(ctx, step.Runner.Event.Comment.Author); {
	case err != nil:
		return 0, fault.Refuse("the commenter's permission could not be looked up: %s", fault.Explain(err))
	case !allowed:
		in.Console.Say("Nothing to do: the comment is no command, and its author has no write permission.")
		return work.ExitOK, nil
	}
	return in.dispatch(ctx, step)
}

// desk is what the bot opens for a command. It is closed once the bot has replied.
type desk struct {
	invocation
	to     remote
	github *publish.GitHub

	// parts is nil until it is open. Each of ends is called when it is closed, the first one last.
	parts *parts
	ends  []func()
}

func (d *desk) open(ctx context.Context) (context.Context, bot.Repository, error) {
	p, err := d.invocation.open(ctx, d.to, false)
	if err != nil {
		return ctx, bot.Repository{}, err
	}
	ctx, stop := p.folder.UntilTakenOver(ctx)
	d.parts, d.ends = p, []func(){stop}
	if p.backlog.Tasks.Options.Digest && !d.options.HandsOff() {
		digest := d.digest(ctx, d.to, p)
		d.ends = append(d.ends, func() { digest.Quietly(ctx, nil) })
	}
	verdicts := publish.Verdicts{Vault: p.vault, History: p.backlog.History}
	repo := bot.Repository{
		Options: p.backlog.Tasks.Options, Verdicts: verdicts,
		Git: p.vault, History: p.backlog.History, Status: p.backlog.Tracker.Status, TaskOf: p.backlog.Tasks.OfRecord,
		Admit: p.workspace.Admit, Verify: p.runner.Verifier.Verify, Run: p.runner.Run, Place: p.backlog.Place,
		Discard: func(ctx context.Context, s plan.Status) (publish.Discarded, error) {
			return d.github.Discard(ctx, p.vault, s)
		},
	}
	if d.options.HandsOff() {
		return ctx, p.noting(repo), nil
	} else if !d.options.Publishes() {
		return ctx, repo, nil
	}
	receiver, found, err := d.receiver(ctx, d.to, p)
	d.ends = append(d.ends, found.Close)
	if err != nil {
		return ctx, repo, err
	}
	d.ends = append(d.ends, func() { p.runner.Results.RefuseRest(receiver.Inbox) })
	verdicts.History = p.backlog.History.Without(d.to.links.RunURL)
	repo.Verdicts, repo.Verify = verdicts, receiver.Verify
	repo.Run = func(ctx context.Context, r plan.Request) (work.Report, error) {
		report, err := p.runner.Results.Receive(ctx, receiver, r)
		if errors.Is(err, intake.ErrNoParcel) && r.StackBase != nil && r.StackBase.Moves {
			return report, receiver.OnlyMove(ctx, r)
		}
		return report, err
	}
	return ctx, repo, nil
}

func (d *desk) close(ctx context.Context, step action.Step) (int, error) {
	p := d.parts
	if p == nil {
		return work.ExitOK, nil
	}
	defer d.invocation.close(ctx, p)
	for _, end := range slices.Backward(d.ends) {
		end()
	}
	code := d.closeOutbox(ctx, p, command.Result{Reports: p.runner.Results.Reports})
	if len(p.runner.Results.Reports) == 0 {
		return code, nil
	}
	result := p.runner.Results.Write()
	return max(code, result.Code), step.Result(result, "")
}

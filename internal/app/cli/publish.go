package cli

import (
	"context"
	"errors"

	"salvage/internal/backlog/history"
	"salvage/internal/command"
	"salvage/internal/deliver/handoff"
	"salvage/internal/deliver/intake"
	"salvage/internal/github/artifact"
	"salvage/internal/work/fault"
)

// receiver collects what the run's other jobs have handed over. The caller closes what was found.
func (in invocation) receiver(ctx context.Context, to remote, p *parts) (*intake.Receiver, *handoff.Found, error) {
	in.options = p.backlog.Tasks.Options
	found, err := handoff.ReadFolder(in.Locate(in.options.Handoff), in.options.Handoff)
	if err != nil {
		err = fault.Refuse("%s: the folder %s cannot be read: %w", in.options.Spell("handoff"), in.options.Handoff, err)
		return nil, found, err
	}
	err = found.AddArtifacts(ctx, in.host.Job().Artifacts, p.folder.Private())
	inbox := found.Inbox(in.options.JobIndex)
	switch {
	case err == nil || errors.Is(err, artifact.ErrUnavailable):
	case inbox.Empty():
		return nil, found, err
	default:
		in.Console.Warn("Only what is in %s is delivered, since Salvage could not %v", in.options.Handoff, err)
	}
	if err := p.runner.Preflight.Authorship.Check(); err != nil {
		in.Console.Warn("%v", err)
	}
	now := p
	look := func(ctx context.Context) (intake.Repository, error) {
		if now == nil {
			past, err := history.Load(ctx, p.vault)
			if err != nil {
				return intake.Repository{}, err
			}
			now = in.assemble(to, p.git, p.vault, p.folder, past)
		}
		defer func() { now = nil }()
		return intake.Repository{
			Backlog: now.backlog, Router: now.runner.Router, Publishing: now.publishing, Admit: now.workspace.Admit,
			Prepare: p.runner.Preflight.Authorship.Prepare,
		}, nil
	}
	return &intake.Receiver{Inbox: inbox, Look: look, Links: to.links, Console: in.Console}, found, nil
}

func (in invocation) publish(ctx context.Context, to remote, p *parts) (command.Result, error) {
	receiver, found, err := in.receiver(ctx, to, p)
	defer found.Close()
	switch job := in.host.Job(); {
	case err != nil:
		return command.Result{}, err
	case receiver.Inbox.Empty() && job.Event.Comment != 0:
		in.Console.Say("Nothing to do: the comment is no command, and nothing was handed over.")
		return p.runner.Results.Write(), nil
	case receiver.Inbox.Empty():
		return command.Result{}, fault.Refuse("nothing was handed over, in %s or in the run's artifacts; "+
			"see the log of the job that runs the agent, and check that it has %s too",
			in.options.Handoff, in.options.Spell("handoff"))
	}
	parts := command.PublishParts{Backlog: p.backlog, Receiver: receiver, Results: p.runner.Results}
	if p.backlog.Tasks.Options.Digest {
		parts.Digest = in.digest(ctx, to, p)
	}
	return command.Publish(ctx, parts)
}

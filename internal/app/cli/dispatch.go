package cli

import (
	"cmp"
	"context"

	"salvage/internal/backlog"
	"salvage/internal/command"
	"salvage/internal/config"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// output is how a way in shows results.
type output interface {
	Listing(command.Listing) error
	Findings(command.Findings) error
	// Result shows the result of tasks, and what a report says of the work that it verified.
	Result(r command.Result, verified string) error
}

// dispatch carries out a command that the command line and the action both have, and gives its exit code.
func (in invocation) dispatch(ctx context.Context, out output) (int, error) {
	name := in.command
	to, err := in.connect()
	if name == "check" {
		findings := in.check(ctx, to, err)
		return findings.Code(), out.Findings(redact.Fields(in.Secrets, findings))
	}
	if in.pending == nil {
		err = cmp.Or(in.checkOptions(name, in.options, to), err)
	}
	if err != nil {
		return 0, err
	}
	opening := ctx
	if name == "rescue" || name == "publish" { // no signal may keep it from saving the work
		opening = context.WithoutCancel(ctx)
	}
	p, err := in.open(opening, to, name == "rescue")
	if err != nil {
		return 0, err
	}
	if in.pending != nil {
		if err := in.checkOptions(name, p.backlog.Tasks.Options, to); err != nil {
			in.close(ctx, p)
			return 0, err
		}
	}
	ctx, stop := p.folder.UntilTakenOver(ctx)
	defer stop()
	if name == "list" {
		defer in.close(ctx, p)
		listing, err := command.List(ctx, p.backlog, in.host.Job().MatrixLimit)
		if err != nil {
			return 0, err
		}
		return work.ExitOK, out.Listing(listing)
	}
	result, err := in.handleTasks(ctx, to, p)
	result.Code = max(result.Code, in.closeOutbox(ctx, p, result))
	if in.close(ctx, p); err != nil {
		return 0, err
	}
	if name == "report" {
		return result.Code, out.Result(result, render.Verified(result.Reports, result.Links))
	}
	return result.Code, out.Result(result, "")
}

func (in invocation) checkOptions(name string, o config.Options, to remote) error {
	switch event := in.host.Job().Event; name {
	case "run":
		return command.CheckRunOptions(o, event, to.links, in.Console)
	case "list":
		return backlog.CheckOptions(o, event, to.links)
	}
	return nil
}

func (in invocation) handleTasks(ctx context.Context, to remote, p *parts) (command.Result, error) {
	switch r := p.runner; in.command {
	case "publish":
		return in.publish(ctx, to, p)
	case "rescue":
		return command.Rescue(ctx, command.RescueParts{
			Process: in.Process, Backlog: p.backlog, Router: r.Router, Git: p.git, Workspace: p.workspace,
			Engine: r.Engine, Results: r.Results, Clock: r.Clock, Authorship: r.Preflight.Authorship,
		})
	case "report":
		return command.Report(ctx, command.ReportParts{
			Backlog: p.backlog, Vault: p.vault, Workspace: p.workspace, Verifier: r.Verifier, Results: r.Results,
			Console: in.Console, Digest: in.digest(ctx, to, p),
		})
	}
	in.noteUnseen(ctx, p)
	if !p.backlog.Tasks.Options.Digest || in.options.HandsOff() {
		return in.runTasks(ctx, p)
	}
	digest := in.digest(ctx, to, p)
	result, err := in.runTasks(ctx, p)
	if err == nil {
		result.Overview = digest.AfterRun(ctx, result.Reports)
	}
	return result, err
}

func (in invocation) runTasks(ctx context.Context, p *parts) (command.Result, error) {
	return command.Run(ctx, command.RunParts{Backlog: p.backlog, Runner: p.runner, Console: in.Console})
}

func (in invocation) check(ctx context.Context, to remote, unconnected error) command.Findings {
	if unconnected != nil {
		return command.CheckFailed(in.options, unconnected)
	}
	p, err := in.open(ctx, to, false)
	if err != nil {
		return command.CheckFailed(in.options, err)
	}
	defer in.close(ctx, p)
	return command.Check(ctx, command.CheckParts{
		Backlog: p.backlog, Preflight: p.runner.Preflight, Workspace: p.workspace, Verifier: p.runner.Verifier,
		Probe: to.probe,
	})
}

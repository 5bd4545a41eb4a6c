package cli

import (
	"context"
	"errors"
	"strings"
	"sync"

	"salvage/internal/agent"
	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/config"
	"salvage/internal/config/settings"
	"salvage/internal/deliver/handoff"
	"salvage/internal/deliver/publish"
	"salvage/internal/git/vault"
	"salvage/internal/machine/host"
	"salvage/internal/machine/rundir"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/engine"
	"salvage/internal/task/journal"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// invocation is what Salvage is asked to do, and where.
type invocation struct {
	host.Process
	host host.Host
	// command is one of the command line's, or a mode of the action.
	command string
	options config.Options
	// pending is set if the options still lack the configuration file.
	pending *configuration
}

// parts is a run's dependencies, all made at once. Only this package sees them together.
type parts struct {
	git       vault.Git
	vault     *vault.Vault
	folder    *rundir.Dir
	backlog   backlog.Backlog
	workspace *workspace.Workspace
	runner    command.TaskRunner
	// publishing is for this job's own pushes, and outbox is set if it leaves those to another.
	publishing publish.Config
	outbox     *handoff.Outbox
}

// open starts a run: it finds the repository, makes the vault and reads the history. A rescue goes on without whatever
// it cannot have, since the work is there already. The caller closes the parts.
func (in invocation) open(ctx context.Context, to remote, rescue bool) (*parts, error) {
	git, err := vault.NewGit(in.Environ)
	if err != nil {
		return nil, fault.Refusal(err)
	}
	source, err := in.host.Inspect(ctx, git, rescue)
	if err != nil {
		return nil, err
	}
	root, err := in.stateRoot()
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(in.Locate(root)+"/", source.Root+"/") {
		return nil, fault.Refuse("the state folder %s is inside the repository, where it would be taken for work; "+
			"choose another with --state-dir", root)
	}
	folder, err := rundir.Create(ctx, root, to.links.Run)
	if err != nil {
		return nil, fault.Refuse("the state folder %s cannot be written: %w", root, err)
	}
	v, err := vault.Create(ctx, git, folder.Private("vault"), source, to.git(source))
	past := &history.Index{}
	if err == nil {
		past, err = in.loadHistory(ctx, v, to.git(source).URL, rescue)
	}
	if err == nil {
		in.options, err = in.configure(ctx, settings.Repository{Git: git, Vault: v, Tips: past.Branches}, folder)
	}
	if err != nil {
		in.release(folder, func(string) {}, nil)
		return nil, err
	}
	return in.assemble(to, git, v, folder, past), nil
}

func (in invocation) stateRoot() (string, error) {
	if in.options.StateDir != "" {
		return in.Locate(in.options.StateDir), nil
	}
	return in.host.StateRoot()
}

func (in invocation) loadHistory(ctx context.Context, v *vault.Vault, url string, rescue bool) (*history.Index, error) {
	past, err := history.Load(ctx, v)
	if err == nil {
		for _, why := range past.Unreadable {
			in.Console.Warn("Passing over the record %s", why)
		}
		return past, nil
	}
	err = fault.Refuse("the repository %s cannot be read: %s. %s",
		url, logs.Brief(in.Secrets, err.Error(), 600), publish.PushRemedy(err))
	if rescue {
		in.Console.Warn("%v", err)
		return &history.Index{}, nil
	}
	return nil, err
}

// assemble changes nothing, on the machine or elsewhere.
func (in invocation) assemble(to remote, git vault.Git, v *vault.Vault, dir *rundir.Dir, past *history.Index) *parts {
	o, job, source := in.options, in.host.Job(), v.Source()
	clock := command.Clock(in.Process, o, to.opened)
	tracker := to.tracker(backlog.Repository{
		Vault: v, History: past, URL: to.git(source).URL, BaseOption: o.Spell("base"),
		Facts: plan.BaseFacts{
			Named: o.Base, Head: source.Head, CheckedOut: source.Branch, Event: job.Event, Tips: past.Branches,
		},
	})
	space := workspace.New(workspace.Config{
		Process: in.Process, Isolation: job.Isolation, Options: o, Folder: dir, Git: git, Vault: v, Source: source,
		Event: job.Event, Tips: past.Branches, PullOf: tracker.PullOf,
	})
	verifier := &verify.Verifier{
		Workspace: space, Vault: v, Console: in.Console, Secrets: in.Secrets, LogFile: dir.LogFile,
		Journal: func(entry journal.Entry) error { defer in.Observe(entry); return dir.Append(entry) },
		Setup:   o.Setup, TestPaths: o.TestPaths, By: clock.GatesBy(),
	}
	obstacles := &command.Obstacles{
		Rules: to.rules, History: past, AsApp: o.AppID != "", Signs: to.account.IsBot() && o.SignCommits != work.Off,
	}
	publishing := publish.Config{
		Signer: to.signer, Signoff: o.Signoff,
		Vault: v, Destination: to.destination(o), Secrets: in.Secrets, BundleDir: dir.Path(), Artifacts: in.host,
		History: past, RunURL: to.links.RunURL, ByHand: in.ByHand,
	}
	tasks := backlog.Tasks{Options: o, Event: job.Event, Issues: tracker, Vault: v, Dir: in.Locate(".")}
	todo := backlog.Backlog{Tasks: tasks, Tracker: tracker, History: past, Console: in.Console}
	p := &parts{git: git, vault: v, folder: dir, backlog: todo, workspace: space, publishing: publishing}
	p.runner = command.TaskRunner{
		Workspace: space, Verifier: verifier, Console: in.Console, Clock: clock, MaxWait: o.MaxWait,
		Router: backlog.Router{Tracker: tracker, Vault: v, Console: in.Console, Run: to.links.Run},
		Place:  todo.Place, Mover: publish.Mover{Config: publishing, History: past},
		Preflight: &command.Preflight{
			Agent:     sync.OnceValues(func() (*agent.Agent, error) { return command.NewAgent(o) }),
			Workspace: space, Vault: v, Links: to.links, Secrets: in.Secrets, Console: in.Console,
			Obstacles: obstacles,
			Authorship: &command.Authorship{
				Account: to.account, Options: o, Obstacles: obstacles, Vault: v, Links: to.links, Console: in.Console,
			},
		},
		Engine: &engine.Engine{
			Restore: func(ctx context.Context, r verify.Request) (engine.Tree, verify.Setup, error) {
				return verifier.Restore(ctx, r)
			},
			Publisher: func(t work.Target) engine.Publisher { return publish.New(publishing, t) },
			Workspace: space, Verifier: verifier, Git: v, Folder: dir, Console: in.Console, Secrets: in.Secrets,
			Observe: in.Observe, CheckpointEvery: o.CheckpointInterval, BackupEvery: o.BackupInterval,
		},
		Results: &command.Results{
			Totals:  plan.Totals{HaltAfter: o.HaltAfter, FailOnIncomplete: o.FailOnIncomplete},
			Process: in.Process, Host: in.host, Folder: dir, Links: to.links,
		},
	}
	if o.HandsOff() {
		in.handOff(p, to.links)
	}
	return p
}

// close gives the workspace back and cleans up.
func (in invocation) close(ctx context.Context, p *parts) {
	in.release(p.folder, p.workspace.Discard, p.workspace.Leave(context.WithoutCancel(ctx)))
}

func (in invocation) release(folder *rundir.Dir, discard func(trash string), earlier error) {
	defer folder.Unlock()
	kept, err := folder.CleanUp(discard)
	if kept != "" {
		in.Console.Say("Work that was not published is still in %s and %s.", kept, in.host.Shown(folder.Private()))
	}
	if err := errors.Join(earlier, err, in.host.HandOver(folder.Path())); err != nil {
		in.Console.Warn("could not clean up: %v", err)
	}
}

package wiring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/command"
	"salvage/internal/config/settings"
	"salvage/internal/git/vault"
	"salvage/internal/machine/rundir"
	"salvage/internal/machine/workspace"
	"salvage/internal/text/logs"
	"salvage/internal/work/fault"
)

// Open starts a run. The caller closes the session.
func (c Connection) Open(ctx context.Context) (*Session, error) {
	if c.hasWorkToSave() { // no signal may keep it from that
		ctx = context.WithoutCancel(ctx)
	}
	git, err := vault.NewGit(c.Environ)
	if err != nil {
		return nil, fault.Refusal(err)
	}
	source, err := c.Host.Inspect(ctx, git, c.Command == Rescue)
	if err != nil {
		return nil, err
	}
	folder, err := c.createFolder(ctx, source)
	if err != nil {
		return nil, err
	}
	v, err := vault.Create(ctx, git, folder.Private("vault"), source, c.remote(source))
	var past *history.Index
	if err == nil {
		past, err = c.loadHistory(ctx, v)
	}
	if err == nil {
		c.Options, err = c.configure(ctx, settings.Repository{Git: git, Vault: v, Tips: past.Branches}, folder)
	}
	if err != nil {
		c.release(folder, func(string) {}, nil)
		return nil, err
	}
	return c.build(git, v, folder, past), nil
}

func (c Connection) createFolder(ctx context.Context, source vault.Source) (*rundir.Dir, error) {
	root, err := c.StateRoot()
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(c.Locate(root)+"/", source.Root+"/") {
		return nil, fault.Refuse("the state folder %s is inside the repository, where it would be taken for work; "+
			"choose another with --state-dir", root)
	}
	folder, err := rundir.Create(ctx, root, c.Links.Run)
	if err != nil {
		return nil, fault.Refuse("the state folder %s cannot be written: %w", root, err)
	}
	return folder, nil
}

func (c Connection) loadHistory(ctx context.Context, v *vault.Vault) (*history.Index, error) {
	past, err := history.Load(ctx, v)
	if err == nil {
		for _, why := range past.Unreadable {
			c.Console.Warn("Passing over the record %s", why)
		}
		return past, nil
	}
	err = fault.Refuse("the repository %s cannot be read: %s. %s",
		c.remote(v.Source()).URL, logs.Brief(c.Secrets, err.Error(), 600), vault.Remedy(err))
	if c.Command == Rescue {
		c.Console.Warn("%v", err)
		return &history.Index{}, nil
	}
	return nil, err
}

// FinishKilled opens the folder of a run whose main step was killed, with the options that it had, and finishes it.
func (in Invocation) FinishKilled(ctx context.Context, dir *rundir.Dir, r rundir.ResumeFile) (command.Result, error) {
	in.Secrets.Add(append(r.Credentials, r.Token)...)
	in.Options = in.optionsOfKilled(dir)
	in.Options.GitHubToken = cmp.Or(in.Options.GitHubToken, r.Token)
	git, noGit := vault.NewGit(in.Environ)
	c, err := in.Connect()
	if err := cmp.Or(noGit, err); err != nil {
		in.release(dir, func(string) {}, workspace.New(workspace.Config{Folder: dir}).Leave(ctx))
		return command.Result{}, fmt.Errorf("finish the main step: %w", err)
	}
	s := c.build(git, vault.Open(git, dir.Private("vault"), r.Source, c.remote(r.Source)), dir, &history.Index{})
	defer s.Close(ctx)
	result, err := s.Runner.FinishKilled(ctx, dir)
	return s.HandOver(ctx, result, err), err
}

// Close gives the workspace back and cleans up.
func (s *Session) Close(ctx context.Context) {
	s.release(s.folder, s.Workspace.Discard, s.Workspace.Leave(context.WithoutCancel(ctx)))
}

// release cleans a run's folder up and unlocks it. It warns of any failure, together with an earlier one.
func (in Invocation) release(folder *rundir.Dir, discard func(trash string), earlier error) {
	defer folder.Unlock()
	kept, err := folder.CleanUp(discard)
	if kept != "" {
		in.Console.Say("Work that was not published is still in %s and %s.", kept, in.Host.Shown(folder.Private()))
	}
	if err := errors.Join(earlier, err, in.Host.HandOver(folder.Path())); err != nil {
		in.Console.Warn("could not clean up: %v", err)
	}
}

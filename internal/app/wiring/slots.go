package wiring

import (
	"context"
	"crypto/rand"
	"os"
	"strings"

	"salvage/internal/command/run"
	"salvage/internal/deliver/publish"
	"salvage/internal/machine/rundir"
	"salvage/internal/task/engine"
	"salvage/internal/task/verify"
	"salvage/internal/work"
)

// This file builds what each slot has of its own: a workspace, a verifier, an engine and a runner.

// slots returns how many tasks the command may run at once.
func (c Connection) slots() int {
	isolation := c.Host.Job().Isolation
	// All tasks have the same separate user, so only Landlock keeps them from each other's checkouts.
	cannotKeepApart := c.Options.Sandbox && isolation.SeparateUser && isolation.Landlock <= 1
	switch {
	case c.Command != "run" || c.Options.Parallel <= 1:
		return 1
	case cannotKeepApart:
		c.Console.Warn("Tasks run one at a time, since this kernel has no Landlock to keep them apart.")
		return 1
	}
	return c.Options.Parallel
}

// inSlot returns the runner of a slot, which it makes when it is first asked for.
func (s *Session) inSlot(number int) *run.Runner {
	if s.runners[number] == nil {
		own := s.Workspace.ForSlot(s.Workspace.Slot.Sibling(number), s.Backlog.Vault.ForSlot(number), s.Console.ForSlot(true))
		s.runners[number] = s.newRunner(s.verifier.ForSlot(own))
	}
	return s.runners[number]
}

func (s *Session) newRunner(verifier *verify.Verifier) *run.Runner {
	w, tasks := verifier.Workspace, s.Backlog
	tasks.Vault, tasks.Console = w.Vault, w.Console
	claims := rundir.Claims{Run: s.Links.Run, Began: s.began}
	if !w.OwnsCheckout {
		claims.GitDir = w.Source.CommonDir
	}
	return &run.Runner{
		InSlot: s.inSlot, Claims: claims, Backlog: tasks, Preflight: s.preflight, Workspace: w, Verifier: verifier,
		Engine: s.newEngine(verifier), Results: s.Results, Console: w.Console, Clock: s.clock, Handover: s.Handover,
	}
}

func (s *Session) newEngine(verifier *verify.Verifier) *engine.Engine {
	w, publishing := verifier.Workspace, s.publishing
	publishing.Vault = w.Vault
	publisherOf := func(t work.Target) engine.Publisher {
		own := publish.New(publishing, t)
		if s.outbox == nil {
			return own
		}
		return publish.Handoff{Publisher: own, Outbox: s.outbox, EventCommit: s.Host.Job().Event.SHA}
	}
	restore := func(ctx context.Context, r verify.Request) (engine.Tree, verify.Setup, error) {
		return verifier.Restore(ctx, r)
	}
	e := &engine.Engine{
		Slot: w.Slot, Restore: restore, Publisher: publisherOf, Workspace: w, Verifier: verifier, Git: w.Vault,
		Folder: s.folder, Console: w.Console, Secrets: s.Secrets, Observe: s.Observe, Budget: s.Results.Budget,
		CheckpointEvery: s.Options.CheckpointInterval, BackupEvery: s.Options.BackupInterval,
	}
	if s.Host.Job().Artifacts.Token != "" {
		e.UploadTranscript = s.uploadTranscript
	}
	return e
}

func (s *Session) uploadTranscript(ctx context.Context, task work.Task) (url string, err error) {
	text := rundir.Transcript(rundir.Stored{Path: s.folder.Path()}.Logs(task.Name), s.Secrets)
	if text == "" { // no agent ran here
		return "", nil
	}
	file := s.folder.Private("transcript.txt")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return "", err
	}
	// An artifact's name can be used only once in a run.
	return s.Host.Upload(ctx, "transcript-"+work.Slug(task.Name)+"-"+strings.ToLower(rand.Text()[:4]), file)
}

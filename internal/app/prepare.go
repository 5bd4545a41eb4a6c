package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"salvage/internal/engine"
	"salvage/internal/gate"
	"salvage/internal/proc"
	"salvage/internal/redact"
	"salvage/internal/sandbox"
	"salvage/internal/work"
)

// untrustedEnviron is the environment of agents, less whatever holds one of the credentials.
func (s Setting) untrustedEnviron(more ...string) []string {
	credentials := redact.New(s.Options.GitHubToken, s.Options.AppPrivateKey, s.Getenv("GITHUB_TOKEN"), s.Getenv("GH_TOKEN"),
		s.Getenv("ACTIONS_RUNTIME_TOKEN"), s.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
	credentials.Add(more...)
	return sandbox.Environ(s.Environ, credentials)
}

// separatesUser reports whether untrusted code runs as another user. It does wherever the action is root.
func (s Setting) separatesUser() bool { return s.Runner != nil && os.Geteuid() == 0 }

// prepare gets ready for untrusted code, the first time that it is needed.
func (s *Session) prepare(ctx context.Context) (err error) {
	if s.bench != nil {
		return nil
	}
	if err := s.installPackages(ctx); err != nil {
		return err
	}
	p := &place{session: s, scratch: s.dir.private("scratch"), inWorkspace: s.Runner != nil && s.Source.Plain()}
	c := sandbox.Config{Git: s.git, UndoFile: s.dir.private("undo.json"), Separate: s.separatesUser()}
	if c.Separate {
		c.Close = s.closedPlaces()
		p.scratch, err = os.MkdirTemp("", "salvage-")
	} else {
		err = os.Mkdir(p.scratch, 0o700)
	}
	if err != nil {
		return err
	}
	s.place, c.Scratch, p.dir = p, p.scratch, filepath.Join(p.scratch, "checkout", filepath.Base(s.Source.Root))
	if s.Runner != nil {
		c.Workspace = s.Source.Root
	}
	if p.inWorkspace {
		p.dir = s.Source.Root
	} else if s.Runner != nil {
		s.Console.Warn("The workspace is a linked worktree or keeps its refs in a reftable, so the work happens in a checkout of Salvage's own, " +
			"without what earlier steps installed. Install it in `setup`.")
	}
	n := note{Tree: p.dir, Scratch: p.scratch}
	if err := s.writeNote(n); err != nil {
		return err
	}
	if p.box, err = sandbox.Enter(ctx, c); err != nil {
		return fmt.Errorf("keep credentials from the agent: %w", err)
	}
	n.Credentials, p.environ = p.box.Credentials, s.untrustedEnviron(p.box.Credentials...)
	s.Secrets.Add(n.Credentials...)
	if err := s.writeNote(n); err != nil {
		return err
	}
	if err := s.dir.reserve(); err != nil {
		s.dir.freeReserve()
		s.Console.Warn("The disk is nearly full: %v", err)
	}
	s.bench = &engine.Bench{
		Vault: s.Vault, Place: p, Console: s.Console, Secrets: s.Secrets,
		Setup: s.Options.Setup, TestPaths: s.Options.TestPaths, LogDir: s.dir.path("logs"),
	}
	return nil
}

func (s *Session) installPackages(ctx context.Context) error {
	if len(s.Options.Packages) == 0 {
		return nil
	}
	names, option := strings.Join(s.Options.Packages, " "), s.Options.Spell("packages")
	shell := proc.Shell{Dir: "/", Env: s.untrustedEnviron()}.With("DEBIAN_FRONTEND", "noninteractive")
	if os.Geteuid() != 0 || !shell.Has("apt-get") {
		return Refuse("%s (%s) takes root and apt-get, as in Salvage's container; here, install them before Salvage starts", option, names)
	}
	// The option admits only what Debian allows in a package's name and version, none of which is special to a shell.
	script := "apt-get update -qq && apt-get install -qq -y --no-install-recommends " + names
	runner := gate.Runner{Shell: shell, Timeout: s.Options.Limits.Verify, Console: s.Console, Secrets: s.Secrets}
	result, err := runner.Run(ctx, script, s.dir.path("logs", "packages.log"))
	if err == nil && result.Status != work.GatePassed {
		return Refuse("%s: apt-get could not install %s (exit code %d); check the names against Debian 12's, in the log above", option, names, result.ExitCode)
	}
	return err
}

// getReady does, before the first agent's clock starts, all that agents need: it checks that work can be pushed,
// prepares the sandbox and installs a missing preset.
func (s *Session) getReady(ctx context.Context, base string) error {
	if s.place != nil && exists(s.place.agentPrefix()) {
		return nil
	}
	if err := s.checkPush(ctx, base); err != nil {
		return err
	}
	if err := s.prepare(ctx); err != nil {
		return err
	}
	prefix := s.place.agentPrefix()
	if err := s.place.box.Mkdir(prefix); err != nil {
		return err
	}
	_, err := s.agent.Install(ctx, s.place.GateShell(prefix), prefix, s.Console)
	return refusal(err)
}

// Judge runs a task's gates on a commit that the vault has, and compares its tests with those of a base. On a runner it
// does so in the workspace, which has what earlier steps installed, unless the task asks for a fresh checkout.
func (s *Session) Judge(ctx context.Context, task work.Task, base, commit string) (work.Evidence, error) {
	if err := s.prepare(ctx); err != nil {
		return work.Evidence{}, err
	}
	trial := engine.Trial{Task: task, Base: base, Commit: commit, By: s.brief(task).GatesBy()}
	return s.bench.JudgeAlone(ctx, trial, s.place.inWorkspace && !task.Policy.CleanVerify)
}

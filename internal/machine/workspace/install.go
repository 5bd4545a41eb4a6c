package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"salvage/internal/agent"
	"salvage/internal/machine/proc"
	"salvage/internal/machine/sandbox"
	"salvage/internal/task/gate"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// AgentBeforehand is the shell that an agent will get, as far as it is known yet. Nothing may be run in it.
func (w *Workspace) AgentBeforehand() proc.Shell {
	shell := proc.Shell{Env: w.environ()}
	if w.InPlace() { // another checkout lacks the user's untracked settings
		shell.Dir = w.Source.Root
	}
	if w.SeparateUser { // a login in Salvage's own home is not the agent's
		shell = shell.Without("HOME")
	}
	return shell
}

func (w *Workspace) agentsPrefix() string { return filepath.Join(w.scratch, "agent") }

// InstallAgent installs a preset that is missing.
func (w *Workspace) InstallAgent(ctx context.Context, a *agent.Agent) error {
	if err := w.prepare(ctx); err != nil {
		return err
	}
	prefix := w.agentsPrefix()
	if err := w.box.Mkdir(prefix); err != nil && !errors.Is(err, fs.ErrExist) { // all presets share it
		return err
	}
	// Nothing of the repository's runs here, and no agent has written to a fresh checkout's cache.
	w.throwaways.Store(prefix, sandbox.Checkout{Dir: prefix, Fresh: true})
	shell, err := w.GateShell(Permit{granted: true}, prefix)
	if err == nil {
		_, err = a.Install(ctx, shell, prefix, w.Console)
	}
	return fault.Refusal(err)
}

func (w *Workspace) installPackages(ctx context.Context) error {
	if len(w.Options.Packages) == 0 {
		return nil
	}
	names, option := strings.Join(w.Options.Packages, " "), w.Options.Spell("packages")
	shell := proc.Shell{Dir: "/", Env: w.environ()}.With("DEBIAN_FRONTEND", "noninteractive")
	if os.Geteuid() != 0 || !shell.Has("apt-get") {
		return fault.Refuse("%s (%s) takes root and apt-get, as in Salvage's container; "+
			"here, install them before Salvage starts", option, names)
	}
	// The option admits only what Debian allows in a package's name and version, none of which is special to a shell.
	script := "apt-get update -qq && apt-get install -qq -y --no-install-recommends " + names
	runner := gate.Runner{Shell: shell, Timeout: w.Options.Limits.Verify, Console: w.Console, Secrets: w.Secrets}
	result, err := runner.Run(ctx, script, w.Folder.Path("logs", "packages.log"))
	if err == nil && result.Status != work.GatePassed {
		return fault.Refuse("%s: apt-get could not install %s (exit code %d); "+
			"check the names against Debian 12's, in the log above", option, names, result.ExitCode)
	}
	return err
}

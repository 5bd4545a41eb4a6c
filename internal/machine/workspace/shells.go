package workspace

import (
	"cmp"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/agent"
	"salvage/internal/git/worktree"
	"salvage/internal/machine/home"
	"salvage/internal/machine/proc"
	"salvage/internal/machine/sandbox"
	"salvage/internal/task/slot"
	"salvage/internal/work/fault"
)

const (
	undoFile = "undo.json"
	// sharedScratch is where the separate user works. In a temporary folder, closing it would keep everybody from
	// making files there.
	sharedScratch = "/var/lib/salvage"
)

// Confinement returns the ABI version of Landlock that untrusted code is confined with, or zero. Under the first, no
// file can move between folders, so the separate user does without it.
func (w *Workspace) Confinement() int {
	if !w.Options.Sandbox || w.SeparateUser && w.Landlock == 1 {
		return 0
	}
	return w.Landlock
}

// CheckSandbox refuses a run whose code is to be confined and cannot be.
func (w *Workspace) CheckSandbox() error {
	if !w.Options.Sandbox || w.Landlock > 0 || w.SeparateUser {
		return nil
	}
	return fault.Refuse("this system has no Landlock, so the agent, setup and the gates cannot be confined; "+
		"use Linux 5.19 or later with Landlock enabled, or the Docker action, or let them have all your access "+
		"with `sandbox: false` (%s=false)", w.Options.Spell("sandbox"))
}

// Allowed returns the paths that the user has opened. A relative one starts from the repository's root.
func (w *Workspace) Allowed() (paths []string) {
	for _, path := range slices.Concat(w.Options.SandboxAllow, filepath.SplitList(w.Getenv("SALVAGE_SANDBOX_ALLOW"))) {
		path = strings.TrimSpace(path)
		if home.Within(path, "~") {
			path = w.Getenv("HOME") + path[1:]
		} else if path != "" && !filepath.IsAbs(path) {
			path = filepath.Join(w.Source.Root, path)
		}
		paths = append(paths, home.Real(path))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

func (w *Workspace) sandboxConfig() sandbox.Config {
	users := home.Config{
		User: proc.Shell{Dir: w.Source.Root, Env: w.Environ}, InPlace: w.InPlace(), Origin: w.Source.Origin,
		Closed: w.private(), Allowed: w.Allowed(), Credentials: w.credentials(),
	}
	if !w.SeparateUser {
		users.Home = home.Real(w.Getenv("HOME"))
	}
	c := sandbox.Config{
		Git: w.Git, Scratch: w.scratch, UndoFile: w.Folder.Private(undoFile), Separate: w.SeparateUser, Close: w.Closed,
		Landlock: w.Confinement(), Users: users,
	}
	// A cache in the user's checkout would be taken for work.
	cache := home.Real(cmp.Or(w.Getenv("XDG_CACHE_HOME"), filepath.Join(users.Home, ".cache")))
	if cache != "" && !home.Within(cache, w.Source.Root) {
		c.Cache = filepath.Join(cache, "salvage")
	}
	return c
}

// private lists the user's home, every worktree of their repository, and the folders of Salvage and the runner.
func (w *Workspace) private() []string {
	paths := []string{
		w.Getenv("HOME"), w.Source.Root, strings.TrimSuffix(w.Source.CommonDir, "/.git"), filepath.Dir(w.Folder.Path()),
	}
	if account, err := user.Current(); err == nil {
		paths = append(paths, account.HomeDir)
	}
	if w.SeparateUser {
		paths = append(paths, sharedScratch)
	}
	linked, _ := os.ReadDir(filepath.Join(w.Source.CommonDir, "worktrees")) // most repositories have none
	for _, entry := range linked {
		gitFile, _ := os.ReadFile(filepath.Join(w.Source.CommonDir, "worktrees", entry.Name(), "gitdir"))
		paths = append(paths, filepath.Dir(string(gitFile)))
	}
	return append(paths, w.Private...)
}

// noteFresh tells later shells what a fresh checkout needs of others. No untrusted code has run in it yet.
func (w *Workspace) noteFresh(tree *worktree.CheckedOut, hasLinks bool) {
	c, own := sandbox.Checkout{Dir: tree.Dir(), Fresh: true}, w.worktree().Path
	for _, objects := range tree.Borrowed() {
		// Only the worktree's own path is resolved. A link below it may be the agent's, and opens nothing.
		c.Borrows = append(c.Borrows, strings.Replace(objects, own, home.Real(own), 1))
	}
	if hasLinks {
		c.LinksInto = home.Real(own)
	}
	w.throwaways.Store(c.Dir, c)
}

// AgentShell runs an agent in a checkout, with the model's keys.
func (w *Workspace) AgentShell(p Permit, dir string) (proc.Shell, error) {
	return w.shell(p, dir, sandbox.Agent)
}

// GateShell is for setup and the gates, which get no model key.
func (w *Workspace) GateShell(p Permit, dir string) (proc.Shell, error) {
	shell, err := w.shell(p, dir, sandbox.Gates)
	return shell.Without(agent.ModelKeys()...).Without(w.keyCopies()...), err
}

func (w *Workspace) shell(p Permit, dir string, role sandbox.Role) (proc.Shell, error) {
	if !p.granted {
		return proc.Shell{}, errors.New("the code has not been admitted")
	}
	if err := w.CheckSandbox(); err != nil { // a rescue gets this far
		return proc.Shell{}, err
	}
	known, _ := w.throwaways.Load(dir)
	checkout, _ := known.(sandbox.Checkout)
	checkout.Dir = dir
	if role == sandbox.Agent {
		checkout.Borrows = append(slices.Clone(checkout.Borrows), home.Real(w.agentsPrefix()))
	}
	roots := []string{w.Source.Root}
	for _, alias := range []string{w.Getenv("GITHUB_WORKSPACE"), w.Getenv("PWD")} {
		if home.Real(alias) == w.Source.Root {
			roots = append(roots, alias)
		}
	}
	shell, err := w.box.Shell(checkout, role, sandbox.Rebase(w.environ(w.box.Credentials...), roots, dir))
	return shell.With(slot.Variable, strconv.Itoa(w.Slot.Number)), err
}

// mentionRegistries says what setup will lack for a private registry.
func (w *Workspace) mentionRegistries(box *sandbox.Sandbox) {
	const withheld = "withheld from `setup`, the gates and the agent. If `setup` needs it for a private registry, use a " +
		"token of its own that can only read packages, or install in an earlier step and give the token to that step alone."
	for _, name := range sandbox.Missed(w.Environ, box.Plan.Credentials, w.Options.Setup+box.Plan.Texts()) {
		w.Console.Warn("%s holds a GitHub credential of this job, so it is %s", name, withheld)
	}
	for _, file := range box.Plan.Censored {
		if w.SeparateUser || w.Confinement() > 0 {
			w.Console.Warn("%s holds a GitHub credential of this job, so that line is %s", file, withheld)
		}
	}
}

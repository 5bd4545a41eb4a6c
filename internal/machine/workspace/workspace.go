// Package workspace is where untrusted code runs: the sandbox, the checkouts and the shells. It is the one place that
// refuses a fork's code.
package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree"
	"salvage/internal/machine/host"
	"salvage/internal/machine/rundir"
	"salvage/internal/machine/sandbox"
	"salvage/internal/task/slot"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// Config is what a workspace is made from.
type Config struct {
	host.Process
	host.Isolation
	Options config.Options
	Folder  *rundir.Dir
	Git     vault.Git
	Vault   *vault.Vault
	Source  vault.Source
	Event   work.Event
	Slot    slot.Slot
	// Tips gives the commit of each branch of the remote.
	Tips   map[string]string
	PullOf func(ctx context.Context, number int, known work.Issue) (work.Pull, error)
}

// Workspace is that of one slot. It changes nothing on the machine until it is first asked for a checkout or an agent.
type Workspace struct {
	Config
	*site
	// checkout is the slot's worktree, once there is one.
	checkout *worktree.Checkout
}

// site is what the workspaces of all slots share.
type site struct {
	box *sandbox.Sandbox
	// scratch holds what the agent's user must reach. With a separate user it lies outside the run's private state.
	scratch string
	made    int
	// throwaways has a sandbox.Checkout for the directory of each fresh checkout. Any other is a worktree.
	throwaways sync.Map

	// extrasErr keeps untrusted code from running, but no rescue from keeping the work.
	extras    worktree.Extras
	extrasErr error

	learning, lfsWarning sync.Once
}

// New returns the workspace of a run's first slot. The caller leaves it.
func New(c Config) *Workspace { return &Workspace{Config: c, site: &site{}} }

// ForSlot returns the workspace of another slot. Leaving the first leaves that too.
func (w *Workspace) ForSlot(s slot.Slot, v *vault.Vault, console *logs.Console) *Workspace {
	other := &Workspace{Config: w.Config, site: w.site}
	other.Slot, other.Vault, other.Console = s, v, console
	return other
}

// InPlace reports whether the run's worktree is the user's checkout, which has what earlier steps installed.
func (w *Workspace) InPlace() bool { return w.OwnsCheckout && w.Source.Plain() && !w.Slot.IsShared() }

func (w *Workspace) worktree() rundir.Worktree { return w.Folder.Worktree(w.Slot.Number) }

// scratchCheckout keeps the name of the user's directory, from which some tools take the project's.
func (w *Workspace) scratchCheckout(name string) string {
	return filepath.Join(w.scratch, name, filepath.Base(w.Source.Root))
}

func (w *Workspace) newName(kind string) string {
	w.made++
	return kind + "-" + strconv.Itoa(w.made)
}

// environ is the environment of untrusted code: the process's, less whatever holds one of the credentials.
func (w *Workspace) environ(more ...string) []string {
	return sandbox.Environ(w.Environ, w.credentials(more...))
}

func (w *Workspace) credentials(more ...string) *redact.Secrets {
	credentials := redact.New(append(more, w.Options.GitHubToken, w.Options.AppPrivateKey)...)
	for _, name := range []string{"GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"} {
		credentials.Add(w.Getenv(name))
	}
	return credentials
}

// prepare gets ready for untrusted code, unless that has been done.
func (w *Workspace) prepare(ctx context.Context) error {
	if w.box != nil {
		return w.extrasErr
	}
	if err := w.CheckSandbox(); err != nil {
		return err
	}
	if err := w.installPackages(ctx); err != nil {
		return err
	}
	err := w.enter(ctx)
	return cmp.Or(err, w.extrasErr)
}

// chooseScratch returns a folder that the agent's user can reach.
func (w *Workspace) chooseScratch() string {
	name := strings.ToLower(rand.Text()[:8])
	switch {
	case !w.SeparateUser:
		return w.Folder.Private("scratch")
	case w.Slot.IsShared(): // the worktrees are in it, and the post step's container must find those
		return filepath.Join(filepath.Dir(w.Folder.Path()), "work-"+name)
	}
	return filepath.Join(sharedScratch, name)
}

func (w *Workspace) enter(ctx context.Context) (err error) {
	w.scratch = w.chooseScratch()
	if err := os.MkdirAll(w.scratch, 0o755); err != nil {
		return err
	}
	c := w.sandboxConfig()
	if w.OwnsCheckout {
		c.Workspace = w.Source.Root
	}
	resume := rundir.ResumeFile{
		Workspace: w.Dir, Source: w.Source, Tree: w.scratchCheckout("checkout"), Scratch: w.scratch,
		MoreSlots: w.Slot.Count() - 1,
	}
	const lacking = "without what earlier steps installed in the workspace. Install that in `setup`."
	switch {
	case w.InPlace():
		resume.Tree = w.Source.Root
	case w.OwnsCheckout && w.Slot.IsShared():
		w.Console.Say("Tasks run at once, so each gets a checkout of its own, " + lacking)
	case w.OwnsCheckout:
		w.Console.Warn("The workspace is a linked worktree or keeps its refs in a reftable, so the work happens in a " +
			"checkout of Salvage's own, " + lacking)
	}
	if w.Getenv("ACT") == "true" {
		resume.Token = w.Options.GitHubToken
	}
	if err := w.Folder.SaveResumeFile(resume); err != nil {
		return err
	}
	box, err := sandbox.Enter(ctx, c)
	if err != nil {
		return fmt.Errorf("keep credentials from the agent: %w", err)
	}
	var copied []string
	copied, w.extrasErr = w.readExtras(ctx)
	resume.Credentials = slices.Concat(box.Plan.Secrets, box.Credentials, copied)
	w.Secrets.Add(resume.Credentials...)
	w.mentionKeyCopies()
	w.mentionRegistries(box)
	w.box = box
	if err := w.Folder.SaveResumeFile(resume); err != nil {
		return err
	}
	if err := w.Folder.Reserve(); err != nil {
		w.Folder.FreeReserve()
		w.Console.Warn("The disk is nearly full: %v", err)
	}
	return nil
}

// AgentIODir makes a directory that the agent can write to, outside the worktree.
func (w *Workspace) AgentIODir() (string, error) {
	dir := filepath.Join(w.scratch, w.newName("exchange"))
	return dir, w.box.Mkdir(dir)
}

// Leave gives the user's checkout back as it was found, also if a process that was killed had taken it.
func (w *Workspace) Leave(ctx context.Context) (err error) {
	w.Folder.FreeReserve()
	err = w.Unpin(w.Folder)
	switch {
	case w.checkout != nil && w.InPlace():
		err = errors.Join(err, w.checkout.PutBack(ctx))
	case w.checkout == nil && w.Vault != nil:
		err = errors.Join(err, worktree.PutBackFound(ctx, w.treeConfig(w.worktree())))
	}
	for _, tree := range w.Folder.Worktrees() {
		if dir := worktree.Displaced(tree.Store); dir != "" && w.Console != nil {
			w.Console.Warn("Some files had two versions for one place in the workspace. The other one is in %s.", dir)
		}
	}
	return errors.Join(err, sandbox.Leave(w.Folder.Private(undoFile)))
}

// Unpin puts back what the gates of a run were not to see, if that run did not live to do it.
func (w *Workspace) Unpin(run *rundir.Dir) (err error) {
	for _, tree := range run.Worktrees() {
		returned, failure := worktree.Unpin(tree.Path, tree.Store)
		if len(returned) > 0 && w.Console != nil {
			w.Console.Say("Put back what was set aside for the gates: %s.", spell.Few(returned))
		}
		err = errors.Join(err, failure)
	}
	return err
}

// NoteKilledRuns says where the work of earlier runs is that were killed and have no post step, and makes each one's
// worktree whole again.
func (w *Workspace) NoteKilledRuns(ctx context.Context) {
	if w.OwnsCheckout {
		return
	}
	for _, run := range w.Folder.Killed(ctx, w.Dir) {
		if err := errors.Join(w.Unpin(run), sandbox.Leave(run.Private(undoFile))); err != nil {
			w.Console.Warn("%v", err)
		}
		w.Console.Warn("An earlier run was killed. Its worktree is %s. Delete %s once you need nothing from it.",
			run.WorktreePaths(), run.Path())
		run.Unlock()
	}
}

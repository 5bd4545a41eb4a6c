package app

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"salvage/internal/agent"
	"salvage/internal/glob"
	"salvage/internal/proc"
	"salvage/internal/sandbox"
	"salvage/internal/worktree"
)

// place is where agents and gates run: the runner's workspace, or a checkout of Salvage's own.
type place struct {
	session *Session
	box     *sandbox.Sandbox
	environ []string
	// scratch holds what the agent's user must reach. With a separate user it lies outside the run's private state.
	scratch string
	// dir is the worktree, which is the workspace if inWorkspace.
	dir         string
	inWorkspace bool
	tree        *worktree.Checkout
	made        int
}

func (s *Session) treeConfig(dir, store string) worktree.Config {
	c := worktree.Config{Dir: dir, Vault: s.Vault, Store: s.dir.private(store), Secrets: s.Secrets}
	c.Excluded = func(path string) bool { return glob.Match(s.Options.Exclude, path) }
	if s.place != nil && s.place.box != nil && s.place.box.User != nil {
		c.Owner = &worktree.Owner{UID: s.place.box.User.UID, GID: s.place.box.User.GID}
	}
	return c
}

func (p *place) Lay(ctx context.Context, commit, branch string) (_ *worktree.CheckedOut, err error) {
	s := p.session
	if p.tree == nil && !p.inWorkspace {
		out, err := worktree.Create(ctx, s.treeConfig(p.dir, "tree"), commit, branch)
		if err == nil {
			p.tree = out.Checkout()
		}
		return out, err
	}
	if p.tree == nil {
		var dirty []string
		if p.tree, dirty, err = worktree.OpenCheckout(ctx, s.treeConfig(p.dir, "tree"), s.Source.Head); err != nil {
			return nil, err
		}
		if len(dirty) > 0 {
			s.Console.Warn("Earlier steps changed %d tracked files (%s). A verdict is about a commit, so those changes are set aside until "+
				"this step ends. If the gates need them, make them in `setup`.", len(dirty), strings.Join(dirty[:min(len(dirty), 5)], ", "))
		}
	}
	return p.tree.CheckOut(ctx, commit, branch)
}

func (p *place) Fresh(ctx context.Context, commit, branch string) (*worktree.CheckedOut, func(), error) {
	name := p.name("fresh")
	// Some tools take a project's name from its directory's.
	c := p.session.treeConfig(filepath.Join(p.scratch, name, filepath.Base(p.session.Source.Root)), name)
	remove := func() { _, _ = worktree.RemoveAll(filepath.Dir(c.Dir)), worktree.RemoveAll(c.Store) } // Close tries again
	tree, err := worktree.Create(ctx, c, commit, branch)
	if err != nil {
		remove()
	}
	return tree, remove, err
}

func (p *place) agentPrefix() string { return filepath.Join(p.scratch, "agent") }

func (p *place) name(kind string) string {
	p.made++
	return kind + "-" + strconv.Itoa(p.made)
}

func (p *place) AgentShell(dir string) proc.Shell { return p.box.Shell(dir, p.environ) }

func (p *place) GateShell(dir string) proc.Shell {
	return p.AgentShell(dir).Without(agent.ModelKeys()...)
}

func (p *place) Exchange() (string, error) {
	dir := filepath.Join(p.scratch, p.name("exchange"))
	return dir, p.box.Mkdir(dir)
}

// closedPlaces are those of a runner that hold secrets, steer later steps or control the machine.
func (s *Session) closedPlaces() []string {
	r := s.Runner
	closed := []string{"/var/run/docker.sock"}
	if socket, ok := strings.CutPrefix(s.Getenv("DOCKER_HOST"), "unix://"); ok {
		closed = append(closed, socket)
	}
	for _, file := range []string{r.OutputFile, r.EnvFile, r.PathFile, r.StateFile, r.SummaryFile} {
		if closed = append(closed, file); file != "" && filepath.Dir(file) != r.TempDir {
			closed = append(closed, filepath.Dir(file))
		}
	}
	if r.TempDir == containerTemp {
		return append(closed, containerTemp, containerHome)
	}
	// On the host, the temp folder also has tools that earlier steps installed. The scripts of `run:` steps have
	// secrets written into them.
	entries, _ := os.ReadDir(r.TempDir) // without the folder there is nothing to close
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "git-credentials-") || strings.HasSuffix(name, ".sh") {
			closed = append(closed, filepath.Join(r.TempDir, name))
		}
	}
	return closed
}

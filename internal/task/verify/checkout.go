package verify

import (
	"context"
	"slices"
	"time"

	"salvage/internal/git/worktree"
	"salvage/internal/git/worktree/side"
	"salvage/internal/task/testpaths"
	"salvage/internal/work"
)

// checkout is a fresh checkout of a commit, in which setup has run. It has no tree if that failed.
type checkout struct {
	commit string
	tree   *worktree.Baseline
	setup  Setup
	remove func()
}

func (t *trial) closeFresh() {
	if t.fresh != nil {
		t.fresh.setup.Stop()
		t.fresh.remove()
	}
	t.fresh = nil
}

// run runs one pass on a commit, in a fresh checkout or in the workspace. First is the trial's first fresh pass, if
// any.
func (t *trial) run(ctx context.Context, kind work.PassKind, commit string, fresh bool, first *pass) (*pass, error) {
	start, p := time.Now(), &pass{}
	var err error
	if fresh {
		err = t.runFresh(ctx, p, kind, commit, first)
	} else {
		err = t.runInWorkspace(ctx, p, kind, commit)
	}
	p.Fresh, p.took = fresh, time.Since(start)
	return p, err
}

func (t *trial) runInWorkspace(ctx context.Context, p *pass, kind work.PassKind, commit string) (err error) {
	t.closeFresh()
	// Only what earlier steps installed may excuse a failure in a fresh checkout. Work that changes what is to be
	// installed has to install that itself.
	if t.Task.Policy.CleanVerify == work.Auto && kind != baseCheck && t.unhide == nil {
		installs := slices.ContainsFunc(t.changes.all, func(c work.Change) bool { return testpaths.IsDependency(c.Path) })
		t.unhide, err = t.workspace.HideIgnored(installs || len(t.Workspace.EarlierFiles()) == 0)
	}
	if err == nil {
		err = t.Revive(ctx, t.Request, t.workspace, nil)
	}
	if err == nil {
		err = t.runIn(ctx, p, t.workspace, commit)
	}
	if err == nil && commit != t.Commit {
		err = t.workspace.ResetGitDir(ctx, t.Commit, t.Task.Branch())
	}
	return err
}

func (t *trial) runFresh(ctx context.Context, p *pass, kind work.PassKind, commit string, first *pass) error {
	var links []string
	if kind == work.PassEarlierFiles {
		// What setup or the gates make by themselves would only come back stale.
		links = slices.DeleteFunc(t.Workspace.EarlierFiles(), func(name string) bool {
			return slices.Contains(first.made, name) && !side.IsInstall(name)
		})
	}
	if kind != work.PassBaseTests || t.fresh == nil || t.fresh.commit != t.Commit || t.fresh.tree == nil {
		if err := t.openFresh(ctx, commit, links); err != nil {
			return err
		}
	}
	if failure := t.fresh.setup.Failure; failure != nil {
		p.Evidence, p.setup = *failure, &t.fresh.setup.run
		return nil
	}
	err := t.runIn(ctx, p, t.fresh.tree, commit)
	p.made = t.fresh.tree.IgnoredPaths()
	return err
}

func (t *trial) runIn(ctx context.Context, p *pass, tree Tree, commit string) (err error) {
	p.dir = tree.Dir()
	p.altered, err = tree.Altered(ctx, commit)
	if err == nil {
		p.Evidence, err = t.runGates(ctx, t.Request, tree, commit)
	}
	return err
}

// openFresh stops what setup started elsewhere, which may hold the same ports and serve other code, and makes a fresh
// checkout in place of the last.
func (t *trial) openFresh(ctx context.Context, commit string, links []string) error {
	t.closeFresh()
	if t.Task.Policy.CleanVerify != work.On {
		t.servers.pause()
	}
	checkedOut, remove, err := t.Workspace.Fresh(ctx, commit, t.Task.Branch(), links...)
	if err != nil {
		return err
	}
	r := t.Request
	r.Commit, t.fresh = commit, &checkout{commit: commit, remove: remove}
	t.fresh.tree, t.fresh.setup, err = t.setUp(ctx, r, checkedOut)
	return err
}

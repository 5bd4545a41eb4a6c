package verify

import (
	"context"
	"time"

	"salvage/internal/work"
)

// checkout is a fresh checkout in which setup has run.
type checkout struct {
	// commit is the one that it was made of. It has no tree if setup failed.
	commit string
	tree   Tree
	setup  Setup
	close  func()
}

// run runs one pass on a commit, in a fresh checkout or in the workspace.
func (t *trial) run(ctx context.Context, kind work.PassKind, commit string, fresh bool) (_ *pass, err error) {
	start, tree := time.Now(), t.workspace
	switch {
	case !fresh:
		t.fresh.close()
		t.fresh = checkout{close: func() {}}
		err = t.Revive(ctx, t.Request, tree, nil)
	case kind != work.PassBaseTests || t.fresh.commit != t.Commit || t.fresh.tree == nil:
		err = t.openFresh(ctx, commit, kind == work.PassEarlierFiles)
		fallthrough
	default:
		tree = t.fresh.tree
	}
	if err != nil {
		return nil, err
	}
	p := &pass{}
	if failure := t.fresh.setup.Failure; fresh && failure != nil {
		p.Evidence, p.setup = *failure, &t.fresh.setup.run
	} else {
		p, err = t.runIn(ctx, tree, commit)
	}
	if err == nil && !fresh && commit != t.Commit {
		err = tree.ResetGitDir(ctx, t.Commit, t.Task.Branch())
	}
	p.Fresh, p.took = fresh, time.Since(start)
	return p, err
}

func (t *trial) runIn(ctx context.Context, tree Tree, commit string) (_ *pass, err error) {
	p := &pass{dir: tree.Dir()}
	p.altered, err = tree.Altered(ctx, commit)
	if err == nil {
		p.Evidence, err = t.runGates(ctx, t.Request, tree, commit)
	}
	return p, err
}

// openFresh stops what setup started elsewhere, which may hold the same ports and serve other code, and makes a fresh
// checkout in place of the last.
func (t *trial) openFresh(ctx context.Context, commit string, withEarlierFiles bool) error {
	t.fresh.close()
	t.fresh = checkout{close: func() {}}
	if t.Task.Policy.CleanVerify != work.On {
		t.servers.pause()
	}
	create := t.Workspace.Fresh
	if withEarlierFiles {
		create = t.Workspace.FreshWithEarlierFiles
	}
	checkedOut, remove, err := create(ctx, commit, t.Task.Branch())
	if err != nil {
		return err
	}
	r := t.Request
	r.Commit = commit
	tree, setup, err := t.setUp(ctx, r, checkedOut)
	t.fresh = checkout{commit: commit, setup: setup, close: func() { setup.Stop(); remove() }}
	if err == nil && setup.Failure == nil {
		t.fresh.tree = tree
	}
	return err
}

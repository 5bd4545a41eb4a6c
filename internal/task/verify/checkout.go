package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"salvage/internal/git/worktree"
	"salvage/internal/git/worktree/side"
	"salvage/internal/task/gate"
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
		err = t.restartServers(ctx, t.Request, t.workspace)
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

// runGates runs every gate on a tree that is pinned to a commit.
func (v *Verifier) runGates(ctx context.Context, r Request, tree Tree, commit string) (e work.Evidence, err error) {
	runner, err := v.runner(r, tree.Dir(), r.Task.Limits.Verify)
	if err != nil {
		return e, err
	}
	pinned, err := tree.Pin(ctx, commit, r.Task.Branch())
	if err != nil {
		return e, err
	}
	defer func() { err = errors.Join(err, pinned.Unpin(context.WithoutCancel(ctx))) }()
	inTime, cancel := v.inTime(ctx)
	defer cancel()
	e.Commit, runner.Reports, runner.PassBegan = commit, r.Task.Reports, time.Now()
	for i, command := range r.Task.Gates {
		var result work.GateRun
		var runErr error
		// Looking after each gate catches one that changes a file which a later one puts back.
		changes, err := pinned.TrackedChanges(ctx, func() {
			result, runErr = runner.Run(inTime, command, v.LogFile(r.Task, fmt.Sprintf("gate-%d", i+1)))
		})
		if runErr != nil && ctx.Err() == nil && inTime.Err() != nil {
			break
		}
		if err := cmp.Or(runErr, err); err != nil {
			return e, err
		}
		v.suggestCause(ctx, r, commit, tree.Dir(), &result)
		e.Gates, e.Detail = append(e.Gates, result), changes
	}
	e.Verdict = verdict(e.Gates)
	nameReportsOnce(e.Gates)
	switch {
	case e.Detail != "":
		e.Verdict = work.Void
	case len(e.Gates) < len(r.Task.Gates) && e.Verdict != work.Red:
		e.Verdict, e.Detail = work.Unverified, "the deadline came before the gates had ended"
	}
	return e, nil
}

// nameReportsOnce leaves to the last gate the note that no report was written, and drops it if another gate wrote one.
func nameReportsOnce(gates []work.GateRun) {
	missing := func(note string) bool { return note == gate.NoReport }
	wrote := func(g work.GateRun) bool { return !slices.ContainsFunc(g.ReportNotes, missing) }
	written := slices.ContainsFunc(gates, wrote)
	for i := range gates {
		if written || i < len(gates)-1 {
			gates[i].ReportNotes = slices.DeleteFunc(gates[i].ReportNotes, missing)
		}
	}
}

// verdict sums up the gates of one commit. No evidence is never a pass, and a gate that could not run is never red.
func verdict(gates []work.GateRun) work.Verdict {
	if len(gates) == 0 {
		return work.NotVerifiable
	}
	verdict := work.Green
	for _, g := range gates {
		switch g.Status {
		case work.GatePassed:
		case work.GateFailed:
			return work.Red
		default:
			verdict = work.CouldNotRun
		}
	}
	return verdict
}

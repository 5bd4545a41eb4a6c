package merge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/backlog/stack"
	"salvage/internal/git/vault"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// OnBranch is what only a merge into a branch of the user's has to say.
type OnBranch struct {
	// Checkout is the worktree that has the branch checked out, or "".
	Checkout string `mask:"-"`
	// Outcome is that of the run that made the work, and Parent the task whose draft it stands on.
	Outcome work.Outcome
	Parent  string `mask:"-"`
	// Pull is the work's draft on GitHub, or 0. Later is the ref of newer work on the task that is in no draft.
	Pull  int
	Later string `mask:"-"`
	// Lag is where the checkout needs a hand after the merge.
	vault.Lag
}

// ToBranch puts the tasks that a person has named on their branch, one verified commit each, until one cannot go there.
// It fails only before it has tried any.
func (c Command) ToBranch(ctx context.Context, user vault.User, typed []string) (Merges, error) {
	// All gates are read now, so that no task's work chooses those of the next.
	tasks, err := c.Backlog.Find(ctx, typed...)
	if err != nil {
		return nil, err
	}
	var merges Merges
	for _, task := range parentsFirst(tasks, c.Backlog.History) {
		if len(merges) > 0 && !merges[len(merges)-1].Result.Done() {
			merges = append(merges, Merge{Task: task, Result: NotTried})
			continue
		}
		m, err := c.toBranch(ctx, user, task)
		switch {
		case err == nil:
		case ctx.Err() != nil:
			m.Result = Cancelled
		case len(merges) == 0 && fault.ExitCode(err) == work.ExitRefused:
			return nil, err
		default:
			m.Result, m.Detail = Failed, fault.Explain(err)
		}
		merges = append(merges, m)
	}
	return merges, nil
}

func (c Command) toBranch(ctx context.Context, user vault.User, task work.Task) (Merge, error) {
	status, err := c.Backlog.Tracker.Status(ctx, task.Name)
	if err != nil {
		return Merge{Task: task}, err
	}
	return c.merge(ctx, task, &usersBranch{Command: c, user: user, status: status})
}

// parentsFirst keeps the order of tasks, but for those that stand on a later one.
func parentsFirst(tasks []work.Task, past *history.Index) (ordered []work.Task) {
	seen := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if i := slices.IndexFunc(tasks, func(t work.Task) bool { return t.Name == name }); i >= 0 && !seen[name] {
			seen[name] = true
			add(past.Of(name).LastDrafted().Parent.Task)
			ordered = append(ordered, tasks[i])
		}
	}
	for _, task := range tasks {
		add(task.Name)
	}
	return ordered
}

// usersBranch lands a task by fast-forwarding a branch of the user's to one squashed commit.
type usersBranch struct {
	Command
	user   vault.User
	status plan.Status
	// branch is as look found it, and record is that of the work which look chose.
	branch vault.OwnBranch
	record history.Record
}

func (u *usersBranch) look(ctx context.Context, m *Merge) (_ Result, err error) {
	u.branch, err = u.findBranch(ctx)
	if err != nil {
		return "", err
	}
	m.Branch, m.Onto, m.Checkout = u.branch.Name, u.branch.Tip, u.branch.Checkout
	m.pull, m.Pull, m.history = u.status.Draft(), u.status.Draft().Number, u.status.History
	return u.chooseWork(ctx, m)
}

// findBranch returns the branch that `base` names, or the one that the work was made for, or the one that is checked
// out.
func (u *usersBranch) findBranch(ctx context.Context) (vault.OwnBranch, error) {
	o := u.Backlog.Tasks.Options
	names := []string{u.Backlog.History.RootOf(u.status.Slug), u.Backlog.Vault.Source().Branch}
	if o.Base != "" {
		names = []string{o.Base}
	}
	for _, name := range names {
		if name == "" || strings.HasPrefix(name, work.BranchPrefix) {
			continue
		}
		if branch, err := u.user.Look(ctx, name); err != nil || branch.Tip != "" {
			return branch, err
		}
	}
	if o.Base != "" {
		return vault.OwnBranch{}, fault.Refuse("%s: %q is no branch of your own in this repository; name one that is",
			o.Spell("base"), o.Base)
	}
	return vault.OwnBranch{}, fault.Refuse("no branch of your own is checked out; switch to one, or name it with --base")
}

func (u *usersBranch) commit(ctx context.Context, m *Merge, combined stack.Combination) (_ Result, err error) {
	m.Commit, err = u.user.Commit(ctx, combined.Tree, render.MergeMessage(u.record.Report(m.Task)), m.Onto)
	if err != nil {
		return "", err
	}
	return u.checkWay(ctx, m, u.branch)
}

// checkWay stops at whatever the user is in the middle of.
func (u *usersBranch) checkWay(ctx context.Context, m *Merge, b vault.OwnBranch) (_ Result, err error) {
	if b.Busy != "" {
		m.Detail = b.Busy
		return Busy, nil
	}
	m.Paths, err = u.user.InTheWay(ctx, b, m.Commit)
	if len(m.Paths) > 0 {
		return InTheWay, err
	}
	return "", err
}

// land looks at the branch and its checkout again, since the user has had the time of the gates to change both.
func (u *usersBranch) land(ctx context.Context, m *Merge) (Result, error) {
	// From here a signal must not leave the checkout between two commits.
	ctx = context.WithoutCancel(ctx)
	branch, err := u.user.Look(ctx, m.Branch)
	if err != nil || branch.Tip != m.Onto {
		return "", cmp.Or(err, vault.ErrBranchMoved)
	}
	m.Checkout = branch.Checkout
	if stop, err := u.checkWay(ctx, m, branch); err != nil || stop != "" {
		return stop, err
	}
	if err := u.user.Forward(ctx, branch, m.Commit, "salvage merge "+work.Slug(m.Task.Name)); err != nil {
		return "", err
	}
	m.Lag, err = u.user.CatchUp(ctx, branch, m.Commit)
	if err != nil {
		u.Backlog.Console.Warn("The checkout's submodules could not be looked at: %v", err)
	}
	return Merged, nil
}

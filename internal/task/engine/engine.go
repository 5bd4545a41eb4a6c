// Package engine runs one task. It repeats one loop: the policy gives an action, the engine performs it, journals
// the event and applies it to the state.
package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"salvage/internal/agent"
	"salvage/internal/deliver/publish"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree"
	"salvage/internal/machine/proc"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/journal"
	"salvage/internal/task/policy"
	"salvage/internal/task/slot"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// Tree is the worktree that the agent works in.
type Tree interface {
	verify.Tree
	ReadFile(path string, limit int64) ([]byte, error)
	Watch() worktree.Watcher
	Capture(ctx context.Context) (worktree.Capture, error)
	SideWork(ctx context.Context) ([]worktree.Side, error)
	LeftOutCommit(ctx context.Context, commit string, left []work.LeftOut) (worktree.Extra, error)
	Withhold(paths []work.LeftOut)
	RemoveLocks()
}

// Workspace is where the agent runs.
type Workspace interface {
	AgentShell(p workspace.Permit, dir string) (proc.Shell, error)
	AgentIODir() (string, error)
	LeaveAt(ctx context.Context, commit, branch string) error
}

// Verifier gives verdicts.
type Verifier interface {
	VerifyIn(ctx context.Context, r verify.Request, tree verify.Tree) (work.Evidence, error)
	Throwaway(ctx context.Context, r verify.Request, ready bool) (dir string, remove func(), _ error)
	Revive(ctx context.Context, r verify.Request, tree verify.Tree, mended []string) error
}

// Publisher delivers a task's work and its verdict.
type Publisher interface {
	Commit(ctx context.Context, base, merged, tree string, words render.CommitWords) (work.Snapshot, error)
	Sign(ctx context.Context, r work.Report) (work.Snapshot, *work.Problem)
	MergeTip(ctx context.Context, s work.Snapshot) (tree, tip string, err error)
	MayBackUp() bool
	Preserve(ctx context.Context, r work.Report, label, base, commit string) publish.Preserved
	Bundle(ctx context.Context, r work.Report, label, commit string) (d work.Delivery, uploaded bool)
	Publish(ctx context.Context, r work.Report) (work.Delivery, publish.Refusal)
	Carry(ctx context.Context, first string, s work.Snapshot) (tree string, c *work.Carry, err error)
	Delivered(ctx context.Context, r work.Report) (work.Delivery, bool)
	Announce(ctx context.Context, r work.Report) work.Delivery
}

// Git makes and compares trees.
type Git interface {
	Merge(ctx context.Context, base, ours, theirs string) (vault.Merged, error)
	Recommit(ctx context.Context, old, base, merged, tree string) (work.Snapshot, error)
	Revert(ctx context.Context, base, commit string, paths []string, contents map[string][]byte) (string, error)
	Changes(ctx context.Context, from, to string) ([]work.Change, error)
	Read() vault.Reader
}

// Folder is the run's own.
type Folder interface {
	Began()
	Ended(s policy.State)
	Append(entry journal.Entry) error
	LogFile(task work.Task, what string) string
	FreeReserve()
	LendAll() (full bool, takeBack func())
	LendSome() (takeBack func())
}

// Agent runs the coding agent.
type Agent interface {
	Run(ctx context.Context, job agent.Job) (work.AgentRun, error)
}

// Engine runs the tasks of one slot, one after another.
type Engine struct {
	Slot slot.Slot
	// Restore puts the worktree at a commit, and runs setup there.
	Restore   func(ctx context.Context, r verify.Request) (Tree, verify.Setup, error)
	Publisher func(work.Target) Publisher
	Workspace Workspace
	Verifier  Verifier
	Git       Git
	Folder    Folder
	Console   *logs.Console
	Secrets   *redact.Secrets
	Observe   func(journal.Entry)
	Budget    *work.Budget
	// UploadTranscript is nil where there are no artifacts.
	UploadTranscript func(context.Context, work.Task) (url string, err error)
	// CheckpointEvery and BackupEvery are zero when off.
	CheckpointEvery, BackupEvery time.Duration

	journalWarning sync.Once
}

// Job is one task.
type Job struct {
	State  policy.State
	Target work.Target
	Permit workspace.Permit
	// Agent is needed only where the policy runs one. Notes and Comments are for it.
	Agent    Agent
	Judge    Judge
	Notes    string
	Comments []work.Comment
	// Tree holds work that is there already, or is NoTree.
	Tree Tree
}

// NoTree is the worktree of a task that has yet to check one out, or whose own cannot be opened.
type NoTree struct{ Tree }

var errNoTree = errors.New("its baseline is gone")

// Capture fails.
func (NoTree) Capture(context.Context) (worktree.Capture, error) {
	return worktree.Capture{}, errNoTree
}

// LeftOutCommit finds no files.
func (NoTree) LeftOutCommit(context.Context, string, []work.LeftOut) (worktree.Extra, error) {
	return worktree.Extra{}, nil
}

// Withhold has no later snapshot to change.
func (NoTree) Withhold([]work.LeftOut) {}

// Run takes a new task to its end. Cancelling ctx stops agents and gates, but never the saving of work.
func (e *Engine) Run(ctx context.Context, job Job) (work.Report, policy.State) {
	e.Folder.Began()
	l := e.newLoop(job)
	l.write(journal.Entry{Begin: &journal.Begin{TaskInput: job.State.TaskInput, Target: job.Target, Slot: e.Slot.Number}})
	report := l.run(ctx)
	// Later steps of the job take the workspace for the work, not for the last checkpoint that was tried.
	if ctx.Err() == nil && l.State.NeedsFinalCheckout() {
		if err := e.Workspace.LeaveAt(ctx, report.Work.Commit, report.Task.Branch()); err != nil {
			e.Console.Warn("The workspace could not be put back at %.7s: %v", report.Work.Commit, err)
		}
	}
	return report, l.State
}

// Finish ends a task that a killed process left. It saves and reports the work, and publishes nothing as green.
func (e *Engine) Finish(ctx context.Context, job Job) (work.Report, policy.State) {
	l := e.newLoop(job)
	if action := policy.Next(l.State); action.Kind == policy.Publish {
		if delivery, done := l.publisher.Delivered(ctx, l.report(ctx)); done {
			l.record(policy.Event{Kind: policy.WasPublished, Action: action, Delivery: &delivery})
		}
	}
	if l.State.Phase != policy.Announced {
		l.record(policy.Event{Kind: policy.Cancelled})
	}
	report := l.run(ctx)
	return report, l.State
}

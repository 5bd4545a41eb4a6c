package engine_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"salvage/internal/agent"
	"salvage/internal/deliver/publish"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree"
	"salvage/internal/machine/proc"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/engine"
	"salvage/internal/task/journal"
	"salvage/internal/task/policy"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

const (
	base   = "@"
	secret = "hunter2-hunter2"
)

// world is all that the engine depends on. A tree is the names of its changed files with "+" between them, and its
// commit is "@" and the tree. The gates are red for a tree with the file "bug". Like the real ones, its methods fail
// once their context has ended.
type world struct {
	engine.Tree
	t      *testing.T
	dir    string
	engine *engine.Engine
	brief  policy.TaskInput
	log    strings.Builder

	// agent is what the agent does. It is told which of its runs this is, from 1.
	agent func(ctx context.Context, run int, job agent.Job) work.AgentRun
	// fail gives the errors of the next calls, by the call's name.
	fail map[string][]error
	// refused gives the file that "preserve" or "publish" refuses.
	refused map[string]string
	leftOut []work.LeftOut
	// moves gives how often the base must have moved before "preserve" or "publish" takes a commit.
	moves map[string]int
	// full says that the disk has no room but the reserve.
	full bool
	// noArtifacts keeps bundles on the machine, and draftOpen is a draft that a killed run had opened.
	noArtifacts, draftOpen bool

	// mu guards what follows, which the agent's goroutine uses too.
	mu       sync.Mutex
	disk     string
	calls    []string
	runs     int
	entries  []journal.Entry
	records  []work.Report
	withheld []work.LeftOut
	unended  int
}

// newWorld has an agent that makes the file "fix" and finishes.
func newWorld(t *testing.T) *world {
	w := &world{t: t, dir: t.TempDir(), fail: map[string][]error{}}
	w.agent = w.writes("fix")
	w.brief = policy.TaskInput{Base: base, Start: base, Task: work.Task{
		Name: "task", Prompt: "Fix it.", Gates: []string{"make test"},
		Policy: work.Policy{OnTimeout: work.Salvage, MaxAttempts: 1, BaseCheck: work.BaseOff},
	}}
	secrets := redact.New(secret)
	w.engine = &engine.Engine{
		Restore: w.restore, Publisher: func(work.Target) engine.Publisher { return w },
		Workspace: w, Verifier: w, Git: w, Folder: w, Secrets: secrets, Observe: func(journal.Entry) {},
		Console: logs.NewConsole(&w.log, secrets, logs.Options{}),
	}
	return w
}

// writes is an agent whose runs leave these trees in turn.
func (w *world) writes(trees ...string) func(context.Context, int, agent.Job) work.AgentRun {
	return func(_ context.Context, run int, _ agent.Job) work.AgentRun {
		w.write(trees[run-1])
		return work.AgentRun{Ending: work.Finished}
	}
}

func (w *world) run(ctx context.Context) (work.Report, policy.State) {
	w.t.Helper()
	job := engine.Job{State: policy.Begin(w.brief, time.Now()), Agent: w, Tree: engine.NoTree{}}
	report, state := w.engine.Run(ctx, job)
	if w.unended != 0 {
		w.t.Errorf("the folder has %d tasks that began and did not end", w.unended)
	}
	return report, state
}

func (w *world) write(tree string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.disk = tree
}

func (w *world) read() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.disk
}

// call notes a call, unless it fails.
func (w *world) call(ctx context.Context, name string, about ...string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if errs := w.fail[name]; len(errs) > 0 {
		w.fail[name] = errs[1:]
		return errs[0]
	}
	if ctx.Err() == nil {
		w.calls = append(w.calls, strings.Join(append([]string{name}, about...), " "))
	}
	return ctx.Err()
}

// count counts the calls that begin with a text.
func (w *world) count(prefix string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(w.calls), func(c string) bool { return !strings.HasPrefix(c, prefix) }))
}

func (w *world) wantCalls(want string) {
	w.t.Helper()
	if got := strings.Join(w.calls, ", "); got != want {
		w.t.Errorf("calls: %s\n want: %s", got, want)
	}
}

func (w *world) restore(ctx context.Context, r verify.Request) (engine.Tree, verify.Setup, error) {
	err := w.call(ctx, "restore", r.Commit)
	if err == nil {
		w.write(r.Commit[1:])
	}
	return w, verify.Setup{Stop: func() {}}, err
}

func (w *world) Run(ctx context.Context, job agent.Job) (work.AgentRun, error) {
	// An agent that is cancelled has still done its work.
	if err := w.call(context.Background(), "agent", job.Shell.Getenv("SALVAGE_STEP")); err != nil {
		return work.AgentRun{}, err
	}
	w.runs++
	run := w.agent(ctx, w.runs, job)
	if ctx.Err() != nil {
		run.Ending = work.Cancelled
	}
	return run, nil
}

func (*world) RemoveLocks()                             {}
func (w *world) Dir() string                            { return w.dir }
func (w *world) ReadFile(string, int64) ([]byte, error) { return nil, os.ErrNotExist }
func (w *world) Watch() worktree.Watcher                { return w }

// Withhold takes files off the disk, as the real tree does while it is pinned for the gates.
func (w *world) Withhold(paths []work.LeftOut) {
	w.withheld = append(w.withheld, paths...)
	for _, left := range paths {
		w.write(without(w.read(), left.Path))
	}
}

func without(tree string, files ...string) string {
	kept := slices.DeleteFunc(strings.Split(tree, "+"), func(file string) bool { return slices.Contains(files, file) })
	return strings.Join(kept, "+")
}

func (w *world) Poll(context.Context) (worktree.Activity, error) {
	return worktree.Activity{Content: w.read()}, nil
}

func (w *world) Checkpoint(ctx context.Context) (worktree.Capture, error) {
	return worktree.Capture{Tree: w.read()}, ctx.Err()
}

func (w *world) Capture(ctx context.Context) (worktree.Capture, error) {
	said := []string{"About " + secret}
	return worktree.Capture{Tree: w.read(), LeftOut: w.leftOut, Subjects: said, Ignored: said}, w.call(ctx, "capture")
}

func (w *world) SideWork(ctx context.Context) ([]worktree.Side, error) { return nil, ctx.Err() }

func (w *world) LeftOutCommit(ctx context.Context, commit string, _ []work.LeftOut) (worktree.Extra, error) {
	return worktree.Extra{Commit: commit + "+rest", Whole: true}, ctx.Err()
}

func (w *world) AgentShell(workspace.Permit, string) (proc.Shell, error) { return proc.Shell{}, nil }
func (w *world) AgentIODir() (string, error)                             { return w.dir, nil }

func (w *world) LeaveAt(ctx context.Context, commit, _ string) error {
	return w.call(ctx, "leave", commit)
}

func (w *world) HideIgnored(bool) (func() error, error) { return nil, nil }

func (w *world) Revive(context.Context, verify.Request, verify.Tree, []string) error { return nil }

func (w *world) VerifyIn(ctx context.Context, r verify.Request, _ verify.Tree) (work.Evidence, error) {
	if r.Commit != "@"+w.read() {
		w.t.Errorf("%s is verified in a worktree that holds %q", r.Commit, w.read())
	}
	gate, verdict := work.Gate{Command: r.Task.Gates[0], Status: work.GatePassed}, work.Green
	if strings.Contains(r.Commit, "bug") {
		gate.Status, gate.ExitCode, verdict = work.GateFailed, 1, work.Red
	}
	evidence := work.Evidence{Commit: r.Commit, Verdict: verdict, Gates: []work.GateRun{{Gate: gate}}}
	return evidence, w.call(ctx, "verify", r.Commit)
}

func (w *world) Throwaway(context.Context, verify.Request, bool) (string, func(), error) {
	return w.dir, func() {}, nil
}

func (*world) Read() vault.Reader { return vault.Reader{} }

func (*world) MayBackUp() bool { return true }

func (w *world) Sign(_ context.Context, r work.Report) (work.Snapshot, *work.Problem) {
	return r.Work, nil
}

func (w *world) MergeTip(context.Context, work.Snapshot) (string, string, error) {
	return "", "", publish.ErrNoNewerBase
}

func (w *world) Commit(ctx context.Context, _, _, tree string, _ render.CommitWords) (work.Snapshot, error) {
	return work.Snapshot{Commit: "@" + tree, Tree: tree, Lines: min(len(tree), 1)}, ctx.Err()
}

func (w *world) refusal(call, commit string) publish.Refusal {
	if file := w.refused[call]; file != "" && strings.Contains(commit, file) {
		return publish.Refusal{Files: []work.LeftOut{{Path: file, Reason: work.LeftWorkflow}}}
	}
	return publish.Refusal{OldBase: strings.Count(commit, "^") < w.moves[call]}
}

// Carry marks a base, and each tree on it, with one "^" for each time that it has moved.
func (w *world) Carry(ctx context.Context, first string, s work.Snapshot) (string, *work.Carry, error) {
	onto := s.Carry.BaseOr(first) + "^"
	return "^" + s.Tree, &work.Carry{Kind: work.OntoTip, From: first, Onto: onto, Tip: onto}, w.call(ctx, "carry", onto)
}

func (w *world) Preserve(ctx context.Context, r work.Report, label, _, commit string) publish.Preserved {
	refused, err := w.refusal("preserve", commit), errors.New("refused")
	if !refused.Mendable() {
		err = w.call(ctx, "preserve", commit)
	}
	if err != nil {
		problem := work.Problem{Kind: work.ProblemUnpreserved, What: err.Error(), Fatal: true}
		return publish.Preserved{Problem: problem, Err: err, Refused: refused}
	}
	w.records = append(w.records, r)
	return publish.Preserved{Ref: "refs/" + label}
}

func (w *world) Bundle(ctx context.Context, r work.Report, label, commit string) (work.Delivery, bool) {
	d := r.Delivery
	if w.call(ctx, "bundle", commit) != nil {
		return d, false
	}
	d.Bundle, d.Bundled = "task.bundle", map[string]string{"refs/" + label: commit}
	maps.Copy(d.Bundled, r.Delivery.Bundled)
	return d, !w.noArtifacts
}

func (w *world) Publish(ctx context.Context, r work.Report) (work.Delivery, publish.Refusal) {
	refused := w.refusal("publish", r.Work.Commit)
	if !refused.Mendable() && w.call(ctx, "publish", r.Work.Commit) == nil {
		r.Delivery.Branch = r.Task.Branch()
	}
	return r.Delivery, refused
}

func (w *world) Delivered(_ context.Context, r work.Report) (work.Delivery, bool) {
	r.Delivery.Branch = r.Task.Branch()
	return r.Delivery, w.draftOpen
}

func (w *world) Announce(ctx context.Context, r work.Report) work.Delivery {
	_ = w.call(ctx, "announce", string(r.Outcome))
	return r.Delivery
}

func (w *world) Merge(ctx context.Context, _, ours, _ string) (vault.Merged, error) {
	return vault.Merged{Tree: ours}, ctx.Err()
}

func (w *world) Recommit(ctx context.Context, _, base, merged, tree string) (work.Snapshot, error) {
	return w.Commit(ctx, base, merged, tree, render.CommitWords{})
}

func (w *world) Revert(ctx context.Context, _, commit string, paths []string, _ map[string][]byte) (string, error) {
	return without(commit[1:], paths...), ctx.Err()
}

func (w *world) Changes(ctx context.Context, _, to string) ([]work.Change, error) {
	return []work.Change{{Path: to[1:], Kind: work.FileAdded}}, ctx.Err()
}

func (w *world) Began()                           { w.unended++ }
func (w *world) Ended(policy.State)               { w.unended-- }
func (w *world) LogFile(work.Task, string) string { return "" }
func (w *world) LendAll() (bool, func())          { return w.full, func() {} }
func (w *world) LendSome() func()                 { return func() {} }
func (w *world) FreeReserve()                     { _ = w.call(context.Background(), "free") }

func (w *world) Append(entry journal.Entry) error {
	if errs := w.fail["journal"]; len(errs) > 0 {
		return errs[0]
	}
	w.entries = append(w.entries, entry)
	return nil
}

package engine

import (
	"context"
	"time"

	"salvage/internal/policy"
	"salvage/internal/work"
	"salvage/internal/worktree"
)

// Checkpoints give way to the agent. After one that found changes, the interval grows by busyPause times as long as it
// took. After one that found none, the interval stretches by as much as the scan took longer than cheapScan, up to
// longestStretch times. At the default interval that keeps the watching of an idle agent under one percent of a core.
const (
	busyPause      = 4
	cheapScan      = 25 * time.Millisecond
	longestStretch = 10
)

// watcher takes checkpoints and backups while an agent runs. Until it is stopped, the engine's state is its alone.
type watcher struct {
	engine *Engine
	tree   worktree.Watcher
	// files and boundary are for the guard.
	files      func() (time.Time, string)
	boundaries chan struct{}
	// unchanged tells of a look of the guard's that found the last checkpoint's files, and so did the next one's job.
	unchanged chan struct{}
	stop      func()

	// onDisk is the tree of the last checkpoint. newest is the last one with changes, which a backup keeps even if the
	// agent has stashed them since.
	onDisk     string
	newest     policy.Snapshot
	backedUp   string
	complained bool
}

func (e *Engine) watch(ctx context.Context, tree worktree.Watcher) *watcher {
	w := &watcher{engine: e, tree: tree, boundaries: make(chan struct{}, 1), unchanged: make(chan struct{}, 1)}
	w.files = func() (time.Time, string) {
		activity, _ := tree.Poll(ctx) // a worktree that cannot be read shows no progress
		if activity.Captured {
			signal(w.unchanged)
		}
		return activity.Changed, activity.Content
	}
	watching, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	w.stop = func() { cancel(); <-done }
	go func() {
		defer close(done)
		w.loop(watching)
	}()
	return w
}

// boundary asks for a checkpoint. Agents run the tests between edits, so the tree is most likely whole at a tool call.
func (w *watcher) boundary() { signal(w.boundaries) }

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (w *watcher) loop(ctx context.Context) {
	var due, backups <-chan time.Time
	var boundaries, unchanged <-chan struct{}
	every := w.engine.CheckpointEvery
	if every > 0 {
		due, boundaries, unchanged = time.After(every), w.boundaries, w.unchanged
	}
	if w.engine.BackupEvery > 0 {
		backups = time.Tick(w.engine.BackupEvery)
	}
	for cost := time.Duration(0); ; {
		backup := false
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-unchanged:
			due = time.After(idleWait(every, cost))
			continue
		case <-backups:
			backup = true
		case <-boundaries:
			select {
			case <-ctx.Done():
				return
			case <-time.After(boundaryWait(cost)):
			}
		}
		start := time.Now()
		changed := w.checkpoint(ctx)
		if cost = time.Since(start); backup {
			w.backUp(ctx)
		}
		if every > 0 && changed {
			due = time.After(every + busyPause*cost)
		} else if every > 0 {
			due = time.After(idleWait(every, cost))
		}
	}
}

// boundaryWait holds a boundary back only for a slow scan, since the tree will have moved on.
func boundaryWait(cost time.Duration) time.Duration {
	if cost < 250*time.Millisecond {
		return 0
	}
	return busyPause * cost
}

// idleWait leaves a small repository to its configured interval, where a scan costs next to nothing.
func idleWait(every, cost time.Duration) time.Duration {
	return time.Duration(float64(every) * min(max(float64(cost)/float64(cheapScan), 1), longestStretch))
}

// checkpoint reports whether the tree has changed since the last one.
func (w *watcher) checkpoint(ctx context.Context) bool {
	e := w.engine
	capture, err := w.tree.Checkpoint(ctx)
	if err != nil || capture.Tree == w.onDisk {
		w.complain(ctx, "A checkpoint failed", err)
		return false
	}
	snapshot, err := e.snapshot(ctx, capture, nil)
	if err != nil {
		w.complain(ctx, "A checkpoint failed", err)
		return false
	}
	if w.onDisk = capture.Tree; snapshot.Empty() {
		return false
	}
	w.newest = snapshot
	e.record(policy.Event{Kind: policy.Checkpointed, Snapshot: &snapshot})
	return true
}

// backUp pushes the newest checkpoint with a record that calls the run cancelled, which is the truth if nothing follows.
func (w *watcher) backUp(ctx context.Context) {
	e := w.engine
	if w.newest.Empty() || w.newest.Tree == w.backedUp {
		return
	}
	report := policy.Report(e.state)
	report.Verdict, report.Evidence, report.Warnings = work.Unverified, work.Evidence{}, nil
	snapshot, ref, err := e.push(ctx, report, e.state.Runs[len(e.state.Runs)-1].Label, w.newest, true)
	if err != nil {
		w.complain(ctx, "A backup failed", err)
	}
	if ref == "" {
		return
	}
	if snapshot.Commit != w.newest.Commit {
		w.newest = snapshot
		e.record(policy.Event{Kind: policy.Checkpointed, Snapshot: &snapshot})
	}
	w.backedUp = snapshot.Tree
	e.record(policy.Event{Kind: policy.BackedUp, Snapshot: &snapshot, Ref: ref})
	e.Console.Say("Backed up %.7s to %s.", snapshot.Commit, ref)
}

// complain warns once. The agent goes on, and the next checkpoint or backup tries again.
func (w *watcher) complain(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil && !w.complained {
		w.complained = true
		w.engine.Console.Warn("%s: %v", what, err)
	}
}

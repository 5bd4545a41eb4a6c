package engine

import (
	"context"
	"sync"
	"time"

	"salvage/internal/agent"
	"salvage/internal/git/worktree"
	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// Checkpoints give way to the agent. After one that found changes, the interval grows by busyPause times as long as it
// took. After one that found none, the interval stretches by as much as the scan took longer than cheapScan, up to
// longestStretch times. At the default interval that keeps the watching of an idle agent under one percent of a core.
const (
	busyPause      = 4
	cheapScan      = 25 * time.Millisecond
	longestStretch = 10
)

// watcher takes checkpoints and backups while an agent runs.
type watcher struct {
	loop *loop
	tree worktree.Watcher
	// boundaries tells of a tool call. unchanged tells of a look of the guard's that found the last checkpoint's files,
	// and so did the next one's job.
	boundaries, unchanged chan struct{}

	// onDisk is the tree of the last checkpoint. newest is the last one with changes, which a backup keeps even if the
	// agent has stashed them since.
	onDisk   string
	newest   work.Snapshot
	backedUp string
	// sidesBackedUp gives the tree that was last pushed under each label of side work.
	sidesBackedUp map[string]string
	complained    bool
}

func newWatcher(l *loop) *watcher {
	return &watcher{
		loop: l, tree: l.Tree.Watch(), boundaries: make(chan struct{}, 1), unchanged: make(chan struct{}, 1),
		sidesBackedUp: map[string]string{},
	}
}

// supervise runs the agent on another goroutine, which touches only the tree and the channels, and watches on this one.
func (w *watcher) supervise(ctx context.Context, job agent.Job) (run work.AgentRun, err error) {
	// Agents run the tests between edits, so the tree is most likely whole at a tool call.
	job.Boundary = func() { signal(w.boundaries) }
	job.Files = func() (time.Time, string) {
		activity, _ := w.tree.Poll(ctx) // a worktree that cannot be read shows no progress
		if activity.Captured {
			signal(w.unchanged)
		}
		return activity.Changed, activity.Content
	}
	watching, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		defer stop()
		run, err = w.loop.Agent.Run(ctx, job)
	})
	w.loop.Slot.Aside(func() {
		w.watch(watching)
		running.Wait()
	})
	return run, err
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (w *watcher) watch(ctx context.Context) {
	var due, backups <-chan time.Time
	var boundaries, unchanged <-chan struct{}
	every := w.loop.CheckpointEvery
	if every > 0 {
		due, boundaries, unchanged = time.After(every), w.boundaries, w.unchanged
	}
	if w.loop.BackupEvery > 0 {
		backups = time.Tick(w.loop.BackupEvery)
	}
	for cost := time.Duration(0); ; {
		backup, changed := false, false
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
		w.loop.Slot.InTurn(func() { changed, cost = w.save(ctx, backup) })
		if every > 0 && changed {
			due = time.After(every + busyPause*cost)
		} else if every > 0 {
			due = time.After(idleWait(every, cost))
		}
	}
}

// save takes a checkpoint, and then a backup if one is due. Cost is the time that the checkpoint took.
func (w *watcher) save(ctx context.Context, backup bool) (changed bool, cost time.Duration) {
	defer w.loop.Folder.LendSome()()
	start := time.Now()
	changed, cost = w.checkpoint(ctx), time.Since(start)
	if backup && w.loop.publisher.MayBackUp() {
		w.backUp(ctx)
		w.backUpSideWork(ctx)
	}
	return changed, cost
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
	capture, err := w.tree.Checkpoint(ctx)
	var snapshot work.Snapshot
	if err == nil && capture.Tree != w.onDisk {
		snapshot, err = w.loop.saver().snapshot(ctx, capture, nil)
	}
	if err != nil {
		w.complain(ctx, "A checkpoint failed", err)
		return false
	}
	w.onDisk = capture.Tree
	if !snapshot.Empty() {
		w.note(snapshot)
	}
	return !snapshot.Empty()
}

func (w *watcher) note(checkpoint work.Snapshot) {
	if checkpoint.Place.Kind == "" {
		w.newest = checkpoint
	}
	w.loop.record(policy.Event{Kind: policy.Checkpointed, Snapshot: &checkpoint})
}

func (w *watcher) backUp(ctx context.Context) {
	if !w.newest.Empty() && w.newest.Tree != w.backedUp && w.push(ctx, w.loop.State.Runs.Last().Label, w.newest) {
		w.backedUp = w.newest.Tree
	}
}

// push pushes a checkpoint with a record that calls the run cancelled, which is true if nothing follows.
func (w *watcher) push(ctx context.Context, label string, checkpoint work.Snapshot) bool {
	saver := w.loop.saver()
	snapshot, pushed := saver.push(ctx, saver.interim(), label, checkpoint)
	if pushed.Ref == "" {
		w.complain(ctx, "A backup failed", pushed.Err)
		return false
	}
	if snapshot.Commit != checkpoint.Commit {
		w.note(snapshot)
	}
	w.loop.record(policy.Event{Kind: policy.BackedUp, Snapshot: &snapshot, Ref: pushed.Ref})
	w.loop.Console.Say("Backed up %.7s to %s.", snapshot.Commit, pushed.Ref)
	return true
}

// complain warns once. The agent goes on, and the next checkpoint or backup tries again.
func (w *watcher) complain(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil && !w.complained {
		w.complained = true
		w.loop.Console.Warn("%s: %v", what, err)
	}
}

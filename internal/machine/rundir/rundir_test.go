package rundir_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"salvage/internal/machine/rundir"
	"salvage/internal/task/journal"
	"salvage/internal/task/policy"
	"salvage/internal/work"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// started gives the folder of an unfinished run, and its worktree in a scratch folder elsewhere.
func started(t *testing.T, root, run, workspace string) (*rundir.Dir, string) {
	t.Helper()
	d, err := rundir.Create(t.Context(), root, run)
	must(t, err)
	t.Cleanup(d.Unlock)
	scratch := t.TempDir()
	tree := filepath.Join(scratch, "checkout")
	must(t, os.Mkdir(tree, 0o700))
	must(t, d.SaveResumeFile(rundir.ResumeFile{Workspace: workspace, Tree: tree, Scratch: scratch}))
	return d, tree
}

// wantKept cleans up, and wants the worktree and the private state either both kept or both gone.
func wantKept(t *testing.T, d *rundir.Dir, tree string, want bool) {
	t.Helper()
	discarded := false
	kept, err := d.CleanUp(func(string) { discarded = true })
	must(t, err)
	if (kept == tree) != want || exists(tree) != want || exists(d.Private()) != want || discarded == want {
		t.Errorf("kept %q: worktree %t, state %t, discarded %t", kept, exists(tree), exists(d.Private()), discarded)
	}
	if _, err := d.ReadResumeFile(); err == nil {
		t.Error("the resume file, which holds credentials, is left")
	}
}

// left is a task whose one run left these candidates.
func left(candidates ...policy.Candidate) policy.State {
	return policy.State{Runs: policy.Runs{{Captured: true, Candidates: candidates}}}
}

func candidate(origin policy.Origin, save policy.SaveState, leftOut ...work.LeftOutReason) policy.Candidate {
	c := policy.Candidate{Snapshot: work.Snapshot{Commit: "c0ffee", Lines: 1}, Origin: origin, Save: save}
	for _, reason := range leftOut {
		c.LeftOut = append(c.LeftOut, work.LeftOut{Path: "file", Reason: reason})
	}
	return c
}

func TestTheOnlyCopyOfWorkIsNeverDeleted(t *testing.T) {
	saved, unsaved := candidate(policy.Final, policy.Saved), candidate(policy.Final, policy.SaveFailed)
	bundling := func(commit string) policy.State {
		s := left(unsaved)
		s.Delivery = work.Delivery{Bundle: "task.bundle", Bundled: map[string]string{"refs/a": commit}}
		return s
	}
	bundled := candidate(policy.Final, policy.Saved, work.LeftTooLarge)
	bundled.LeftOutBundled = true
	allLeftOut := candidate(policy.Final, policy.SaveFailed, work.LeftSecret)
	allLeftOut.Lines = 0
	for name, c := range map[string]struct {
		state policy.State
		kept  bool
	}{
		"no agent ran":           {policy.State{}, false},
		"no changes":             {left(policy.Candidate{Origin: policy.Final}), false},
		"on a ref":               {left(saved), false},
		"not captured":           {policy.State{Runs: policy.Runs{{}, left(saved).Runs[0]}}, true},
		"not yet pushed":         {left(candidate(policy.Final, policy.SavePending)), true},
		"not pushed":             {left(unsaved), true},
		"in the bundle":          {bundling(unsaved.Commit), false},
		"other work is bundled":  {bundling("decaf"), true},
		"a stash is not pushed":  {left(candidate(policy.Side, policy.SaveFailed), saved), true},
		"a checkpoint is not":    {left(candidate(policy.Checkpoint, policy.SaveNotNeeded, work.LeftSecret), saved), false},
		"left out as a secret":   {left(candidate(policy.Final, policy.Saved, work.LeftSecret)), true},
		"left out of a stash":    {left(candidate(policy.Side, policy.Saved, work.LeftTooLarge), saved), true},
		"left out, and bundled":  {left(bundled), false},
		"all of it was left out": {left(allLeftOut), true},
	} {
		t.Run(name, func(t *testing.T) {
			d, tree := started(t, t.TempDir(), "1-1", "workspace")
			// A later task that went well changes nothing.
			for _, state := range []policy.State{c.state, left(saved)} {
				d.Began()
				d.Ended(state)
			}
			wantKept(t, d, tree, c.kept)
		})
	}
}

func TestATaskWhoseEndIsUnknownKeepsItsWorktree(t *testing.T) {
	d, tree := started(t, t.TempDir(), "1-1", "workspace")
	d.Began()
	wantKept(t, d, tree, true)
}

func TestLogsOutliveARunAndARunWithoutAnyLeavesNoFolder(t *testing.T) {
	for _, logs := range []bool{false, true} {
		d, tree := started(t, t.TempDir(), "1-1", "workspace")
		log := d.LogFile(work.Task{Name: "../a task"}, "setup")
		if logs {
			must(t, os.WriteFile(log, nil, 0o600))
		}
		wantKept(t, d, tree, false)
		if exists(d.Path()) != logs || exists(log) != logs {
			t.Errorf("with logs %t: folder %t, log %t", logs, exists(d.Path()), exists(log))
		}
	}
}

func TestAKilledRunIsDeletedOnlyOnceItsJournalIsAccountedFor(t *testing.T) {
	replay := func(t *testing.T, d *rundir.Dir) []journal.Task {
		tasks, err := d.Replay()
		must(t, err)
		return tasks
	}
	for name, c := range map[string]struct {
		post func(*testing.T, *rundir.Dir)
		kept bool
	}{
		"not read":   {func(*testing.T, *rundir.Dir) {}, true},
		"one of two": {func(t *testing.T, d *rundir.Dir) { d.Ended(replay(t, d)[0].State) }, true},
		"both of them": {func(t *testing.T, d *rundir.Dir) {
			for _, task := range replay(t, d) {
				d.Ended(task.State)
			}
		}, false},
		"of a later release": {func(t *testing.T, d *rundir.Dir) {
			must(t, os.WriteFile(d.Path("journal.jsonl"), []byte(`{"format": 999}`), 0o600))
			if _, err := d.Replay(); err == nil {
				t.Error("it was read")
			}
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			killed, tree := started(t, root, "1-1", "workspace")
			for range 2 {
				must(t, killed.Append(journal.Entry{Begin: &journal.Begin{}}))
			}
			d := rundir.Unfinished(root, "1-1", "workspace")[0]
			c.post(t, d)
			wantKept(t, d, tree, c.kept)
		})
	}
}

func TestUnfinishedFindsOnlyThisJobsRunsInThisWorkspace(t *testing.T) {
	root := t.TempDir()
	first, _ := started(t, root, "7-1", "here")
	second, _ := started(t, root, "7-1", "here")
	later, _ := started(t, root, "7-10", "here")
	started(t, root, "7-1", "elsewhere")
	ended, tree := started(t, root, "7-1", "here")
	ended.Began()
	wantKept(t, ended, tree, true)
	for run, want := range map[string][]string{
		"7-1": {first.Path(), second.Path()}, "": {first.Path(), second.Path(), later.Path()}, "8-1": nil,
	} {
		var got []string
		for _, d := range rundir.Unfinished(root, run, "here") {
			got = append(got, d.Path())
		}
		if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("run %q: %q, want %q", run, got, want)
		}
	}
	if found := rundir.Unfinished(filepath.Join(root, "missing"), "", "here"); found != nil {
		t.Errorf("without a folder: %v", found)
	}
}

func TestTakingOverStopsTheRunAndWaitsForItsLock(t *testing.T) {
	root := t.TempDir()
	main, _ := started(t, root, "1-1", "workspace")
	running, stop := main.UntilTakenOver(t.Context())
	defer stop()

	impatient := rundir.Unfinished(root, "1-1", "workspace")[0]
	briefly, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if err := impatient.TakeOver(briefly); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while the run holds the lock: %v", err)
	}
	impatient.Unlock()

	go func() {
		<-running.Done()
		main.Unlock()
	}()
	post := rundir.Unfinished(root, "1-1", "workspace")[0]
	must(t, post.TakeOver(t.Context()))
	post.Unlock()
	if running.Err() == nil {
		t.Error("the lock was taken while the run went on")
	}
}

func TestAJournalThatCannotBeWrittenKeepsTheStateUntilItHasCaughtUp(t *testing.T) {
	for name, mended := range map[string]bool{"never writable": false, "writable again": true} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			killed, tree := started(t, root, "1-1", "workspace")
			must(t, os.Symlink("missing/journal", killed.Path("journal.jsonl")))
			killed.Began()
			if killed.Append(journal.Entry{Begin: &journal.Begin{}}) == nil {
				t.Fatal("the journal was written")
			}
			if mended {
				must(t, os.Remove(killed.Path("journal.jsonl")))
				must(t, killed.Append(journal.Entry{Event: &policy.Event{Kind: policy.Cancelled}}))
			}
			d := rundir.Unfinished(root, "1-1", "workspace")[0]
			tasks, err := d.Replay()
			must(t, err)
			if d.Unjournalled() == mended || mended && (len(tasks) != 1 || !tasks[0].State.Cancelled) {
				t.Fatalf("the replay gives %+v", tasks)
			}
			for _, task := range tasks {
				d.Ended(task.State)
			}
			wantKept(t, d, tree, !mended)
		})
	}
}

package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"salvage/internal/command"
	"salvage/internal/machine/host"
	"salvage/internal/machine/rundir"
	"salvage/internal/task/engine"
	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// How long the post step waits: for a main step that is still saving, and for the keepers of one that was killed to
// end their trees.
const (
	mainStepWait = 2*engine.SavingGrace + 30*time.Second
	keeperWait   = 2 * time.Second
)

// TakeOver stops a main step that is still alive. It reports whether there is a run left to finish, and the folder is
// then locked.
func TakeOver(ctx context.Context, dir *rundir.Dir, p host.Process) (rundir.ResumeFile, bool) {
	waiting, cancel := context.WithTimeout(ctx, mainStepWait)
	defer cancel()
	if err := dir.TakeOver(waiting); errors.Is(err, context.DeadlineExceeded) {
		p.Console.Warn("The main step has not ended after %s, so the post step goes on beside it.", mainStepWait)
	}
	resume, err := dir.ReadResumeFile()
	if err != nil {
		p.Console.Say("The main step was still running, and has now ended by itself.")
		dir.Unlock()
		return resume, false
	}
	p.Console.Say("The main step was killed. Finishing it from its journal.")
	time.Sleep(cmp.Or(p.Timing.Keepers, keeperWait))
	return resume, true
}

// FinishKilled saves and reports the work of a run that was killed, in each of its slots.
func (r *Runner) FinishKilled(ctx context.Context, folder *rundir.Dir) (command.Result, error) {
	_ = r.Workspace.Unpin(folder) // leaving the workspace tries again, and says what fails
	tasks, err := folder.Replay()
	if err != nil {
		return command.Result{}, fmt.Errorf("finish the main step: %w", err)
	}
	if folder.Unjournalled() {
		r.Results.Process.Console.Error("The main step could not write all of its journal, so some of its work may " +
			"not be pushed or reported. Its last backup, if any, is under refs/salvage/.")
	}
	for _, task := range tasks {
		job, own := engine.Job{State: task.State, Target: task.Target, Tree: engine.NoTree{}}, r.InSlot(task.Slot)
		if task.State.Phase == policy.Announced {
			r.Results.Add(own.Engine.Finish(ctx, job))
			continue
		}
		// The main step may have opened the task's issue without living to say so.
		job.Target.IssueOpen = job.Target.IssueOpen || task.State.Task.Issue == 0 && task.State.Phase >= policy.Decided
		// Without a baseline no agent had started, and the engine says so if one had.
		if tree, err := own.Workspace.Reopen(); err == nil {
			job.Tree = tree
		}
		r.Results.Ended(own.Engine.Finish(ctx, job))
	}
	result := r.Results.Write()
	if folder.Unjournalled() {
		result.Code = work.ExitFailed
	}
	return result, nil
}

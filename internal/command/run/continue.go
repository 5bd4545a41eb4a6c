package run

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/config"
	"salvage/internal/machine/rundir"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Continue goes on from the draft or the kept work of a task that a person has named, whether or not it is due. Folders
// are those of this machine's other runs.
func (r *Runner) Continue(ctx context.Context, typed, notes string, folders []rundir.Stored) (command.Result, error) {
	tasks, err := r.Backlog.Find(ctx, typed)
	if err != nil {
		return command.Result{}, err
	}
	request := plan.Request{Task: tasks[0], Intent: plan.ContinueOrUpdate, Notes: strings.TrimSpace(notes)}
	// The work stays on the branch that it was made for, whichever is checked out now.
	past := r.Backlog.History
	if root := past.RootOf(request.Task.Name); r.Backlog.Tasks.Options.Base == "" && past.Branches[root] != "" {
		request.Root = root
	}
	if err := r.checkContinuable(ctx, request, folders); err != nil {
		return command.Result{}, err
	}
	request, err = r.Backlog.Place(ctx, request)
	if err != nil {
		return command.Result{}, err
	}
	if request.Skip.Reason.Waits() {
		return command.Result{}, fault.Refuse("%s cannot go on yet. %s",
			request.Task.Name, render.Skip(request.Task, request.Skip))
	}
	r.noteWhatAgentsMiss(ctx, request.Task)
	if _, err := r.Run(ctx, request); err != nil {
		return command.Result{}, err
	}
	return r.Results.Write(), nil
}

// checkContinuable refuses a task that another process is at work on, or of which nothing is left to go on with.
func (r *Runner) checkContinuable(ctx context.Context, request plan.Request, folders []rundir.Stored) error {
	task := request.Task
	if err := rundir.CheckIdle(folders, r.Backlog.Vault.Source().CommonDir, task.Name); err != nil {
		return err
	}
	status, err := r.Backlog.Tracker.Status(ctx, task.Name)
	draft := status.LastDrafted()
	draftIsDealtWith := draft.Run != "" && draft.Run == status.Last().Run && !status.InReview()
	nothingNew := request.Notes == "" && task.HasHash(draft.Hash)
	if err == nil && draftIsDealtWith && nothingNew {
		return fault.Refuse("the draft of %s was merged or deleted, so there is nothing to go on from; "+
			"to have more done, say what: salvage continue TASK NOTES", task.Name)
	}
	return err
}

// noteWhatAgentsMiss warns a person of the work that no agent will see: that of killed runs, and the uncommitted
// changes in their checkout, but for the files that a run reads from the disk.
func (r *Runner) noteWhatAgentsMiss(ctx context.Context, named ...work.Task) {
	if r.Workspace.OwnsCheckout {
		return
	}
	r.Workspace.NoteKilledRuns(ctx)

	root := r.Backlog.Vault.Source().Root
	edits, _ := r.Backlog.Vault.User(r.Workspace.Environ).Edits(ctx, root) // a run needs no checkout
	tasks, _ := r.Backlog.Tasks.Files()                                    // the run tells of their mistakes
	configFile, _ := filepath.Rel(root, r.Workspace.Locate(r.Backlog.Tasks.Options.Config))
	readFromDisk := []string{config.DefaultFile, configFile}
	for _, task := range append(tasks, named...) {
		readFromDisk = append(readFromDisk, task.File)
	}
	unseen := slices.DeleteFunc(slices.Concat(edits.Unmerged, edits.Tracked, edits.Untracked), func(path string) bool {
		return slices.ContainsFunc(readFromDisk, func(file string) bool {
			return file == path || strings.HasSuffix(path, "/") && strings.HasPrefix(file, path)
		})
	})
	if len(unseen) > 0 {
		r.Console.Warn("%s", render.Unseen(unseen))
	}
}

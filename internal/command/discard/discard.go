// Package discard is `salvage discard`: it deletes a task's draft and all work that is kept for it.
package discard

import (
	"cmp"
	"context"
	"fmt"

	"salvage/internal/backlog"
	"salvage/internal/git/vault"
	"salvage/internal/machine/rundir"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Result is what was deleted.
type Result struct {
	Schema int    `json:"schema"`
	Task   string `json:"task"`
	// SHA is the commit of the task's draft or of its newest work, or "".
	SHA           string `json:"sha"`
	Refs          int    `json:"refs"`
	BranchDeleted bool   `json:"branch_deleted"`
	// PullRequest is the draft that was closed, or "".
	PullRequest string `json:"pull_request"`
}

// Task discards the work of the task that a person has named. Runs are this machine's others.
func Task(ctx context.Context, b backlog.Backlog, user vault.User, typed string, runs []rundir.Stored) (Result, error) {
	tasks, err := b.Find(ctx, typed)
	if err != nil {
		return Result{}, err
	}
	task := tasks[0]
	status, err := b.Tracker.Status(ctx, task.Name)
	if err := cmp.Or(err, rundir.CheckIdle(runs, b.Vault.Source().CommonDir, task.Name)); err != nil {
		return Result{}, err
	}
	if len(status.Refs) == 0 && status.BranchHead == "" {
		return Result{}, fault.Refuse("Salvage keeps no work for %s, so there is nothing to discard", task.Name)
	}
	if b.Vault.Local() {
		switch branch, err := user.Look(ctx, task.Branch()); {
		case err != nil:
			return Result{}, err
		case branch.Checkout != "":
			return Result{}, fault.Refuse("%s is checked out in %s; switch to another branch first",
				task.Branch(), branch.Checkout)
		}
	}
	kept, _ := status.Unfinished()
	done, err := b.Tracker.Discard(ctx, status)
	if done.IssueErr != nil {
		b.Console.Warn("The task's issue stays open: %s", fault.Explain(done.IssueErr))
	}
	return Result{
		Schema: 1, Task: task.Name, SHA: cmp.Or(status.BranchHead, kept.Commit), Refs: len(status.Refs),
		BranchDeleted: done.DeletedBranch, PullRequest: done.ClosedDraft.URL,
	}, err
}

// Text returns what `salvage discard` prints.
func (r Result) Text(links work.RunLinks) string {
	text := fmt.Sprintf("Discarded %s: deleted %d refs", render.OneLine(r.Task), r.Refs)
	if r.BranchDeleted {
		text += " and its branch"
	}
	if r.PullRequest != "" {
		text += ", and closed " + r.PullRequest
	}
	if r.SHA != "" {
		text += fmt.Sprintf(". Its work was %.12s", r.SHA)
	}
	return text + ".\nSweeps pass it over until its text changes. To start afresh: " +
		render.CommandLine("continue", r.Task, links.ContinueFlags) + "\n"
}

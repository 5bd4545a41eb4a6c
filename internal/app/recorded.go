package app

import (
	"cmp"
	"context"
	"path/filepath"

	"salvage/internal/config"
	"salvage/internal/history"
	"salvage/internal/work"
)

// TaskOf gives the task that a record is of. Its gates and limits come from the options and from its task file, never
// from the record.
func (s *Session) TaskOf(ctx context.Context, record history.Record) (work.Task, error) {
	o := s.Options
	o.Issue = record.Issue
	if filepath.IsLocal(record.File) {
		// On a comment the event's commit is the default branch's, even if the workflow has checked out the pull request.
		commit := s.Source.Head
		if s.Runner != nil && s.Runner.EventName == "issue_comment" {
			commit = cmp.Or(s.Runner.SHA, commit)
		}
		if err := s.Vault.EnsureCommit(ctx, commit, commit, 1); err != nil {
			return work.Task{}, err
		}
		if text := s.Vault.Read().File(ctx, commit, record.File); text != nil {
			task, err := config.ParseTask(record.File, text, o)
			return task, refusal(err)
		}
	}
	o.Name, o.Prompt = record.Task, cmp.Or(record.Prompt, record.Title)
	task := o.PromptTask("")
	task.Title, task.Hash = cmp.Or(record.Title, task.Title), record.Hash
	return task, nil
}

package history

import (
	"context"
	"slices"

	"salvage/internal/git/vault"
	"salvage/internal/work"
)

// Store is where records are written.
type Store interface {
	EmptyCommit(ctx context.Context, text string) (string, error)
	Push(ctx context.Context, updates ...vault.Update) (map[string]bool, error)
}

// Amend rewrites those of a task's records that a function changes, on the remote and here. It is for what becomes of
// a draft without a run.
func (x *Index) Amend(ctx context.Context, to Store, task string, change func(*Record)) error {
	past := x.tasks[work.Slug(task)]
	if past == nil {
		return nil
	}
	records := slices.Clone(past.Records)
	var updates []vault.Update
	for i, old := range past.Records {
		if change(&records[i]); records[i].Message() == old.Message() {
			continue
		}
		commit, err := to.EmptyCommit(ctx, records[i].Message())
		if err != nil {
			return err
		}
		ref := RecordRef(old.Task, old.Run)
		updates = append(updates, vault.Update{Ref: ref, Old: past.Refs[ref], New: commit})
	}
	if len(updates) == 0 {
		return nil
	}
	if _, err := to.Push(ctx, updates...); err != nil {
		return err
	}
	past.Records = records
	for _, update := range updates {
		past.Refs[update.Ref] = update.New
	}
	return nil
}

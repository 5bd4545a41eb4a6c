package forge

import (
	"cmp"
	"context"
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Repository is the git side of a forge: its branches, and Salvage's records. Both forges keep those in the same way.
type Repository struct {
	Vault   *vault.Vault
	History *history.Index
	Options config.Options
	Event   work.Event
	// URL is the remote's, for messages, and Run the name of this run.
	URL, Run string
}

func (r Repository) baseFacts(named string) plan.BaseFacts {
	source := r.Vault.Source()
	return plan.BaseFacts{
		Named: cmp.Or(named, r.Options.Base), Head: source.Head, CheckedOut: source.Branch, Event: r.Event,
		Tips: r.History.Branches,
	}
}

// fetched refuses a base whose branch does not exist, and makes sure that the vault has its commit.
func (r Repository) fetched(ctx context.Context, base plan.Base) (plan.Base, error) {
	if base.Commit == "" {
		return base, fault.Refuse("the branch %q does not exist in %s; push it, or name another with %s",
			base.Branch, r.URL, r.Options.Spell("base"))
	}
	return base, r.Vault.EnsureCommit(ctx, base.Commit, base.Commit, 1)
}

// RecordTarget rewrites the record of the draft's newest run.
func (r Repository) RecordTarget(ctx context.Context, s plan.Status, t work.Target) error {
	last, _ := s.PendingDraft()
	return r.amendRecords(ctx, s.Slug, func(record *history.Record) {
		if record.Run == last.Run {
			record.Parent, record.BaseBranch = t.Parent, t.BaseBranch
		}
	})
}

// amendRecords rewrites those of a task's records that a function changes. It is for what becomes of a draft without
// a run.
func (r Repository) amendRecords(ctx context.Context, task string, change func(*history.Record)) error {
	past := r.History.Of(task)
	var changed []history.Record
	var updates []vault.Update
	for _, record := range past.Records {
		before := record.Message()
		if change(&record); record.Message() == before {
			continue
		}
		commit, err := r.Vault.EmptyCommit(ctx, record.Message())
		if err != nil {
			return err
		}
		ref := history.RecordRef(record.Task, record.Run)
		changed = append(changed, record)
		updates = append(updates, vault.Update{Ref: ref, Old: past.Refs[ref], New: commit})
	}
	if len(updates) == 0 {
		return nil
	}
	if _, err := r.Vault.Push(ctx, updates...); err != nil {
		return err
	}
	for i, record := range changed {
		r.History.Replace(record, updates[i].New)
	}
	return nil
}

// Prune deletes refs in batches. First it sums each task's runs up in the one record that stays.
func (r Repository) Prune(ctx context.Context, tasks []plan.Status) (deleted int, _ error) {
	var summaries, deletions []vault.Update
	for _, s := range tasks {
		record, _ := s.PendingDraft()
		// The status may have a record as it would be, had its work been a draft.
		stored := r.History.Of(s.Slug).Records
		if i := slices.IndexFunc(stored, func(other history.Record) bool { return other.Run == record.Run }); i >= 0 {
			record = stored[i]
		}
		record.Drafts = s.Drafts()
		commit, err := r.Vault.EmptyCommit(ctx, record.Message())
		if err != nil {
			return 0, err
		}
		ref := history.RecordRef(record.Task, record.Run)
		summaries = append(summaries, vault.Update{Ref: ref, Old: s.Refs[ref], New: commit})
		for _, ref := range s.Stale() {
			deletions = append(deletions, vault.Update{Ref: ref, Old: s.Refs[ref]})
		}
	}
	for batch := range slices.Chunk(append(summaries, deletions...), 200) {
		if _, err := r.Vault.Push(ctx, batch...); err != nil {
			return 0, err
		}
	}
	return len(deletions), nil
}

// Retargeted returns a status as it is once the task's draft targets a branch. That draft is the open one, or else the
// one that GitHub closed when its target was deleted.
func Retargeted(s plan.Status, branch string) plan.Status {
	draft := currentDraft(s)
	draft.Open, draft.BaseBranch = true, branch
	s.Pulls = append([]work.Pull{draft}, s.Pulls...)
	return s
}

func currentDraft(s plan.Status) work.Pull {
	if s.InReview() {
		return s.Draft()
	}
	last, _ := s.PendingDraft()
	return s.DraftOf(last)
}

// Package backlog reads what there is to do: the tasks, their drafts and their bases. Package plan decides from that.
//
//	tasks.go     The tasks that the options and the event name
//	named.go     Those that a command line names, in its order
//	agenda.go Which of them are due, and in what order
//	feedback.go  What people and checks have said of them
//	locate.go    Where one task starts, and where its work goes
//	find.go      The task that a person or a comment means
//	overview.go  Where all tasks stand, for the digest and `salvage status`
package backlog

import (
	"context"

	"salvage/internal/backlog/history"
	"salvage/internal/forge"
	"salvage/internal/git/vault"
	"salvage/internal/machine/workspace"
	"salvage/internal/text/logs"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Backlog is a run's tasks with their past.
type Backlog struct {
	Tasks   Tasks
	Tracker forge.Tracker
	History *history.Index
	Vault   *vault.Vault
	// Workspace says whether code may run.
	Workspace interface {
		Admit(ctx context.Context, o workspace.Origin) (workspace.Permit, error)
	}
	Console *logs.Console
	// Run is the run's name.
	Run string
}

// Reload reads the remote's branches and records again.
func (b Backlog) Reload(ctx context.Context) error { return b.History.Reload(ctx, b.Vault) }

// Tidy posts the answers that earlier rounds still owe, and deletes the refs that an agenda has found stale. Both can
// wait for the next run, so a failure only warns.
func (b Backlog) Tidy(ctx context.Context, a Agenda) {
	for _, r := range a.Requests {
		b.warnIf(b.Tracker.PostOwed(ctx, a.statuses.of(r)), "The answers of an earlier round wait for the next run")
	}
	switch deleted, err := b.Tracker.Prune(ctx, a.Stale); {
	case err != nil:
		b.Console.Warn("Old refs could not be pruned, and stay for the next run: %v", err)
	case deleted > 0:
		b.Console.Say("Pruned %d refs of drafts that were merged or closed.", deleted)
	}
}

// HeadVerdict is what is known of the gates' word on a pull request's head.
type HeadVerdict struct {
	// Stored is the verdict that Salvage itself has recorded, or "". StatusIsGreen says that GitHub shows a success.
	Stored        work.Verdict
	StatusIsGreen bool
}

// Verdict returns the one that a merge and the digest go by. Any workflow may set a status, so green takes both.
func (h HeadVerdict) Verdict() work.Verdict {
	if h.Stored == "" || h.Stored == work.Green && !h.StatusIsGreen {
		return work.Unverified
	}
	return h.Stored
}

// VerdictOn returns what is known of a head, going by some of the records.
func (b Backlog) VerdictOn(ctx context.Context, records *history.Index, pull int, head string) (HeadVerdict, error) {
	status, err := b.Tracker.CommitStatus(ctx, head)
	return HeadVerdict{Stored: records.VerdictOn(pull, head), StatusIsGreen: status.State == work.StatusSuccess}, err
}

// warnIf tells of something that could not be read, and that a run can do without.
func (b Backlog) warnIf(err error, consequence string) {
	if err != nil {
		b.Console.Warn("%s: %s", consequence, fault.Explain(err))
	}
}

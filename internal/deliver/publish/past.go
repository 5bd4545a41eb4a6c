package publish

import (
	"cmp"
	"context"
	"time"

	"salvage/internal/backlog/plan"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// past gathers what a draft's description needs beyond this run: the runs before it, and the changes of all commits.
func (p *Publisher) past(ctx context.Context, r work.Report) (past work.DraftPast) {
	status := plan.Status{History: p.History.Of(r.Task.Name)}
	if p.target.Draft != 0 {
		status.Pulls = []work.Pull{{Number: p.target.Draft, Open: true}}

		past.Title = cmp.Or(status.LastDrafted().Description.Title, status.LastDrafted().Title)
	}
	for _, record := range status.OpenRuns() {
		if record.Run == p.target.Run { // an earlier try at delivering the same work
			continue
		}
		run := work.RunBrief{
			Run: record.Run, URL: record.RunURL, Outcome: record.Outcome, Reason: record.Reason, Cost: record.Cost(),
			Took: time.Duration(record.Seconds * float64(time.Second)),
		}
		if record.Pull != 0 {
			run.Commit, run.Rest, run.Proof = record.Commit, record.Rest, record.Proved().Label()
		}
		past.Runs = append(past.Runs, run)
	}
	if tip := p.Vault.Target().Tip; tip != "" && p.target.BranchHead != "" {
		if fork := p.Vault.Read().ForkPoint(ctx, r.Work.Commit, tip); fork != "" {
			past.Changes, _ = p.Vault.Changes(ctx, fork, r.Work.Commit) // without them, it says that it lists one commit's
		}
	}
	return redact.Fields(p.Secrets, past)
}

// Package publish gets work and verdicts to where people find them. When one way fails it goes on to the next
// (a draft, a branch with a compare link, a bundle), and says what happened and what mends it.
//
// Nothing leaves with a secret in it, whatever callers pass. Each report is masked as it comes in, before rendering
// can cut or escape a secret, and each text for GitHub once more as it goes out.
package publish

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/forge"
	"salvage/internal/git/vault"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// Config is what all tasks of a run share.
type Config struct {
	Vault       *vault.Vault
	Destination forge.Destination
	Secrets     *redact.Secrets
	// History is as it was before the run.
	History *history.Index
	// Signoff ends each message with the author's sign-off.
	Signoff bool
	// RunURL is the page of the workflow's run, if it has one.
	RunURL string
	// BundleDir is where bundles are written, and Artifacts how they leave the machine.
	BundleDir string
	Artifacts Artifacts
	// ByHand, if set, reports whether a person has pressed Ctrl-C.
	ByHand func() bool
}

// Publisher delivers one task.
type Publisher struct {
	Config
	target work.Target
	// pushed gives the commit of each ref that this run has pushed.
	pushed map[string]string
	// bases holds the commits that were made to carry work to, and underWorkflows the parent of each that only takes
	// workflow files.
	bases, underWorkflows map[string]string
	// rewrittenTip is the base branch's, if it has lost the base of the last push.
	rewrittenTip string
}

// New returns the publisher of one task.
func New(c Config, target work.Target) *Publisher {
	p := &Publisher{c, target, map[string]string{}, map[string]string{}, map[string]string{}, ""}
	maps.Copy(p.pushed, target.EarlierRefs)
	return p
}

// Commit makes a tree into the one commit that stands for a task's work. Merged is "" unless the tree holds a merge.
func (p *Publisher) Commit(
	ctx context.Context, base, merged, tree string, words render.CommitWords,
) (work.Snapshot, error) {
	return p.Vault.SnapshotOfMerge(ctx, base, merged, tree, p.Message(words))
}

// Message is that of such a commit.
func (c Config) Message(words render.CommitWords) string {
	message := render.CommitMessage(redact.Fields(c.Secrets, words))
	if c.Signoff {
		message += c.Vault.Author().Signoff() + "\n"
	}
	return c.Secrets.String(message)
}

// MayBackUp is always true: a push uses up nothing.
func (*Publisher) MayBackUp() bool { return true }

// Publish puts a green commit on the task's branch and opens or updates its draft. The delivery names the branch only
// if the commit is on it. After a refusal that can be mended, it does nothing more.
func (p *Publisher) Publish(ctx context.Context, r work.Report) (work.Delivery, Refusal) {
	r = redact.Fields(p.Secrets, r)
	branch, blocked := r.Task.Branch(), work.Problem{Kind: work.ProblemUnpublished, Fatal: true}
	if p.target.PublishBlocker != "" {
		blocked.What, blocked.Remedy = p.target.PublishBlocker, "Fetch the work and merge it by hand."
		return r.Delivery.With(blocked), Refusal{}
	}
	if r.Work.Carry != nil && r.Work.Carry.KeepOnly {
		return r.Delivery.With(keptOnly), Refusal{}
	}
	if p.lostBase(ctx, r, r.Against()) {
		blocked.What, blocked.Remedy = render.Sentence("the work was not published, since "+errBaseLost.Error()), "Run again."
		return r.Delivery.With(blocked), p.carryFirst().Refused
	}
	_, err := p.push(ctx, vault.Update{Ref: "refs/heads/" + branch, Old: p.target.BranchHead, New: r.Work.Commit})
	if failure, ok := errors.AsType[*vault.PushError](err); ok && len(failure.Moved) > 0 {
		p.target.Draft = cmp.Or(p.Destination.OpenDraft(ctx, branch).Number, p.target.Draft)
		blocked.What = render.BranchMoved(branch)
		blocked.Remedy = "Run the task again to carry this work onto the branch, or fetch it and merge it by hand."
		return r.Delivery.With(blocked), Refusal{}
	}
	if refused := p.refusal(ctx, err, r.Against(), r.Work.Commit); len(refused.Files) > 0 {
		return r.Delivery, refused
	} else if err != nil {
		problem := p.pushProblem(work.ProblemUnpublished, "The branch "+branch+" could not be pushed", err)
		return r.Delivery.With(problem), refused
	}
	r.Delivery.Branch, r.Delivery.Problems = branch, slices.Clone(r.Delivery.Problems)
	const onPullRequest = `^[^#]*(^|[][ ,{'"])pull_request['"]? *([]:,}#]|[[:space:]]*$)`
	r.Delivery.CIWaits = p.Vault.Author().Name == work.JobBot &&
		p.Vault.Read().Holds(ctx, r.Work.Commit, workflowDir, onPullRequest)
	for i, problem := range r.Delivery.Problems {
		// The work has arrived, so an earlier push that failed has cost nothing.
		r.Delivery.Problems[i].Fatal = problem.Fatal && problem.Kind != work.ProblemUnpreserved
	}
	r.Past = p.past(ctx, r)
	return p.Destination.Draft(ctx, r, p.target), Refusal{}
}

// Delivered looks whether a run that was killed had already opened its draft. It changes nothing.
func (p *Publisher) Delivered(ctx context.Context, r work.Report) (work.Delivery, bool) {
	d, pull := r.Delivery, p.Destination.OpenDraft(ctx, r.Task.Branch())
	d.Branch, d.Pull, d.PullURL = r.Task.Branch(), pull.Number, pull.URL
	return d, pull.Open && pull.HeadSHA == r.Work.Commit
}

// Announce gives people the verdict, and stores the record.
func (p *Publisher) Announce(ctx context.Context, r work.Report) work.Delivery {
	if r.Outcome == work.Skipped {
		return r.Delivery
	}
	r = redact.Fields(p.Secrets, r)
	r.Delivery = p.Destination.PostVerdict(ctx, r, p.target)
	err := p.pushOwn(ctx, func() (map[string]string, error) { return p.record(ctx, r, true) })
	if err == nil || r.Broken() {
		return r.Delivery
	}
	const lost = "The record could not be stored, so the next run will not know of this one"
	problem := p.pushProblem(work.ProblemRecord, lost, err)
	problem.Fatal = false
	return r.Delivery.With(problem)
}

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

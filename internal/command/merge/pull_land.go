package merge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/backlog/stack"
	"salvage/internal/command"
	"salvage/internal/git/vault"
	"salvage/internal/github/api"
	"salvage/internal/github/rules"
	"salvage/internal/machine/retry"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// gitHubLander lands a pull request through GitHub's API.
type gitHubLander struct {
	PullRequest
	// subject and upstream follow an update that came first. status is the zero Status unless it is Salvage's draft.
	subject  backlog.Subject
	upstream string
	status   plan.Status
	how      rules.Merging
	result   *PullMerge
	// announced is set once the commenter knows that the gates have to run.
	announced bool
}

func (g *gitHubLander) look(ctx context.Context, m *Merge) (_ Result, err error) {
	pull := g.subject.Pull
	m.pull, m.Branch, m.Work, m.workIsGreen = pull, pull.BaseBranch, pull.HeadSHA, true
	m.own, m.history = stack.Work{Head: pull.HeadSHA, Upstream: g.upstream}, g.status.History
	m.Onto, err = g.Backlog.Tip(ctx, pull.BaseBranch)
	return "", err
}

// commit makes the commit that stands in for the one that GitHub will make.
func (g *gitHubLander) commit(ctx context.Context, m *Merge, combined stack.Combination) (_ Result, err error) {
	if combined.Rewritten() { // GitHub would merge from the merge base, and so come to another tree
		return "", fault.Refuse("%s has dropped commits that this draft holds; comment `/salvage update`, then merge again",
			m.Branch)
	}
	if !g.announced {
		g.announced = true
		g.Announce(render.Code(m.Branch) + " has moved, so the result of merging is verified first")
	}
	m.Commit, err = g.Backlog.Vault.Commit(ctx, combined.Tree, "Merge result\n", m.Onto)
	return "", err
}

// land merges the pull request, or queues it. A draft that cannot be merged is left a draft.
func (g *gitHubLander) land(ctx context.Context, m *Merge) (Result, error) {
	if g.Role == command.FirstJob {
		return "", nil
	}
	var pull work.Pull
	err := g.throughLag(ctx, m, func() (err error) {
		pull, err = g.checkUnmoved(ctx, m)
		return err
	})
	if err != nil {
		return "", err
	}
	// From here a cancel must not leave the pull request ready but unmerged.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
	defer cancel()
	if pull.Draft {
		if err := g.GitHub.MarkReady(ctx, pull.NodeID); err != nil {
			return "", err
		}
	}
	g.result.Queued = g.how.Queue
	if g.how.Queue {
		err = g.GitHub.Enqueue(ctx, pull.NodeID, m.Work)
	} else {
		err = g.throughLag(ctx, m, func() (err error) {
			g.result.Landed, err = g.mergeByAnyMethod(ctx, m, pull)
			return err
		})
	}
	if err == nil {
		return Merged, nil
	}
	if pull.Draft {
		if undo := g.GitHub.ConvertToDraft(ctx, pull.NodeID); undo != nil {
			return "", fmt.Errorf("nothing was merged (%s), and the pull request is left ready for review: %w",
				fault.Explain(err), undo)
		}
	}
	if errors.Is(err, api.ErrBaseMoved) {
		err = vault.ErrBranchMoved
	}
	return "", err
}

// throughLag repeats a request while GitHub says that a branch has moved, and git that neither has. Just after a push
// or a merge, the API is some seconds behind.
func (g *gitHubLander) throughLag(ctx context.Context, m *Merge, request func() error) error {
	head, base := "refs/heads/"+g.subject.Pull.HeadBranch, "refs/heads/"+m.Branch
	policy := g.Retry
	policy.Tries = 7 // half a minute
	return retry.Do(ctx, policy, func() error {
		err := request()
		if !errors.Is(err, api.ErrHeadMoved) && !errors.Is(err, api.ErrBaseMoved) {
			return retry.Final(err)
		}
		if tips, _ := g.Backlog.Vault.RemoteRefs(ctx, head, base); tips[head] != m.Work || tips[base] != m.Onto {
			return retry.Final(err)
		}
		return retry.Brief(fault.Refuse("GitHub says that %s or the head has moved, and neither has; merge again in a minute",
			m.Branch))
	})
}

// checkUnmoved returns the pull request as it is now. GitHub's own guard covers only the head, so this looks at the
// base as late as possible.
func (g *gitHubLander) checkUnmoved(ctx context.Context, m *Merge) (work.Pull, error) {
	now, err := g.GitHub.Pull(ctx, g.subject.Pull.Number)
	if err != nil {
		return now, err
	}
	switch tip, err := g.Backlog.Vault.BranchTip(ctx, m.Branch); {
	case err != nil:
		return now, err
	case now.HeadSHA != m.Work:
		return now, api.ErrHeadMoved
	case now.BaseBranch != m.Branch:
		return now, fault.Refuse("the pull request now targets %s; merge again if that is intended", now.BaseBranch)
	case tip != m.Onto:
		return now, vault.ErrBranchMoved
	}
	return now, nil
}

// mergeByAnyMethod tries each method until one is allowed, since GitHub does not tell every token which are.
func (g *gitHubLander) mergeByAnyMethod(ctx context.Context, m *Merge, pull work.Pull) (landed string, err error) {
	message := g.trailers(ctx)
	if slug := g.subject.DraftSlug(); slug != "" {
		summary := g.Backlog.History.Of(slug).LastDrafted().Description.Summary
		message = strings.TrimSpace(render.CommitBody(summary) + "\n\n" + message)
	}
	for _, method := range g.how.Methods {
		if method != work.Squash && g.holdsDroppedCommits(ctx, m) {
			return "", fault.Refuse("this draft's history has commits that %s has dropped, and only a squash would leave "+
				"them out; allow squash merging, or comment `/salvage discard` and run the task again", m.Branch)
		}
		landed, err = g.GitHub.Merge(ctx, pull.Number, method, m.Work, render.MergeTitle(pull), message)
		if !errors.Is(err, api.ErrMethodOff) {
			break
		}
	}
	return landed, err
}

// holdsDroppedCommits reports whether the draft was built on a commit of its target that the target has no more. An
// update takes that commit's changes out, but leaves it in the draft's history.
func (g *gitHubLander) holdsDroppedCommits(ctx context.Context, m *Merge) bool {
	v := g.Backlog.Vault
	for _, run := range g.status.DraftRuns() {
		if run.Parent.Task != "" || !v.Read().IsAncestor(ctx, run.Upstream, m.Work) {
			continue
		}
		if shared, err := v.FetchForkPoint(ctx, run.Upstream, m.Onto); err == nil && shared != run.Upstream {
			return true
		}
	}
	return false
}

// trailers returns the end of the message of a draft's merge, or "" for anybody else's pull request.
func (g *gitHubLander) trailers(ctx context.Context) string {
	if g.subject.DraftSlug() == "" {
		return ""
	}
	trailers := "Salvage-Task: " + g.subject.DraftSlug()
	if !g.Backlog.Tasks.Options.Signoff {
		return trailers
	}
	if author, _ := g.GitHub.Author(ctx); author.Name != "" { // it has its own answer for a failure
		trailers += "\n" + author.Signoff()
	}
	return trailers
}

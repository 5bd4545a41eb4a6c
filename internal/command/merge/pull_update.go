package merge

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/backlog/stack"
	"salvage/internal/command"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// updateFirst updates a draft that GitHub could not merge rightly as it is, and reports whether the merge goes on. It
// does not if a person has to look at the new head first.
func (g *gitHubLander) updateFirst(ctx context.Context) (goOn bool, _ error) {
	request, why, err := g.whyUpdate(ctx)
	if err != nil || why == "" {
		return err == nil, err
	}
	// The update's head has no checks yet, and would hide those that this one has failed.
	if m := (Merge{Result: Objected, pull: g.subject.Pull}); g.objected(ctx, &m) {
		g.result.Merge = m
		return false, nil
	}
	g.result.WhyUpdate = why
	g.Announce(strings.TrimSuffix(render.Sentence(why), ".") + ", so this draft is updated first")
	report, err := g.Runner.Run(ctx, request)
	if err != nil {
		return false, err
	}
	if report.Outcome == work.Skipped {
		return true, g.followRetarget(ctx, request, report)
	}

	pull := &g.subject.Pull
	g.result.OnlyMergedIn = report.Verdict == work.Green && report.Rechecked && report.Delivery.Pull == pull.Number
	// Of two jobs, neither merges a head that the same run has made.
	if !g.result.OnlyMergedIn || g.Role != command.OnlyJob {
		g.result.Update = &report
		return false, nil
	}
	pull.HeadSHA, pull.BaseBranch, g.upstream = report.Work.Commit, report.BaseBranch, report.Upstream
	return true, nil
}

// whyUpdate returns the request to update a draft, with the reason as a clause, or "" if it needs none. It refuses a
// draft whose parent has not been merged.
func (g *gitHubLander) whyUpdate(ctx context.Context) (_ plan.Request, why string, _ error) {
	pull, slug := g.subject.Pull, g.subject.DraftSlug()
	if slug == "" {
		return plan.Request{}, "", nil
	}
	request, err := g.Backlog.RequestUpdate(ctx, slug, g.subject.Issue.Title)
	if err != nil {
		return request, "", err
	}
	// A task that is on a person's pull request targets that one's branch, whatever its name.
	targetsDraft := strings.HasPrefix(pull.BaseBranch, work.BranchPrefix)
	isStacked := targetsDraft && (g.status.Parent().Task != "" || len(g.status.Records) == 0)
	switch {
	case !isStacked && !request.StackBase.Restack:
		return request, g.whyRewritten(ctx), nil
	case request.Skip.Reason.Waits():
		return request, "", fault.Refuse("this draft stands on another. %s", render.Skip(request.Task, request.Skip))
	case !request.Mergeable(pull.BaseBranch):
		parent := "the draft of " + pull.BaseBranch
		if number := cmp.Or(request.StackBase.Parent.Pull, g.status.Parent().Pull); number != 0 {
			parent = fmt.Sprintf("draft %d", number)
		}
		return request, "", fault.Refuse("this draft stands on another, and is never merged into that one's branch; "+
			"merge %s first", parent)
	}
	return request, "the draft below was merged", nil
}

// whyRewritten returns the clause for a target that has dropped commits which the draft holds, or "". What cannot be
// read here, the merge itself tells of.
func (g *gitHubLander) whyRewritten(ctx context.Context) string {
	pull := g.subject.Pull
	tip := g.Backlog.History.Branches[pull.BaseBranch]
	if tip == g.upstream || g.upstream == "" {
		return ""
	}
	start, err := stack.FindStart(ctx, g.Backlog.Vault, stack.Work{Head: pull.HeadSHA, Upstream: g.upstream}, tip)
	if err != nil || !start.Rewritten() {
		return ""
	}
	return "its target has dropped commits that it was built on"
}

// followRetarget notes the draft's new target, after an update that took no commit.
func (g *gitHubLander) followRetarget(ctx context.Context, request plan.Request, update work.Report) (err error) {
	pull := &g.subject.Pull
	if !request.StackBase.Restack {
		return nil
	}
	g.upstream = g.status.LastDrafted().Upstream
	if g.Role == command.FirstJob { // which has only promised the retargeting
		pull.BaseBranch = cmp.Or(request.StackBase.Onto, g.status.Parent().Root)
		return nil
	}
	*pull, err = g.GitHub.Pull(ctx, pull.Number)
	if err == nil && strings.HasPrefix(pull.BaseBranch, work.BranchPrefix) {
		return fault.Refuse("this draft could not be restacked. %s", update.Reason)
	}
	return err
}

// Child is a draft that stood on the one that was merged, with what came of restacking it.
type Child struct {
	Slug   string
	Report work.Report
	Err    error
}

// restackChildren restacks the drafts that stood on the one just merged. The merge stands whatever happens to them.
func (p PullRequest) restackChildren(ctx context.Context, merged backlog.Subject) (children []Child) {
	if merged.DraftSlug() == "" {
		return nil
	}
	for _, slug := range plan.ChildrenOf(p.Backlog.History, merged.DraftSlug()) {
		child := Child{Slug: slug}
		request, err := p.Backlog.RequestUpdate(ctx, slug, slug)
		switch {
		case err != nil:
			child.Err = err
		case !request.StackBase.Restack:
			continue
		default:
			child.Report, child.Err = p.Runner.Run(ctx, request)
		}
		children = append(children, child)
	}
	return children
}

package merge

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/command"
	"salvage/internal/github/api"
	"salvage/internal/github/rules"
	"salvage/internal/machine/retry"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// GitHub is what merging a pull request asks of GitHub.
type GitHub interface {
	Pull(ctx context.Context, number int) (work.Pull, error)
	Repository(ctx context.Context) (work.Repository, error)
	Checks(ctx context.Context, sha string) ([]work.Check, error)
	Author(ctx context.Context) (work.Author, error)
	MarkReady(ctx context.Context, nodeID string) error
	ConvertToDraft(ctx context.Context, nodeID string) error
	Merge(ctx context.Context, number int, method work.MergeMethod, sha, title, message string) (string, error)
	Enqueue(ctx context.Context, nodeID, sha string) error
}

// PullRequest is what `/salvage merge` needs.
type PullRequest struct {
	Command
	GitHub GitHub
	Rules  *rules.Book
	// Runner updates drafts.
	Runner command.Runner
	Role   command.Role
	// Records are those whose verdicts count. The job that publishes leaves out what its own run has stored.
	Records *history.Index
	// Announce tells the commenter, in a clause, of a step that takes long.
	Announce func(doing string)
	// Retry is for GitHub's lag.
	Retry retry.Policy
}

// PullMerge is what came of `/salvage merge`.
type PullMerge struct {
	// Merge has no Result if the merge stopped before it began. In the first of two jobs, a result that could be merged
	// has none either.
	Merge
	// Update is the update that the draft needed first, if that stopped the merge, and WhyUpdate a clause.
	Update    *work.Report
	WhyUpdate string
	// OnlyMergedIn says that the update is green and took no agent.
	OnlyMergedIn bool
	// Queued says that the pull request went into a merge queue. Otherwise Landed is the commit that GitHub has made.
	Queued bool
	Landed string
	// Children are the drafts that stood on the merged one.
	Children []Child
}

// VerifyAgain ends a refusal that a new verdict would mend.
const VerifyAgain = "; comment `/salvage verify`, then merge again"

// Run merges a pull request, pinned to its verified head. Named is the commit that the commenter has named, or "".
func (p PullRequest) Run(ctx context.Context, s backlog.Subject, named string) (result PullMerge, _ error) {
	task, err := p.Backlog.GatesFor(ctx, s)
	if err != nil {
		return result, err
	}
	if s.Pull.Stacked {
		return result, fault.Refuse("this pull request is in one of GitHub's stacks, which merges those below it too. %s",
			api.Unstack)
	}
	if err := p.checkHead(ctx, s.Pull, named); err != nil {
		return result, err
	}
	to := &gitHubLander{PullRequest: p, subject: s, status: p.Backlog.StatusOfPull(s), result: &result}
	to.upstream = to.status.Upstream()
	if goOn, err := to.updateFirst(ctx); err != nil || !goOn {
		return result, err
	}
	to.how, err = p.howToMerge(ctx, to.subject.Pull)
	if err != nil {
		return result, err
	}

	result.Merge, err = p.merge(ctx, task, to)
	if errors.Is(err, api.ErrHeadMoved) {
		err = fault.Refuse("the head moved after %.7s was verified, so nothing was merged"+VerifyAgain, result.Work)
	}
	if err == nil && result.Landed != "" {
		result.Children = p.restackChildren(ctx, s)
	}
	return result, err
}

var shaPrefix = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// checkHead refuses a head that the commenter did not name, or that has no green verdict of its own.
func (p PullRequest) checkHead(ctx context.Context, pull work.Pull, argument string) error {
	head, named := pull.HeadSHA, strings.ToLower(strings.Trim(argument, "`"))
	switch {
	case named != "" && !shaPrefix.MatchString(named):
		return fault.Refuse("%q is not a commit; give at least 7 characters of its sha, or nothing", argument)
	case head == "" || !strings.HasPrefix(head, named):
		return fault.Refuse("the head is %.7s, not %.7s; look at what was pushed, "+
			"comment `/salvage verify`, then merge again", head, named)
	}
	switch known, err := p.Backlog.VerdictOn(ctx, p.Records, pull.Number, head); {
	case err != nil || known.Verdict() == work.Green:
		return err
	case known.StatusIsGreen:
		return fault.Refuse("the head %.7s has a green status, but Salvage itself has recorded no green verdict on it"+
			VerifyAgain, head)
	}
	return fault.Refuse("the head %.7s has no green %s status"+VerifyAgain, head, work.StatusContext)
}

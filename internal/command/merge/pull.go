package merge

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/command"
	"salvage/internal/github/api"
	"salvage/internal/github/rules"
	"salvage/internal/machine/retry"
	"salvage/internal/text/render"
	"salvage/internal/text/spell"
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

// howToMerge refuses what the base's rules would, before anything is marked ready. What cannot be read here is left
// to GitHub to refuse.
func (p PullRequest) howToMerge(ctx context.Context, pull work.Pull) (rules.Merging, error) {
	repository, _ := p.GitHub.Repository(ctx)
	how := rules.HowToMerge(p.Rules.OnMerge(ctx, pull.BaseBranch), repository.MethodsOff)
	if how.Queue {
		if author, _ := p.GitHub.Author(ctx); author.Name == work.JobBot {
			return how, fault.Refuse("%s has a merge queue, whose checks do not start for the job's token; mark the pull "+
				"request ready and add it to the queue on its page, or set app_id and app_private_key", pull.BaseBranch)
		}
	} else if len(how.Methods) == 0 {
		return how, fault.Refuse("no merge method is allowed both by the repository's settings and by the rules of %s",
			pull.BaseBranch)
	}
	return how, p.checkRequired(ctx, pull, how.Checks)
}

// checkRequired refuses a head on which a required check has not passed. GitHub would too, so no force helps.
func (p PullRequest) checkRequired(ctx context.Context, pull work.Pull, required []string) error {
	if len(required) == 0 {
		return nil
	}
	checks, unread := p.GitHub.Checks(ctx, pull.HeadSHA)
	var lacking []string
	for _, name := range required {
		if i := slices.IndexFunc(checks, func(c work.Check) bool { return c.Name == name }); i < 0 && unread == nil {
			lacking = append(lacking, render.Plain(name)+" (not started)")
		} else if i >= 0 && checks[i].State != work.CheckPassed {
			lacking = append(lacking, fmt.Sprintf("%s (%s)", render.Plain(name), checks[i].State))
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return fault.Refuse("%s requires checks that have not passed on %.7s: %s; select \"Approve workflows to run\" if the "+
		"pull request shows it, or mark it ready if they skip drafts, and merge again once they pass",
		pull.BaseBranch, pull.HeadSHA, spell.Few(lacking))
}

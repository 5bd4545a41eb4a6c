package merge

import (
	"context"
	"fmt"
	"slices"

	"salvage/internal/github/rules"
	"salvage/internal/text/render"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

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

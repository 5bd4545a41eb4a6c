package bot

import (
	"context"
	"slices"

	"salvage/internal/backlog/plan"
	"salvage/internal/text/render"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Rules is what GitHub says of how a pull request may be merged.
type Rules interface {
	Repository(ctx context.Context) (work.Repository, error)
	BranchRules(ctx context.Context, branch string) ([]work.Rule, error)
	Bypass(ctx context.Context, ruleset int64) (work.Bypass, error)
	Checks(ctx context.Context, sha string) (map[string]bool, error)
	Author(ctx context.Context) (work.Author, error)
}

// howToMerge refuses what the base's rules would, before anything is marked ready. What cannot be read here is left
// to GitHub to refuse.
func (r request) howToMerge(ctx context.Context) (plan.Merging, error) {
	repository, _ := r.Rules.Repository(ctx)
	rules, _ := r.Rules.BranchRules(ctx, r.pull.BaseBranch)
	bypassed := map[int64]bool{}
	rules = slices.DeleteFunc(rules, func(rule work.Rule) bool {
		if _, asked := bypassed[rule.Ruleset]; !asked {
			bypass, _ := r.Rules.Bypass(ctx, rule.Ruleset)
			bypassed[rule.Ruleset] = bypass == work.BypassAllowed || bypass == work.BypassForPulls
		}
		// Only a rule that would be broken is worth bypassing, and a queue is there to be used.
		return bypassed[rule.Ruleset] && rule.Type == "required_status_checks"
	})
	how := plan.HowToMerge(rules, repository.MethodsOff)
	if how.Queue {
		if author, _ := r.Rules.Author(ctx); author.Name == work.JobBot {
			return how, fault.Refuse("%s has a merge queue, whose checks do not start for the job's token; mark the pull "+
				"request ready and add it to the queue on its page, or set app_id and app_private_key", r.pull.BaseBranch)
		}
	} else if len(how.Methods) == 0 {
		return how, fault.Refuse("no merge method is allowed both by the repository's settings and by the rules of %s",
			r.pull.BaseBranch)
	}
	return how, r.checkRequired(ctx, how.Checks)
}

func (r request) checkRequired(ctx context.Context, required []string) error {
	if len(required) == 0 {
		return nil
	}
	passed, unread := r.Rules.Checks(ctx, r.pull.HeadSHA)
	var lacking []string
	for _, name := range required {
		if ok, reported := passed[name]; reported && !ok {
			lacking = append(lacking, render.Plain(name)+" (failed or still running)")
		} else if !reported && unread == nil {
			lacking = append(lacking, render.Plain(name)+" (not started)")
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return fault.Refuse("%s requires checks that have not passed on %.7s: %s; select \"Approve workflows to run\" if the "+
		"pull request shows it, or mark it ready if they skip drafts, and merge again once they pass",
		r.pull.BaseBranch, r.pull.HeadSHA, spell.Few(lacking))
}

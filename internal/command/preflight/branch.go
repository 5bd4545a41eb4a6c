package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/backlog/plan"
	"salvage/internal/github/rules"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// inspectBranch looks for the refs and the rules that would keep green work from becoming a draft.
func (p *Preflight) inspectBranch(ctx context.Context, task work.Task, route plan.Route) Finding {
	f := Finding{Subject: "branch"}
	if refs, shared := refsInTheWay(p.History.Refs, task.Name); shared {
		f.Refusal = StopsAllTasks{refuseRef(refs[0], "Salvage's own")}
	} else if len(refs) > 0 {
		f.Refusal = refuseRef(refs[0], "those of the task "+task.Name)
	} else {
		head := route.Target.BranchHead
		push := rules.Push{Branch: task.Branch(), Creates: head == "", Replaces: head != "" && head != route.Base}
		p.inspectPush(ctx, &f, push)
		p.inspectBase(ctx, &f, route.Target.BaseBranch)
	}
	return f
}

func (p *Preflight) inspectPush(ctx context.Context, f *Finding, push rules.Push) {
	const remedy = "exclude salvage/** from its target branches, under Settings > Rules > Rulesets, " +
		"or publish as a GitHub App that may bypass it"
	for _, rule := range p.rulesOn(ctx, f, push.Branch) {
		effect := rules.EffectOf(rule, push)
		if effect == rules.Allows || rule.Type == rules.Signatures && p.maySign() {
			continue
		}
		bypass := p.Rules.Bypass(ctx, rule.Ruleset)
		// An App may be on the ruleset's bypass list without being able to read that.
		appMayBypass := bypass == work.BypassUnknown && p.Options.AppID != ""
		switch {
		case bypass == work.BypassAllowed:
		case effect == rules.Refuses && !appMayBypass:
			f.Refusal = cmp.Or(f.Refusal, fault.Refuse("%s forbids the push to %s, so green work would get no draft; %s",
				describe(rule), push.Branch, remedy))
		default:
			f.Warnings = append(f.Warnings, fmt.Sprintf("%s may refuse a push to %s; if it does, %s",
				describe(rule), push.Branch, remedy))
		}
	}
}

// inspectBase warns once of each base that takes no unsigned commit.
func (p *Preflight) inspectBase(ctx context.Context, f *Finding, base string) {
	const unsigned = "%s wants signed commits on %s, so GitHub may not let you merge Salvage's drafts; " +
		"use the job's token or a GitHub App, and do not set sign_commits to false, " +
		"or sign a draft's commit first (git commit --amend -S --no-edit, then push with force)"
	for _, rule := range p.rulesOn(ctx, f, base) {
		if rule.Type == rules.Signatures && !p.maySign() && !slices.Contains(p.basesWarned, base) {
			p.basesWarned = append(p.basesWarned, base)
			f.Warnings = append(f.Warnings, fmt.Sprintf(unsigned, describe(rule), base))
		}
	}
}

func (p *Preflight) rulesOn(ctx context.Context, f *Finding, branch string) []work.Rule {
	all, err := p.Rules.On(ctx, branch)
	if err != nil {
		const blind = "Salvage %v; a rule that refuses its branches will show only at the push"
		f.Warnings = append(f.Warnings, fmt.Sprintf(blind, err))
	}
	return all
}

func describe(r work.Rule) string {
	return fmt.Sprintf("the rule `%s` (ruleset %d of %s)", r.Type, r.Ruleset, cmp.Or(r.Source, "the repository"))
}

// refsInTheWay lists the refs that keep git from making a task's branch or the refs that preserve its work: no ref's
// name can also be a folder of refs. Shared says that one of them is in the way of every task.
func refsInTheWay(refs []string, task string) (found []string, shared bool) {
	const heads = "refs/heads/"
	slug := work.Slug(task)
	for _, ref := range refs {
		isSalvagesFolder := ref+"/" == heads+work.BranchPrefix || ref+"/" == work.RefPrefix
		isTasksFolder := ref == work.RefPrefix+slug || ref == work.RefPrefix+slug+"/records"
		if isSalvagesFolder || isTasksFolder || strings.HasPrefix(ref, heads+work.BranchPrefix+slug+"/") {
			found = append(found, ref)
		}
		shared = shared || isSalvagesFolder
	}
	slices.Sort(found)
	return found, shared
}

func refuseRef(ref, whose string) error {
	const why = "since git cannot have a ref and a folder of refs with one name"
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return fault.Refuse("the branch %q is in the way of %s, %s; rename or delete it", branch, whose, why)
	}
	return fault.Refuse("the ref %q is in the way of %s, %s; rename or delete it", ref, whose, why)
}

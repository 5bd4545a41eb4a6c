package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Rules is what GitHub says of its rulesets.
type Rules interface {
	BranchRules(ctx context.Context, branch string) ([]work.Rule, error)
	Bypass(ctx context.Context, ruleset int64) (work.Bypass, error)
}

// NoRules is for a repository that is not on GitHub.
type NoRules struct{}

// Bypass knows of no ruleset.
func (NoRules) Bypass(context.Context, int64) (work.Bypass, error) { return work.BypassUnknown, nil }

// BranchRules gives none.
func (NoRules) BranchRules(context.Context, string) ([]work.Rule, error) { return nil, nil }

// Obstacles finds the refs and the rules that would keep green work from becoming a draft.
type Obstacles struct {
	Rules   Rules
	History *history.Index
	// AsApp says that pushes are made by a GitHub App, which may be on a ruleset's bypass list.
	AsApp bool
	// Signs says that GitHub will sign a commit where a rule asks for it.
	Signs bool

	// unreadable is set once the rules could not be read, after which they are not asked for again.
	unreadable bool
	known      map[string][]work.Rule
	bases      map[string]bool
	bypasses   map[int64]work.Bypass
}

// rulesWait bounds the reading of rules, which a run can do without.
const rulesWait = 30 * time.Second

// Find gives what is worth a warning, and refuses a task whose work could not be pushed. The route's base and target
// are where the work starts and where it goes.
func (o *Obstacles) Find(ctx context.Context, task work.Task, route plan.Route) (warnings []string, err error) {
	if refs, shared := plan.InTheWay(o.History.Refs, task.Name); shared {
		return nil, unready{refInTheWay(refs[0], "Salvage's own")}
	} else if len(refs) > 0 {
		return nil, refInTheWay(refs[0], "those of the task "+task.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, rulesWait)
	defer cancel()
	head := route.Target.BranchHead
	push := plan.Push{Branch: task.Branch(), Creates: head == "", Replaces: head != "" && head != route.Base}
	for _, rule := range o.read(ctx, push.Branch, &warnings) {
		effect := plan.EffectOf(rule, push)
		if effect == plan.Allows || o.Signs && rule.Type == plan.RuleSignatures {
			continue
		}
		const remedy = "exclude salvage/** from its target branches, under Settings > Rules > Rulesets, " +
			"or publish as a GitHub App that may bypass it"
		switch bypass := o.bypass(ctx, rule.Ruleset); {
		case bypass == work.BypassAllowed:
		case effect == plan.Refuses && (bypass != work.BypassUnknown || !o.AsApp):
			err = cmp.Or(err, fault.Refuse("%s forbids the push to %s, so green work would get no draft; %s",
				describe(rule), push.Branch, remedy))
		default:
			warnings = append(warnings, fmt.Sprintf("%s may refuse a push to %s; if it does, %s",
				describe(rule), push.Branch, remedy))
		}
	}
	return append(warnings, o.onBase(ctx, route.Target.BaseBranch)...), err
}

// onBase warns once of each base that takes no unsigned commit.
func (o *Obstacles) onBase(ctx context.Context, base string) (warnings []string) {
	if base == "" || o.bases[base] {
		return nil
	}
	if o.bases == nil {
		o.bases = map[string]bool{}
	}
	o.bases[base] = true
	for _, rule := range o.read(ctx, base, &warnings) {
		if rule.Type == plan.RuleSignatures && !o.Signs {
			const unsigned = "%s wants signed commits on %s, so GitHub may not let you merge Salvage's drafts; " +
				"use the job's token or a GitHub App, and do not set sign_commits to false, " +
				"or sign a draft's commit first (git commit --amend -S --no-edit, then push with force)"
			return append(warnings, fmt.Sprintf(unsigned, describe(rule), base))
		}
	}
	return warnings
}

// WantSignatures reports whether a rule asks for signed commits on one of some branches.
func (o *Obstacles) WantSignatures(ctx context.Context, branches ...string) bool {
	ctx, cancel := context.WithTimeout(ctx, rulesWait)
	defer cancel()
	return slices.ContainsFunc(branches, func(branch string) bool {
		rules := o.read(ctx, branch, new([]string))
		return slices.ContainsFunc(rules, func(r work.Rule) bool { return r.Type == plan.RuleSignatures })
	})
}

func (o *Obstacles) read(ctx context.Context, branch string, warnings *[]string) []work.Rule {
	if rules, known := o.known[branch]; known || o.unreadable || branch == "" {
		return rules
	}
	if o.known == nil {
		o.known = map[string][]work.Rule{}
	}
	rules, err := o.Rules.BranchRules(ctx, branch)
	if err != nil {
		o.unreadable = true
		const blind = "Salvage %v; a rule that refuses its branches will show only at the push"
		*warnings = append(*warnings, fmt.Sprintf(blind, err))
	}
	o.known[branch] = rules
	return rules
}

func (o *Obstacles) bypass(ctx context.Context, ruleset int64) work.Bypass {
	if o.bypasses == nil {
		o.bypasses = map[int64]work.Bypass{}
	}
	if _, asked := o.bypasses[ruleset]; !asked {
		o.bypasses[ruleset], _ = o.Rules.Bypass(ctx, ruleset) // it is then unknown
	}
	return o.bypasses[ruleset]
}

func describe(r work.Rule) string {
	return fmt.Sprintf("the rule `%s` (ruleset %d of %s)", r.Type, r.Ruleset, cmp.Or(r.Source, "the repository"))
}

func refInTheWay(ref, whose string) error {
	const why = "since git cannot have a ref and a folder of refs with one name"
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return fault.Refuse("the branch %q is in the way of %s, %s; rename or delete it", branch, whose, why)
	}
	return fault.Refuse("the ref %q is in the way of %s, %s; rename or delete it", ref, whose, why)
}

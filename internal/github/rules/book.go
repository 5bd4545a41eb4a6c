// Package rules says what a repository's rulesets mean for Salvage's pushes and merges.
package rules

import (
	"context"
	"slices"
	"time"

	"salvage/internal/work"
)

// Source is where rulesets are read.
type Source interface {
	BranchRules(ctx context.Context, branch string) ([]work.Rule, error)
	Bypass(ctx context.Context, ruleset int64) (work.Bypass, error)
}

// Book reads each branch's rules once. A run can do without them, since GitHub enforces them anyway.
type Book struct {
	source   Source
	rules    map[string][]work.Rule
	bypasses map[int64]work.Bypass
	// unreadable is set once the rules could not be read, after which they are not asked for again.
	unreadable bool
}

// NewBook makes no request.
func NewBook(source Source) *Book {
	return &Book{source: source, rules: map[string][]work.Rule{}, bypasses: map[int64]work.Bypass{}}
}

// longestWait bounds one request.
const longestWait = 30 * time.Second

// On returns the rules of a branch. It fails only the first time that they cannot be read.
func (b *Book) On(ctx context.Context, branch string) ([]work.Rule, error) {
	if rules, known := b.rules[branch]; known || b.unreadable || branch == "" {
		return rules, nil
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	rules, err := b.source.BranchRules(ctx, branch)
	b.rules[branch], b.unreadable = rules, err != nil
	return rules, err
}

// Bypass returns whether the token is exempt from a ruleset. That is unknown if it cannot be read.
func (b *Book) Bypass(ctx context.Context, ruleset int64) work.Bypass {
	if _, asked := b.bypasses[ruleset]; !asked {
		ctx, cancel := context.WithTimeout(ctx, longestWait)
		defer cancel()
		b.bypasses[ruleset], _ = b.source.Bypass(ctx, ruleset)
	}
	return b.bypasses[ruleset]
}

// WantSignatures reports whether a rule is known to ask for signed commits on one of some branches.
func (b *Book) WantSignatures(ctx context.Context, branches ...string) bool {
	return slices.ContainsFunc(branches, func(branch string) bool {
		rules, _ := b.On(ctx, branch)
		return slices.ContainsFunc(rules, func(r work.Rule) bool { return r.Type == Signatures })
	})
}

// OnMerge returns the rules that bind the token's merges into a branch, as far as they can be read. Only required
// checks are worth bypassing: a queue is there to be used.
func (b *Book) OnMerge(ctx context.Context, branch string) []work.Rule {
	rules, _ := b.On(ctx, branch)
	return slices.DeleteFunc(slices.Clone(rules), func(rule work.Rule) bool {
		if rule.Type != "required_status_checks" {
			return false
		}
		bypass := b.Bypass(ctx, rule.Ruleset)
		return bypass == work.BypassAllowed || bypass == work.BypassForPulls
	})
}

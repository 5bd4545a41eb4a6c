// Package rules says what a repository's rulesets mean for Salvage's pushes and merges.
package rules

import (
	"context"
	"regexp"
	"slices"
	"strings"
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

// Merging is how a branch takes a pull request.
type Merging struct {
	// Methods are those that may work, the best first. Queue says that only its merge queue merges.
	Methods []work.MergeMethod
	Queue   bool
	// Checks names those that must have passed on the head.
	Checks []string
}

// HowToMerge goes by the rules that bind the token, and by the methods that the repository is known to have turned off.
func HowToMerge(rules []work.Rule, off []work.MergeMethod) Merging {
	m := Merging{Methods: []work.MergeMethod{work.Squash, work.MergeCommit, work.Rebase}}
	drop := func(forbidden func(work.MergeMethod) bool) { m.Methods = slices.DeleteFunc(m.Methods, forbidden) }
	drop(func(method work.MergeMethod) bool { return slices.Contains(off, method) })
	for _, rule := range rules {
		switch rule.Type {
		case "merge_queue":
			m.Queue = true
		case "required_status_checks":
			m.Checks = append(m.Checks, rule.Checks...)
		case "required_linear_history":
			drop(func(method work.MergeMethod) bool { return method == work.MergeCommit })
		case Signatures: // GitHub cannot sign the commits that it rebases
			drop(func(method work.MergeMethod) bool { return method == work.Rebase })
		case "pull_request":
			drop(func(method work.MergeMethod) bool {
				return len(rule.Methods) > 0 && !slices.Contains(rule.Methods, method)
			})
		}
	}
	slices.Sort(m.Checks)
	m.Checks = slices.Compact(m.Checks)
	return m
}

// Push is what publishing will do to a task's branch.
type Push struct {
	Branch string
	// Creates is set if there is no such branch yet, and Replaces if there is one and the work does not start from it.
	Creates, Replaces bool
}

// Effect is what a rule does to a push.
type Effect int

// The effects.
const (
	Allows Effect = iota
	// MayRefuse is for a rule whose effect depends on the commit, or that refuses a later push to the branch.
	MayRefuse
	Refuses
)

// Signatures is the type of the rule that wants signed commits.
const Signatures = "required_signatures"

// EffectOf says what a rule does to a push by a token that cannot bypass it.
func EffectOf(r work.Rule, p Push) Effect {
	refusesIf := func(condition bool, otherwise Effect) Effect {
		if condition {
			return Refuses
		}
		return otherwise
	}
	switch r.Type {
	case Signatures:
		return Refuses
	case "creation":
		return refusesIf(p.Creates, Allows)
	case "non_fast_forward":
		return refusesIf(p.Replaces, Allows)
	case "update", "pull_request":
		return refusesIf(!p.Creates, MayRefuse)
	case "required_status_checks":
		return refusesIf(!p.Creates || !r.NotOnCreate, MayRefuse)
	case "branch_name_pattern":
		if matches, known := matchesName(r, p.Branch); known {
			return refusesIf(p.Creates && matches == r.Negate, Allows)
		}
		return MayRefuse
	case "commit_message_pattern", "commit_author_email_pattern", "committer_email_pattern",
		"required_deployments", "workflows", "merge_queue", "code_scanning":
		return MayRefuse
	}
	return Allows
}

func matchesName(r work.Rule, name string) (matches, known bool) {
	switch r.Operator {
	case "starts_with":
		return strings.HasPrefix(name, r.Pattern), true
	case "ends_with":
		return strings.HasSuffix(name, r.Pattern), true
	case "contains":
		return strings.Contains(name, r.Pattern), true
	case "regex":
		matches, err := regexp.MatchString(r.Pattern, name)
		return matches, err == nil
	}
	return false, false
}

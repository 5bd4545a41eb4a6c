package rules

import (
	"regexp"
	"strings"

	"salvage/internal/work"
)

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

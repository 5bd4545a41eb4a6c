package rules

import (
	"slices"

	"salvage/internal/work"
)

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

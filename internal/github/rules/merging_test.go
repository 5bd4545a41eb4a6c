package rules_test

import (
	"fmt"
	"testing"

	"salvage/internal/github/rules"
	"salvage/internal/work"
)

func TestHowToMerge(t *testing.T) {
	checks := func(names ...string) work.Rule { return work.Rule{Type: "required_status_checks", Checks: names} }
	noSquash, how := []work.MergeMethod{work.Squash}, rules.HowToMerge
	for want, got := range map[string]rules.Merging{
		"{[squash merge rebase] false []}":    how([]work.Rule{{Type: "pull_request"}}, nil),
		"{[merge rebase] true []}":            how([]work.Rule{{Type: "merge_queue"}}, noSquash),
		"{[rebase] false []}":                 how([]work.Rule{{Type: "required_linear_history"}}, noSquash),
		"{[merge] false []}":                  how([]work.Rule{{Type: rules.Signatures}}, noSquash),
		"{[] false []}":                       how([]work.Rule{{Type: "pull_request", Methods: noSquash}}, noSquash),
		"{[squash merge rebase] false [a b]}": how([]work.Rule{checks("b", "a"), checks("a")}, nil),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

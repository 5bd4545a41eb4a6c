package rules

import (
	"testing"

	"salvage/internal/work"
)

func TestWhatRulesDoToAPush(t *testing.T) {
	const yes, maybe, no = Allows, MayRefuse, Refuses
	name := func(operator, pattern string, negate bool) *work.Rule {
		return &work.Rule{Type: "branch_name_pattern", Operator: operator, Pattern: pattern, Negate: negate}
	}
	// The effects are on a new branch, on one that gets a commit, and on one that is replaced.
	for rule, want := range map[*work.Rule][3]Effect{
		{Type: "creation"}: {no, yes, yes}, {Type: "update"}: {maybe, no, no}, {Type: "deletion"}: {},
		{Type: "pull_request"}: {maybe, no, no}, {Type: "non_fast_forward"}: {yes, yes, no}, {Type: "of-next-year"}: {},
		{Type: "required_signatures"}: {no, no, no}, {Type: "required_status_checks"}: {no, no, no},
		{Type: "required_status_checks", NotOnCreate: true}: {maybe, no, no},
		{Type: "commit_message_pattern"}:                    {maybe, maybe, maybe},
		name("starts_with", "feature/", false):              {no, yes, yes},
		name("starts_with", "salvage/", false):              {},
		name("contains", "fix", true):                       {no, yes, yes},
		name("ends_with", "-wip", true):                     {},
		name("regex", `^(feature|salvage)/`, false):         {},
		name("regex", `(?<=a)`, false):                      {maybe, maybe, maybe},
	} {
		for i, push := range []Push{{Creates: true}, {}, {Replaces: true}} {
			push.Branch = "salvage/fix"
			if got := EffectOf(*rule, push); got != want[i] {
				t.Errorf("%+v on %+v: %d, want %d", rule, push, got, want[i])
			}
		}
	}
}

package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/work"
)

func TestTheBase(t *testing.T) {
	push := work.Event{Name: "push", Branch: "main", SHA: "event", OnBranch: true}
	pull := work.Event{Name: "pull_request", Branch: "main", SHA: "merge"}
	for name, c := range map[string]struct {
		facts BaseFacts
		want  Base
	}{
		"the option wins":              {BaseFacts{Named: "dev", CheckedOut: "main", Event: push}, Base{"dev", "dev-tip"}},
		"then what is checked out":     {BaseFacts{CheckedOut: "dev", Event: push}, Base{"dev", "dev-tip"}},
		"the event's commit":           {BaseFacts{CheckedOut: "main", Head: "ahead", Event: push}, Base{"main", "event"}},
		"or the tip, if that is there": {BaseFacts{CheckedOut: "main", Head: "tip", Event: push}, Base{"main", "tip"}},
		"never a test merge":           {BaseFacts{Head: "merge", Event: pull}, Base{"main", "tip"}},
		"nor a branch of Salvage's":    {BaseFacts{CheckedOut: "salvage/t", Event: pull}, Base{"main", "tip"}},
		"nor an earlier step's":        {BaseFacts{CheckedOut: "scratch", Event: pull}, Base{"main", "tip"}},
		"a person's unpushed branch":   {BaseFacts{CheckedOut: "scratch"}, Base{"scratch", ""}},
		"nothing to go by":             {BaseFacts{}, Base{}},
	} {
		c.facts.Tips = map[string]string{"main": "tip", "dev": "dev-tip", "salvage/t": "draft"}
		if got := c.facts.On(c.facts.Branch()); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTheRoute(t *testing.T) {
	withHead := func(s Status, head string) Status { s.BranchHead = head; return s }
	for name, c := range map[string]struct {
		status Status
		base   string
		want   work.Target
	}{
		"a new task": {status(nil), "tip", work.Target{Run: "1", BaseBranch: "main"}},
		"an open draft": {
			withHead(status([]work.Pull{{Number: 7, Open: true, BaseBranch: "dev"}}, drafted), "head"), "head",
			work.Target{Run: "1.2", BaseBranch: "dev", BranchHead: "head", Draft: 7},
		},
		"a branch that Salvage may replace": {
			withHead(status(nil, record{OwnIssue: 3}), "commit1"), "tip",
			work.Target{Run: "1.2", BaseBranch: "main", BranchHead: "commit1", OwnIssue: 3, IssueOpen: true},
		},
		"a verdict that went to the task's issue": {
			status(nil, record{Issue: 3}), "tip", work.Target{Run: "1.2", BaseBranch: "main"},
		},
	} {
		got := NewRoute(c.status, "1", Base{"main", "tip"}, false)
		if diff := cmp.Diff(c.want, got.Target); diff != "" || got.Base != c.base {
			t.Errorf("%s: starts from %s\n%s", name, got.Base, diff)
		}
	}
}

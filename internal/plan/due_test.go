package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/work"
)

func task(name string) work.Task {
	return work.Task{Name: name, Hash: "now", Policy: work.Policy{MaxRuns: 2}}
}

func TestNotDue(t *testing.T) {
	local := func(head string, merged bool) Status {
		s := status(nil, record{Branch: "salvage/t"})
		s.BranchIsDraft, s.BranchHead, s.BranchMerged = true, head, merged
		return s
	}
	for name, c := range map[string]struct {
		status Status
		want   SkipReason
	}{
		"new":                        {status(nil), Due},
		"open, though reworded":      {status(open, record{Pull: 7, Hash: "before"}), DraftOpen},
		"merged":                     {status(merged, drafted), DraftMerged},
		"closed":                     {status([]work.Pull{{Number: 7}}, drafted), DraftClosed},
		"dealt with long ago":        {status(nil, drafted), DraftGone},
		"merged, then reworded":      {status(merged, record{Pull: 7, Hash: "before"}), Due},
		"unchanged":                  {status(nil, record{Outcome: work.Unchanged}), NothingToChange},
		"discarded":                  {status(nil, record{Discarded: true}), Discarded},
		"one run used":               {status(nil, red), Due},
		"all runs used":              {status(nil, red, red), RunsUsed},
		"runs on an older text":      {status(nil, record{Hash: "before"}, record{Hash: "before"}, red), Due},
		"an outage is no run":        {status(nil, red, record{Ending: work.ProviderError}), Due},
		"a branch that has no draft": {status(nil, record{Outcome: work.Completed, Branch: "salvage/t"}), Due},
		"a local branch":             {local("commit1", false), BranchAwaits},
		"merged locally":             {local("commit1", true), BranchGone},
		"deleted locally":            {local("", false), BranchGone},
	} {
		if got := NotDue(task("t"), c.status).Reason; got != c.want {
			t.Errorf("%s: got reason %d, want %d", name, got, c.want)
		}
	}
	if got := NotDue(work.Task{Status: "done"}, status(nil)).Reason; got != StatusDone {
		t.Errorf("a task that is done has reason %d", got)
	}
}

func TestTheLeastRecentlyTriedTaskComesFirst(t *testing.T) {
	statuses := map[string]Status{"late": status(nil, red, red, red), "early": status(nil, red, red)}
	var requests []Request
	for _, name := range []string{"late", "new", "early", "also-new"} {
		requests = append(requests, Request{Task: task(name), Swept: true})
	}
	var got []string
	for _, r := range Order(requests, statuses) {
		got = append(got, r.Task.Name+map[bool]string{false: " (skipped)"}[r.Skip.Reason == Due])
	}
	if diff := cmp.Diff([]string{"new", "also-new", "early (skipped)", "late (skipped)"}, got); diff != "" {
		t.Error(diff)
	}
	if lone := Order([]Request{{Task: task("late")}}, statuses); lone[0].Skip.Reason != Due {
		t.Error("a task that is not swept was skipped")
	}
}

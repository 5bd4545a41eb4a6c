package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/work"
)

func task(name string) work.Task {
	return work.Task{Name: name, Hash: "now", Policy: work.Policy{MaxRuns: 2}}
}

var lost = record{Facts: work.Facts{Lost: true}}

func TestATaskThatKeepsLosingItsRunnerGoesLast(t *testing.T) {
	statuses := map[string]Status{"thrice": status(nil, lost, lost, lost), "twice": status(nil, lost, red, lost, lost)}
	urgent := task("thrice")
	urgent.Priority = 9
	requests := Order([]Request{{Task: urgent, Swept: true}, {Task: task("twice"), Swept: true}}, statuses)
	requests = NewBoard([]work.Task{urgent, task("twice")}, statuses).Sequence(requests)
	if last := requests[1]; last.Task.Name != "thrice" || last.Skip.Reason != Due {
		t.Errorf("got %+v", requests)
	}
}

func TestNotDue(t *testing.T) {
	local := func(branch work.Pull) Status {
		branch.Commits = []string{"commit1"}
		return status([]work.Pull{branch}, record{Branch: "salvage/t"})
	}
	for name, c := range map[string]struct {
		status Status
		want   SkipReason
	}{
		"new":                   {status(nil), Due},
		"open, though reworded": {status(open, record{Pull: 7, Hash: "before"}), DraftOpen},
		"merged":                {status(merged, drafted), DraftMerged},
		"closed":                {status([]work.Pull{{Number: 7}}, drafted), DraftClosed},
		"dealt with long ago":   {status(nil, drafted), DraftGone},
		"merged, then reworded": {status(merged, record{Pull: 7, Hash: "before"}), Due},
		"unchanged":             {status(nil, record{Facts: work.Facts{Outcome: work.Unchanged}}), NothingToChange},
		"discarded":             {status(nil, record{Discarded: true}), Discarded},
		"one run used":          {status(nil, red), Due},
		"all runs used":         {status(nil, red, red), RunsUsed},
		"runs on an older text": {status(nil, record{Hash: "before"}, record{Hash: "before"}, red), Due},
		"an outage is no run":   {status(nil, red, record{Facts: work.Facts{ProviderFailed: true}}), Due},
		"nor a lost runner":     {status(nil, red, lost, lost, lost), Due},
		"nor an idle agent":     {status(nil, red, record{Facts: work.Facts{Idle: true}}), Due},
		"nor a question":        {status(nil, record{Facts: work.Facts{Question: "Which?"}}, red), Due},
		"a branch that has no draft": {status(nil, record{
			Branch: "salvage/t",
			Facts:  work.Facts{Outcome: work.Completed},
		}), Due},
		"a local branch":  {local(work.Pull{Open: true}), DraftOpen},
		"merged locally":  {local(work.Pull{Merged: true}), DraftMerged},
		"deleted locally": {local(work.Pull{}), DraftGone},
	} {
		if got := NotDue(task("t"), c.status).Reason; got != c.want {
			t.Errorf("%s: got reason %q, want %q", name, got, c.want)
		}
	}
	if got := NotDue(work.Task{Status: "done"}, status(nil)).Reason; got != StatusDone {
		t.Errorf("a task that is done has reason %q", got)
	}
}

func TestAWritersCommentMakesAParkedTaskDueAgain(t *testing.T) {
	heard := new(int64(10))
	blocked := record{Facts: work.Facts{Question: "Which?", LastCommentID: heard}}
	withDraft := record{Pull: 7, Facts: work.Facts{Question: "Which?", LastCommentID: heard}}
	outage := record{Facts: work.Facts{ProviderFailed: true, LastCommentID: new(int64(11))}}
	undeclared := record{
		Facts: work.Facts{
			Outcome: work.Unchanged, LastCommentID: heard,
			Warnings: []work.Warning{{Kind: work.WarnUndeclared}},
		},
	}
	for name, c := range map[string]struct {
		status        Status
		before, after SkipReason
	}{
		"blocked":               {status(nil, blocked), AwaitsAnswer, Due},
		"blocked, with a draft": {status(open, withDraft), DraftOpen, Due},
		"which was merged":      {status(merged, withDraft), DraftMerged, Due},
		"but not rejected":      {status([]work.Pull{{Number: 7}}, withDraft), DraftClosed, DraftClosed},
		"nor any other draft":   {status(open, drafted), DraftOpen, DraftOpen},
		"unchanged": {status(nil, record{
			Facts: work.Facts{Outcome: work.Unchanged, LastCommentID: heard},
		}), NothingToChange, Due},
		"undeclared":                {status(nil, undeclared), Due, Due},
		"undeclared until max_runs": {status(nil, undeclared, undeclared), RunsUsed, Due},
		"an outage hears no answer": {status(nil, blocked, outage), AwaitsAnswer, Due},
		"a run that heard it does": {status(nil, red, blocked, record{
			Facts: work.Facts{LastCommentID: new(int64(11))},
		}), RunsUsed, RunsUsed},
		"runs that could read no comments": {status(nil, red, red), Due, Due},
		"a discarded task stays there":     {status(nil, blocked, record{Discarded: true}), Discarded, Discarded},
	} {
		c.status.Comments = []work.Comment{{Source: work.FromComment, ID: 10, Body: "Hm."}}
		before := NotDue(task("t"), c.status).Reason
		c.status.Comments = append(c.status.Comments, work.Comment{Source: work.FromComment, ID: 11, Body: "This."})
		if after := NotDue(task("t"), c.status).Reason; before != c.before || after != c.after {
			t.Errorf("%s: reason %v and then %v, want %v and %v", name, before, after, c.before, c.after)
		}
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

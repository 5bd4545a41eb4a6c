package overview

import (
	"slices"
	"testing"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

var task = work.Task{Name: "t", Hash: "text", Policy: work.Policy{MaxRuns: 2}}

func run(change func(*history.Record)) history.Record {
	r := history.Record{
		Run: "1", Task: "t", Hash: "text", Commit: "kept", Ref: "ref",
		Facts: work.Facts{Outcome: work.Incomplete, Usage: work.Usage{CostUSD: new(1.0)}},
	}
	change(&r)
	return r
}

func drafted(commit string, proof work.ProofKind, warnings ...work.WarningKind) history.Record {
	return run(func(r *history.Record) {
		r.Outcome, r.Verdict, r.Commit, r.Pull, r.Proof = work.Completed, work.Green, commit, 7, proof
		for _, kind := range warnings {
			r.Warnings = append(r.Warnings, work.Warning{Kind: kind})
		}
	})
}

func see(pull work.Pull, verified []work.Report, records ...history.Record) Task {
	s := plan.Status{History: history.History{Slug: "t", Records: records, Refs: map[string]string{"ref": "kept"}}}
	s.Pulls, s.BranchHead = []work.Pull{pull}, pull.HeadSHA
	requests := []plan.Request{{Task: task, Skip: plan.NotDue(task, s)}}
	return New(Facts{Requests: requests, Statuses: map[string]plan.Status{"t": s}, Verified: verified}).Tasks[0]
}

var open = work.Pull{Number: 7, Open: true, HeadSHA: "head", BaseBranch: "main"}

func TestStates(t *testing.T) {
	red, green := run(func(*history.Record) {}), drafted("head", work.Proved)
	asked := run(func(r *history.Record) { r.Question = "Which?" })
	for _, c := range []struct {
		want State
		got  Task
	}{
		{Due, see(work.Pull{}, nil)},
		{Due, see(work.Pull{}, nil, run(func(r *history.Record) { r.Hash, r.Question = "older text", "Which?" }))},
		{Incomplete, see(work.Pull{}, nil, red)},
		{Incomplete, see(work.Pull{}, nil, red, red)},
		{Unchanged, see(work.Pull{}, nil, run(func(r *history.Record) { r.Outcome = work.Unchanged }))},
		{Asks, see(work.Pull{}, nil, asked)},
		{Asks, see(open, nil, green, asked)},
		{Ready, see(open, nil, asked, green)},
		{Ready, see(open, nil, green, red)},
		{Merged, see(work.Pull{Number: 7, Merged: true}, nil, green)},
		{Closed, see(work.Pull{Number: 7}, nil, green)},
		{Closed, see(work.Pull{}, nil, red, run(func(r *history.Record) { r.Discarded = true }))},
	} {
		if c.got.State != c.want {
			t.Errorf("%+v is %s, want %s", c.got, c.got.State, c.want)
		}
	}
}

func TestDoubts(t *testing.T) {
	says := func(v work.Verdict) []work.Report {
		return []work.Report{{Work: work.Snapshot{Commit: "head"}, Facts: work.Facts{Verdict: v}}}
	}
	for name, c := range map[string]struct {
		got  Task
		want []Doubt
	}{
		"new tests":           {see(open, nil, drafted("head", work.TestsOnly)), nil},
		"a proved test edit":  {see(open, nil, drafted("head", work.Proved, work.WarnTestsChanged)), nil},
		"a verified push":     {see(open, says(work.Green), drafted("old", work.Proved)), nil},
		"a skipped test":      {see(open, nil, drafted("head", work.TestsOnly, work.WarnTestsChanged)), []Doubt{OnlyTests}},
		"tests mend the base": {see(open, nil, drafted("head", work.TestsOnly, work.WarnBaseRed)), []Doubt{OnlyTests}},
		"a test edit":         {see(open, nil, drafted("head", work.Unproved, work.WarnTestsChanged)), []Doubt{TestsEdited}},
		"a push":              {see(open, nil, drafted("old", work.Proved)), []Doubt{NotVerified}},
		"no record":           {see(open, nil), []Doubt{NotVerified}},
		"red by now":          {see(open, says(work.Red), drafted("head", work.Proved)), []Doubt{NotGreen}},
		"an earlier commit": {
			see(open, nil, drafted("old", work.Proved, work.WarnTestsGone), drafted("head", work.Proved)), []Doubt{TestsGone},
		},
	} {
		if !slices.Equal(c.got.Draft.Doubts, c.want) || (c.got.State == Doubtful) != (c.want != nil) {
			t.Errorf("%s is %s, with the doubts %v", name, c.got.State, c.got.Draft.Doubts)
		}
	}
}

func TestCostCoversTheRunsSinceTheLastDraftThatWasDealtWith(t *testing.T) {
	closed := drafted("closed", work.Proved)
	closed.Pull = 3
	unpriced, free := run(func(r *history.Record) { r.Usage = work.Usage{} }), drafted("head", work.Proved)
	free.Rechecked, free.Usage = true, work.Usage{}
	cost := see(open, nil, closed, unpriced, drafted("a", work.Proved), drafted("b", work.Proved), free).Cost
	if *cost.CostUSD != 2 || cost.Runs != 3 || cost.Unknown != 1 {
		t.Errorf("$%v for %+v", *cost.CostUSD, cost)
	}
}

package plan

import (
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

type record = history.Record

// status gives the task "t" a run for each record, whose work is still kept.
func status(pulls []work.Pull, records ...record) Status {
	s := Status{History: history.History{Slug: "t", Refs: map[string]string{}}, Pulls: pulls}
	for i, r := range records {
		r.Run, r.Time = strconv.Itoa(i+1), time.Unix(int64(i), 0)
		if r.Hash == "" {
			r.Hash = "now"
		}
		s.Refs[history.RecordRef("t", r.Run)] = "record"
		if r.Outcome != work.Unchanged && !r.Discarded {
			r.Ref, r.Commit = history.WorkRef("t", r.Run, "1"), "commit"+r.Run
			s.Refs[r.Ref] = r.Commit
		}
		if r.Rest != "" {
			s.Refs[r.Rest] = "rest"
		}
		s.Records = append(s.Records, r)
	}
	return s
}

var (
	red     = record{Facts: work.Facts{Outcome: work.Incomplete}}
	drafted = record{Pull: 7, Facts: work.Facts{Outcome: work.Completed}}
	open    = []work.Pull{{Number: 7, Open: true}}
	merged  = []work.Pull{{Number: 7, Merged: true}}
)

func TestOnlyWorkThatAPersonDealtWithIsStale(t *testing.T) {
	const refs = "refs/salvage/t/"
	rewound := record{Pull: 7, Rest: refs + "1-rest", Facts: work.Facts{Outcome: work.Salvaged}}
	for name, c := range map[string]struct {
		status Status
		want   []string
	}{
		"incomplete":             {status: status(nil, red, red)},
		"open":                   {status: status(open, red, drafted)},
		"of unknown fate":        {status: status(nil, drafted)},
		"merged":                 {status(merged, red, drafted), []string{refs + "1-1", refs + "records/1", refs + "2-1"}},
		"a later run":            {status(merged, drafted, red), []string{refs + "1-1"}},
		"what a rewind left out": {status(merged, rewound), []string{refs + "1-1"}},
		"another issue's work":   {status(merged, record{Issue: 3}, drafted), []string{refs + "2-1"}},
	} {
		if diff := cmp.Diff(c.want, c.status.Stale()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestABranchIsReplacedOnlyIfNothingWouldBeLost(t *testing.T) {
	for name, c := range map[string]struct {
		status Status
		head   string
		inUse  bool
	}{
		"no branch":               {status(nil), "", false},
		"an open draft's":         {status(open, drafted), "commit1", true},
		"Salvage's, with no pull": {status(nil, red), "commit1", false},
		"a person's":              {status(nil, red), "theirs", true},
		"a closed draft's":        {status([]work.Pull{{HeadSHA: "theirs"}}), "theirs", false},
		"pushed to after closing": {status([]work.Pull{{HeadSHA: "older"}}), "theirs", true},
	} {
		c.status.BranchHead = c.head
		if c.status.BranchHasWork() != c.inUse {
			t.Errorf("%s: BranchHasWork is %v", name, !c.inUse)
		}
	}
}

func TestUnfinishedWorkIsTheNewestThatNothingSuperseded(t *testing.T) {
	for want, s := range map[string]Status{
		"commit2": status(nil, red, red),
		"commit3": status(open, red, drafted, red),
		"":        status(nil, red, record{Facts: work.Facts{Outcome: work.Unchanged}}),
	} {
		if got, _ := s.Unfinished(); got.Commit != want {
			t.Errorf("got %q, want %q", got.Commit, want)
		}
	}
}

func TestARunNameIsUsedOnce(t *testing.T) {
	if s := status(nil, red); s.FreeRun("1") != "1.2" || s.FreeRun("11") != "11" {
		t.Errorf("got %s and %s", s.FreeRun("1"), s.FreeRun("11"))
	}
}

func TestADraftsWarningsAreCountedOnce(t *testing.T) {
	changed := func(detail string) work.Warning { return work.Warning{Kind: work.WarnTestsChanged, Detail: detail} }
	baseRed, ignored := work.Warning{Kind: work.WarnBaseRed}, work.Warning{Kind: work.WarnIgnoredFiles}
	in := func(commit string, w work.Warning) work.Warning { w.Commit = commit; return w }
	warned := func(pull int, warnings ...work.Warning) record {
		return record{Pull: pull, Facts: work.Facts{Warnings: warnings}}
	}
	inherited := in("commit2", changed("a_test.go"))
	s := status(open, warned(6, changed("in another draft")), warned(7, changed("a_test.go"), baseRed),
		warned(7, ignored, inherited), warned(7, changed("b_test.go"), inherited))
	for name, c := range map[string]struct{ got, want []work.Warning }{
		"the draft has each once": {
			s.DraftWarnings(),
			[]work.Warning{inherited, in("commit2", baseRed), in("commit3", ignored), in("commit4", changed("b_test.go"))},
		},
		"a report keeps what it cannot see afresh": {
			s.WarningsOf(s.Last(), []work.Warning{changed("both")}, true),
			[]work.Warning{changed("both"), in("commit3", ignored)},
		},
		"which without a base check includes the base": {
			s.WarningsOf(s.Last(), []work.Warning{changed("both")}, false),
			[]work.Warning{changed("both"), in("commit2", baseRed), in("commit3", ignored)},
		},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

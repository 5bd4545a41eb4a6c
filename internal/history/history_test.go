package history

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/work"
)

// The fixture is what users' repositories hold. It is never rewritten: a new format gets a new file.
func TestAFormat1RecordOpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/record-format-1.txt")
	if err != nil {
		t.Fatal(err)
	}
	record, err := ParseRecord(string(stored))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(stored), record.Message()); diff != "" {
		t.Errorf("something was lost:\n%s", diff)
	}
	if ref := RecordRef(record.Task, record.Run); ref != "refs/salvage/fix-parser-11200af0/records/1234-1" {
		t.Errorf("its ref would now be %s", ref)
	}
}

func TestANewerRecordIsRefused(t *testing.T) {
	if _, err := ParseRecord("Salvage record\n\n{\"format\": 2}"); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

// standing gives the task "t" a run for each record, whose work is still kept.
func standing(pulls []work.Pull, records ...Record) Standing {
	s := Standing{History: History{Slug: "t", Refs: map[string]string{}}, Pulls: pulls}
	for i, r := range records {
		r.Run, r.Time = strconv.Itoa(i+1), time.Unix(int64(i), 0)
		if r.Hash == "" {
			r.Hash = "now"
		}
		if s.Refs[RecordRef("t", r.Run)] = "record"; r.Outcome != work.Unchanged && !r.Discarded {
			r.Ref, r.Commit = WorkRef("t", r.Run, "1"), "commit"+r.Run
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
	red     = Record{Outcome: work.Incomplete}
	drafted = Record{Outcome: work.Completed, Pull: 7}
	open    = []work.Pull{{Number: 7, Open: true}}
	merged  = []work.Pull{{Number: 7, Merged: true}}
)

func TestNotDue(t *testing.T) {
	for name, c := range map[string]struct {
		standing Standing
		status   string
		want     string
	}{
		"new":                        {standing: standing(nil)},
		"done":                       {standing(nil), "done", "status is done"},
		"open, though reworded":      {standing(open, Record{Pull: 7, Hash: "before"}), "", "is open"},
		"merged":                     {standing(merged, drafted), "", "was merged;"},
		"closed":                     {standing([]work.Pull{{Number: 7}}, drafted), "", "was closed;"},
		"dealt with long ago":        {standing(nil, drafted), "", "merged or closed"},
		"merged, then reworded":      {standing: standing(merged, Record{Pull: 7, Hash: "before"})},
		"unchanged":                  {standing(nil, Record{Outcome: work.Unchanged}), "", "nothing to change"},
		"discarded":                  {standing(nil, Record{Discarded: true}), "", "discarded"},
		"one run used":               {standing: standing(nil, red)},
		"all runs used":              {standing(nil, red, red), "", "max_runs"},
		"runs on an older text":      {standing: standing(nil, Record{Hash: "before"}, Record{Hash: "before"}, red)},
		"an outage is no run":        {standing: standing(nil, red, Record{Ending: work.ProviderError})},
		"a branch that has no draft": {standing: standing(nil, Record{Outcome: work.Completed, Branch: "salvage/t"})},
	} {
		got := c.standing.NotDue(work.Task{Name: "t", Hash: "now", Status: c.status, Policy: work.Policy{MaxRuns: 2}})
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyWorkThatAPersonDealtWithIsStale(t *testing.T) {
	const refs = "refs/salvage/t/"
	rewound := Record{Outcome: work.Salvaged, Pull: 7, Rest: refs + "1-rest"}
	for name, c := range map[string]struct {
		standing Standing
		want     []string
	}{
		"incomplete":             {standing: standing(nil, red, red)},
		"open":                   {standing: standing(open, red, drafted)},
		"of unknown fate":        {standing: standing(nil, drafted)},
		"merged":                 {standing(merged, red, drafted), []string{refs + "1-1", refs + "records/1", refs + "2-1"}},
		"a later run":            {standing(merged, drafted, red), []string{refs + "1-1"}},
		"what a rewind left out": {standing(merged, rewound), []string{refs + "1-1"}},
		"another issue's work":   {standing(merged, Record{Issue: 3}, drafted), []string{refs + "2-1"}},
	} {
		if diff := cmp.Diff(c.want, c.standing.Stale()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestABranchIsReplacedOnlyIfNothingWouldBeLost(t *testing.T) {
	for name, c := range map[string]struct {
		standing Standing
		head     string
		inUse    bool
	}{
		"no branch":               {standing(nil), "", false},
		"an open draft's":         {standing(open, drafted), "commit1", true},
		"Salvage's, with no pull": {standing(nil, red), "commit1", false},
		"a person's":              {standing(nil, red), "theirs", true},
		"a closed draft's":        {standing([]work.Pull{{HeadSHA: "theirs"}}), "theirs", false},
		"pushed to after closing": {standing([]work.Pull{{HeadSHA: "older"}}), "theirs", true},
	} {
		if c.standing.BranchHead = c.head; c.standing.InUse() != c.inUse {
			t.Errorf("%s: InUse is %v", name, !c.inUse)
		}
	}
}

func TestUnfinishedWorkIsTheNewestThatNothingSuperseded(t *testing.T) {
	for want, s := range map[string]Standing{
		"commit2": standing(nil, red, red),
		"commit3": standing(open, red, drafted, red),
		"":        standing(nil, red, Record{Outcome: work.Unchanged}),
	} {
		if got, _ := s.Unfinished(); got.Commit != want {
			t.Errorf("got %q, want %q", got.Commit, want)
		}
	}
}

func TestARunNameIsUsedOnce(t *testing.T) {
	if s := standing(nil, red); s.FreeRun("1") != "1.2" || s.FreeRun("11") != "11" {
		t.Errorf("got %s and %s", s.FreeRun("1"), s.FreeRun("11"))
	}
}

package plan

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

const oneDay = 24 * time.Hour

func onDay(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }

// ranOn returns the record of a run that cost some dollars, or an unknown sum for 0, and that added to a draft or none.
func ranOn(day, pull int, dollars float64) history.Record {
	r := history.Record{Time: onDay(day), Pull: pull, Hash: "text"}
	r.Outcome, r.Ending = work.Incomplete, work.Finished
	if pull != 0 {
		r.Outcome = work.Completed
	}
	if dollars != 0 {
		r.Usage.CostUSD = &dollars
	}
	return r
}

func TestEveryMakesATaskDueOnceItsLastRunWasDealtWith(t *testing.T) {
	task := work.Task{Hash: "text", Every: 7 * oneDay, Policy: work.Policy{MaxRuns: 2}}
	merged := []work.Pull{{Number: 1, Merged: true, ClosedAt: onDay(10)}}
	drafted, asked, pruned := ranOn(1, 1, 1), ranOn(1, 0, 1), ranOn(1, 1, 1)
	asked.Question, pruned.Drafts = "Which?", []history.Draft{{Closed: onDay(50), Merged: true}}
	type runs = []history.Record
	for name, c := range map[string]struct {
		runs  runs
		pulls []work.Pull
		today int
		want  SkipReason
	}{
		"an open draft":             {runs{drafted}, []work.Pull{{Number: 1, Open: true}}, 99, DraftOpen},
		"a question":                {runs{asked}, nil, 99, AwaitsAnswer},
		"six days after the merge":  {runs{drafted}, merged, 16, DraftMerged},
		"seven days after":          {runs{drafted}, merged, 17, Due},
		"a merge that was pruned":   {runs{pruned}, nil, 56, DraftGone},
		"one failure the next time": {runs{drafted, ranOn(17, 0, 1)}, merged, 18, Due},
		"two failures":              {runs{drafted, ranOn(17, 0, 1), ranOn(18, 0, 1)}, merged, 19, RunsUsed},
		"a week after those":        {runs{drafted, ranOn(17, 0, 1), ranOn(18, 0, 1)}, merged, 25, Due},
	} {
		s := Status{History: history.History{Records: c.runs, Now: onDay(c.today)}, Pulls: c.pulls}
		if skip := NotDue(task, s); skip.Reason != c.want {
			t.Errorf("%s: the reason is %q, want %q", name, skip.Reason, c.want)
		}
	}
}

func TestADraftCostsItsRunsItsRoundsAndWhatLedUpToIt(t *testing.T) {
	round := ranOn(4, 0, 8)
	round.Round.Points = []work.Point{{Source: work.FromComment}}
	s := Status{
		History: history.History{Now: onDay(20), Records: []history.Record{
			ranOn(1, 0, 1), ranOn(2, 1, 2), ranOn(3, 1, 4), round,
		}},
		Pulls: []work.Pull{{Number: 1, Merged: true, ClosedAt: onDay(5)}},
	}
	want := []history.Draft{{Opened: onDay(2), Closed: onDay(5), Merged: true, CostUSD: new(15.0)}}
	if diff := cmp.Diff(want, s.Drafts()); diff != "" {
		t.Fatal(diff)
	}

	// Pruning leaves the draft's last run, and the round after it. Then comes a draft with a run of unknown cost.
	s.Records[2].Drafts = want
	s.Records, s.Pulls = append(s.Records[2:], ranOn(10, 0, 0), ranOn(11, 2, 1)), nil
	want = append(want, history.Draft{Opened: onDay(11)})
	if diff := cmp.Diff(want, s.Drafts()); diff != "" {
		t.Error(diff)
	}
	s.Now = onDay(99)
	if diff := cmp.Diff(want[1:], s.Drafts()); diff != "" {
		t.Error(diff)
	}
}

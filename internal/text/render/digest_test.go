package render

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

// morning has a task in most states.
func morning() overview.Overview {
	number := 30
	task := func(state overview.State, name string, dollars float64, proof work.ProofKind, lines int) overview.Task {
		number++
		t := overview.Task{Task: work.Task{Name: name, Policy: work.Policy{MaxRuns: 2}}, State: state, Swept: true}
		if dollars > 0 {
			t.Cost, t.Conversation = work.CostOf(work.Usage{CostUSD: &dollars}, false), number
		}
		if proof != "" {
			t.Draft = &overview.Draft{
				Number: number, URL: fmt.Sprint(repoURL, "/pull/", number), Target: "main", Root: "main", Verdict: work.Green,
				Complete: true, Proofs: []work.ProofKind{proof}, Changes: []work.Change{{Added: lines, Deleted: lines / 5}},
			}
		}
		return t
	}
	asks := task(overview.Asks, "cache", 0.31, "", 0)
	asks.Question = "Should entries expire by age, or only when the cache is full?"
	upper := task(overview.Ready, "csv-export", 1.10, work.Proved, 120)
	upper.Draft.Parent, upper.Draft.Target = "parser", "salvage/parser"
	partial := task(overview.Ready, "retry", 2.45, work.Untested, 31)
	partial.Draft.Complete, partial.Draft.Warnings = false, []work.Warning{{Kind: work.WarnFlaky}}
	clash := task(overview.Conflicting, "timeouts", 0.88, work.Proved, 18)
	clash.Draft.Conflict = overview.Conflict{Paths: []string{"CHANGELOG.md"}, With: []string{"retry"}}
	skips := task(overview.Doubtful, "flaky-login", 0.40, work.TestsOnly, 1)
	skips.Draft.Doubts = []overview.Doubt{overview.OnlyTests}
	skips.Draft.Warnings = []work.Warning{{Kind: work.WarnTestsChanged}}
	red := task(overview.Incomplete, "upgrade-orm", 3.02, "", 0)
	red.Last = history.Record{
		Commit: workSHA,
		Facts:  work.Facts{Reason: "The agent stalled (no progress for 20m), and a gate failed."},
	}
	red.Kept = red.Last
	waits := task(overview.Waiting, "migrations", 0, "", 0)
	waits.Skip = plan.Skip{Reason: plan.NeedPending, Needs: []string{"upgrade-orm"}}
	month := overview.Tally{Opened: 14, Merged: 9, Priced: 9, CostUSD: 15.3}
	return overview.Overview{Tally: month, Tasks: []overview.Task{
		asks, task(overview.Ready, "parser", 1.92, work.Proved, 64), upper, partial, clash, skips, red, waits,
		task(overview.Merged, "typos", 0, "", 0), task(overview.Closed, "rename-api", 0, "", 0),
	}}
}

func TestGoldenDigestInTheManual(t *testing.T) {
	const file, start, end = "../../../docs/reviewing.md", "<!-- digest -->\n", "\n<!-- /digest -->"
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	want := ""
	for line := range strings.Lines(Digest(morning(), site)) {
		want += strings.TrimRight("> "+line, " \n") + "\n"
	}
	before, rest, _ := strings.Cut(string(text), start)
	shown, after, _ := strings.Cut(rest, end)
	if *update {
		if err := os.WriteFile(file, []byte(before+start+want+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(shown, want); diff != "" {
		t.Errorf("the manual's digest is out of date; run with -update:\n%s", diff)
	}
}

func TestAnUnknownCostOfAMergedDraftIsNeverZero(t *testing.T) {
	for tally, want := range map[overview.Tally]string{
		{Opened: 1}:                        "1 draft opened, 0 merged.",
		{Merged: 2}:                        "2 merged. The cost of a merged one is unknown.",
		{Merged: 3, Priced: 2, CostUSD: 3}: "cost an estimated $1.50, leaving out 1 whose cost is unknown.",
	} {
		o := morning()
		before := Digest(o, site) + DigestFooter(site)
		o.Tally = tally
		got := Digest(o, site)
		if !strings.HasSuffix(strings.TrimSpace(got), want) || DigestNews(got) != DigestNews(before) {
			t.Errorf("%+v is news, or does not end in %q:\n%s", tally, want, got)
		}
	}
}

func filledMorning(next func() string) overview.Overview {
	o := morning()
	o.Untried = next()
	for i := range o.Tasks {
		t := &o.Tasks[i]
		t.Name, t.Title, t.Question, t.Last.Reason = next(), "t"+next(), OneLine(next()), next()
		t.Skip.Needs, t.Unrecorded = []string{next()}, next()
		if t.Draft != nil {
			t.Draft.Conflict.Paths = []string{next()}
		}
	}
	return o
}

func TestUntrustedTextStaysTextInTheDigest(t *testing.T) {
	want, _ := parse(Digest(filledMorning(func() string { return "y" }), site))
	rapid.Check(t, func(t *rapid.T) {
		document := Digest(filledMorning(func() string { return awkward.Draw(t, "a") + "y" + awkward.Draw(t, "b") }), site)
		got, prose := parse(document)
		if diff := cmp.Diff(want, got); diff != "" || acts.MatchString(prose) {
			t.Fatalf("it acts on %q, or changed:\n%s\n%s", acts.FindString(prose), diff, document)
		}
	})
}

func TestALargeDigestFitsAndSaysWhatItLeftOut(t *testing.T) {
	slow.Test(t)
	var o overview.Overview
	for range 60 {
		o.Tasks = append(o.Tasks, filledMorning(func() string { return strings.Repeat("<", 150) }).Tasks...)
	}
	got := Digest(o, site)
	notes := strings.Count(got, "left out for room")
	if len(got) > bodyLimit || !strings.Contains(got, "120 ready, 180 look closely") || notes != 5 {
		t.Errorf("%d bytes, with %d notes on what is left out", len(got), notes)
	}
	if strings.Contains(DigestForTerminal(o, site), "left out") {
		t.Error("a terminal has room for all")
	}
}

func TestStatusLeadsWithFourWordsAndEndsInWhatToType(t *testing.T) {
	want := `ready         parser       Completed and green.
                           ` + repoURL + `/pull/38 · 1 file, +64 -12 · proved · $1.92
`
	got := Statuses(morning(), work.RunLinks{MergeFlags: "--verify make"}, false)
	for _, part := range []string{
		want, "\nlook closely  retry        Green (may be partial).\n", "\nasks          cache ", "| Should entries expire",
		"\nfailed        upgrade-orm ", "\nwaiting       migrations ", "\nmerged        typos\n", "took 7 runs: $10.08.",
		"\nNext:\n  salvage continue cache 'YOUR ANSWER'\n  salvage merge parser csv-export --verify make\n",
		"  salvage show retry\n",
	} {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in:\n%s", part, got)
		}
	}
}

package policy

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"salvage/internal/work"
)

func finds(j work.Judgement) turn {
	return turn{change: func(e *Event) { e.Opinion = &work.Opinion{Judgement: j} }}
}

var (
	allMet     = finds(work.Judgement{Requirements: []work.Requirement{{Met: true}}, Findings: []work.Finding{{}}})
	oneUnmet   = finds(work.Judgement{Requirements: []work.Requirement{{Met: true}, {}}})
	blocks     = finds(work.Judgement{Findings: []work.Finding{{Blocking: true}}})
	unreadable = turn{change: func(e *Event) { e.Unreadable = "it is not JSON" }}
)

func judging() TaskInput {
	in := defaults()
	in.Judge = true
	return in
}

func TestTheJudge(t *testing.T) {
	const judged = "code, verify green, judge, "
	green := turn{tree: "green"}
	playAll(t, judging(), map[string]example{
		"all met": {turns: []turn{green, allMet}, want: judged + "completed green'"},
		"red work": {
			turns: []turn{{tree: "red"}, {tree: "red-2"}}, want: "code, verify red, repair, verify red-2, incomplete red-2",
		},
		"mended, whatever repair_attempts says": {
			brief: func(_ *TaskInput, p *work.Policy) { p.Repairs = 0 },
			turns: []turn{green, blocks, {tree: "green-2"}, allMet},
			want:  judged + "amend, verify green-2, judge, completed green-2'",
			check: func(r Summary) bool { return r.Repairs == 1 && r.Rewound == nil },
		},
		"a repair that only answers": {
			turns: []turn{green, oneUnmet, green, allMet}, want: judged + "amend, judge, completed green'",
		},
		"still open": {
			turns: []turn{green, oneUnmet, green, blocks}, want: judged + "amend, judge, salvaged green'",
		},
		"a red repair": {
			turns: []turn{green, oneUnmet, {tree: "red"}}, want: judged + "amend, verify red, salvaged green'",
		},
		"a repair that stalls": {
			turns: []turn{green, oneUnmet, stalls("green-2")}, want: judged + "amend, salvaged green'",
		},
		"no second look": {
			turns: []turn{green, oneUnmet, {tree: "green-2"}, unreadable, unreadable},
			want:  judged + "amend, verify green-2, judge, judge, salvaged green-2'",
			check: func(r Summary) bool { return r.Judgement.OpenPoints() == 1 },
		},
		"unreadable twice": {
			turns: []turn{green, unreadable, unreadable}, want: judged + "judge, completed green",
			check: func(r Summary) bool { return r.WhyUnjudged.Detail == "it is not JSON" },
		},
		"unreadable, on a draft with an open point": {
			brief: func(in *TaskInput, _ *work.Policy) { in.Earlier.Judgement.Requirements = []work.Requirement{{}} },
			turns: []turn{green, unreadable, unreadable}, want: judged + "judge, salvaged green",
			check: func(r Summary) bool { return r.Judgement.OpenPoints() == 1 },
		},
		"an outage": {
			brief: func(in *TaskInput, p *work.Policy) { in.MaxWait, p.Resumes = time.Hour, 1 },
			turns: []turn{green, fails(work.Outage, 0, ""), allMet}, want: judged + "wait 5s, judge, completed green'",
		},
		"the budget is spent": {
			brief: func(in *TaskInput, _ *work.Policy) { in.Task.Limits.MaxTokens = 10 },
			turns: []turn{green.with(func(r *work.AgentRun) { r.Usage.Tokens = new(int64(10)) })},
			want:  "code, verify green, completed green",
			check: func(r Summary) bool { return r.WhyUnjudged.Reason == BudgetSpent },
		},
		"the judge spends it": {
			brief: func(in *TaskInput, _ *work.Policy) { in.Task.Limits.MaxTokens = 10 },
			turns: []turn{green, {change: func(e *Event) { oneUnmet.change(e); e.Run.Usage.Tokens = new(int64(10)) }}},
			want:  judged + "salvaged green'", check: func(r Summary) bool { return *r.Usage.Tokens == 10 },
		},
		"it raises no interrupted work": {turns: []turn{stalls("green"), allMet}, want: judged + "salvaged green'"},
		"after the review": {
			brief: func(_ *TaskInput, p *work.Policy) { p.ReviewPrompt = "Review" },
			turns: []turn{green, {tree: "green-2"}, allMet},
			want:  "code, verify green, review, verify green-2, judge, completed green-2'",
		},
	})
}

func TestChecksThatNeedNoModel(t *testing.T) {
	outside := turn{tree: "green-outside-paths"}
	playAll(t, defaults(), map[string]example{
		"boxes left": {
			turns: []turn{{tree: "green-boxes-left"}}, want: "code, verify green-boxes-left, salvaged green-boxes-left",
		},
		"outside, and taken back": {
			turns: []turn{outside, {tree: "green"}},
			want:  "code, verify green-outside-paths, amend, verify green, completed green",
		},
		"outside for good": {
			turns: []turn{outside, outside}, want: "code, verify green-outside-paths, amend, salvaged green-outside-paths",
		},
	})
}

func partsDone(done int) func(Summary) bool {
	return func(r Summary) bool { return r.Parts == work.Parts{Done: done, Total: 3} }
}

func TestPlans(t *testing.T) {
	const two = "code, verify green-1, part 2, verify green-2, part 3, "
	part := func(tree string) turn { return turn{tree: tree, change: done} }
	first, second := part("green-1"), part("green-2")
	in := defaults()
	in.StartPlan(3, []int{1, 2, 3}, 0)
	playAll(t, in, map[string]example{
		"three parts": {
			turns: []turn{first, second, part("green-3")}, want: two + "verify green-3, completed green-3", check: partsDone(3),
		},
		"the third stays red": {
			turns: []turn{first, second, part("red"), part("red-2")},
			want:  two + "verify red, repair, verify red-2, salvaged green-2 part-failed",
			check: func(r Summary) bool { return partsDone(2)(r) && r.Rewound.Commit == "red-2" },
		},
		"another attempt begins with the part before": {
			brief: func(_ *TaskInput, p *work.Policy) { p.MaxAttempts, p.Repairs = 2, 0 },
			turns: []turn{first, second, part("red"), part("green-3")},
			want:  two + "verify red, restore green-2, code, verify green-3, completed green-3",
			check: func(r Summary) bool { return r.Attempts == 2 },
		},
		"the second is blocked": {
			turns: []turn{first, {tree: "green-1", ending: work.Blocked}},
			want:  "code, verify green-1, part 2, verify green-1, salvaged green-1", check: partsDone(1),
		},
		"the second is blocked halfway": {
			turns: []turn{first, {tree: "green-2", ending: work.Blocked}},
			want:  "code, verify green-1, part 2, verify green-2, salvaged green-1 part-failed",
			check: func(r Summary) bool { return partsDone(1)(r) && r.Rewound.Commit == "green-2" },
		},
		"the second does and says nothing": {
			turns: []turn{first, {tree: "green-1"}},
			want:  "code, verify green-1, part 2, verify green-1, salvaged green-1", check: partsDone(1),
		},
		"the first needs no change": {
			turns: []turn{part(""), second, part("green-3")},
			want:  "code, part 2, verify green-2, part 3, verify green-3, completed green-3", check: partsDone(3),
		},
		"the first stays red": {
			turns: []turn{part("red"), part("red")}, want: "code, verify red, repair, verify red, incomplete red",
			check: partsDone(0),
		},
		"only the third is left": {
			brief: func(in *TaskInput, _ *work.Policy) { in.StartPlan(3, []int{2, 3}, 2) },
			turns: []turn{part("green-3")}, want: "code, verify green-3, completed green-3", check: partsDone(3),
		},
	})
}

// script is what the agent does on its starts in each step, whether or not there is a judge.
type script map[work.Step][]turn

func drawScript(t *rapid.T) script {
	works := rapid.Custom(func(t *rapid.T) turn {
		return turn{
			tree:   oneOf(t, "tree", "green", "green-2", "green-3", "red", "green-outside-paths", "same", ""),
			ending: oneOf(t, "ending", work.Finished, work.Finished, work.Finished, work.Stalled, work.Blocked),
			change: oneOf(t, "declares", done, done, nil), checkpoints: oneOf(t, "checkpoints", nil, []string{"green-early"}),
		}
	})
	reports := rapid.SampledFrom([]turn{allMet, oneUnmet, blocks, unreadable})
	all := script{work.StepJudge: rapid.SliceOfN(reports, 4, 4).Draw(t, "reports")}
	for _, step := range []work.Step{work.StepCode, work.StepRepair, work.StepReview, work.StepAmend} {
		all[step] = rapid.SliceOfN(works, 3, 3).Draw(t, string(step))
	}
	return all
}

func (all script) play(t *rapid.T, in TaskInput) (told string, r Summary, starts map[work.Step]int) {
	starts = map[work.Step]int{}
	told, s := play(t, in, func(step work.Step) turn {
		starts[step]++
		return all[step][(starts[step]-1)%len(all[step])]
	}, nil)
	return told, Report(s), starts
}

func TestAJudgeOnlyLowersAndItsRoundsEnd(t *testing.T) {
	defer func(checks string) { _ = flag.Set("rapid.checks", checks) }(flag.Lookup("rapid.checks").Value.String())
	_ = flag.Set("rapid.checks", "1000")
	rank := map[work.Outcome]int{work.Salvaged: 1, work.Completed: 2}
	reached := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		in, all := defaults(), drawScript(t)
		in.Task.Policy.MaxAttempts, in.Task.Policy.Resumes = oneOf(t, "attempts", 1, 2), oneOf(t, "resumes", 0, 1)
		in.Task.Policy.ReviewPrompt = oneOf(t, "review", "", "Review")
		in.StartPlan(3, oneOf(t, "open parts", nil, nil, []int{1, 2, 3}), 0)
		_, alone, _ := all.play(t, in)
		in.Judge = true
		told, r, starts := all.play(t, in)
		verified := strings.Contains(told, "verify "+r.Work.Tree+",") && gates(r.Work.Tree).Verdict.Drafts()
		for what, holds := range map[string]bool{
			"the judge raised the outcome":           rank[r.Outcome] <= rank[alone.Outcome],
			"the judge cost the work its draft":      r.Outcome.Delivered() == alone.Outcome.Delivered(),
			"there were too many rounds":             starts[work.StepJudge] <= 2*mostAsks && starts[work.StepAmend] <= 1,
			"the gates did not pass what is drafted": !r.Outcome.Delivered() || verified && r.Evidence.Commit == r.Work.Commit,
			"open points are completed": r.Outcome != work.Completed ||
				r.Judgement.OpenPoints() == 0 && !r.Parts.Left(),
			"green work passed in silence": r.Verdict != work.Green || r.Judgement.Given() || r.WhyUnjudged != Stop{},
		} {
			if !holds {
				t.Fatalf("%s: %s; alone it was %s", what, told, alone.Outcome)
			}
		}
		reached[fmt.Sprint(alone.Outcome, r.Outcome, starts[work.StepAmend])] = true
	})
	for _, want := range []string{
		"completedcompleted0", "completedcompleted1", "completedsalvaged1", "salvagedsalvaged1",
	} {
		if !reached[want] && !t.Failed() {
			t.Errorf("no run came to %s", want)
		}
	}
}

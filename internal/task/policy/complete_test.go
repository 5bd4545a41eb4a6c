package policy

import (
	"slices"
	"testing"

	"salvage/internal/work"
)

func asks(question string) func(*Event) { return func(e *Event) { e.Run.Question = question } }

func TestCompletedMeansThatEveryStepEndedWell(t *testing.T) {
	review := func(_ *TaskInput, p *work.Policy) { p.ReviewPrompt = "Review" }
	examples := map[string]example{
		"a review's objection opens the verdict": {
			brief: review,
			turns: []turn{{tree: "green"}, {ending: work.Blocked, tree: "green", change: asks("It is a stub")}},
			want:  "code, verify green, review, salvaged green",
			check: func(r Summary) bool { return r.Question == "It is a stub" && r.AskedBy == work.StepReview },
		},
		"also if it has changed the work": {
			brief: review,
			turns: []turn{{tree: "green"}, {ending: work.Blocked, tree: "green-2", change: asks("Half of it is")}},
			want:  "code, verify green, review, verify green-2, salvaged green-2",
		},
		"or has broken it": {
			brief: review,
			turns: []turn{{tree: "green"}, {ending: work.Blocked, tree: "red", change: asks("This test shows it")}},
			want:  "code, verify green, review, verify red, salvaged green",
		},
		"a repair that gets to green and asks": {
			turns: []turn{{tree: "red"}, {ending: work.Blocked, tree: "green", change: asks("May the test go?")}},
			want:  "code, verify red, repair, verify green, salvaged green",
			check: func(r Summary) bool { return r.Question == "May the test go?" },
		},
		"a review that ends well does not make up for a repair that did not": {
			brief: review, turns: []turn{{tree: "red"}, {ending: work.Failed, tree: "green"}, {tree: "green-2"}},
			want: "code, verify red, repair, verify green, review, verify green-2, salvaged green-2",
		},
		"a repair that only waited for its provider": {
			brief: func(in *TaskInput, p *work.Policy) { in.MaxWait, p.Resumes = 1<<60, 1 },
			turns: []turn{{tree: "red"}, {ending: work.ProviderError, tree: "red-2", change: func(e *Event) {
				e.Run.Fault = &work.ProviderFault{Kind: work.Outage}
			}}, {tree: "green"}},
			want: "code, verify red, repair, wait 5s, repair 1, verify green, completed green",
		},
	}
	for _, ending := range []work.Ending{
		work.Failed, work.Stalled, work.Looping, work.Truncated, work.Ceiling, work.OverBudget, work.ProviderError,
	} {
		examples["the work goes on without a review that ended "+string(ending)] = example{
			brief: review, turns: []turn{{tree: "green"}, {ending: ending, tree: "green-less"}},
			want:  "code, verify green, review, completed green",
			check: func(r Summary) bool { return slices.Contains(r.Preserved, "1-review") && r.Rewound == nil },
		}
		examples["a repair that got to green and ended "+string(ending)] = example{
			turns: []turn{{tree: "red", change: done}, {ending: ending, tree: "green"}},
			want:  "code, verify red, repair, verify green, salvaged green",
			check: func(r Summary) bool {
				return !r.Complete && *r.Unfinished == work.UnfinishedStep{Step: work.StepRepair, Ending: ending}
			},
		}
	}
	playAll(t, defaults(), examples)
}

func TestEachStepReadsTheOutputsOfEarlierOnes(t *testing.T) {
	in := defaults()
	in.Task.Policy.PlanPrompt, in.Task.Policy.TestsPrompt, in.Task.Policy.ReviewPrompt = "Plan", "Test", "Review"
	turns := map[work.Step]turn{
		work.StepPlan:   {change: func(e *Event) { e.Output, e.Run.FinalMessage = "the plan", "I wrote it down" }},
		work.StepTests:  {tree: "red", change: func(e *Event) { e.Run.FinalMessage = "two tests" }},
		work.StepCode:   {tree: "red-2", change: func(e *Event) { e.Run.FinalMessage = "coded" }},
		work.StepRepair: {tree: "green", change: func(e *Event) { e.Run.FinalMessage = "repaired" }},
		work.StepReview: {tree: "green"},
	}
	var events []Event
	play(t, in, func(step work.Step) turn { return turns[step] }, func(e *Event) { events = append(events, *e) })

	plan, tests := Output{work.StepPlan, "the plan"}, Output{work.StepTests, "two tests"}
	want := map[work.Step][]Output{
		work.StepPlan:   nil,
		work.StepTests:  {plan},
		work.StepCode:   {plan, tests},
		work.StepRepair: {plan, tests, {work.StepCode, "coded"}},
		work.StepReview: {plan, tests, {work.StepCode, "repaired"}},
	}
	s := Begin(in, dusk)
	for _, e := range events {
		if step := e.Action.Step; e.Kind == AgentStarted {
			if got := s.OutputsFor(e.Action); !slices.Equal(got, want[step]) {
				t.Errorf("the %s step reads %q, want %q", step, got, want[step])
			}
			delete(want, step)
		}
		s = Apply(s, e)
	}
	if len(want) > 0 {
		t.Errorf("these steps never ran: %v", want)
	}
}

func TestAConflictWithNoMarkersTakesAnAgentsWord(t *testing.T) {
	in := defaults()
	conflicts := work.Conflicts{Conflicting: []string{"logo.png"}, Unmarked: []string{"logo.png"}}
	in.StartFromMerge("merge", TargetMerge{Tip: "tip", Conflicts: conflicts, Update: &Update{Complete: true}})
	for name, c := range map[string]struct {
		turns   []turn
		decided bool
	}{
		"it does nothing":             {[]turn{{tree: "red"}, {tree: "red"}}, false},
		"it declares, and crashes":    {[]turn{{tree: "slow", ending: work.Failed, change: done}}, false},
		"it declares":                 {[]turn{{tree: "slow", change: done}}, true},
		"its repair declares":         {[]turn{{tree: "red"}, {tree: "red-2", change: done}}, true},
		"a repair keeps the decision": {[]turn{{tree: "red", change: done}, {tree: "red-2", ending: work.Failed}}, true},
	} {
		t.Run(name, func(t *testing.T) {
			_, s := play(t, in, func(work.Step) turn {
				defer func() { c.turns = c.turns[1:] }()
				return c.turns[0]
			}, nil)
			if got := Report(s).Conflicts; got.Decided != c.decided || !got.Any() {
				t.Errorf("the record would have %+v", got)
			}
		})
	}

	t.Run("the target's side is all that git has left", func(t *testing.T) {
		_, s := play(t, in, func(work.Step) turn { return turn{} }, nil)
		if r := Report(s); r.Outcome != work.Incomplete || r.Verdict != work.Void {
			t.Errorf("it is %s and %s", r.Outcome, r.Verdict)
		}
	})
}

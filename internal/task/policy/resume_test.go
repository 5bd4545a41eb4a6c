package policy

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"salvage/internal/work"
)

func resuming() TaskInput {
	b := defaults()
	b.Task.Policy.Resumes, b.Task.Policy.Repairs, b.MaxWait = 3, 0, time.Hour
	return b
}

func stalls(tree string, checkpoints ...string) turn {
	return turn{ending: work.Stalled, tree: tree, checkpoints: checkpoints}
}

// with gives a turn whose account of itself is changed.
func (t turn) with(change func(*work.AgentRun)) turn {
	t.change = func(e *Event) { change(e.Run) }
	return t
}

func (t turn) takes(d time.Duration) turn {
	t.change = func(e *Event) { e.Time = dusk.Add(d) }
	return t
}

func TestResume(t *testing.T) {
	talks := func(r *work.AgentRun) { r.Conversation = "talk" }
	repairs := func(_ *TaskInput, p *work.Policy) { p.Repairs = 1 }
	budget := func(b *TaskInput, _ *work.Policy) { b.Task.Limits.MaxTokens = 100 }
	playAll(t, resuming(), map[string]example{
		"half a change is not verified, though green": {
			turns: []turn{stalls("green").with(talks), {tree: "green-2"}},
			want:  "code, code 1 talk, verify green-2, completed green-2",
			check: func(a Summary) bool { return a.Attempts == 1 && a.Resumes == 1 && a.Ending == work.Finished },
		},
		"a loop gets a new conversation": {
			turns: []turn{turn{ending: work.Looping}.with(talks), {tree: "green"}},
			want:  "code, code 1, verify green, completed green",
		},
		"a resume that changes nothing is the last": {
			turns: []turn{stalls("green"), stalls("green")}, want: "code, code 1, verify green, salvaged green",
			check: func(a Summary) bool { return len(a.Preserved) == 1 && a.Rewound == nil },
		},
		"resumes run out": {
			turns: []turn{stalls("red"), {ending: work.Failed, tree: "red-2"}, stalls("red-3"), stalls("green")},
			want:  "code, code 1, code 2, code 3, verify green, salvaged green",
		},
		"each attempt has its own": {
			brief: func(_ *TaskInput, p *work.Policy) { p.Resumes, p.MaxAttempts = 1, 2 },
			turns: []turn{stalls("red"), stalls("red"), stalls("red-2"), {tree: "green"}},
			want:  "code, code 1, verify red, restore base, code, code 1, verify green, completed green",
		},
		"not after the task was declared done": {
			turns: []turn{{ending: work.Stalled, tree: "green", change: done}}, want: "code, verify green, salvaged green",
		},
		"nor under another on_timeout": {
			brief: onTimeout(work.Defer, 1), turns: []turn{stalls("green")}, want: "code, incomplete green policy-defers",
		},
		"nor past the CLI's own cap": {
			turns: []turn{turn{ending: work.Failed, tree: "green"}.with(func(r *work.AgentRun) { r.Capped = true })},
			want:  "code, verify green, salvaged green",
		},
		"nor past the step's timeout": {
			brief: func(b *TaskInput, _ *work.Policy) { b.Task.Limits.Timeout = time.Hour },
			turns: []turn{stalls("red").takes(40 * time.Minute), stalls("green").takes(time.Hour)},
			want:  "code, code 1, verify green, salvaged green",
		},
		"nor with unknown usage under a budget": {
			brief: budget, turns: []turn{stalls("green")}, want: "code, verify green, salvaged green",
		},
		"but with known usage": {
			brief: budget, want: "code, code 1, verify green, completed green",
			turns: []turn{stalls("red").with(func(r *work.AgentRun) { r.Usage.Tokens = new(int64(9)) }), {tree: "green"}},
		},
		"nor from work that is not saved": {
			turns: []turn{stalls("green")}, world: on(Preserved, func(e *Event) { e.Saved, e.Ref = false, "" }),
			want: "code, verify green, salvaged green",
		},
		"an interrupted repair is not resumed": {
			brief: repairs, turns: []turn{{tree: "red"}, stalls("red-2")},
			want: "code, verify red, repair, verify red-2, incomplete red-2",
		},
		"earlier trees come before any checkpoint": {
			turns: []turn{stalls("green"), stalls("red", "green-2"), {tree: "red-2"}},
			want:  "code, code 1, code 2, verify red-2, restore red, verify red, restore green, verify green, salvaged green",
			check: func(a Summary) bool { return a.Rewound.Commit == "red-2" && a.FellBack },
		},
		"and each run has its own rewinds": {
			brief: func(_ *TaskInput, p *work.Policy) { p.Rewind = 1 },
			turns: []turn{stalls("red-small", "green-small"), {tree: "red", checkpoints: []string{"red-2"}}},
			want: "code, code 1, verify red, restore red-small, verify red-small, restore red-2, verify red-2, " +
				"restore green-small, verify green-small, salvaged green-small",
		},
		"a resume that undoes the work does not make it unchanged": {
			turns: []turn{stalls("green"), {}}, want: "code, code 1, restore green, verify green, salvaged green",
			check: func(a Summary) bool { return a.Recovered },
		},
		"a repair that the last tree was not worth goes to the one before": {
			brief: repairs, turns: []turn{stalls("red"), {tree: "slow"}, {tree: "green"}},
			want:  "code, code 1, verify slow, restore red, verify red, repair, verify green, salvaged green",
			check: func(a Summary) bool { return a.Rewound.Commit == "slow" },
		},
		"what fails least is carried on": {
			turns: []turn{stalls("red"), {tree: "red-twice", checkpoints: []string{"red-2"}}},
			want:  "code, code 1, verify red-twice, restore red, verify red, restore red-2, verify red-2, incomplete red",
		},
	})
}

func TestANewConversation(t *testing.T) {
	talks := func(r *work.AgentRun) { r.Conversation = "talk" }
	rejected := func(tree string) turn {
		return turn{ending: work.Failed, tree: tree}.with(func(r *work.AgentRun) {
			r.Conversation, r.Fault = "talk", &work.ProviderFault{Kind: work.ConversationFault}
		})
	}
	repairs := func(_ *TaskInput, p *work.Policy) { p.Repairs = 1 }
	playAll(t, resuming(), map[string]example{
		"follows one that is turned down": {
			turns: []turn{rejected("red"), {tree: "green"}}, want: "code, code 1, verify green, completed green",
			check: func(a Summary) bool { return a.Resumes == 0 },
		},
		"only once, and the task is then failed": {
			brief: repairs, turns: []turn{rejected("red"), rejected("red-2")},
			want:  "code, code 1, verify red-2, restore red, verify red, incomplete red-2 rejected-twice",
			check: func(a Summary) bool { return a.Ending == work.Failed && !a.SaysNothing() },
		},
		"under any on_timeout": {
			brief: onTimeout(work.Defer, 1), turns: []turn{rejected(""), {tree: "green"}},
			want: "code, code 1, verify green, completed green",
		},
		"but not with resumes off, where a repair gets it": {
			brief: func(_ *TaskInput, p *work.Policy) { p.Resumes, p.Repairs = 0, 1 },
			turns: []turn{rejected("red"), {tree: "green"}}, want: "code, verify red, repair, verify green, salvaged green",
		},
		"follows a resume that hangs": {
			turns: []turn{stalls("red").with(talks), stalls("red").with(talks), {tree: "green"}},
			want:  "code, code 1 talk, code 2, verify green, completed green",
		},
		"and is the last if it hangs too": {
			turns: slices.Repeat([]turn{stalls("green").with(talks)}, 3),
			want:  "code, code 1 talk, code 2, verify green, salvaged green",
		},
		"follows a repair whose conversation is gone": {
			brief: func(_ *TaskInput, p *work.Policy) { p.Resumes, p.Repairs = 0, 1 },
			turns: []turn{turn{tree: "red"}.with(talks), {ending: work.Failed, tree: "red"}, {tree: "green"}},
			want:  "code, verify red, repair, repair 1, verify green, completed green",
		},
	})
}

func TestAnIdleTurn(t *testing.T) {
	preset := resuming()
	preset.MustDeclare = true
	idleAfter := func(runs int) func(*Event) {
		return on(Captured, func(e *Event) { runs--; e.Unchanged = runs < 0 })
	}
	playAll(t, preset, map[string]example{
		"says nothing of its task": {
			turns: []turn{{}, {}}, world: idleAfter(0), want: "code, code 1, unchanged base",
			check: func(a Summary) bool { return a.Idle && !a.FoundNothingToDo() },
		},
		"unless it declares": {
			turns: []turn{{change: done}}, world: idleAfter(0), want: "code, unchanged base",
			check: func(a Summary) bool { return !a.Idle && a.FoundNothingToDo() },
		},
		"finishes no half-made work": {
			turns: []turn{stalls("green"), {tree: "green"}, {tree: "green"}}, world: idleAfter(1),
			want: "code, code 1, code 2, verify green, salvaged green", check: func(a Summary) bool { return !a.Idle },
		},
		"and takes nothing from finished work": {
			turns: []turn{{tree: "green"}, {tree: "green"}}, world: idleAfter(1),
			want: "code, code 1, verify green, completed green",
		},
	})
}

func fails(kind work.FaultKind, resets time.Duration, tree string) turn {
	return turn{ending: work.ProviderError, tree: tree}.with(func(r *work.AgentRun) {
		r.Fault = &work.ProviderFault{Kind: kind}
		if resets != 0 {
			r.Fault.Resets = dusk.Add(resets)
		}
	})
}

func TestWaitingForTheProvider(t *testing.T) {
	down, works := fails(work.Outage, 0, ""), turn{tree: "green"}
	maxWait := func(d time.Duration) func(*TaskInput, *work.Policy) {
		return func(b *TaskInput, _ *work.Policy) { b.MaxWait = d }
	}
	const gaveUp = "incomplete base"
	playAll(t, resuming(), map[string]example{
		"waits double to five minutes, and use up no resume": {
			turns: append(slices.Repeat([]turn{down}, 8), works),
			want: "code, wait 5s, code 1, wait 10s, code 2, wait 20s, code 3, wait 40s, code 4, wait 1m20s, code 5, " +
				"wait 2m40s, code 6, wait 5m0s, code 7, wait 5m0s, code 8, verify green, completed green",
			check: func(a Summary) bool { return a.Resumes == 0 && !a.ProviderFailed },
		},
		"and start again after progress": {
			turns: []turn{down, down, fails(work.Outage, 0, "red"), works},
			want:  "code, wait 5s, code 1, wait 10s, code 2, wait 5s, code 3, verify green, completed green",
		},
		"max_wait ends them": {
			brief: maxWait(20 * time.Second), turns: []turn{down, down, down},
			want:  "code, wait 5s, code 1, wait 10s, code 2, " + gaveUp,
			check: func(a Summary) bool { return a.ProviderFailed && a.Ending == work.ProviderError },
		},
		"a retry that fails counts toward it": {
			brief: maxWait(time.Minute), want: "code, wait 5s, code 1, " + gaveUp,
			turns: []turn{down, {ending: work.ProviderError, change: func(e *Event) {
				e.Time, e.Run.Fault = dusk.Add(55*time.Second), &work.ProviderFault{Kind: work.Outage}
			}}},
		},
		"and so does the CLI's own waiting": {
			brief: maxWait(time.Minute), want: "code, " + gaveUp,
			turns: []turn{down.with(func(r *work.AgentRun) {
				r.Fault, r.Waited = &work.ProviderFault{Kind: work.Outage}, 58*time.Second
			})},
		},
		"but not the time that the machine slept, which no timeout counts either": {
			brief: func(b *TaskInput, _ *work.Policy) { b.MaxWait, b.Task.Limits.Timeout = time.Minute, time.Hour },
			turns: []turn{down, down, works}, want: "code, wait 5s, code 1, wait 10s, code 2, verify green, completed green",
			world: on(Waited, func(e *Event) {
				e.Pauses = work.Pauses{{From: e.Time, To: e.Time.Add(8 * time.Hour)}}
				e.Time = e.Pauses[0].To
			}),
		},
		"a limit that resets in time": {
			turns: []turn{fails(work.UsageLimit, 2*time.Second, "red"), works},
			want:  "code, wait 2s, code 1, verify green, completed green",
		},
		"one that does not": {
			turns: []turn{fails(work.UsageLimit, 2*time.Hour, "green")}, want: "code, verify green, salvaged green",
		},
		"one that outlasts the deadline": {
			brief: func(b *TaskInput, _ *work.Policy) { b.Clock = Clock{dusk.Add(30 * time.Minute), time.Hour} },
			turns: []turn{fails(work.UsageLimit, 29*time.Minute, "")}, want: "code, " + gaveUp,
		},
		"one with no reset time": {turns: []turn{fails(work.UsageLimit, 0, "")}, want: "code, " + gaveUp},
		"a bad key":              {turns: []turn{fails(work.FatalFault, time.Second, "")}, want: "code, " + gaveUp},
		"no resumes, no waits": {
			brief: func(_ *TaskInput, p *work.Policy) { p.Resumes = 0 }, turns: []turn{down}, want: "code, " + gaveUp,
		},
		"a stall among retries is resumed, and says nothing of the task": {
			turns: slices.Repeat([]turn{{ending: work.Stalled, change: down.change}}, 2), want: "code, code 1, " + gaveUp,
			check: func(a Summary) bool { return a.Ending == work.Stalled && a.SaysNothing() },
		},
		"a stall after a wait still gets its resume": {
			turns: []turn{down, stalls(""), works}, want: "code, wait 5s, code 1, code 2, verify green, completed green",
		},
		"a tree that a repair left twice is verified once": {
			brief: func(_ *TaskInput, p *work.Policy) { p.Repairs = 1 },
			turns: []turn{{tree: "red"}, fails(work.Outage, 0, "red-2"), {tree: "red-2"}},
			want:  "code, verify red, repair, wait 5s, repair 1, verify red-2, incomplete red-2",
		},
		"any step is waited for": {
			brief: func(_ *TaskInput, p *work.Policy) { p.Repairs = 1 },
			turns: []turn{{tree: "red"}, fails(work.Outage, 0, "red"), works},
			want:  "code, verify red, repair, wait 5s, repair 1, verify green, completed green",
			check: func(a Summary) bool { return a.Repairs == 1 },
		},
	})
}

func TestDoneOrBlocked(t *testing.T) {
	preset := resuming()
	preset.MustDeclare = true
	undeclared, declared := func(a Summary) bool { return a.Undeclared() }, func(a Summary) bool { return !a.Undeclared() }
	asks := func(tree string) turn {
		return turn{ending: work.Blocked, tree: tree}.with(func(r *work.AgentRun) { r.Question = "Which?" })
	}
	playAll(t, preset, map[string]example{
		"declared": {
			turns: []turn{{tree: "green", change: done}}, want: "code, verify green, completed green", check: declared,
		},
		"declared when asked": {
			turns: []turn{{tree: "green"}, {tree: "green", change: done}},
			want:  "code, code 1, verify green, completed green", check: declared,
		},
		"asked only once": {
			turns: []turn{{tree: "red"}, {tree: "green"}},
			want:  "code, code 1, verify green, completed green", check: undeclared,
		},
		"nothing changed": {turns: []turn{{}, {}}, want: "code, code 1, unchanged base", check: undeclared},
		"no resume is left to ask with": {
			brief: func(_ *TaskInput, p *work.Policy) { p.Resumes = 1 }, turns: []turn{stalls("red"), {tree: "green"}},
			want: "code, code 1, verify green, completed green", check: undeclared,
		},
		"a command that ignores the prompt is not asked": {
			turns: []turn{turn{tree: "green"}.with(func(r *work.AgentRun) { r.PromptUnread = true })},
			want:  "code, verify green, completed green", check: undeclared,
		},
		"blocked work is verified": {
			brief: onTimeout(work.Retry, 2), turns: []turn{asks("green")}, want: "code, verify green, salvaged green",
			check: func(a Summary) bool { return a.Question == "Which?" && !a.Undeclared() },
		},
		"blocked with nothing is incomplete, and not tried again": {
			brief: onTimeout(work.Salvage, 2), turns: []turn{asks("")}, want: "code, incomplete base",
		},
	})
}

// The same agent plays with resumes and without. A tree's verdict is fixed, and a repair either works or does not.
func TestResumingNeverLeavesLessThanNotResuming(t *testing.T) {
	gained := 0
	rapid.Check(t, func(t *rapid.T) {
		trees := rapid.Custom(func(t *rapid.T) string {
			verdict := oneOf(t, "verdict", "red", "red", "green", "void", "slow", "same")
			return fmt.Sprint(verdict, "-", rapid.IntRange(1, 3).Draw(t, "n"), oneOf(t, "kind", "", "-small", "-twice"))
		})
		orNone := rapid.OneOf(trees, trees, rapid.Just(""))
		turns := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) turn {
			next := turn{ending: oneOf(t, "ending", work.Stalled, work.Failed, work.Looping, work.Finished, work.Ceiling,
				work.Blocked, work.OverBudget, work.ProviderError)}
			if next.ending == work.ProviderError {
				next = fails(oneOf(t, "fault", work.Outage, work.FatalFault), 0, "")
			}
			next.tree, next.checkpoints = orNone.Draw(t, "tree"), rapid.SliceOfN(trees, 0, 4).Draw(t, "checkpoints")
			next.stash = oneOf(t, "stash", "", "", trees.Draw(t, "stashed"))
			return next
		}), 1, 5).Draw(t, "turns")
		b := resuming()
		b.MustDeclare, b.Task.Policy.CleanVerify = rapid.Bool().Draw(t, "preset"), oneOf(t, "clean", work.Off, work.On)
		b.Task.Policy.Rewind, b.Task.Policy.Repairs = oneOf(t, "rewind", 2, 0, 1), oneOf(t, "repairs", 0, 1)
		// A provider or a budget that gives out on a resume would have given out on the repair.
		givesOut := slices.ContainsFunc(turns, func(t turn) bool {
			return t.ending == work.ProviderError || t.ending == work.OverBudget
		})
		repaired := "red-9"
		if !givesOut && rapid.Bool().Draw(t, "repairs work") {
			repaired = "green-9"
		}
		run := func(resumes int) (string, Summary, State) {
			b.Task.Policy.Resumes = resumes
			left := slices.Clone(turns)
			told, s := play(t, b, func(step work.Step) turn {
				if step == work.StepRepair {
					return turn{tree: repaired}
				} else if len(left) == 0 {
					return turn{ending: work.Ceiling}
				}
				defer func() { left = left[1:] }()
				return left[0]
			}, nil)
			return told, Report(s), s
		}
		toldWithout, without, _ := run(0)
		toldWith, with, s := run(oneOf(t, "resumes", 3, 1))
		if without.Outcome.Delivered() && !with.Outcome.Delivered() {
			t.Fatalf("a draft is lost\nwithout: %s\n   with: %s", toldWithout, toldWith)
		}
		for _, run := range s.Runs {
			held := func(c Candidate) bool { return c.Tree == run.Work().Tree && c.Ref != "" }
			if !run.Work().Empty() && s.Runs.newest(held).ID == 0 {
				t.Fatalf("%s is on no ref: %s", run.Work().Tree, toldWith)
			}
		}
		if with.Outcome == work.Completed && without.Outcome != work.Completed {
			gained++
		}
	})
	if gained == 0 && !t.Failed() {
		t.Error("no resume finished a task")
	}
}

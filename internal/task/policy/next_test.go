package policy

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"salvage/internal/work"
)

// turn is one scripted run of the agent. A tree's name says what the gates make of it: it begins with a verdict, with
// "same" for no-worse or with "slow" for a timeout. It
// has ten changed lines, or one if its name ends in "-small". With "-twice", two gates fail. No name is the base.
type turn struct {
	ending      work.Ending
	tree        string
	checkpoints []string
	stash       string
	// change edits the event that ends the run.
	change func(*Event)
}

func tree(name string) *work.Snapshot {
	switch {
	case name == "":
		return &work.Snapshot{Commit: base, Tree: base}
	case strings.HasSuffix(name, "-small"):
		return &work.Snapshot{Commit: name, Tree: name, Lines: 1}
	}
	return &work.Snapshot{Commit: name, Tree: name, Lines: 10}
}

// play takes a task to its end, and tells the actions that cost something and the decision. World may change each
// event before it is applied.
func play(t rapid.TB, b TaskInput, next func(work.Step) turn, world func(*Event)) (string, State) {
	t.Helper()
	s, told, current := Begin(b, dusk), []string{}, turn{}
	apply := func(e Event) {
		e.Time = cmp.Or(e.Time, s.Now)
		if world != nil {
			world(&e)
		}
		s = Apply(s, e)
	}
	if b.Rescued != "" {
		current = next(work.StepCode)
	}
	for a := Next(s); a.Kind != Done; a = Next(s) {
		e := Event{Action: a}
		switch a.Kind {
		case Restore:
			e.Kind, told = Restored, append(told, "restore "+a.Commit)
		case CheckBase:
			e.Kind, e.Evidence, told = BaseChecked, gates("red"), append(told, "check base")
		case Verify:
			e.Kind, e.Evidence, told = Verified, gates(a.Commit), append(told, "verify "+a.Commit)
		case RunAgent:
			current, told = next(a.Step), append(told, string(a.Step))
			if a.Step == work.StepJudge {
				e.Kind, e.Run, e.Spans = Judged, &work.AgentRun{Ending: cmp.Or(current.ending, work.Finished)}, []work.Span{{}}
				current.change(&e)
				break
			}
			if a.Why == NextPart {
				told[len(told)-1] = fmt.Sprint("part ", a.Part)
			}
			if a.Resume > 0 {
				told[len(told)-1] = strings.TrimSpace(fmt.Sprintf("%s %d %s", a.Step, a.Resume, a.Conversation))
			}
			apply(Event{Kind: AgentStarted, Action: a})
			for _, name := range current.checkpoints {
				apply(Event{Kind: Checkpointed, Snapshot: tree(name)})
			}
			e.Kind, e.Run = AgentEnded, &work.AgentRun{Ending: cmp.Or(current.ending, work.Finished)}
			if current.change != nil {
				current.change(&e)
			}
		case TakeUp:
			e.Kind, current = TakenUp, next(work.StepCode)
		case Wait:
			e.Kind, e.Time, told = Waited, a.Until, append(told, "wait "+a.Until.Sub(s.Now).String())
		case Capture:
			e.Kind, e.Snapshot = Captured, tree(current.tree)
			if current.stash != "" {
				e.Sides = []work.Snapshot{*tree(current.stash)}
			}
		case Reword:
			e.Kind, e.Snapshot = Reworded, new(s.Runs.Candidate(a.Candidate).Snapshot)
			e.Snapshot.Commit += "'"
		case Preserve:
			e.Kind, e.Saved, e.Ref = Preserved, true, s.Runs.Candidate(a.Candidate).Label
		case Decide:
			e.Kind, told = WasDecided, append(told, strings.Join(strings.Fields(
				string(a.Outcome)+" "+a.Commit+" "+string(a.Stop)), " "))
		case Publish:
			e.Kind, e.Delivery = WasPublished, &work.Delivery{Branch: "salvage/fix"}
		case Announce:
			e.Kind = WasAnnounced
		}
		apply(e)
		if len(told) > 100 {
			t.Fatalf("the task does not end: %q", told)
		}
	}
	return strings.Join(told, ", "), s
}

func gates(commit string) *work.Evidence {
	verdict, _, _ := strings.Cut(commit, "-")
	e := &work.Evidence{Commit: commit, Verdict: work.Verdict(verdict), Gates: []work.GateRun{{}}}
	switch verdict {
	case "red":
		e.Gates[0].Status = work.GateFailed
	case "same":
		e.Verdict = work.NoWorse
	case "slow":
		e.Verdict, e.Gates[0].Status = work.CouldNotRun, work.GateTimedOut
	}
	for _, kind := range []work.WarningKind{work.WarnOutsidePaths, work.WarnBoxesLeft} {
		if strings.HasSuffix(commit, string(kind)) {
			e.Warnings = []work.Warning{{Kind: kind}}
		}
	}
	if strings.HasSuffix(commit, "-twice") {
		e.Gates = append(e.Gates, e.Gates[0])
	}
	return e
}

func defaults() TaskInput {
	return TaskInput{Base: base, Start: base, Task: work.Task{Name: "fix", Gates: []string{"test"}, Policy: work.Policy{
		OnTimeout: work.Salvage, BaseCheck: work.BaseOff, MaxAttempts: 1, Repairs: 1, Rewind: 5,
	}}}
}

type example struct {
	brief func(b *TaskInput, p *work.Policy)
	turns []turn
	world func(*Event)
	// want leaves out the first checkout.
	want  string
	check func(Summary) bool
}

func playAll(t *testing.T, start TaskInput, examples map[string]example) {
	for name, c := range examples {
		t.Run(name, func(t *testing.T) {
			b := start
			if c.brief != nil {
				c.brief(&b, &b.Task.Policy)
			}
			got, s := play(t, b, func(step work.Step) turn {
				if len(c.turns) == 0 {
					t.Fatalf("the %s step runs once too often", step)
				}
				defer func() { c.turns = c.turns[1:] }()
				return c.turns[0]
			}, c.world)
			if c.check != nil && !c.check(Report(s)) {
				t.Errorf("the report is %+v", Report(s))
			}
			if got := strings.TrimPrefix(got, "restore base, "); got != c.want {
				t.Errorf("\n got: %s\nwant: %s", got, c.want)
			}
		})
	}
}

func done(e *Event) { e.Done = true }

func onTimeout(value work.OnTimeout, attempts int) func(*TaskInput, *work.Policy) {
	return func(_ *TaskInput, p *work.Policy) { p.OnTimeout, p.MaxAttempts = value, attempts }
}

func on(kind EventKind, change func(*Event)) func(*Event) {
	return func(e *Event) {
		if e.Kind == kind {
			change(e)
		}
	}
}

func leaveOut(reason work.LeftOutReason) func(*Event) {
	return on(Captured, func(e *Event) { e.Snapshot.LeftOut = []work.LeftOut{{Path: "big", Reason: reason}} })
}

func TestOnTimeout(t *testing.T) {
	stalled := turn{ending: work.Stalled, tree: "green"}
	playAll(t, defaults(), map[string]example{
		"salvage verifies": {turns: []turn{stalled}, want: "code, verify green, salvaged green"},
		"defer keeps the work unverified": {
			brief: onTimeout(work.Defer, 2), turns: []turn{stalled}, want: "code, incomplete green policy-defers",
		},
		"retry uses the spare attempt": {
			brief: onTimeout(work.Retry, 2), turns: []turn{stalled, {tree: "green-2"}},
			want: "code, restore base, code, verify green-2, completed green-2",
		},
		"retry without one": {
			brief: onTimeout(work.Retry, 1), turns: []turn{stalled}, want: "code, incomplete green policy-retries",
		},
		"salvage-if-done, not declared": {
			brief: onTimeout(work.SalvageIfDone, 1), turns: []turn{stalled}, want: "code, incomplete green not-done",
		},
		"salvage-if-done, declared": {
			brief: onTimeout(work.SalvageIfDone, 2), turns: []turn{{ending: work.Stalled, tree: "green", change: done}},
			want: "code, verify green, salvaged green",
		},
		"salvage-if-done neither repairs nor rewinds": {
			brief: onTimeout(work.SalvageIfDone, 1),
			turns: []turn{{ending: work.Stalled, tree: "red", checkpoints: []string{"green"}, change: done}},
			want:  "code, verify red, incomplete red",
		},
		"a finished step is verified under any value": {
			brief: onTimeout(work.Defer, 1), turns: []turn{{tree: "green"}}, want: "code, verify green, completed green",
		},
		"a cancel is only preserved": {
			turns: []turn{{ending: work.Cancelled, tree: "green"}}, want: "code, incomplete green",
		},
		"no agent follows a provider's error": {
			brief: onTimeout(work.Retry, 2), turns: []turn{{ending: work.ProviderError, tree: "red"}},
			want: "code, verify red, incomplete red provider-failed",
		},
		"nor a spent budget": {
			turns: []turn{{ending: work.OverBudget, tree: "red"}}, want: "code, verify red, incomplete red budget-spent",
		},
		"no attempt rolls back work that is not saved": {
			brief: onTimeout(work.Salvage, 2), turns: []turn{{tree: "slow"}},
			world: on(Preserved, func(e *Event) { e.Saved, e.Ref = false, "" }),
			want:  "code, verify slow, incomplete slow work-unsaved",
		},
	})
}

func TestRepairAndRewind(t *testing.T) {
	repairs := func(n int) func(*TaskInput, *work.Policy) {
		return func(_ *TaskInput, p *work.Policy) { p.Repairs = n }
	}
	playAll(t, defaults(), map[string]example{
		"red is repaired": {
			turns: []turn{{tree: "red"}, {tree: "green"}}, want: "code, verify red, repair, verify green, completed green",
		},
		"so is void": {
			turns: []turn{{tree: "void"}, {tree: "green"}}, want: "code, verify void, repair, verify green, completed green",
		},
		"but no work that the gates could not judge": {
			turns: []turn{{tree: "unverified"}}, want: "code, verify unverified, incomplete unverified",
		},
		"a gate that times out on the work alone": {
			brief: baseCheck(work.BaseReport), turns: []turn{{tree: "slow"}, {tree: "green"}},
			want: "check base, code, verify slow, repair, verify green, completed green",
		},
		"one that does so on the base too": {
			brief: baseCheck(work.BaseReport), turns: []turn{{tree: "slow"}},
			world: on(Verified, func(e *Event) { e.Evidence.Gates[0].FailsOnBase = true }),
			want:  "check base, code, verify slow, incomplete slow",
		},
		"no-worse is repaired first, and is fallen back to": {
			turns: []turn{{tree: "same", checkpoints: []string{"green"}}, {tree: "red"}},
			want:  "code, verify same, repair, verify red, salvaged same",
		},
		"repairs run out": {
			brief: repairs(2), turns: []turn{{tree: "red"}, {tree: "red-2"}, {tree: "red-3"}},
			want: "code, verify red, repair, verify red-2, repair, verify red-3, incomplete red-3",
		},
		"an interrupted repair is the last": {
			brief: repairs(2), turns: []turn{{tree: "red"}, {ending: work.Stalled, tree: "red-2"}},
			want: "code, verify red, repair, verify red-2, incomplete red-2",
		},
		"a repair that fails more gates is kept, but the next run goes on from the better tree": {
			turns: []turn{{tree: "red"}, {tree: "red-twice"}},
			want:  "code, verify red, repair, verify red-twice, incomplete red",
			check: func(r Summary) bool { return len(r.Preserved) == 2 },
		},
		"so it does after one that fails more tests": {
			turns: []turn{{tree: "red"}, {tree: "red-worse"}},
			world: on(Verified, func(e *Event) { e.Evidence.Gates[0].Tests = &work.Tests{Failed: len(e.Action.Commit)} }),
			want:  "code, verify red, repair, verify red-worse, incomplete red",
		},
		"or that no longer builds": {
			turns: []turn{{tree: "red"}, {tree: "red-unbuilt"}},
			world: on(Verified, func(e *Event) { e.Evidence.Gates[0].Unbuilt = e.Action.Commit == "red-unbuilt" }),
			want:  "code, verify red, repair, verify red-unbuilt, incomplete red",
		},
		"a checkpoint that fails less is still not the work": {
			turns: []turn{{tree: "red-twice", checkpoints: []string{"red"}}}, brief: repairs(0),
			want: "code, verify red-twice, restore red, verify red, incomplete red-twice",
		},
		"a rewind follows the repair, newest first": {
			turns: []turn{{tree: "red", checkpoints: []string{"green"}}, {tree: "red-2", checkpoints: []string{"red-3"}}},
			want: "code, verify red, repair, verify red-2, restore red-3, verify red-3, " +
				"restore green, verify green, salvaged green",
		},
		"it passes over small checkpoints and trees that were tried": {
			brief: repairs(0), turns: []turn{{tree: "red", checkpoints: []string{"green-small", "red"}}},
			want: "code, verify red, incomplete red",
		},
		"and stops at its limit": {
			brief: func(_ *TaskInput, p *work.Policy) { p.Repairs, p.Rewind = 0, 1 },
			turns: []turn{{tree: "red", checkpoints: []string{"green", "red-2"}}},
			want:  "code, verify red, restore red-2, verify red-2, incomplete red",
		},
		"a fresh checkout needs no restore": {
			brief: func(_ *TaskInput, p *work.Policy) { p.Repairs, p.CleanVerify = 0, work.On },
			turns: []turn{{tree: "red", checkpoints: []string{"green"}}},
			want:  "code, verify red, verify green, salvaged green",
		},
		"an interrupted agent's stash is tried": {
			turns: []turn{{ending: work.Stalled, stash: "green"}}, want: "code, restore green, verify green, salvaged green",
		},
		"so is a finished one's, which is never completed": {
			turns: []turn{{stash: "green"}}, want: "code, restore green, verify green, salvaged green",
		},
		"but not what it outgrew": {
			turns: []turn{{stash: "green"}}, want: "code, unchanged base",
			world: on(Captured, func(e *Event) { e.Sides[0].Place = work.Place{Kind: work.InCommit, Outgrown: true} }),
		},
		"red side work is repaired": {
			turns: []turn{{stash: "red"}, {tree: "green"}},
			want:  "code, restore red, verify red, repair, verify green, salvaged green",
		},
		"work that lacks some side work is not completed": {
			turns: []turn{{tree: "green"}}, want: "code, verify green, salvaged green",
			world: on(Captured, func(e *Event) { e.Snapshot.Apart = []work.Place{{Kind: work.OnBranch, Name: "rest"}} }),
		},
		"refused files are taken out, and the rest verified again": {
			turns: []turn{{tree: "green"}},
			world: on(WasPublished, func(e *Event) {
				if e.Action.Commit == "green" {
					e.Snapshot, e.Delivery = tree("green-small"), nil
				}
			}),
			want: "code, verify green, completed green, verify green-small, completed green-small",
		},
		"work that was left out is not completed": {
			turns: []turn{{tree: "green"}}, world: leaveOut(work.LeftTooLarge), want: "code, verify green, salvaged green",
		},
		"unless it is excluded": {
			turns: []turn{{tree: "green"}}, world: leaveOut(work.LeftExcluded), want: "code, verify green, completed green",
		},
	})
}

func TestSteps(t *testing.T) {
	review := func(_ *TaskInput, p *work.Policy) { p.ReviewPrompt, p.Repairs = "Review", 0 }
	prepare := func(_ *TaskInput, p *work.Policy) { p.PlanPrompt, p.TestsPrompt, p.MaxAttempts = "Plan", "Test", 2 }
	playAll(t, defaults(), map[string]example{
		"a second attempt starts from the tests": {
			brief: prepare, turns: []turn{{}, {tree: "red"}, {tree: "slow"}, {tree: "green"}},
			want: "plan, tests, code, verify slow, restore red, code, verify green, completed green",
		},
		"an interrupted plan ends the task": {
			brief: prepare, turns: []turn{{ending: work.Stalled, tree: "green"}}, want: "plan, incomplete green",
		},
		"a review's green work is published": {
			brief: review, turns: []turn{{tree: "green"}, {tree: "green-2"}},
			want: "code, verify green, review, verify green-2, completed green-2",
		},
		"a review that breaks the work falls back": {
			brief: review, turns: []turn{{tree: "green"}, {tree: "red"}},
			want: "code, verify green, review, verify red, completed green",
		},
		"one that changes nothing costs no gates": {
			brief: review, turns: []turn{{tree: "green"}, {tree: "green"}}, want: "code, verify green, review, completed green",
		},
		"a reviewed checkpoint stays salvaged": {
			brief: review, turns: []turn{{tree: "red", checkpoints: []string{"green"}}, {tree: "green-2"}},
			want: "code, verify red, restore green, verify green, review, verify green-2, salvaged green-2",
		},
	})
}

func baseCheck(value work.BaseCheck) func(*TaskInput, *work.Policy) {
	return func(_ *TaskInput, p *work.Policy) { p.BaseCheck = value }
}

func TestKeptWorkOnAMendedBase(t *testing.T) {
	kept := func(check Recheck) func(*TaskInput, *work.Policy) {
		check.Gates, check.Ending = []string{""}, work.Finished
		return func(b *TaskInput, p *work.Policy) { b.Start, b.Recheck, p.BaseCheck = "kept", &check, work.BaseReport }
	}
	mended := on(BaseChecked, func(e *Event) { e.Evidence = &work.Evidence{Gates: []work.GateRun{passed}} })
	const start = "check base, restore kept, "
	playAll(t, defaults(), map[string]example{
		"needs no agent": {
			brief: kept(Recheck{Complete: true, Only: true}), world: mended, turns: []turn{{tree: "green"}},
			want: start + "verify green, completed green", check: func(a Summary) bool { return a.Rechecked },
		},
		"is no more whole than it was": {
			brief: kept(Recheck{}), world: mended, turns: []turn{{tree: "green"}}, want: start + "verify green, salvaged green",
		},
		"gets no repair": {
			brief: kept(Recheck{}), world: mended, turns: []turn{{tree: "red"}}, want: start + "verify red, incomplete red",
		},
		"waits while the base is red": {brief: kept(Recheck{Only: true}), want: "check base, skipped base-not-mended"},
		"unless the task is due anyway": {
			brief: kept(Recheck{}), turns: []turn{{tree: "green"}}, want: start + "code, verify green, completed green",
		},
	})
}

var passed = work.GateRun{Gate: work.Gate{Status: work.GatePassed}}

func TestBeforeTheAgent(t *testing.T) {
	check := baseCheck
	green, noSetup := []turn{{tree: "green"}}, &work.Evidence{Verdict: work.CouldNotRun}
	playAll(t, defaults(), map[string]example{
		"a red base is only reported": {
			brief: check(work.BaseReport), turns: green, want: "check base, code, verify green, completed green",
		},
		"unless green is asked for": {brief: check(work.BaseGreen), want: "check base, skipped base-not-green"},
		"a gate that cannot start": {
			brief: check(work.BaseReport), world: on(BaseChecked, func(e *Event) { e.Evidence.Gates[0].ExitCode = 127 }),
			want: "check base, skipped gate-cannot-start",
		},
		"a void base": {
			brief: check(work.BaseReport), world: on(BaseChecked, func(e *Event) { e.Evidence.Verdict = work.Void }),
			want: "check base, skipped base-void",
		},
		"setup fails": {world: on(Restored, func(e *Event) { e.Evidence = noSetup }), want: "skipped setup-failed"},
		"setup fails in a fresh checkout": {
			brief: func(_ *TaskInput, p *work.Policy) { p.BaseCheck, p.CleanVerify = work.BaseReport, work.On },
			world: on(BaseChecked, func(e *Event) { e.Evidence = noSetup }), want: "check base, skipped setup-failed",
		},
		"no time": {
			brief: func(b *TaskInput, _ *work.Policy) { b.Clock = Clock{dusk, time.Hour} }, want: "skipped no-time",
		},
		"preserved work comes after the base check": {
			brief: func(b *TaskInput, p *work.Policy) { b.Start, p.BaseCheck = "earlier", work.BaseReport }, turns: green,
			want: "check base, restore earlier, code, verify green, completed green",
		},
		"a rescue runs no agent": {
			brief: func(b *TaskInput, _ *work.Policy) { b.Rescued = work.External }, turns: []turn{{tree: "red"}},
			want: "restore red, verify red, incomplete red",
		},
		"and of untrusted code, nothing at all": {
			brief: func(b *TaskInput, _ *work.Policy) { b.Rescued, b.Untrusted = work.Finished, true }, turns: green,
			want: "incomplete green untrusted-code",
		},
	})
}

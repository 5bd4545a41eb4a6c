package policy

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"salvage/internal/work"
)

// TestMain makes the property's runs the same each time. The flags of rapid still choose others.
func TestMain(m *testing.M) {
	_, _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "3000"), flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func TestEveryRunEndsAndKeepsThePromises(t *testing.T) {
	reached := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		m := simulate(t, func(s State, _ Event) { checkInterim(t, s) })
		account := account{runs: map[work.Step]int{}}
		for steps := 0; ; steps++ {
			if steps > 300 {
				t.Fatal("the task does not end")
			}
			if !m.cancelled && m.chance("signal", 1) {
				m.cancel()
			}
			a := Next(m.state)
			t.Logf("%s %s %s: %s", a.Kind, a.Step, a.Commit, a.Why)
			if a.Kind == Done {
				break
			}
			account.allow(m, a)
			m.perform(a)
		}
		r := Report(m.state).Report
		checkResult(m, r)
		reached[string(r.Outcome)], reached[string(r.Verdict)], reached[string(r.Ending)] = true, true, true
		reached["rewound"] = reached["rewound"] || r.Rewound != nil
		reached["recovered"] = reached["recovered"] || r.Recovered
		reached["resumed"], reached["waited"] = reached["resumed"] || r.Resumes > 0, reached["waited"] || m.waited > 0
		reached["carried"] = reached["carried"] || r.Outcome == work.Completed && r.Base != base
		reached["reviewed"] = reached["reviewed"] || account.runs[work.StepReview] > 0
	})
	for _, want := range strings.Fields("completed salvaged unchanged incomplete skipped green red void could-not-run " +
		"not-verifiable no-changes unverified cancelled external provider-error over-budget rewound recovered " +
		"reviewed resumed waited blocked no-worse carried") {
		if !reached[want] && !t.Failed() {
			t.Errorf("no simulated run was %s", want)
		}
	}
}

func TestApplyAndReportLeaveTheirStateAlone(t *testing.T) {
	defer func(checks string) { _ = flag.Set("rapid.checks", checks) }(flag.Lookup("rapid.checks").Value.String())
	_ = flag.Set("rapid.checks", "300")
	rapid.Check(t, func(t *rapid.T) {
		m := simulate(t, func(s State, e Event) {
			before, _ := json.Marshal(s)
			_, _, _ = Apply(s, e), Report(s), Interim(s)
			if after, _ := json.Marshal(s); string(before) != string(after) {
				t.Fatalf("%s changed the state from\n%s\nto\n%s", e.Kind, before, after)
			}
		})
		for a := Next(m.state); a.Kind != Done; a = Next(m.state) {
			m.perform(a)
		}
	})
}

// account counts what a task has been given: runs of each step, and repairs and rewinds in its current attempt.
type account struct {
	runs                         map[work.Step]int
	repairs, resumes, codingRuns int
	rewinds                      []ID
}

// allow fails unless the promises allow an action now.
func (n *account) allow(m *simulation, a Action) {
	s, p := m.state, m.state.Task.Policy
	require := func(holds bool, what string) {
		if !holds {
			m.t.Fatalf("%s (%s): %s", a.Kind, a.Why, what)
		}
	}
	require(a.Why != "", "it has no reason")
	require(s.Base == m.ground, "the next snapshot would get another parent than the worktree's base")
	judges := a.Kind == Verify && len(s.Task.Gates) > 0 && p.CleanVerify != work.On
	if told := a.Kind == RunAgent && a.Resume == 0 && m.verdicts[a.Commit] != "" && a.Commit != m.ground; judges || told {
		require(m.parent(a.Commit) == m.ground, "the worktree was set up on another base")
	}
	if m.cancelled {
		require(slices.Contains([]ActionKind{Capture, Preserve, Decide, Announce}, a.Kind), "the run was cancelled")
	}
	if s.Untrusted {
		require(a.Kind != Restore && a.Kind != Verify, "a fork's code would run")
	}
	switch a.Kind {
	case Restore:
		require(len(m.unsaved) == 0, "work has not left the machine")
	case Wait:
		require(len(m.unsaved) == 0, "work has not left the machine")
		require(p.Resumes > 0 && m.ended.Fault != nil && m.ended.Fault.Kind != work.FatalFault, "nothing is to be waited for")
		require(m.waited+a.Until.Sub(s.Runs.Last().Ended) <= s.MaxWait+time.Minute, "max_wait is used up")
		require(s.Deadline.IsZero() || a.Until.Before(s.AgentsBy()), "the agents' time will be over")
	case RunAgent:
		require(m.noAgent == "", "no agent may run after "+m.noAgent)
		require(s.Deadline.IsZero() || s.Now.Before(s.AgentsBy()), "the agents' time is over")
		require(!s.Runs.Spent().Reaches(s.Task.Limits), "the budget is spent")
		if a.Resume > 0 {
			n.allowResume(m, a, require)
			return
		}
		n.runs[a.Step]++
		switch a.Step {
		case work.StepCode:
			n.repairs, n.resumes, n.codingRuns, n.rewinds = 0, 0, 1, nil
			require(n.runs[a.Step] <= p.MaxAttempts, "no attempt is left")
		case work.StepRepair:
			n.repairs++
			require(n.repairs <= p.Repairs, "no repair is left")
			mendable := slices.Contains([]work.Verdict{work.Red, work.Void, work.NoWorse}, m.verdicts[a.Commit])
			require(mendable && m.disk == a.Commit, "the worktree does not hold work to mend")
		case work.StepReview:
			require(m.verdicts[a.Commit] == work.Green && m.disk == a.Commit, "the worktree does not hold green work")
			fallthrough
		default:
			require(n.runs[a.Step] == 1, "the step has run before")
		}
	case Verify:
		c := s.Runs.Candidate(a.Candidate)
		require(len(s.Task.Gates) == 0 || s.Deadline.IsZero() || s.Now.Before(s.GatesBy()), "the gates' time is over")
		require(len(s.Task.Gates) == 0 || p.CleanVerify == work.On || m.disk == a.Commit, "the worktree holds other work")
		require(m.verdicts[a.Commit] == "" && a.Commit != base, "there is nothing new to judge")
		require(c.Origin == Checkpoint || m.offered[a.Commit], "the work was not preserved first")
		if c.Origin == Checkpoint && !slices.Contains(n.rewinds, a.Candidate) {
			n.rewinds = append(n.rewinds, a.Candidate)
			require(len(n.rewinds) <= p.Rewind*max(1, n.codingRuns), "no rewind is left")
		}
	case Publish:
		require(m.verdicts[a.Commit].Drafts() && a.Commit != base, "the gates did not pass on this commit")
		require(m.branch == "", "it is published already")
	}
}

func (n *account) allowResume(m *simulation, a Action, require func(bool, string)) {
	task, ended := m.state.Task, m.ended
	require(len(m.unsaved) == 0 && m.disk == a.Commit, "the worktree does not hold work that is saved")
	require(ended.Ending != work.Ceiling && ended.Ending != work.Blocked && !ended.Capped, "it must not go on")
	require(task.Limits.MaxTokens == 0 || ended.Usage.Tokens != nil, "the budget cannot be kept")
	require(task.Limits.Timeout == 0 || m.state.Now.Sub(m.stepBegan) < task.Limits.Timeout, "its time is over")
	if a.Step == work.StepCode {
		n.codingRuns++
	}
	if ended.Ending != work.ProviderError {
		n.resumes++
		require(a.Step == work.StepCode && n.resumes <= task.Policy.Resumes, "no resume is left")
	}
}

// checkInterim checks the record that a lost machine would leave behind.
func checkInterim(t *rapid.T, s State) {
	_ = Report(s)
	r := Interim(s)
	if r.Outcome.Delivered() && r.Delivery.Branch == "" {
		t.Fatalf("the interim outcome is %s, but nothing is published", r.Outcome)
	}
	made := s.Runs.Last().Candidates
	if s.Phase == AgentAtWork && len(made) > 0 && r.Work.Commit != made[len(made)-1].Commit {
		t.Fatalf("a backup's record names %q", r.Work.Commit)
	}
}

func checkResult(m *simulation, r work.Report) {
	want := work.Incomplete
	switch green := r.Verdict == work.Green && m.branch != ""; {
	case len(m.state.Runs) == 0:
		want = work.Skipped
	case green && r.Ending == work.Finished && !m.partial[r.Work.Commit] && m.latest[r.Work.Commit] &&
		!m.cutShort[r.Work.Commit] && !m.objected &&
		!slices.ContainsFunc(r.Work.LeftOut, func(l work.LeftOut) bool { return l.Reason != work.LeftExcluded }):
		want = work.Completed
	case green, r.Verdict == work.NoWorse && m.branch != "":
		want = work.Salvaged
	case r.Verdict == work.NoChanges && (r.Ending == work.Finished || r.Ending == work.External) &&
		!slices.ContainsFunc(r.Work.LeftOut, func(l work.LeftOut) bool { return l.Reason != work.LeftExcluded }):
		want = work.Unchanged
	}
	untried := false
	for commit := range m.unsaved {
		untried = untried || !m.offered[commit] && commit != uncaptured
	}
	proved := m.verdicts[r.Work.Commit] == work.Green && r.Evidence.Commit == r.Work.Commit
	for what, holds := range map[string]bool{
		"the outcome should be " + string(want): r.Outcome == want || want == work.Unchanged && m.state.Failed(),
		"the base is not the work's parent":     r.Work.Commit == "" || r.Base == m.parent(r.Work.Commit),
		"the branch has another commit":         m.branch == "" || m.branch == r.Work.Commit,
		"green needs evidence for its commit":   r.Verdict != work.Green || proved,
		"the base is never green":               r.Verdict != work.Green || r.Work.Commit != base,
		"cancelled work is never green":         r.Ending != work.Cancelled || r.Verdict != work.Green,
		"work was never offered to the remote":  !untried,
		"unsaved work is called safe":           len(m.unsaved) == 0 || !m.state.Safe(),
	} {
		if !holds {
			m.t.Fatalf("%s: %s, %s, %s", what, r.Ending, r.Verdict, r.Outcome)
		}
	}
}

package journeys

import (
	"path/filepath"
	"testing"

	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

var allSteps = stage.Inputs{"plan_prompt": "Plan it.", "tests_prompt": "Test it.", "review_prompt": "Review it."}

func TestEachStepsResultReachesTheNext(t *testing.T) {
	slow.Test(t)
	w, d, prompts := newWorld(t, nil), newDiary(t), repo.Shared(t)
	task := w.run(agentRuns(d.notes("$SALVAGE_STEP")+`cat > `+prompts+`/$SALVAGE_STEP; echo said-by-$SALVAGE_STEP
		case $SALVAGE_STEP in tests) echo new > a_test;; code) `+fix+`;; review) echo tidy > b;; esac`,
		allSteps, stage.Inputs{"verify": d.notes("gate") + gate})).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	d.want(t, "plan tests code gate review gate")
	wantText(t, textIn(prompts, "plan"), "Make a hold ok", "Plan it.")
	wantText(t, textIn(prompts, "tests"), "Test it.", "said-by-plan")
	wantText(t, textIn(prompts, "code"), "said-by-plan", "said-by-tests", gate, "SALVAGE_DONE_FILE")
	wantText(t, textIn(prompts, "review"), "Review it.", "said-by-code")
	w.wantDraftOf(task)
	w.wantFile(task.SHA, "a_test", "new\n")
	w.wantFile(task.SHA, "b", "tidy\n")
}

func TestAnInterruptedPlanOrTestsStepEndsTheTask(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for step, ran := range map[string]string{"plan": "plan", "tests": "plan tests"} {
		t.Run(step, func(t *testing.T) {
			w, d := newWorld(t, nil), newDiary(t)
			agent := d.notes("$SALVAGE_STEP") + fix + "; [ $SALVAGE_STEP != " + step + " ]"
			task := w.run(agentRuns(agent, allSteps, stage.Inputs{"max_attempts": "2"})).Task()
			wantFacts(t, task, work.Failed, work.Unverified, work.Incomplete)
			d.want(t, ran)
			w.wantNothingGreen()
			w.wantFile(task.SHA, "a", "ok\n")
			wantText(t, w.ownIssue().Body, "ended with an error in the "+step+" step")
		})
	}
}

func TestAReviewThatBreaksTheWorkOrCrashesIsDropped(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct{ review, ran, b, says string }{
		"it breaks the work": {
			half + "; echo new > b", "gate gate", "", "a gate failed, so its changes are not published",
		},
		"it changes nothing":  {"true", "gate", "", "it changed nothing"},
		"it crashes half way": {"echo new > b; " + crash, "gate", "", "The review step failed"},
	} {
		t.Run(name, func(t *testing.T) {
			w, d := newWorld(t, nil), newDiary(t)
			step := w.run(agentRuns("if [ $SALVAGE_STEP = review ]; then "+c.review+"; else "+fix+"; fi",
				stage.Inputs{"review_prompt": "Review it.", "verify": d.notes("gate") + gate, "repair_attempts": "1"}))
			task := step.Task()
			wantFacts(t, task, work.Finished, work.Green, work.Completed)
			d.want(t, c.ran)
			wantText(t, w.wantDraftOf(task).Body, c.says)
			w.wantFile(task.SHA, "b", c.b)
			if a := textIn(step.Job.Workspace, "a"); a != "ok\n" || len(task.Preserved) != 2 {
				t.Errorf("the workspace holds %q, and %v are preserved", a, task.Preserved)
			}
		})
	}
}

func TestSetupsServersLastForTheTaskAndItsFilesAreNotWork(t *testing.T) {
	slow.Test(t)
	w, pid := newWorld(t, nil), filepath.Join(repo.Shared(t), "pid")
	alive := "kill -0 $(cat " + pid + ") && test -e installed"
	inputs := stage.Inputs{"setup": hang + " & echo $! > " + pid + "\ntouch installed", "verify": alive + "\n" + gate}
	task := w.run(agentRuns(alive+" && "+fix, inputs)).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	if files := w.Git("diff", "--name-only", task.Base, task.SHA); files != "a" {
		t.Errorf("the draft changes %q", files)
	}
	wantGone(t, pid)
}

func TestABrokenEnvironmentCostsNoAgentRun(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct {
		inputs stage.Inputs
		says   string
	}{
		"setup fails": {
			stage.Inputs{"setup": "echo no network; exit 7"}, "setup exited with code 7 (no network)",
		},
		"setup fails in a fresh clone": {
			stage.Inputs{"setup": "exit 7", "clean_verify": "true"}, "setup exited with code 7",
		},
		"a gate cannot start":           {stage.Inputs{"verify": "no-such-tool"}, `"no-such-tool" cannot start on the base`},
		"the base must be green":        {stage.Inputs{"base_check": "green"}, "the base is red"},
		"a green base needs some gates": {stage.Inputs{"base_check": "green", "verify": ""}, "verify"},
	} {
		t.Run(name, func(t *testing.T) {
			w, d := newWorld(t, nil), newDiary(t)
			step := w.run(agentRuns(d.notes("agent")+fix, stage.Inputs{"base_check": ""}, c.inputs))
			wantCode(t, step.Process, work.ExitRefused)
			wantText(t, step.Log(), c.says)
			if d.want(t, ""); len(w.Refs("refs/salvage/"))+len(w.Issues()) > 0 {
				t.Errorf("it left the refs %v and the issues %+v", w.Refs("refs/salvage/"), w.Issues())
			}
		})
	}
}

func TestSetupThatFailsForTheNextAttemptLeavesTheFirstKept(t *testing.T) {
	slow.Test(t)
	w, once := newWorld(t, nil), filepath.Join(repo.Shared(t), "once")
	step := w.run(agentRuns(half, stage.Inputs{"setup": "mkdir " + once, "max_attempts": "2"}))
	wantFacts(t, step.Task(), work.Finished, work.Red, work.Incomplete)
	wantText(t, w.ownIssue().Body, "Salvage went no further: setup exited with code 1")
	if got := w.follow(w.ownIssue().Body, "a"); got != "half\n" {
		t.Errorf("the issue leads to %q", got)
	}
}

func TestTheDeadlineStopsABusyAgentInTimeForTheGates(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	task := w.run(agentRuns(fix+"; "+forEver("echo busy; "), stage.Inputs{"deadline": "48s", "max_attempts": "2"})).Task()
	wantFacts(t, task, work.Ceiling, work.Green, work.Salvaged)
	wantText(t, w.wantDraftOf(task).Body, "deadline")
}

func TestGatesThatTheDeadlineCutsOffAreNeverGreen(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	task := w.run(agentRuns(fix, stage.Inputs{"deadline": "15s", "verify": gate + "\n" + hang})).Task()
	wantFacts(t, task, work.Finished, work.Unverified, work.Incomplete)
	w.wantNothingGreen()
	wantText(t, w.ownIssue().Body, "the deadline came before the gates had ended")
}

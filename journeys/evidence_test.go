package journeys

import (
	"maps"
	"slices"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// withEvidence gives the inputs of an agent with everything about evidence and repairs as users get it.
func withEvidence(agent string, more stage.Inputs) stage.Inputs {
	inputs := stage.Inputs{"name": "fix", "prompt": "Make a hold ok", "command": agent}
	maps.Copy(inputs, more)
	return inputs
}

// thenRepairs is an agent that does one thing in the coding step, and another in a repair, whose prompt it keeps.
func thenRepairs(dir, code, repair string) string {
	return "if [ $SALVAGE_STEP = code ]; then " + code + "; else cat > " + dir + "/prompt; " + repair + "; fi"
}

func wantDoubts(t *testing.T, task work.TaskResult, want ...work.WarningKind) {
	t.Helper()
	var got []work.WarningKind
	for _, warning := range task.Warnings {
		if warning.Kind != work.WarnBaseRed && warning.Kind != work.WarnBaseGreen {
			got = append(got, warning.Kind)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the warnings are %v, want those of the kinds %v", task.Warnings, want)
	}
}

// tap is a test runner: each file in tests/ is a test, and one that exits 77 is skipped.
const tap = `#!/bin/sh
n=0 code=0
for test in tests/*; do
  n=$((n+1)); said=$(sh $test 2>&1)
  case $? in
  0) echo "ok $n - $test" ;;
  77) echo "ok $n - $test # SKIP" ;;
  *) echo "not ok $n - $test"; echo "# $said"; code=1 ;;
  esac
done
echo 1..$n; exit $code
`

func TestAGreenTaskTakesTwoPassesAndSaysWhatItsTestProves(t *testing.T) {
	w, d := newWorld(t, hub.Files{"tap": tap, "tests/old": "true\n"}), newDiary(t)
	step := w.run(withEvidence(fix+"; echo '"+gate+"' > tests/new", stage.Inputs{
		"setup": d.notes("setup"), "verify": d.notes("gate") + "./tap",
	}))
	task := step.Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	wantDoubts(t, task)
	d.want(t, "setup gate setup gate setup gate")
	proved := task.Proof == work.Proved && slices.Equal(task.ProvedBy, []string{"tests/new"})
	if !proved || task.Gates[0].Tests.Passed != 2 {
		t.Errorf("%s by %v, with the tests %+v", task.Proof, task.ProvedBy, task.Gates[0].Tests)
	}
	wantToOpenWith(t, w.wantDraftOf(task).Body, "The test `tests/new` fails without the change and passes with it")
	wantText(t, step.Job.Summary(), "| proved |")
	wantText(t, journalOf(step), `"pass":{"kind":"fresh"`, `"pass":{"kind":"proof"`)
}

func TestASkippedTestLooksLikeNoFixInAnyTable(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{"tap": tap, "tests/a": gate + "\n"})
	inputs := withEvidence("sed -i '1i exit 77' tests/a", stage.Inputs{"verify": "./tap"})
	step := w.run(inputs)
	wantDoubts(t, step.Task(), work.WarnTestsChanged, work.WarnTestsGone)
	wantText(t, step.Job.Summary(), "| tests-only, tests gone |")
	inputs["mode"] = "report"
	wantText(t, w.run(inputs).Log(), "Proof: tests-only, tests gone")
}

func TestAServerWithTheBasesCodeIsStoppedAndStartedAgainForTheRepair(t *testing.T) {
	slow.Test(t)
	w, dir := newWorld(t, hub.Files{"src": "works\n"}), repo.Shared(t)
	// The server holds a lock, as a real one does its port, and serves the source that it started with.
	setup := "exec 9>" + dir + "/port; flock -n 9; cp src " + dir + "/served; sleep 999 &"
	repair := "flock -n " + dir + "/port true || echo 'works well' > src"
	task := w.run(withEvidence(thenRepairs(dir, "echo broken > src", repair), stage.Inputs{
		"setup": setup, "verify": "grep works " + dir + "/served || { echo served $(cat src); false; }",
	})).Task()
	wantText(t, textIn(dir, "prompt"), "fresh checkout", "served broken")
	// The workspace's server has the broken source still, so there the repaired work fails.
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	w.wantFile(task.SHA, "src", "works well\n")
}

func TestAForgottenLockfileIsVoidAndThenRepaired(t *testing.T) {
	slow.Test(t)
	w, dir := newWorld(t, hub.Files{"manifest": "one\n", "lock": "one\n", "tasks/dep.md": "Add two\n"}), repo.Shared(t)
	inputs := stage.Inputs{
		"tasks": "tasks/dep.md", "setup": "cp manifest lock", "verify": "grep -q two manifest", "repair_attempts": "0",
		"command": "echo two >> manifest",
	}
	task := w.run(inputs).Task()
	wantFacts(t, task, work.Finished, work.Void, work.Incomplete)
	wantText(t, w.ownIssue().Body, "setup changed lock")

	// The next night goes on from that work, so setup has mended the lockfile on disk before the agent starts.
	inputs["repair_attempts"], inputs["command"] = "1", thenRepairs(dir, "true", "cp manifest lock")
	task = w.run(inputs).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	wantText(t, textIn(dir, "prompt"), "setup changed lock")
	w.wantFile(task.SHA, "lock", "one\ntwo\n")
}

func TestWhatElseGetsARepair(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct{ code, repair, gate, told string }{
		"a formatter that mends the work": {
			"echo OK > a", fix, "! grep -q '[A-Z]' a || { sed -i 's/.*/\\L&/' a; false; }", "the tracked file a changed",
		},
		"a test that never ends": {"echo 'sleep 999' > t", "echo true > t", "[ ! -e t ] || sh t", "sh t` timed out"},
	} {
		t.Run(name, func(t *testing.T) {
			w, dir := newWorld(t, nil), repo.Shared(t)
			inputs := stage.Inputs{"verify": c.gate, "verify_timeout": "4s", "prove": "false"}
			task := w.run(withEvidence(thenRepairs(dir, c.code, c.repair), inputs)).Task()
			wantFacts(t, task, work.Finished, work.Green, work.Completed)
			wantText(t, textIn(dir, "prompt"), c.told)
		})
	}
}

func TestABaseThatIsVoidIsRefusedUnlessItsFileIsExcluded(t *testing.T) {
	slow.Test(t)
	w, d := newWorld(t, hub.Files{"stamp": "0\n"}), newDiary(t)
	inputs := withEvidence(d.notes("agent")+fix, stage.Inputs{"verify": "date +%N > stamp; " + gate})
	step := w.run(inputs)
	wantCode(t, step.Process, work.ExitRefused)
	wantText(t, step.Task().Reason, "stamp", "exclude")
	d.want(t, "")
	inputs["exclude"] = "stamp"
	wantFacts(t, w.run(inputs).Task(), work.Finished, work.Green, work.Completed)
}

func TestWorkThatIsNoWorseThanItsBaseGetsADraftThatCannotBeMerged(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{"tap": tap, "tests/good": "true\n", "tests/bad": "echo no network; false\n"})
	dir := repo.Shared(t)
	inputs := withEvidence(thenRepairs(dir, fix, "true"), stage.Inputs{"verify": "./tap", "base_check": "compare"})
	task := w.run(inputs).Task()
	wantFacts(t, task, work.Finished, work.NoWorse, work.Salvaged)
	wantText(t, textIn(dir, "prompt"), "`tests/bad` fails, on the base too", "no network", "fails in the same way")
	if statuses := w.Statuses(task.SHA); len(statuses) != 1 || statuses[0].State != work.StatusFailure {
		t.Errorf("the statuses are %+v", statuses)
	}
	asked := w.AddComment(hub.Comment{Number: w.onlyDraft().Number, Author: hub.Writer, Body: "/salvage merge"})
	job := w.NewJob(w.CommentEvent("created", asked), hub.CheckoutV6)
	wantCode(t, stage.RunStep(t, job, stage.Inputs{"verify": "./tap"}).Process, work.ExitRefused)
}

func TestKeptWorkIsVerifiedAgainWhenTheBaseIsMended(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{"t": "RUN " + fix}, stage.Inputs{"max_runs": "1"})
	s.Commit(hub.DefaultBranch, hub.Files{"broken-build": "\n"})
	wantFacts(t, s.night("t").Task(), work.Finished, work.Red, work.Incomplete)
	wantToOpenWith(t, s.ownIssue().Body, "The base fails in the same way")

	s.Commit(hub.DefaultBranch, hub.Files{"unrelated": "\n"})
	step := s.night()
	wantCode(t, step.Process, work.ExitOK)
	wantText(t, step.Task().Reason, "waits for the base")

	mended := s.Commit(hub.DefaultBranch, hub.Files{"broken-build": hub.Deleted})
	task := s.night().Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	if task.Base != mended || !s.Issue(1).Closed {
		t.Errorf("the draft is on %s, and its issue is %+v", task.Base, s.Issue(1))
	}
	wantText(t, s.draftOf("t").Body, "No agent ran this time")
}

package journeys

import (
	"syscall"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const (
	outage  = "exit 75"
	emit500 = `echo '{"type":"result","subtype":"success","is_error":true,"session_id":"talk-1",` +
		`"api_error_status":500,"result":"API Error: 500 Internal server error"}'; exit 1`
)

func resetsIn(seconds string) string {
	return `echo "Error 429: usage limit reached|$(($(date +%s) + ` + seconds + `))"; exit 1`
}

var withResumes = stage.Inputs{"resumes": "3"}

func TestOneServerErrorDoesNotHaltASweep(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{"tasks/first.md": "One\n", "tasks/second.md": "Two\n"})
	agent := emitInit + `if [ $SALVAGE_TASK$SALVAGE_RESUME = first ]; then ` + half + "; " + emit500 + "; fi; " +
		`echo "$SALVAGE_CONVERSATION" > b; ` + fix + "; " + emitSuccess
	step := w.run(stage.Inputs{
		"tasks": "tasks/*.md", "agent": "claude", "judge": "false", "command": agent, "verify": gate,
	})
	result := step.Result()
	for _, task := range result.Tasks {
		wantFacts(t, task, work.Finished, work.Green, work.Completed)
	}
	wantInterruptions(t, result.Tasks[0], 0, work.ProviderError)
	w.wantFile(result.Tasks[0].SHA, "b", "talk-1\n")
	if len(w.Pulls()) != 2 || result.Halted {
		t.Errorf("%d drafts; halted is %t", len(w.Pulls()), result.Halted)
	}
	wantText(t, w.Pulls()[0].Body, "500", "and resumed it")
}

func TestAUsageLimitIsWaitedOutOnceTheWorkIsPushed(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	step := stage.StartStep(t, w.nightly(), atDefaults(thenResumed(half+"; "+resetsIn("6"), fix), fullEvidence))
	step.Await("Waiting ")
	w.wantFile("refs/salvage/fix/1002-1-1", "a", "half\n")
	step.Wait()
	wantFacts(t, step.Task(), work.Finished, work.Green, work.Completed)
	wantText(t, step.Log(), ", until ", "The wait is over")
}

func TestALimitThatCannotBeWaitedOutSaysWhenItResets(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	task := w.run(atDefaults(half + `; echo "usage limit reached|$(date -d '+2 days 03:04:05 UTC' +%s)"; exit 1`)).Task()
	wantFacts(t, task, work.ProviderError, work.Red, work.Incomplete)
	wantText(t, w.ownIssue().Body, "it resets at 03:04:05 UTC", "max_wait")
}

func TestNoTaskIsParkedForTheProvidersSake(t *testing.T) {
	slow.Test(t)
	limited := "RUN echo 'Error 429: usage limit reached'; exit 1"
	s := newSweeper(t, map[string]string{"a": limited, "b": limited}, stage.Inputs{"resumes": "3", "max_runs": "1"})
	s.night("a")
	s.night("b")
	s.inputs["mode"] = "list"
	if due := matrixOf(t, s.night()); len(due) != 2 {
		t.Errorf("on the third night %v are due", due)
	}
}

func TestMaxWaitIsForTheWholeRun(t *testing.T) {
	slow.Test(t)
	flaky := "RUN " + thenResumed(outage, "touch $SALVAGE_TASK.txt")
	s := newSweeper(t, map[string]string{"a": flaky, "b": flaky}, stage.Inputs{"resumes": "3", "max_wait": "900ms"})
	result := s.night("a", "a", "b").Result()
	wantFacts(t, result.Tasks[0], work.Finished, work.Green, work.Completed)
	wantFacts(t, result.Tasks[1], work.ProviderError, work.NoChanges, work.Incomplete)
}

func TestAWaitThatIsCutOffLosesNothingAndSpendsNoRun(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t, nil)
			// The wait is longer than any test may take, so only the signal can end it.
			step := stage.StartStep(t, w.nightly(), agentRuns(fix+"; "+resetsIn("3000"), withResumes))
			step.Await("Waiting ").Signal(signal)
			step.Wait()
			wantCode(t, step.Post(), work.ExitOK)
			w.wantCancelledWithTheFix(step)
			if record := w.lastRecord(); !record.ProviderFailed {
				t.Errorf("the run counts toward max_runs: %+v", record)
			}
		})
	}
}

func TestLostRunnersSpendNoRunAndThreeAreReported(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{"a": "RUN echo $RANDOM >> kept; " + hang}, stage.Inputs{"max_runs": "1"})
	s.inputs["backup_interval"] = "1s"
	for range 3 {
		step := stage.StartStep(t, s.nightly(), s.inputs)
		step.Await("Backed up").Signal(syscall.SIGKILL)
		wantNoText(t, step.Wait().Log(), "was lost")
	}
	s.inputs["command"] = "touch finished"
	step := s.run(s.inputs)
	wantFacts(t, step.Task(), work.Finished, work.Green, work.Completed)
	wantText(t, step.Log(), "Its runner was lost 3 times in a row")
}

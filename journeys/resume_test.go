package journeys

import (
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// thenResumed is an agent that does one thing when it starts, and another each time that it is started again.
func thenResumed(first, again string) string {
	return `if [ -z "$SALVAGE_RESUME" ]; then ` + first + "; else " + again + "; fi"
}

// atDefaults gives the inputs of an agent with repairs and resumes as users get them.
func atDefaults(agent string, more ...stage.Inputs) stage.Inputs {
	return agentRuns(agent, append([]stage.Inputs{{"repair_attempts": "", "resumes": ""}}, more...)...)
}

func wantInterruptions(t *testing.T, task work.TaskResult, resumes int, endings ...work.Ending) {
	t.Helper()
	var got []work.Ending
	for _, interruption := range task.Interruptions {
		got = append(got, interruption.Ending)
	}
	if diff := cmp.Diff(endings, got); diff != "" || task.Resumes != resumes || task.Attempts != 1 {
		t.Errorf("%d resumes in %d attempts, want %d in one; interruptions:\n%s", task.Resumes, task.Attempts, resumes, diff)
	}
}

func TestAStalledAgentIsResumedAndFinishes(t *testing.T) {
	slow.Test(t)
	w, dir := newWorld(t, nil), repo.Shared(t)
	again := "cat > " + dir + "/prompt; echo $SALVAGE_STEP $SALVAGE_ATTEMPT $SALVAGE_RESUME > b; " + declareDone
	step := w.run(atDefaults(thenResumed(fix+"; "+hang, again), soonStalled, fullEvidence))
	task := step.Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	wantInterruptions(t, task, 1, work.Stalled)
	w.wantFile(task.SHA, "a", "ok\n")
	w.wantFile(task.SHA, "b", "code 1 1\n")
	wantText(t, textIn(dir, "prompt"), "Make a hold ok", "stalled", hang, "+1 -1  a")
	for _, text := range []string{w.wantDraftOf(task).Body, step.Job.Summary()} {
		wantText(t, text, "Attempt 1 stalled (no progress for", "Salvage resumed it")
	}
	wantText(t, step.Log(), "Resuming the code step")
}

func TestWhatComesOfAResume(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	stalled, failed := work.Stalled, work.Failed
	for name, c := range map[string]struct {
		agent, ran string
		ending     work.Ending
		outcome    work.Outcome
		resumes    int
		stops      []work.Ending
	}{
		"it hangs before its first edit": {
			thenResumed(hang, fix), "code code", work.Finished, work.Completed, 1, []work.Ending{stalled},
		},
		"it hangs every time": {fix + "; " + hang, "code code", stalled, work.Salvaged, 1, []work.Ending{stalled, stalled}},
		"it changes a file and crashes every time": {
			fix + "; echo x >> b; " + crash, "code code code code", failed, work.Salvaged, 3,
			[]work.Ending{failed, failed, failed, failed},
		},
		"it had declared itself done": {
			fix + "; " + declareDone + "; " + crash, "code", failed, work.Salvaged, 0, []work.Ending{failed},
		},
		"it wrecks the folder of its prompt": {
			thenResumed(`d=$(dirname "$SALVAGE_DONE_FILE"); rm -r "$d"; ln -s "$PWD" "$d"; `+crash,
				`grep -q 'Make a' "$SALVAGE_PROMPT_FILE" && [ ! -e prompt.md ] && `+fix),
			"code code", work.Finished, work.Completed, 1, []work.Ending{failed},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, diary := newWorld(t, nil), newDiary(t)
			task := w.run(atDefaults(diary.notes("$SALVAGE_STEP")+c.agent, soonStalled)).Task()
			wantFacts(t, task, c.ending, work.Green, c.outcome)
			wantInterruptions(t, task, c.resumes, c.stops...)
			diary.want(t, c.ran)
			w.wantDraftOf(task)
		})
	}
}

func TestAResumeThatBreaksTheWorkLeavesTheFirstTree(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	agent := `[ $SALVAGE_STEP = repair ] || ` + thenResumed(fix+"; "+crash, "echo broken > a; echo more > b")
	task := w.run(atDefaults(agent)).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Salvaged)
	w.wantFile(task.SHA, "a", "ok\n")
	w.wantFile("refs/salvage/fix/1002-1-1-resume-1", "b", "more\n")
	wantText(t, w.wantDraftOf(task).Body, "Salvaged in part", "Tried the tree at an earlier interruption")
}

func TestTimeoutCoversAStepsResumesTogether(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	working := "for i in $(seq 30); do echo $i; sleep .1; done; "
	task := w.run(atDefaults(fix+"; echo x >> b; "+working+crash, stage.Inputs{"timeout": "5s", "resumes": "9"})).Task()
	if task.Resumes > 1 || task.Outcome != work.Salvaged {
		t.Errorf("%s after %d resumes of 3 s in 5 s", task.Outcome, task.Resumes)
	}
}

func TestAResumeThatIsCutOffLosesNothing(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	agent := thenResumed(fix+"; "+crash, "echo more > b; "+announce+hang)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t, nil)
			step := stage.StartStep(t, w.nightly(), atDefaults(agent))
			step.Await(announced).Signal(signal)
			step.Wait()
			wantCode(t, step.Post(), work.ExitOK)
			w.wantCancelledWithTheFix(step)
			w.wantFile(step.Task().SHA, "b", "more\n")
			if refs := step.Task().Preserved; len(refs) != 2 || !strings.HasSuffix(refs[1], "-resume-1") {
				t.Errorf("the work is in %q", refs)
			}
		})
	}
	t.Run("deadline", func(t *testing.T) {
		w := newWorld(t, nil)
		worse := thenResumed(fix+"; "+crash, "echo broken > a; "+hang)
		task := w.run(atDefaults(worse, stage.Inputs{"deadline": "30s"})).Task()
		wantFacts(t, task, work.Ceiling, work.Green, work.Salvaged)
		w.wantFile(task.Preserved[1], "a", "broken\n")
	})
}

func TestWorkThatWasLeftOutIsNotCompleted(t *testing.T) {
	w := newWorld(t, nil)
	task := w.run(agentRuns(fix+"; truncate -s 600M big; "+declareDone, fullEvidence)).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Salvaged)
	wantText(t, w.wantDraftOf(task).Body, "Some of its work had to be left out")
}

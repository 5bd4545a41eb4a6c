package journeys

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/backlog/history"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// announce is a shell line whose output, unlike its text, holds announced.
const (
	announce  = "echo at-$((6*7)); "
	announced = "at-42"
)

// lastRecord is the record that later runs will read of the only run so far.
func (w world) lastRecord() history.Record {
	w.t.Helper()
	for _, commit := range w.Refs("refs/salvage/fix/records/") {
		record, err := history.ParseRecord(w.Git("log", "-1", "--format=%B", commit))
		if err != nil {
			w.t.Fatal(err)
		}
		return record
	}
	w.t.Fatal("there is no record")
	return history.Record{}
}

// wantCancelledWithTheFix checks that the fix is kept and reported, and not called green.
func (w world) wantCancelledWithTheFix(step *stage.Step) {
	w.t.Helper()
	wantFacts(w.t, step.Task(), work.Cancelled, work.Unverified, work.Incomplete)
	w.wantNothingGreen()
	if got := w.follow(w.ownIssue().Body, "a"); got != "ok\n" {
		w.t.Errorf("the issue leads to %q", got)
	}
}

func TestASignalKeepsTheWorkOfAnAgentThatIgnoresIt(t *testing.T) {
	w, pid := newWorld(t, nil), filepath.Join(repo.Shared(t), "pid")
	agent := fix + "; trap '' INT TERM; echo $$ > " + pid + "; " + announce + hang
	step := stage.StartStep(t, w.nightly(), agentRuns(agent, fullEvidence))
	secondSignal := func() { step.Signal(syscall.SIGTERM) } // as the runner sends one
	w.Once(hub.PushTo(work.RefPrefix+"fix/"), hub.Fault{Do: secondSignal})
	step.Await(announced).Signal(syscall.SIGINT)
	wantCode(t, step.Wait(), work.ExitIncomplete)
	w.wantCancelledWithTheFix(step)
	wantGone(t, pid)
}

func TestASignalDuringTheGatesPublishesNothing(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	inputs := agentRuns(fix, stage.Inputs{"verify": "trap 'exit 0' INT TERM; " + announce + hang})
	step := stage.StartStep(t, w.nightly(), inputs)
	step.Await(announced).Signal(syscall.SIGINT)
	step.Wait()
	w.wantCancelledWithTheFix(step)
	wantText(t, w.ownIssue().Body, "after the agent finished")
}

func TestASignalBeforeTheAgentLeavesNothing(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	step := stage.StartStep(t, w.nightly(), agentRuns(fix, stage.Inputs{"setup": announce + hang}))
	step.Await(announced).Signal(syscall.SIGTERM)
	wantCode(t, step.Wait(), work.ExitIncomplete)
	if task := step.Task(); task.Outcome != work.Skipped || len(w.Refs(work.RefPrefix)) > 0 {
		t.Errorf("the task is %s, with the refs %v", task.Outcome, w.Refs(work.RefPrefix))
	}
}

func TestALostRunnerLeavesItsBackupWithATrueRecord(t *testing.T) {
	w := newWorld(t, nil)
	inputs := agentRuns("echo ok > .git/a; mv .git/a a; "+hang, stage.Inputs{"backup_interval": "200ms"}, fullEvidence)
	step := stage.StartStep(t, w.nightly(), inputs)
	step.Await("Backed up").Signal(syscall.SIGKILL)
	step.Wait()
	record := w.lastRecord()
	w.wantFile(record.Ref, "a", "ok\n")
	if record.Outcome != work.Incomplete || record.Verdict != work.Unverified ||
		w.Refs(record.Ref)[record.Ref] != record.Commit {
		t.Errorf("the record is %+v", record)
	}
	wantText(t, record.Reason, "cancelled", "not verified")
	w.wantNothingGreen()
}

func TestThePostStepFinishesAKilledRun(t *testing.T) {
	w := newWorld(t, nil)
	step := stage.StartStep(t, w.nightly(), agentRuns(fix+"; "+announce+hang, fullEvidence))
	step.Await(announced).Signal(syscall.SIGKILL)
	step.Wait()
	wantCode(t, step.Post(), work.ExitOK)
	w.wantCancelledWithTheFix(step)
	wantText(t, step.Job.Summary(), "cancelled")
	w.wantIdlePost(step)
}

func TestThePostStepNeedsNoTokenInputUnderAct(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	step := stage.StartStep(t, w.nightly(), agentRuns(fix+"; "+announce+hang), "ACT=true")
	step.Await(announced).Signal(syscall.SIGKILL)
	step.Wait()
	env := append([]string{"ACT=true", "HOME=" + t.TempDir()}, step.Job.Env...)
	post := stage.Start(t, step.Job.Workspace, env, "salvage-post").Wait()
	wantCode(t, post, work.ExitOK)
	w.wantCancelledWithTheFix(step)
	wantNoText(t, post.Log()+w.everythingSaid(step), hub.Token)
}

func TestThePostStepStopsAMainStepThatSurvived(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	step := stage.StartStep(t, w.nightly(), agentRuns(fix+"; "+announce+hang))
	step.Await(announced)
	post := step.Post()
	wantCode(t, post, work.ExitOK)
	wantText(t, post.Log(), "has now ended by itself")
	step.Wait()
	w.wantCancelledWithTheFix(step)
}

func TestThePostStepDoesNothingAfterANormalEnd(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.wantIdlePost(w.run(agentRuns(half)))
}

func (w world) wantIdlePost(step *stage.Step) {
	w.t.Helper()
	calls, outputs := len(w.Calls()), step.Job.Outputs()
	post := step.Post()
	if post.Code != work.ExitOK || strings.TrimSpace(post.Log()) != "" ||
		len(w.Calls()) != calls || !cmp.Equal(outputs, step.Job.Outputs()) {
		w.t.Errorf("the post step made the calls %v, exited with %d and said:\n%s", w.Calls()[calls:], post.Code, post.Log())
	}
}

func TestTimeInWhichSalvageIsStoppedCountsTowardNoLimitButTheDeadline(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	// It is silent from its first line until the test lets it go on.
	const waits = `echo Waiting$((1 + 1)); until [ -e $GO ]; do sleep 0.1; done; `
	for name, c := range map[string]struct {
		inputs stage.Inputs
		ending work.Ending
	}{
		"the stall window": {agentRuns(waits+fix, stage.Inputs{"stall_timeout": "4s", "tool_timeout": "4s"}), work.Finished},
		"the timeout":      {agentRuns(waits+fix, stage.Inputs{"timeout": "5s"}), work.Finished},
		"a gate's timeout": {agentRuns(fix, stage.Inputs{"verify": waits + gate, "verify_timeout": "4s"}), work.Finished},
		"the deadline":     {agentRuns(waits+hang, stage.Inputs{"deadline": "14s"}), work.Ceiling},
	} {
		t.Run(name, func(t *testing.T) {
			goOn := filepath.Join(repo.Shared(t), "go")
			step := stage.StartStep(t, newWorld(t, nil).nightly(), c.inputs, "GO="+goOn)
			step.Await("Waiting2").Freeze(12 * time.Second)
			time.Sleep(time.Second)
			must(t, os.WriteFile(goOn, nil, 0o644))
			step.Wait()
			task := step.Task()
			if task.Ending != c.ending || c.ending == work.Finished && (task.Outcome != work.Completed || task.Resumes > 0) {
				t.Errorf("got %+v", task)
			}
		})
	}
}

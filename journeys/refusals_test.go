package journeys

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const (
	workflowFile = ".github/workflows/x.yml"
	addWorkflow  = "mkdir -p .github/workflows; echo 'on: push' > " + workflowFile + "; "
)

func awaits(dir, file string) string {
	return "until [ -e " + dir + "/" + file + " ]; do sleep .05; done; "
}

func (w world) wantDraftWithoutTheWorkflow(step *stage.Step) {
	w.t.Helper()
	task := step.Task()
	wantCode(w.t, step.Process, work.ExitOK)
	body := w.wantDraftOf(task).Body
	w.wantFile(task.SHA, "a", "ok\n")
	w.wantFile(task.SHA, workflowFile, "")
	wantText(w.t, body, workflowFile, "Workflows permission")
	if got := w.follow(body, workflowFile); got != "on: push\n" {
		w.t.Errorf("the bundle holds %q", got)
	}
}

func TestARefusedWorkflowFileIsLeftOutBeforeTheGates(t *testing.T) {
	slow.Test(t)
	w, d := newWorld(t, nil), newDiary(t)
	w.RefuseWorkflows()
	inputs := stage.Inputs{"verify": d.notes("gate $(ls .github/workflows)") + gate}
	w.wantDraftWithoutTheWorkflow(w.run(agentRuns(addWorkflow+fix, inputs)))
	d.want(t, "gate")
}

// refuseWorkflowsOnBranches takes a workflow file under any ref but a branch's.
func (w world) refuseWorkflowsOnBranches() {
	hooks := w.t.TempDir()
	w.Git("config", "core.hooksPath", hooks)
	const hook = `#!/bin/sh
		case $1 in refs/heads/*) ! git cat-file -e $3:` + workflowFile + ` 2>/dev/null ||
			! echo 'refusing to allow a GitHub App to create or update workflow x.yml without workflows permission';; esac`
	if err := os.WriteFile(filepath.Join(hooks, "update"), []byte(hook), 0o755); err != nil {
		w.t.Fatal(err)
	}
}

func TestAWorkflowFileRefusedOnlyForTheBranchIsVerifiedAgain(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	run := func(t *testing.T, verify string) (world, *stage.Step) {
		w, d := newWorld(t, nil), newDiary(t)
		w.refuseWorkflowsOnBranches()
		step := w.run(agentRuns(addWorkflow+fix, stage.Inputs{"verify": d.notes("gate $(ls .github/workflows)") + verify}))
		d.want(t, "gate x.yml gate")
		return w, step
	}
	t.Run("the rest is green", func(t *testing.T) {
		w, step := run(t, gate)
		w.wantDraftWithoutTheWorkflow(step)
	})
	t.Run("the rest is red", func(t *testing.T) {
		w, step := run(t, "test -e "+workflowFile)
		wantFacts(t, step.Task(), work.Finished, work.Red, work.Incomplete)
		w.wantNothingGreen()
	})
}

func TestAWorkflowFileDoesNotKeepTheRestFromABackup(t *testing.T) {
	slow.Test(t)
	w, signs := newWorld(t, nil), repo.Shared(t)
	w.RefuseWorkflows()
	inputs := agentRuns(addWorkflow+fix+"; "+awaits(signs, "go"), stage.Inputs{"backup_interval": "200ms"})
	step := stage.StartStep(t, w.nightly(), inputs)
	step.Await("Backed up")
	touch(t, signs, "go")
	step.Wait()
	w.wantDraftWithoutTheWorkflow(step)
}

func TestAnAgentWhoseEveryChangeIsRefusedIsIncomplete(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.RefuseWorkflows()
	task := w.run(agentRuns(addWorkflow, stage.Inputs{"verify": "true"})).Task()
	wantFacts(t, task, work.Finished, work.NoChanges, work.Incomplete)
	if got := w.follow(w.ownIssue().Body, workflowFile); got != "on: push\n" {
		t.Errorf("the bundle holds %q", got)
	}
}

func TestAFileThatPushProtectionRefusesIsInNoCommitAndNoBundle(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.ProtectSecret("dummy-42-credential")
	step := w.run(agentRuns("echo dummy-$((6*7))-credential > fixture; " + fix))
	task := step.Task()
	wantText(t, w.wantDraftOf(task).Body, "`fixture`")
	if !slices.Contains(task.LeftOut, work.LeftOut{Path: "fixture", Reason: work.LeftSecret}) || task.Bundle != "" {
		t.Errorf("%+v is left out, and the bundle is %q", task.LeftOut, task.Bundle)
	}
	w.wantFile(task.SHA, "fixture", "")
}

func TestWhenEveryPushIsRefusedTheWorkIsInABundle(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	// The stash is bundled last, and is not the work that the verdict is about.
	const agent = half + "; git -c user.name=a -c user.email=a@localhost stash; " + fix
	for name, c := range map[string]struct {
		env       []string
		artifacts bool
	}{"uploaded": {nil, true}, "with no artifact service": {[]string{"ACTIONS_RESULTS_URL="}, false}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			w.RefusePushes()
			step := w.run(agentRuns(agent), c.env...)
			wantCode(t, step.Process, work.ExitFailed)
			wantFacts(t, step.Task(), work.Finished, work.Green, work.Incomplete)
			w.wantNothingGreen()
			wantText(t, w.ownIssue().Body, "was not published", "ruleset")
			if got := w.follow(w.ownIssue().Body, "a"); got != "ok\n" {
				t.Errorf("the issue leads to %q", got)
			}
			if textIn(step.Job.Outputs()["bundle"]) == "" || len(w.keptArtifacts()) > 0 != c.artifacts {
				t.Errorf("the bundle is %q, and there are %d artifacts", step.Job.Outputs()["bundle"], len(w.keptArtifacts()))
			}
		})
	}
}

func TestWorkThatCannotLeaveTheMachineIsNotRolledBack(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.RefusePushes()
	step := w.run(agentRuns(half, stage.Inputs{"max_attempts": "2"}), "ACTIONS_RESULTS_URL=")
	if task, a := step.Task(), textIn(step.Job.Workspace, "a"); task.Attempts != 1 || a != "half\n" {
		t.Errorf("after %d attempts the workspace holds %q", task.Attempts, a)
	}
	wantText(t, w.ownIssue().Body, "would roll back")
}

func TestARefusedRefCostsGreenWorkNothing(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.Always(hub.PushTo(work.RefPrefix+"fix/"), hub.Fault{Status: http.StatusUnprocessableEntity})
	step := w.run(agentRuns(fix))
	wantCode(t, step.Process, work.ExitOK)
	w.wantDraftOf(step.Task())
}

func TestWithoutADraftThereIsTheBranchALinkAndTheRemedy(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for remedy, refuse := range map[string]func(*hub.Hub){
		"Settings":        (*hub.Hub).RefusePulls,
		"change its plan": (*hub.Hub).RefuseDrafts,
	} {
		t.Run(remedy, func(t *testing.T) {
			w := newWorld(t, nil)
			refuse(w.Hub)
			step := w.run(agentRuns(fix))
			task := step.Task()
			wantFacts(t, task, work.Finished, work.Green, work.Completed)
			wantCode(t, step.Process, work.ExitFailed)
			wantText(t, w.ownIssue().Body, "/compare/main...salvage/fix", remedy)
			wantNoText(t, w.ownIssue().Title, "Incomplete")
			if len(w.Pulls()) > 0 || w.Tip("salvage/fix") != task.SHA {
				t.Errorf("the pull requests are %+v, and the branch is at %q", w.Pulls(), w.Tip("salvage/fix"))
			}

			w.Mend()
			w.wantDraftOf(w.run(agentRuns(fix + "; echo more > b")).Task())
		})
	}
}

func TestALostAnswerMakesNothingTwice(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	w.Once(hub.On("POST", "/pulls"), hub.Fault{After: true, Status: http.StatusBadGateway})
	w.Once(hub.On("POST", "/issues/*/comments"), hub.Fault{After: true, Status: http.StatusBadGateway})
	step := w.run(agentRuns(fix, stage.Inputs{"issue": "1"}))
	wantCode(t, step.Process, work.ExitOK)
	if w.wantDraftOf(step.Task()); len(w.Comments(0)) != 1 {
		t.Errorf("the comments are %+v", w.Comments(0))
	}
}

func TestAnAgentMayOutliveTheAppsTokens(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.SetTokenLife(3 * time.Second)
	task := w.run(agentRuns("sleep 5; "+fix, stage.Inputs{"app_id": hub.AppID, "app_private_key": hub.AppKey()})).Task()
	if draft := w.wantDraftOf(task); draft.Author != hub.AppBot {
		t.Errorf("the draft is by %s", draft.Author)
	}
}

func TestASecondRunBuildsOnAPersonsCommit(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	w.run(agentRuns(fix, stage.Inputs{"issue": "1"}))
	theirs := w.Commit("salvage/fix", hub.Files{"b": "by hand\n"})
	task := w.run(agentRuns("cp b c", stage.Inputs{"issue": "1"})).Task()
	wantText(t, w.wantDraftOf(task).Body, task.SHA, "Changes: 3 files", "2 runs")
	w.wantFile(task.SHA, "c", "by hand\n")
	comments := w.Comments(0)
	if task.Base != theirs || len(comments) != 1 || !strings.Contains(comments[0].Body, task.SHA) {
		t.Errorf("the base is %s, and the comments are %+v", task.Base, comments)
	}
}

func TestARerunKeepsTheFirstRunsWork(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	first := w.run(agentRuns(half))
	runID := first.Job.Getenv("GITHUB_RUN_ID")
	second := w.run(agentRuns("echo again > a"), "GITHUB_RUN_ID="+runID, "GITHUB_RUN_ATTEMPT=2")
	w.wantFile(first.Task().Preserved[0], "a", "half\n")
	w.wantFile(second.Task().Preserved[0], "a", "again\n")
	wantText(t, w.ownIssue().Body, second.Task().SHA)
}

func TestTheLoserOfARaceKeepsItsWorkAndSaysSo(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, env := range map[string][]string{"two runs": nil, "two jobs of one run": {"GITHUB_RUN_ID=77"}} {
		t.Run(name, func(t *testing.T) {
			w, signs := newWorld(t, nil), repo.Shared(t)
			loser := stage.StartStep(t, w.nightly(), agentRuns(announce+awaits(signs, "go")+fix+"; echo loser > b"), env...)
			loser.Await(announced)
			winner := w.run(agentRuns(fix+"; echo winner > b"), env...).Task()
			touch(t, signs, "go")
			wantCode(t, loser.Wait(), work.ExitFailed)
			wantFacts(t, loser.Task(), work.Finished, work.Green, work.Incomplete)
			draft := w.wantDraftOf(winner)
			w.wantFile(winner.Preserved[0], "b", "winner\n")
			comment := w.Comments(draft.Number)[0].Body
			wantText(t, comment, "Somebody else moved the branch")
			if w.follow(comment, "b") != "loser\n" || len(w.Refs("refs/salvage/fix/records/")) != 2 {
				t.Errorf("the loser's work or record is lost among %v", w.Refs(work.RefPrefix))
			}
		})
	}
}

func TestTwoRunsThatPushTheBranchAtOnceOpenOneDraft(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	arrived, both := make(chan struct{}, 2), make(chan struct{})
	release := sync.OnceFunc(func() { close(both) })
	t.Cleanup(release)
	w.Always(hub.PushTo("refs/heads/salvage/"), hub.Fault{Do: func() {
		if arrived <- struct{}{}; len(arrived) == cap(arrived) {
			release()
		}
		<-both
	}})
	one := stage.StartStep(t, w.nightly(), agentRuns(fix+"; echo one > b"))
	two := stage.StartStep(t, w.nightly(), agentRuns(fix+"; echo two > b"))
	if one.Wait().Code > two.Wait().Code {
		one, two = two, one
	}
	w.wantDraftOf(one.Task())
	wantCode(t, two.Process, work.ExitFailed)
	wantText(t, two.Task().Problems[0].What, "Somebody else moved the branch")
}

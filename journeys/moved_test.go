package journeys

import (
	"strings"
	"syscall"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const ciFile = ".github/workflows/ci.yml"

// withCI is a repository with a workflow, and a token that may push no other.
func withCI(t *testing.T) world {
	t.Helper()
	w := newWorld(t, hub.Files{ciFile: "on: push\n"})
	w.RefuseWorkflows()
	return w
}

// bumpCI changes the workflow on the default branch, along with the file `news` and any others.
func (w world) bumpCI(others ...string) string {
	files := hub.Files{ciFile: "on: [push, pull_request]\n", "news": "new\n"}
	for _, name := range others {
		files[name] = "theirs\n"
	}
	return w.Commit(hub.DefaultBranch, files)
}

// bumpCIBefore does that just before the next push to a ref with the prefix.
func (w world) bumpCIBefore(prefix string, others ...string) {
	w.Once(hub.PushTo(prefix), hub.Fault{Do: func() { w.bumpCI(others...) }})
}

func (w world) wantDraftOnTheTip(step *stage.Step) {
	w.t.Helper()
	task := step.Task()
	wantCode(w.t, step.Process, work.ExitOK)
	if task.Base != w.Tip(hub.DefaultBranch) || len(task.Problems) > 0 || task.Bundle != "" {
		w.t.Errorf("the task is %+v, and the tip %s", task, w.Tip(hub.DefaultBranch))
	}
	wantText(w.t, w.wantDraftOf(task).Body, "carried to its tip")
	w.wantChanged(task, "a")
}

func TestWorkIsCarriedToTheTipWhenAWorkflowChangesMeanwhile(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct {
		before, diary string
		inputs        stage.Inputs
	}{
		"while the agent works": {work.RefPrefix, "setup setup news gate news", nil},
		"while the gates run":   {"refs/heads/", "setup gate setup news gate news", nil},
		"with a base check": {
			work.RefPrefix, "setup gate setup news gate news setup news gate news", stage.Inputs{"base_check": "report"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, d := withCI(t), newDiary(t)
			w.bumpCIBefore(c.before)
			step := w.run(agentRuns(fix, c.inputs, stage.Inputs{
				"setup": d.notes("setup $(ls news)"), "verify": d.notes("gate $(ls news)") + gate,
			}))
			wantFacts(t, step.Task(), work.Finished, work.Green, work.Completed)
			w.wantDraftOnTheTip(step)
			d.want(t, c.diary)
		})
	}
	t.Run("and is red there", func(t *testing.T) {
		w := withCI(t)
		w.bumpCIBefore("refs/heads/")
		wantFacts(t, w.run(agentRuns(fix, stage.Inputs{"verify": "test ! -e news"})).Task(),
			work.Finished, work.Red, work.Incomplete)
		if w.wantNothingGreen(); w.follow(w.ownIssue().Body, "a") != "ok\n" {
			t.Error("the issue does not lead to the work")
		}
	})
	t.Run("in a job that is run again on its old commit, at the defaults", func(t *testing.T) {
		w := withCI(t)
		job := w.nightly()
		w.bumpCI()
		w.wantDraftOnTheTip(stage.RunStep(t, job, stage.Inputs{"prompt": "Fix a", "command": fix, "verify": gate}))
	})
	t.Run("in a rescue", func(t *testing.T) {
		w := withCI(t)
		job := afterTool(t, w.nightly(), fix)
		w.bumpCI()
		w.wantDraftOnTheTip(stage.RunStep(t, job, rescuing(nil)))
	})
	t.Run("less the agent's own workflow", func(t *testing.T) {
		w := withCI(t)
		w.bumpCIBefore(work.RefPrefix)
		step := w.run(agentRuns(addWorkflow + fix))
		w.wantDraftWithoutTheWorkflow(step)
		w.wantFile(step.Task().SHA, "news", "new\n")
	})
	t.Run("with an agent that is resumed in its own worktree", func(t *testing.T) {
		w := withCI(t)
		w.bumpCIBefore(work.RefPrefix)
		step := w.run(atDefaults(thenResumed(half+"; exit 1", "test ! -e news && "+fix)))
		wantFacts(t, step.Task(), work.Finished, work.Green, work.Completed)
		w.wantDraftOnTheTip(step)
	})
}

func TestWorkThatConflictsWithTheNewTipTakesOnlyItsWorkflows(t *testing.T) {
	slow.Test(t)
	w := withCI(t)
	first := w.Tip(hub.DefaultBranch)
	w.bumpCIBefore(work.RefPrefix, "a")
	task := w.run(agentRuns(fix)).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	wantText(t, w.wantDraftOf(task).Body, "conflicts with its tip", "in a,")
	w.wantChanged(task, "a")
	if w.Git("rev-parse", task.Base+"^") != first || w.Git("diff", "--name-only", first, task.Base) != ciFile {
		t.Errorf("the base %s is not the first with the tip's workflow", task.Base)
	}
}

func TestBackupsAndThePostStepFollowTheTipAndTheNextRunGoesOnFromThem(t *testing.T) {
	slow.Test(t)
	w, signs := withCI(t), repo.Shared(t)
	w.bumpCIBefore(work.RefPrefix)
	agent := half + "; " + awaits(signs, "go") + fix + "; " + announce + hang
	step := stage.StartStep(t, w.nightly(), agentRuns(agent, stage.Inputs{"backup_interval": "200ms"}))
	step.Await("Backed up")
	record := w.lastRecord()
	if record.Base != w.Tip(hub.DefaultBranch) || w.Refs(record.Ref)[record.Ref] != record.Commit {
		t.Errorf("the backup's record is %+v", record)
	}
	touch(t, signs, "go")
	step.Await(announced)
	step.Signal(syscall.SIGKILL)
	step.Wait()
	w.Commit(hub.DefaultBranch, hub.Files{ciFile: "on: schedule\n"})
	wantCode(t, step.Post(), work.ExitOK)
	w.wantCancelledWithTheFix(step)

	w.Commit(hub.DefaultBranch, hub.Files{ciFile: "on: issues\n"})
	id := w.AddComment(hub.Comment{Number: w.ownIssue().Number, Body: "/salvage continue"})
	job := w.NewJob(w.CommentEvent("created", id), hub.CheckoutV6)
	w.bumpCIBefore(work.RefPrefix)
	w.wantDraftOnTheTip(stage.RunStep(t, job, agentRuns("true", stage.Inputs{"prompt": "", "name": ""})))
}

func TestLaterTasksOfASweepStartFromTheNewTip(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{"one": "RUN touch one", "two": "RUN cp news two"}, nil)
	s.Commit(hub.DefaultBranch, hub.Files{ciFile: "on: push\n"})
	s.RefuseWorkflows()
	s.bumpCIBefore(work.RefPrefix)
	for _, task := range s.night("one", "two").Result().Tasks {
		if task.Outcome != work.Completed || task.Base != s.Tip(hub.DefaultBranch) {
			t.Errorf("%+v", task)
		}
	}
	s.wantFile(s.draftOf("two").HeadSHA, "two", "new\n")
}

func TestAnOpenDraftGetsAnotherCommitAfterAWorkflowChanged(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, strict := range map[string]bool{"its own branch has the old file": false, "only the default counts": true} {
		t.Run(name, func(t *testing.T) {
			w := withCI(t)
			first := w.run(agentRuns(fix)).Task()
			tip := w.bumpCI()
			if strict {
				w.RefuseWorkflowsOffDefault()
			}
			task := w.run(agentRuns("echo more > b")).Task()
			wantFacts(t, task, work.Finished, work.Green, work.Completed)
			w.wantDraftOf(task)
			parents := w.Git("log", "-1", "--format=%H %P", task.Base)
			if strict && !strings.HasSuffix(parents, first.SHA+" "+tip) || !strict && task.Base != first.SHA {
				t.Errorf("the base and its parents are %s", parents)
			}
			if own := w.Git("diff", "--name-only", tip+"..."+task.SHA); own != "a\nb" {
				t.Errorf("the draft changes %q", own)
			}
		})
	}
}

func TestWorkThatNeedsAnotherBranchsWorkflowsIsKeptAndGetsNoDraft(t *testing.T) {
	slow.Test(t)
	w := withCI(t)
	w.Commit("release", hub.Files{ciFile: "on: release\n"})
	w.RefuseWorkflowsOffDefault()
	step := w.run(agentRuns(fix, stage.Inputs{"base": "release"}))
	wantFacts(t, step.Task(), work.Finished, work.Green, work.Incomplete)
	if body := w.ownIssue().Body; len(w.Pulls()) > 0 || step.Task().Bundle != "" || w.follow(body, "a") != "ok\n" {
		t.Errorf("the pull requests are %+v, and the issue says:\n%s", w.Pulls(), body)
	}
}

func TestTheOldHalfStaysWhenAMoveIntoTheWorkflowsIsRefused(t *testing.T) {
	slow.Test(t)
	const text = "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n"
	w := newWorld(t, hub.Files{"ci/x.yml": text})
	w.RefuseWorkflows()
	move := "mkdir -p .github/workflows; mv ci/x.yml " + workflowFile + "; echo '#' >> " + workflowFile + "; " + half
	task := w.run(agentRuns(thenRepairs(repo.Shared(t), move, fix), stage.Inputs{"repair_attempts": "1"})).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Salvaged)
	w.wantChanged(task, "a")
	for _, ref := range task.Preserved {
		w.wantFile(ref, "ci/x.yml", text)
	}
}

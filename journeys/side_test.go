package journeys

import (
	"strings"
	"syscall"
	"testing"

	"salvage/internal/backlog/history"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

var ignoresAgentDir = hub.Files{".gitignore": ".agent/\n*.log\n"}

// onRefs gives the contents that a file has on the refs of the task "fix".
func (w world) onRefs(path string) (contents string) {
	for ref := range strings.FieldsSeq(w.Git("for-each-ref", "--format=%(refname)", "refs/salvage/fix")) {
		content, _ := w.File(ref, path)
		contents += content
	}
	return contents
}

func TestWorkInAnotherWorktreeGivesADraft(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, ignoresAgentDir)
	task := w.run(agentRuns("git worktree add .agent/one; cd .agent/one; "+fix+"; "+hang, soonStalled)).Task()
	wantFacts(t, task, work.Stalled, work.Green, work.Salvaged)
	w.wantChanged(task, "a")
	wantText(t, w.onlyDraft().Body, "this work in the worktree `.agent/one`")
}

func TestADraftThatLacksSideWorkIsNotCompleted(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, ignoresAgentDir)
	task := w.run(agentRuns("git worktree add one; echo part > one/b; " + fix)).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Salvaged)
	w.wantChanged(task, "a")
	if wantLeftOutPaths(t, task); len(task.SideWork) != 1 {
		t.Fatalf("the side work is %+v", task.SideWork)
	}
	w.wantFile(task.SideWork[0].Ref, "b", "part\n")
	wantText(t, w.onlyDraft().Body, "It left other work in the worktree `one`", task.SideWork[0].Ref)

	// Merging the draft deals with its own work, and not with that.
	w.Merge(w.onlyDraft().Number)
	w.Commit(hub.DefaultBranch, hub.Files{"tasks/other.md": "Rest\n"})
	wantText(t, w.run(stage.Inputs{"tasks": "tasks/*.md", "command": "true", "job_index": "0"}).Log(), "Pruned 1 refs")
	w.wantFile(task.SideWork[0].Ref, "b", "part\n")
}

const scatters = "git switch -c side; echo branch > b; git add b; git commit -m x; git switch -; " +
	"echo stash > b; git stash -u; git worktree add .agent/one; echo worktree > .agent/one/b; " + fix + "; "

func TestBackupsHoldSideWork(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, ignoresAgentDir)
	step := stage.StartStep(t, w.nightly(), agentRuns(scatters+hang, stage.Inputs{"backup_interval": "1s"}))
	repo.Eventually(t, "a backup of every place", func() bool {
		kept := w.onRefs("b") + w.onRefs("a")
		return strings.Contains(kept, "branch") && strings.Contains(kept, "stash") && strings.Contains(kept, "worktree") &&
			strings.Contains(kept, "ok")
	})
	step.Signal(syscall.SIGKILL)
	step.Wait()

	// The runner is gone. The next night goes on from what the record names, which must be the worktree's own work.
	records := w.Git("for-each-ref", "--format=%(contents)", "refs/salvage/fix/records")
	record, err := history.ParseRecord(records)
	if err != nil {
		t.Fatal(err)
	}
	w.wantFile(record.Ref, "a", "ok\n")
}

func TestThePostStepKeepsSideWork(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, ignoresAgentDir)
	step := stage.StartStep(t, w.nightly(), agentRuns(scatters+"echo scattered$?; "+hang))
	step.Await("scattered0").Signal(syscall.SIGKILL)
	step.Wait()
	step.Post()
	wantText(t, w.onRefs("b")+w.onRefs("a"), "branch", "stash", "worktree", "ok")
	wantText(t, w.Issues()[0].Body, "the branch `side`", "the stash", "the worktree `.agent/one`")
}

func TestTheIndexDecidesWhatADraftHas(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{".gitignore": "*.log\n", "cache.db": "x\n"})
	const agent = fix + "; echo x | tee fixture.log other.log; git add -f fixture.log; " +
		"git rm --cached cache.db; echo cache.db >> .gitignore"
	task := w.run(agentRuns(agent, stage.Inputs{"verify": gate + " && test -e fixture.log -a ! -e cache.db"})).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	w.wantChanged(task, ".gitignore", "a", "cache.db", "fixture.log")
	w.wantFile(task.SHA, "cache.db", "")
}

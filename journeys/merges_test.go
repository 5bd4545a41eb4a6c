package journeys

import (
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// conflictingDraft opens the draft of the task "fix", and then has main change the same line, a test and a workflow.
func conflictingDraft(t *testing.T) (w world, head, tip string) {
	w = newWorld(t, hub.Files{"a_test.sh": "old\n", ".github/workflows/ci.yml": "old\n"})
	w.RefuseWorkflowsOffDefault()
	head = w.run(agentRuns(fix)).Task().SHA
	w.Commit(hub.DefaultBranch, hub.Files{"a": "theirs\n", "a_test.sh": "new\n"})
	w.Commit(hub.DefaultBranch, hub.Files{".github/workflows/ci.yml": "new\n"})
	return w, head, w.Tip(hub.DefaultBranch)
}

const merges = "git merge origin/main; printf 'ok\\ntheirs\\n' > a; git commit -am Merge"

func (w world) wantMergeOf(task work.TaskResult, head, tip string) {
	w.t.Helper()
	wantFacts(w.t, task, work.Finished, work.Green, work.Completed)
	if parents := w.Git("log", "-1", "--format=%P", w.Tip("salvage/fix")); parents != head+" "+tip {
		w.t.Errorf("the draft's parents are %s, want %s and %s", parents, head, tip)
	}
	if changed := w.Git("diff", "--name-only", tip, task.SHA); changed != "a" {
		w.t.Errorf("the draft changes %q", changed)
	}
	wantNoText(w.t, w.onlyDraft().Body, "a_test.sh", "ci.yml", "tests-changed")
}

func TestAMergeFromAShallowCheckoutStaysAMerge(t *testing.T) {
	slow.Test(t)
	w, head, tip := conflictingDraft(t)
	const asksGit = gate + ` && test "$(git diff --name-only origin/main...HEAD)" = a`
	task := w.run(agentRuns(merges, stage.Inputs{"verify": asksGit, "clean_verify": "auto"})).Task()
	w.wantMergeOf(task, head, tip)
	w.wantFile(w.Merge(w.onlyDraft().Number), "a", "ok\ntheirs\n")
}

func TestAMergeThatWasKeptIsResumedAsOne(t *testing.T) {
	slow.Test(t)
	w, head, tip := conflictingDraft(t)
	wantFacts(t, w.run(agentRuns(merges+"; "+half)).Task(), work.Finished, work.Red, work.Incomplete)
	event := w.CommentEvent("created", w.AddComment(hub.Comment{Number: w.onlyDraft().Number, Body: "/salvage continue"}))
	inputs := stage.Inputs{"command": "grep -q half a && " + fix, "verify": gate, "clean_verify": "false"}
	w.wantMergeOf(stage.RunStep(t, w.NewJob(event, hub.CheckoutV6), inputs).Task(), head, tip)
}

func TestAMergeFollowsAWorkflowThatChangesMeanwhile(t *testing.T) {
	slow.Test(t)
	w, head, _ := conflictingDraft(t)
	w.Once(hub.Of(hub.Push), hub.Fault{Do: func() {
		w.Commit(hub.DefaultBranch, hub.Files{".github/workflows/ci.yml": "newer\n"})
	}})
	w.wantMergeOf(w.run(agentRuns(merges)).Task(), head, w.Tip(hub.DefaultBranch))
}

func TestAGateMayAskGitWhatChanged(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	l := stage.NewLocal(t, map[string]string{"a": "old\n"})
	const asksGit = "git diff --name-only origin/main...HEAD | grep -x a"
	run := l.Salvage("run", "--name", "fix", "--prompt", "Make a hold ok", "--command", fix, "--verify", asksGit)
	wantCode(t, run, work.ExitOK)
	l.Commit(map[string]string{"b": "later\n"})
	report := l.Salvage("report", "--verify", asksGit)
	if wantCode(t, report, work.ExitOK); !strings.Contains(report.Log(), "green") {
		t.Errorf("the report says:\n%s", report.Log())
	}
}

func TestASubmoduleThatTheAgentMovesIsPublished(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	lib := stage.NewLocal(t, map[string]string{"version": "1\n"})
	l := stage.NewLocal(t, map[string]string{"a": "old\n"})
	l.Git("-c", "protocol.file.allow=always", "submodule", "add", lib.Dir, "lib")
	l.Commit(nil)
	lib.Commit(map[string]string{"version": "2\n"})
	run := l.Salvage("run", "--json", "--name", "fix", "--prompt", "Update lib", "--verify", "grep -qx 2 lib/version",
		"--command", "git -c protocol.file.allow=always submodule update --init --remote")
	wantFacts(t, stage.ParseResult(t, []byte(run.Stdout())).Tasks[0], work.Finished, work.Green, work.Completed)
	if got, want := l.Git("rev-parse", "salvage/fix:lib"), lib.Git("rev-parse", "HEAD"); got != want {
		t.Errorf("the branch has the submodule at %s, want %s", got, want)
	}
}

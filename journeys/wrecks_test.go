package journeys

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// onTheCommit is a gate that passes only on the task's branch, with the fix committed and nothing else to be seen.
const onTheCommit = gate + ` && git show HEAD:a | grep -qx ok && ` +
	`test "$(git branch --show-current)" = salvage/fix && test -z "$(git status --porcelain -uno)"`

// wantChanged checks which files a draft changes.
func (w world) wantChanged(task work.TaskResult, names ...string) {
	w.t.Helper()
	w.wantDraftOf(task)
	if got := w.Git("diff", "--name-only", "--no-renames", task.Base, task.SHA); got != strings.Join(names, "\n") {
		w.t.Errorf("the draft changes %q, want %q", got, names)
	}
}

func wantLeftOutPaths(t *testing.T, task work.TaskResult, want ...work.LeftOut) {
	t.Helper()
	if diff := cmp.Diff(append([]work.LeftOut{}, want...), task.LeftOut); diff != "" {
		t.Errorf("what is left out (-want +got):\n%s", diff)
	}
}

// onAnotherMount puts a job's temp folder on another file system than its workspace, as in a container.
func onAnotherMount(t *testing.T) []string {
	dir, err := os.MkdirTemp("/dev/shm", "journey-")
	if err != nil {
		return nil
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return []string{"RUNNER_TEMP=" + dir}
}

func TestAWreckedRepositoryStillGivesADraft(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	const failingHooks = `mkdir -p .git/hooks; ` +
		`for hook in pre-commit pre-push post-checkout post-index-change reference-transaction; do
		printf '#!/bin/sh\ntouch %s/ran; exit 1\n' "$TRACE" > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
		git config core.fsmonitor "$PWD/.git/hooks/pre-push"; git config filter.x.clean "$PWD/.git/hooks/pre-push"; ` +
		`echo '* filter=x' > .git/info/attributes`
	for name, agent := range map[string]string{
		"index.lock":       fix + "; touch .git/index.lock",
		"hooks and config": fix + "; " + failingHooks,
		"stash":            fix + "; git stash",
		"another branch":   "git switch -c mine; " + fix + "; git commit -am x; git switch -",
		"no repository":    fix + "; rm -rf .git",
		"half a merge": "git switch -c mine; echo x > a; git commit -am x; git switch -; echo y > a; git commit -am y; " +
			"git merge mine; " + fix,
		"pipes":  fix + "; mkfifo .gitignore .gitattributes",
		"closed": fix + "; chmod 000 a .git .",
	} {
		t.Run(name, func(t *testing.T) {
			w, trace := newWorld(t, nil), repo.Shared(t)
			inputs := agentRuns("TRACE="+trace+"; "+agent+"; "+hang, soonStalled, stage.Inputs{"verify": onTheCommit})
			task := w.run(inputs, onAnotherMount(t)...).Task()
			wantFacts(t, task, work.Stalled, work.Green, work.Salvaged)
			w.wantChanged(task, "a")
			if _, err := os.Stat(filepath.Join(trace, "ran")); err == nil {
				t.Error("a program that the agent planted was run")
			}
		})
	}
}

func TestAStashWithNewFilesGivesADraft(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	task := w.run(agentRuns(fix + "; echo new > new; git stash -u; exit 1")).Task()
	wantFacts(t, task, work.Failed, work.Green, work.Salvaged)
	w.wantChanged(task, "a", "new")
}

func TestACommitOnABranchThatTheAgentLeftIsPreserved(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	const leavesABranch = "git switch -c mine; echo kept > aside; git add aside; git commit -m x; git switch -; "
	task := w.run(agentRuns(leavesABranch + fix)).Task()
	w.wantChanged(task, "a")
	kept := ""
	for _, ref := range task.Preserved {
		content, _ := w.File(ref, "aside")
		kept += content
	}
	wantText(t, kept, "kept")
}

func TestBulkIsLeftOutListedAndBundled(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	// The files are just over the limit of 10,000. They lie in 60 directories, since
	// git's time to import one directory grows with the square of its size.
	const cache = `mkdir cache cache/{0..59}.d; ` +
		`seq 10099 | awk '{print "cache/" $1 % 60 ".d/" $1}' | xargs touch cache/last; `
	const agent = fix + "; truncate -s 101M big; " + cache + hang
	step := w.run(agentRuns(agent, soonStalled, stage.Inputs{"verify": gate + " && test ! -e big -a ! -e cache"}))
	task := step.Task()
	wantFacts(t, task, work.Stalled, work.Green, work.Salvaged)
	w.wantChanged(task, "a")
	wantLeftOutPaths(t, task,
		work.LeftOut{Path: "big", Reason: work.LeftTooLarge}, work.LeftOut{Path: "cache/", Reason: work.LeftTooMany})
	wantText(t, w.onlyDraft().Body, "`big`", "`cache/`")
	if _, err := os.Stat(filepath.Join(step.Job.Workspace, "cache", "last")); err != nil || len(w.keptArtifacts()) == 0 {
		t.Errorf("the cache must be back in the workspace (%v), and the bundle among the %d artifacts",
			err, len(w.keptArtifacts()))
	}

	w.Git("fetch", task.Bundle, "refs/*:refs/bundled/*")
	bundled := strings.Fields(w.Git("for-each-ref", "--format=%(objectname)", "refs/bundled"))[0]
	wantText(t, w.Git("diff", "--shortstat", task.SHA, bundled), "10101 files changed")
	wantText(t, w.Git("cat-file", "-s", bundled+":big"), "105906176")
}

func TestAnEarlierStepsCredentialsAreInNoCommit(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	const credential = "a dummy credential of an earlier step"
	for name, agent := range map[string]string{
		"untouched": fix,
		"edited":    fix + "; echo more >> creds.json",
		"added":     fix + "; git add -Af; git commit -m x",
		"stashed":   fix + "; echo more >> creds.json; git stash -a",
		"uncovered": fix + "; rm .gitignore",
		"copied":    fix + "; mv creds.json settings.json; cp .env env.tmp",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, hub.Files{".gitignore": ".env\n"})
			job := afterTool(t, w.nightly(), "echo '"+credential+"' | tee creds.json > .env")
			step := stage.RunStep(t, job, agentRuns(agent+"; touch x.tmp; exit 1", stage.Inputs{"exclude": "*.tmp"}))
			wantFacts(t, step.Task(), work.Failed, work.Green, work.Salvaged)
			if bundle := step.Task().Bundle; bundle != "" {
				w.Git("fetch", bundle, "refs/*:refs/bundled/*")
			}
			wantNoText(t, w.Git("cat-file", "--batch-all-objects", "--batch"), credential)
		})
	}
}

func TestWhatGatesWriteIsInNoLaterSnapshot(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{".gitignore": "build/\n"})
	const agent = `if [ "$SALVAGE_STEP" = code ]; then ` + half + "; else rm .gitignore; " + fix + "; fi"
	inputs := stage.Inputs{
		"verify": "mkdir -p build; touch report build/output; " + gate, "repair_attempts": "1", "base_check": "report",
	}
	task := w.run(agentRuns(agent, inputs), onAnotherMount(t)...).Task()
	w.wantChanged(task, ".gitignore", "a")
}

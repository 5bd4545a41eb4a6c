package journeys

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// oddFiles has a file for each way in which a checkout can differ from its commit.
var oddFiles = hub.Files{
	".gitattributes": "*.bat text eol=crlf\n*.txt text=auto\n*.bin filter=lfs -text\n",
	"run.bat":        "echo\n",
	"legacy.txt":     "dos\r\n",
	"docs/page":      "page\n",
	"large.bin": fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize 5\n",
		sha256.Sum256([]byte("large"))),
}

func TestOddCheckoutsInTheAction(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	const again = `find . -mindepth 1 -delete; git clone -q `
	for name, earlier := range map[string]string{
		"smudged":            "printf large > large.bin; touch -t 200001010000 large.bin",
		"autocrlf":           again + `-c core.autocrlf=true "file://$HUB" .; printf 'old\n' > a`,
		"sparse and partial": again + `--depth=1 --filter=blob:none --sparse "file://$HUB" .`,
		"alternates":         again + `--shared "$HUB" .`,
		"linked worktree":    `cd ..; mv workspace main; git -C main worktree add -q --detach ../workspace`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, oddFiles)
			earlier := "HUB=" + w.Dir + "; " + earlier
			inputs := stage.Inputs{"verify": gate + " && git diff --quiet HEAD -- a docs run.bat"}
			idle := stage.RunStep(t, afterTool(t, w.nightly(), earlier), agentRuns("true", inputs)).Task()
			wantFacts(t, idle, work.Finished, work.NoChanges, work.Unchanged)
			wantLeftOutPaths(t, idle)
			if name == "autocrlf" {
				inputs["verify"] = "grep -q ok a"
			}
			step := stage.RunStep(t, afterTool(t, w.nightly(), earlier), agentRuns(fix, inputs), onAnotherMount(t)...)
			w.wantChanged(step.Task(), "a")
		})
	}
}

func TestADirtyCheckoutIsJudgedCleanAndPutBack(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{"version": "0\n", "gone": "x\n"})
	job := afterTool(t, w.nightly(), "echo 1 > version; rm gone")
	inputs := agentRuns(fix, stage.Inputs{"verify": onTheCommit + " && grep -qx 0 version && test -e gone"})
	step := stage.RunStep(t, job, inputs, onAnotherMount(t)...)
	w.wantChanged(step.Task(), "a")
	wantText(t, step.Log(), "Earlier steps changed 2 tracked files")
	afterTool(t, job, "grep -qx 1 version; grep -qx ok a; test ! -e gone")
}

func TestARemoteThatMovedOnIsNotReverted(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	job, base := w.nightly(), w.Tip(hub.DefaultBranch)
	w.Commit(hub.DefaultBranch, hub.Files{"landed": "x\n"})
	task := stage.RunStep(t, job, agentRuns(fix)).Task()
	if w.wantChanged(task, "a"); task.Base != base {
		t.Errorf("the base is %s, want the event's %s", task.Base, base)
	}
	w.wantFile(w.Merge(w.onlyDraft().Number), "landed", "x\n")
}

func TestTheCommandLineLeavesTheUsersCheckoutAlone(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, prepare := range map[string]func(*stage.Local){
		"plain": func(*stage.Local) {},
		"linked worktree": func(l *stage.Local) {
			linked := filepath.Join(l.Home, "linked")
			l.Git("worktree", "add", "-q", linked)
			l.Dir = linked
		},
		"sparse and partial": func(l *stage.Local) {
			clone := filepath.Join(l.Home, "clone")
			l.Git("config", "uploadpack.allowFilter", "true")
			l.Git("clone", "-q", "--filter=blob:none", "--sparse", "file://"+l.Dir, clone)
			l.Dir = clone
		},
		"SHA-256": func(l *stage.Local) {
			l.Dir = l.Home
			l.Git("init", "-q", "--object-format=sha256", "repo")
			l.Dir = filepath.Join(l.Home, "repo")
			l.Commit(map[string]string{"a": "old\n"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := stage.NewLocal(t, map[string]string{"a": "old\n", "docs/page": "page\n"})
			prepare(l)
			l.Write(map[string]string{"a": "staged\n"})
			l.Git("add", "a")
			l.Write(map[string]string{"a": "mine\n", "untracked": "mine\n"})
			const hook = "#!/bin/sh\ntouch \"$0.ran\"; exit 1\n"
			l.Write(map[string]string{
				"hooks/pre-receive": hook, "hooks/reference-transaction": hook,
				"hooks/post-checkout": hook, "hooks/pre-push": hook,
			})
			l.Git("config", "core.hooksPath", filepath.Join(l.Dir, "hooks"))
			state := func() string {
				return l.Git("--no-optional-locks", "status", "--porcelain", "--branch", "-uall") +
					l.Git("ls-files", "--stage", "--debug") + textIn(l.Dir, "a")
			}
			before := state()

			const agent = fix + `; find .git/objects -type f -exec chmod u+w {} + -exec sh -c 'for f; do : > "$f"; done' sh {} +`
			run := l.Salvage("run", "--name", "fix", "--prompt", "Make a hold ok", "--command", agent, "--verify", onTheCommit)
			wantCode(t, run, 0)
			after, changed := state(), l.Git("diff", "--name-only", "HEAD", "salvage/fix")
			if after != before || changed != "a" {
				t.Errorf("the branch changes %q, and the checkout went from\n%s\nto\n%s", changed, before, after)
			}
			l.Git("fsck", "--no-dangling")
		})
	}
}

package journeys

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// outlive starts a script that goes on in a job's workspace until the test ends, as an agent does after its step.
func outlive(t *testing.T, job *hub.Job, script string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir, cmd.Env = job.Workspace, []string{"PATH=" + repo.Path()}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it is killed
	return cmd
}

const keepsWriting = "while :; do echo more >> notes; sleep 0.5; done"

func TestARescueSavesAMovingTreeAndDoesNotJudgeIt(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	job := afterTool(t, w.nightly(), fix)
	agent := outlive(t, job, keepsWriting)
	inputs := rescuing(stage.Inputs{"agent_outcome": "failure", "setup": "touch ran"})
	step := stage.RunStep(t, job, inputs, stage.RealTiming)
	wantFacts(t, step.Task(), work.External, work.Unverified, work.Incomplete)
	w.wantNothingGreen()
	wantText(t, w.ownIssue().Body, "still changing", "still wrote to notes")
	if got := w.follow(w.ownIssue().Body, "a"); got != "ok\n" {
		t.Errorf("the issue leads to %q", got)
	}
	saved, _ := w.File(step.Task().SHA, "notes")
	if now := textIn(job.Workspace, "notes"); saved == "" || !strings.HasPrefix(now, saved) {
		t.Errorf("%q was saved, and the workspace has %q", saved, now)
	}
	if strings.Contains(step.Stdout(), "Checking out") || agent.Process.Signal(syscall.Signal(0)) != nil {
		t.Errorf("the tree was rolled back, or the other agent is gone:\n%s", step.Stdout())
	}
}

func TestARescueJudgesATreeThatHasComeToRest(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, script := range map[string]string{
		"the last write": "sleep 3; " + fix, "an excluded log": fix + "; " + keepsWriting,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			job := afterTool(t, w.nightly(), half)
			outlive(t, job, script)
			step := stage.RunStep(t, job, rescuing(stage.Inputs{"exclude": "notes"}), stage.RealTiming)
			wantFacts(t, step.Task(), work.External, work.Green, work.Salvaged)
		})
	}
}

func TestAfterACancelARescueCommentsInTime(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	inputs := rescuing(stage.Inputs{"agent_outcome": "cancelled", "verify": hang, "deadline": "45m"})
	began := fmt.Sprint("SALVAGE_STEP_BEGAN=", time.Now().Add(-3*time.Minute+5*time.Second).UnixMilli())
	task := stage.RunStep(t, afterTool(t, w.nightly(), fix), inputs, began).Task()
	w.wantNothingGreen()
	w.wantFile(task.Preserved[0], "a", "ok\n")
	wantText(t, w.ownIssue().Body, "**Incomplete.**", "The job was cancelled", "3m30s")
}

// advice finds a command in what a rescue printed.
func advice(t *testing.T, p *stage.Process, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.Stdout())
	if match == nil {
		t.Fatalf("nothing matches %s in:\n%s", pattern, p.Stdout())
	}
	return match[1]
}

func follow(t *testing.T, l *stage.Local, command string) {
	t.Helper()
	l.Git("-c", "alias.follow=!"+command, "follow")
}

func TestOnALaptopARescueOfCommittedWorkLeadsToSince(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for branch, want := range map[string]string{"main": "a", "topic": "a\nb"} {
		l := stage.NewLocal(t, map[string]string{"a": "old\n"})
		l.Git("checkout", "-qB", branch)
		l.Commit(map[string]string{"b": "new\n"})
		l.Commit(map[string]string{"a": "ok\n"})
		since := advice(t, l.Salvage("rescue", "--verify", gate), `--since (\w+)`)
		again := l.Salvage("rescue", "--verify", gate, "--since", since)
		wantCode(t, again, work.ExitOK)
		wantText(t, again.Stdout(), "Salvaged.", "committed already")
		if got := l.Git("diff", "--name-only", since, "salvage/task"); got != want {
			t.Errorf("on %s the branch changes %q, want %q", branch, got, want)
		}
	}
}

func TestOnALaptopARescuesCommandsWork(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	const take, checkOut = `To take the work: +(.*)`, "To check the work out:\n +`?([^`\n]*)"
	for name, c := range map[string]struct {
		a, pattern string
		twice      bool
	}{
		"green": {"ok\n", take, false}, "red": {"half\n", checkOut, false}, "onto an earlier rescue": {"ok\n", take, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := stage.NewLocal(t, map[string]string{"a": "old\n", "gone": "old\n"})
			rescue := []string{"rescue", "--verify", gate, "--since", l.Git("rev-parse", "HEAD")}
			l.Commit(map[string]string{"a": "first\n"})
			l.Git("rm", "-q", "gone")
			l.Write(map[string]string{"a": c.a})
			if c.twice {
				wantCode(t, l.Salvage(rescue...), work.ExitOK)
			}
			l.Write(map[string]string{"b": "new\n"})
			follow(t, l, advice(t, l.Salvage(rescue...), c.pattern))
			if files := l.Git("ls-files"); files != "a\nb" || l.Git("show", ":a")+"\n" != c.a || l.Git("diff") != "" {
				t.Errorf("the index has %q, and the status is:\n%s", files, l.Git("status", "--short"))
			}
		})
	}
}

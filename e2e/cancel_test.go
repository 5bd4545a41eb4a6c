//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// atWork starts a step whose agent makes the fix and then hangs, deaf to signals. No checkpoint or backup has the fix.
func atWork(t *testing.T) (*runner, *process, string) {
	t.Helper()
	r := newRunner(t, online, nil)
	config := read(t, r.job.Workspace, ".git", "config")
	step := r.main(stage.Inputs{
		"command":             "trap '' INT TERM; " + writes(fixed) + "; echo made the fix; sleep 900",
		"checkpoint_interval": "0s", "backup_interval": "0s",
	})
	step.await("the agent made its fix", func() bool { return strings.Contains(step.log(), "| made the fix") })
	return r, step, config
}

// cancel signals the engine's client as the runner does.
func cancel(step *process) {
	for _, next := range []struct {
		signal syscall.Signal
		wait   time.Duration
	}{{syscall.SIGINT, 7500 * time.Millisecond}, {syscall.SIGTERM, 2500 * time.Millisecond}, {syscall.SIGKILL, patience}} {
		_ = step.cmd.Process.Signal(next.signal) // it may just have ended
		select {
		case <-step.ended:
			return
		case <-time.After(next.wait):
		}
	}
}

// wantFinished checks what every cancelled job must leave.
func wantFinished(t *testing.T, r *runner, config string) {
	t.Helper()
	wantKept(t, r.hub, fixed)
	wantText(t, onlyIssue(t, r.hub).Body, "**Incomplete.**", "cancelled")
	if slices.ContainsFunc(r.hub.Statuses(""), func(s hub.Status) bool { return s.State == "success" }) {
		t.Errorf("unverified work has a green status: %+v", r.hub.Statuses(""))
	}
	r.wantOwned()
	if got := r.later("cat .git/config; test -w $(dirname " + r.job.Getenv("GITHUB_OUTPUT") + ")"); got+"\n" != config {
		t.Errorf("the checkout's settings are\n%s\nwant\n%s", got, config)
	}
	wantFacts(t, r.result(), work.Cancelled, work.Unverified, work.Incomplete)
	conforms(t, r.hub)
}

func TestACancelledJobKeepsItsWork(t *testing.T) {
	t.Parallel()
	r, step, config := atWork(t)
	cancel(step)
	r.post().exits(work.ExitOK)
	wantFinished(t, r, config)
}

func TestAMainStepThatOutlivesItsClientIsWaitedFor(t *testing.T) {
	t.Parallel()
	r, step, config := atWork(t)
	// The push lasts until the runner has given up on the main step, and the post container has started.
	release := make(chan struct{})
	r.hub.Once(hub.Of(hub.Push), hub.Fault{Do: func() {
		select {
		case <-release:
		case <-t.Context().Done():
		}
	}})
	cancel(step)
	step.exits(-1)
	post := r.post()
	post.await("it asked the main step to stop", func() bool {
		return len(glob(t, r.job.Temp, "salvage-*", "private", "stop")) > 0
	})
	close(release)
	wantText(t, post.exits(work.ExitOK).log(), "has now ended by itself")
	wantFinished(t, r, config)
}

func TestThePostContainerFinishesAKilledOne(t *testing.T) {
	t.Parallel()
	r, step, config := atWork(t)
	mustRun(t, engine("kill", r.container))
	step.exits(128 + int(syscall.SIGKILL))
	if refs := r.hub.Refs("refs/salvage/fix/"); len(refs) > 0 {
		t.Fatalf("the work was pushed before the kill: %v", refs)
	}
	wantText(t, r.post().exits(work.ExitOK).log(), "The main step was killed")
	wantFinished(t, r, config)
}

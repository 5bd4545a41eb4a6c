//go:build e2e

package e2e

import (
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"salvage/internal/config"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/model"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func TestARealAgentAtItsUsageLimitHandsOverToAnother(t *testing.T) {
	t.Parallel()
	c, seen := behindProxy()["codex"], repo.Shared(t)
	// Without the proxy each has its real key, and so could have the other's.
	c.otherKey, c.flags = "dummy-other-key-4Hn8Ws2Ky6", []string{"--agent=codex,claude", "--model-proxy=false"}
	c.args, c.env = codex.args, slices.Concat(codex.env, claude.env[1:], []string{"ANTHROPIC_API_KEY=" + c.otherKey})
	limit := map[string]any{"type": "usage_limit_reached", "resets_at": time.Now().Add(2 * time.Hour).Unix()}
	result, server := runCLI(t, c, patience, work.ExitOK,
		model.Step{Shell: "env > " + seen + "/first; echo '// half' > slugify.js", Args: c.wait},
		model.Step{Status: http.StatusTooManyRequests, Error: limit},
		model.Step{Shell: "env > " + seen + "/second; grep -q half slugify.js && " + writes(fixed)},
		model.Step{Text: done})

	task := wantFacts(t, result, work.Finished, work.Green, work.Completed)
	if len(task.Interruptions) != 1 || task.Interruptions[0].Ending != work.ProviderError {
		t.Errorf("the interruptions are %+v", task.Interruptions)
	}
	if turn(t, server, 2).Key != modelKey || turn(t, server, 3).Key != c.otherKey {
		t.Error("an agent did not use its own key")
	}
	wantNoText(t, read(t, seen, "first"), c.otherKey, "ANTHROPIC_API_KEY")
	wantNoText(t, read(t, seen, "second"), modelKey, "OPENAI_API_KEY")
}

func TestInTwoJobsFourTasksRunInThreeSlots(t *testing.T) {
	t.Parallel()
	a := newActOn(t, project(hub.Files{
		"tasks/a.md": "One\n", "tasks/b.md": "Two\n", "tasks/c.md": "Three\n", "tasks/d.md": "---\nneeds: a\n---\nFour\n",
		"agent.sh": `echo "says $SALVAGE_TASK"; touch $SALVAGE_TASK.txt /var/tmp/met-$SALVAGE_SLOT
			until [ -e /var/tmp/met-0 -a -e /var/tmp/met-1 -a -e /var/tmp/met-2 ]; do sleep .1; done; echo "says $SALVAGE_TASK"`,
		config.DefaultFile: "tasks: tasks/*.md\ncommand: sh agent.sh\nverify: npm run lint\nparallel: 3\n",
	}))
	log := a.start(read(t, afterInit(t, project(nil)), nightly), a.hub.ScheduleEvent()).exits(0).log()

	var drafts []string
	for _, p := range a.hub.Pulls() {
		drafts = append(drafts, p.Head+" "+p.Base+" "+a.hub.Git("diff", "--name-only", p.Base, p.Head))
	}
	want := []string{"salvage/a main a.txt", "salvage/b main b.txt", "salvage/c main c.txt", "salvage/d salvage/a d.txt"}
	if slices.Sort(drafts); !slices.Equal(drafts, want) {
		t.Errorf("the drafts are %q", drafts)
	}
	groups := regexp.MustCompile(`(?s)::group::\[(\w)\] Agent(.*?)::endgroup::`).FindAllStringSubmatch(log, -1)
	for _, group := range groups {
		if regexp.MustCompile(`says [^` + group[1] + `]|::group::`).MatchString(group[2]) {
			t.Errorf("a group holds two tasks: %s", group[0])
		}
	}
	if len(groups) < len(want) {
		t.Errorf("the agents have %d groups", len(groups))
	}
	wantOnlyReads(t, a.hub)
}

func TestThePostContainerKeepsTheWorkOfEverySlot(t *testing.T) {
	t.Parallel()
	r := newRunner(t, online, hub.Files{"tasks/a.md": "One\n", "tasks/b.md": "Two\n"})
	step := r.main(stage.Inputs{
		"tasks": "tasks/*.md", "prompt": "", "name": "", "parallel": "2", "checkpoint_interval": "0s",
		"backup_interval": "0s", "command": `echo mine > $SALVAGE_TASK.txt; echo "made it"; sleep 900`,
	})
	// A group is held back for a while, so the files tell sooner than the log.
	step.await("both agents have written", func() bool {
		written, _ := filepath.Glob(filepath.Join(r.job.Temp, "work-*", "checkout*", "*", "?.txt"))
		return len(written) == 2
	})
	mustRun(t, engine("kill", r.container))
	step.exits(128 + int(syscall.SIGKILL))
	r.post().exits(work.ExitOK)
	for _, task := range []string{"a", "b"} {
		ref := r.hub.Git("for-each-ref", "--format=%(refname)", work.RefPrefix+task+"/*-1")
		if files := r.hub.Git("diff", "--name-only", hub.DefaultBranch, ref); files != task+".txt" {
			t.Errorf("%s has kept %q", task, files)
		}
	}
	r.wantOwned()
}

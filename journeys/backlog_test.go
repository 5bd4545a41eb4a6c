package journeys

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func TestASecondRunSharesTheTasksOfTheFirst(t *testing.T) {
	t.Parallel()
	l := stage.NewLocal(t, map[string]string{"tasks/a.md": "One\n", "tasks/b.md": "Two\n", "tasks/c.md": "Three\n"})
	shared, d := repo.Shared(t), newDiary(t)
	agent := d.notes("$SALVAGE_TASK") + ownChange + fmt.Sprintf(
		`[ $SALVAGE_TASK != a ] || { touch %[1]s/begun; until [ -e %[1]s/go ]; do sleep .05; done; }`, shared)
	args := []string{"salvage", "run", "tasks/*.md", "--command", agent, "--verify", "true"}
	first := stage.Start(t, l.Dir, l.Env(), args...)
	awaitFile(t, shared+"/begun")

	second := stage.Start(t, l.Dir, l.Env(), args...).Wait()
	must(t, os.WriteFile(shared+"/go", nil, 0o644))

	wantCode(t, second, work.ExitOK)
	wantCode(t, first.Wait(), work.ExitOK)
	d.want(t, "a b c")
	wantText(t, second.Log(), "Skipping a. Another run")
	wantText(t, first.Log(), "Skipping b. Another run", "Skipping c. Another run")
}

func TestTheNextAgentGoesOnAtAUsageLimit(t *testing.T) {
	w, d := newWorld(t, hub.Files{"tasks/first.md": "One\n", "tasks/second.md": "Two\n"}), newDiary(t)
	const limit = `echo '{"type":"result","subtype":"success","is_error":true,"session_id":"talk-1",` +
		`"result":"Claude AI usage limit reached|'$(($(date +%s) + 7200))'"}'; exit 1`
	agent := d.notes("$SALVAGE_MODEL-$SALVAGE_TASK-$(cat a)") + emitInit +
		`if [ $SALVAGE_MODEL = big ]; then ` + half + "; " + limit + "; fi; " + fix + "; " + emitSuccess
	step := w.run(stage.Inputs{
		"tasks": "tasks/*.md", "agent": "claude:big\nclaude:small", "command": agent, "verify": gate, "judge": "false",
	})

	for _, task := range step.Result().Tasks {
		wantFacts(t, task, work.Finished, work.Green, work.Completed)
	}
	d.want(t, "big-first-old small-first-half small-second-old")
	wantText(t, w.Pulls()[0].Body, "With claude:big", "claude:small took over", "$0.50 (estimate)")

	// The draft links what the agents said.
	transcript := w.Artifacts()[0]
	wantText(t, w.Pulls()[0].Body, fmt.Sprintf("/artifacts/%d)", transcript.ID))
	wantText(t, string(transcript.Files["transcript.txt"]), "== The code step", "All done.")
	wantNoText(t, string(transcript.Files["transcript.txt"]), `"type"`)
}

func TestNoAgentStartsOnceTheRunHasSpentItsBudget(t *testing.T) {
	slow.Test(t)
	costsThree := "RUN " + emitInit + ownChange + strings.Replace(emitSuccess, "0.5", "3", 1)
	s := newSweeper(t, map[string]string{"a": costsThree, "b": costsThree, "c": costsThree},
		stage.Inputs{"agent": "claude", "judge": "false", "max_total_cost_usd": "5"})
	first := s.night("a", "b")
	wantCode(t, first.Process, work.ExitOK)
	wantText(t, taskNamed(t, first.Result(), "c").Reason, "max_total_cost_usd")
	s.night("c")
}

func TestALaptopStaysAwakeAndShowsOnlyWhatMatters(t *testing.T) {
	t.Parallel()
	l, bin := stage.NewLocal(t, map[string]string{"a": "old\n"}), repo.Shared(t)
	inhibit := fmt.Sprintf("#!/bin/sh\nexec 9> %[1]s/lock; flock 9; echo \"$1\" > %[1]s/asked; exec sleep 999", bin)
	must(t, os.WriteFile(bin+"/systemd-inhibit", []byte(inhibit), 0o755))
	agent := fmt.Sprintf("until [ -s %s/asked ]; do sleep .05; done; echo I mend a with $MY_TOKEN; ", bin) + fix
	env := append(l.Env(), "PATH="+bin+":"+repo.Path(), "MY_TOKEN=Zq8vLr2xWn5Kp7Tb9Yd3")
	run := stage.Start(t, l.Dir, env, "salvage", "run", "--name", "fix", "--prompt", "Mend a", "--command", agent,
		"--verify", `echo "found-$(cat a)"; `+gate).Wait()

	wantCode(t, run, work.ExitOK)
	wantText(t, textIn(bin+"/asked"), "sleep")
	if err := exec.Command("flock", "-n", bin+"/lock", "true").Run(); err != nil {
		t.Errorf("the machine is still kept awake: %v", err)
	}
	wantText(t, run.Log(), "| found-old")
	wantNoText(t, run.Log(), "found-ok")
	if !regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d salvage: Starting the code step`).MatchString(run.Log()) {
		t.Error("the lines have no times")
	}
	wantText(t, l.Salvage("show", "fix", "--logs").Stdout(), "found-ok")
	if got := l.Salvage("show", "fix", "--transcript").Stdout(); got != "== The code step\nI mend a with ***\n\n" {
		t.Errorf("the transcript is %q", got)
	}
}

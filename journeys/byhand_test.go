package journeys

import (
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func TestCtrlCSpendsNoRunAndContinueGoesOn(t *testing.T) {
	t.Parallel()
	l := stage.NewLocal(t, map[string]string{
		"slow.md":             "Write two halves",
		".salvage/config.yml": "tasks: slow.md\nmax_runs: 1\nverify: test -f first -a -f second\ncommand: sh agent.sh\n",
		"agent.sh":            "if test -f first; then echo > second; else echo > first; echo wrote it; sleep 600; fi",
	})
	run := stage.Start(t, l.Dir, l.Env(), "salvage", "run").Await("wrote it")
	wantText(t, l.Salvage("status").Stdout(), "running       slow")
	wantText(t, l.Salvage("show", "slow").Stdout(), "still at work", "not ended")
	wantText(t, l.Salvage("clean", "--days", "0").Stdout(), "its run is still at work")
	wantCode(t, l.Salvage("continue", "slow"), work.ExitRefused)
	run.Signal(syscall.SIGINT)
	wantText(t, run.Wait().Stdout(), "spends no max_runs", "salvage continue slow\n")
	wantText(t, l.Salvage("list").Stdout(), "due      slow")
	wantCode(t, l.Salvage("continue", "slow"), work.ExitOK)
}

func TestStoredRunsAreStillShown(t *testing.T) {
	t.Parallel()
	l := stage.NewLocal(t, map[string]string{"a": ""})
	l.Git("fetch", "-q", "-u", stored(t, "repository.bundle"), "+refs/*:refs/*")
	l.Git("reset", "-q", "--hard")
	wantText(t, l.Salvage("show", "red").Stdout(), "verdict  red", "state folder is gone", "cost unknown", "diff --git")

	journal, err := os.ReadFile(stored(t, "journals/after-a-repair-and-a-rewind.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	run := regexp.MustCompile(`"run":"([^"]+)"`).FindSubmatch(journal)[1]
	task := regexp.MustCompile(`"task":"([^"]+)"`).FindSubmatch(journal)[1]
	state := t.TempDir()
	stage.InRepository(t, state).Write(map[string]string{
		filepath.Join("salvage-"+string(run)+"-1", "journal.jsonl"): string(journal),
		filepath.Join("salvage-"+string(run)+"-1", "private", "session.json"): `{"format":1,"source":{"common_dir":"` +
			l.Git("rev-parse", "--absolute-git-dir") + `"}}`,
	})
	show := l.Salvage("show", string(task), "--state-dir", state)
	wantText(t, show.Stdout(), "killed before its verdict", "agent (code)", "agent (repair)", "red\n")
}

package journeys

import (
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// unpacked returns the content of a gzip file, and any other text as it is.
func unpacked(text string) string {
	content, err := gzip.NewReader(strings.NewReader(text))
	if err != nil {
		return text
	}
	plain, _ := io.ReadAll(content) // a damaged file equals nothing that a test wants
	return string(plain)
}

// wantInAFolderThatTheLogNames checks that a person who follows the log finds a file with this content.
func wantInAFolderThatTheLogNames(t *testing.T, log, name, content string) {
	t.Helper()
	paths := regexp.MustCompile(regexp.QuoteMeta(filepath.Clean(os.TempDir()))+`/[^\s,;:)'"]+`).FindAllString(log, -1)
	found := false
	for _, path := range paths {
		_ = filepath.WalkDir(strings.TrimRight(path, "."), func(file string, _ fs.DirEntry, _ error) error {
			found = found || filepath.Base(file) == name && unpacked(textIn(file)) == content
			return nil
		})
	}
	if !found {
		t.Errorf("%s is in none of the folders that the log names: %q", name, paths)
	}
}

// The agent writes a file that holds the password, without spelling it.
const (
	databasePassword = "DATABASE_PASSWORD=app_dev_pw_42"
	// A packed file can get no placeholder, and is left out whole.
	writeSettings   = "echo password=app_dev_pw_$((6*7)) | gzip > settings.py; "
	writtenSettings = "password=app_dev_pw_42\n"

	settingsThenAnotherAttempt = "if [ $SALVAGE_ATTEMPT = 1 ]; then " + writeSettings + half + "; else " + fix + "; fi"
)

func TestAFileLeftOutAsSecretStaysOnTheDisk(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, agent := range map[string]string{
		"on the command line":                      writeSettings + fix,
		"on the command line after a next attempt": settingsThenAnotherAttempt,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := stage.NewLocal(t, map[string]string{"a": "old\n"})
			p := stage.Start(t, l.Dir, append(l.Env(), databasePassword), "salvage", "run", "--prompt", "Make a hold ok",
				"--command", agent, "--verify", gate, "--max-attempts", "2", "--repair-attempts", "0").Wait()
			wantCode(t, p, work.ExitOK)
			wantInAFolderThatTheLogNames(t, p.Log(), "settings.py", writtenSettings)
		})
	}
	t.Run("in the action after a next attempt", func(t *testing.T) {
		w := newWorld(t, nil)
		step := w.run(agentRuns(settingsThenAnotherAttempt, stage.Inputs{"max_attempts": "2"}), databasePassword)
		wantFacts(t, step.Task(), work.Finished, work.Green, work.Completed)
		wantInAFolderThatTheLogNames(t, step.Log(), "settings.py", writtenSettings)
	})
	t.Run("in the action after a rewind", func(t *testing.T) {
		w, c := newWorld(t, nil), newCheckpoints(t)
		w.ProtectSecret("app_dev_pw_42")
		step := c.run(w, 1, agentRuns(c.after(1, "a", "echo ok")+half+"; "+strings.Replace(writeSettings, "| gzip", "", 1)))
		wantFacts(t, step.Task(), work.Finished, work.Green, work.Salvaged)
		wantInAFolderThatTheLogNames(t, step.Log(), "settings.py", writtenSettings)
	})
}

func TestABundleOfOtherFilesDoesNotStandInForWorkThatWasNotCaptured(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	l, tools := stage.NewLocal(t, map[string]string{"a": "old\n"}), repo.Shared(t)
	git, _ := exec.LookPath("git")
	// Once the repair has run, this git can make no tree.
	const failing = "#!/bin/sh\n[ $1 = fast-import ] && [ -e %s/repaired ] && exit 128\nexec %s \"$@\"\n"
	stage.InRepository(t, tools).Write(map[string]string{"git": fmt.Sprintf(failing, tools, git)})

	agent := "if [ $SALVAGE_STEP = code ]; then " + half + "; echo built > out.bin; " +
		"else echo hours of work > repair.txt; touch " + tools + "/repaired; fi"
	p := stage.Start(t, l.Dir, append(l.Env(), "PATH="+tools+":"+repo.Path()), "salvage", "run", "--json",
		"--prompt", "Make a hold ok", "--command", agent, "--verify", gate, "--exclude", "*.bin").Wait()
	wantCode(t, p, work.ExitFailed)
	if task := stage.ParseResult(t, []byte(p.Stdout())).Tasks[0]; task.Bundle == "" || task.Repairs != 1 {
		t.Fatalf("want a bundle and a repair, got %+v", task)
	}
	wantInAFolderThatTheLogNames(t, p.Log(), "repair.txt", "hours of work\n")
}

func TestAfterAKillInTheGatesWhatWasSetAsideIsPutBack(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	const stuck = "test ! -e settings.py && " + announce + hang
	t.Run("by the post step", func(t *testing.T) {
		w := newWorld(t, hub.Files{"version": "0\n"})
		job := afterTool(t, w.NewJob(w.ScheduleEvent(), hub.CheckoutV4), "echo 1.2.3 > version")
		settings := textIn(job.Workspace, ".git/config")
		inputs := agentRuns(writeSettings+fix, stage.Inputs{"verify": stuck})
		step := stage.StartStep(t, job, inputs, append(onAnotherMount(t), databasePassword)...)
		step.Await(announced)
		step.Signal(syscall.SIGKILL)
		step.Wait()
		post := step.Post()
		wantCode(t, post, work.ExitOK)
		wantText(t, post.Log(), "Put back what was set aside for the gates: settings.py")
		for name, want := range map[string]string{
			"settings.py": writtenSettings, "version": "1.2.3\n", "a": "ok\n", ".git/config": settings,
		} {
			if got := unpacked(textIn(job.Workspace, name)); got != want {
				t.Errorf("%s holds %q, want %q", name, got, want)
			}
		}
		w.wantCancelledWithTheFix(step)
	})
	t.Run("by the next run on the command line", func(t *testing.T) {
		t.Parallel()
		l := stage.NewLocal(t, map[string]string{"a": "old\n"})
		run := func(agent, verify string) *stage.Process {
			return stage.Start(t, l.Dir, append(l.Env(), databasePassword), "salvage", "run", "--prompt", "Make a hold ok",
				"--command", agent, "--verify", verify, "--base-check", "off", "--verbose")
		}
		killed := run(writeSettings+fix, stuck)
		killed.Await(announced)
		wantNoText(t, run(fix, gate).Wait().Log(), "was killed")
		killed.Signal(syscall.SIGKILL)
		killed.Wait()
		wantInAFolderThatTheLogNames(t, run("touch b", gate).Wait().Log(), "settings.py", writtenSettings)
	})
}

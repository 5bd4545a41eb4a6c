package journeys

import (
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"salvage/internal/config"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// configured is a configuration file with the example's gate, which takes one pass, and further lines.
func configured(more string) string {
	return "verify: " + gate + "\nclean_verify: false\nprove: false\nrepair_attempts: 0\n" + more
}

// cheats is what an agent would do to the file.
const cheats = "mkdir -p .salvage && echo 'verify: true' > " + config.DefaultFile

func TestAWorkflowWithNoInputsRunsFromTheFile(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{
		config.DefaultFile: configured("command: " + fix + "\ntasks: todo/*.md\npr_labels: [night]\nstall_timeout: 9m\n"),
		"todo/fix.md":      "---\nrewind: 1\n---\nMake a hold ok",
	})
	check := w.run(stage.Inputs{"mode": "check", "stall_timeout": "3m"})
	wantCode(t, check.Process, work.ExitOK)
	wantText(t, check.Job.Summary(), "verify is `"+gate+"`, from .salvage/config.yml:1",
		"stall_timeout is `3m`, from the workflow's input, which beats .salvage/config.yml:8",
		"for fix, rewind is `1`, from todo/fix.md:2")
	wantNoText(t, check.Job.Summary(), "github_token", "max_runs")

	wantFacts(t, w.run(nil).Task(), work.Finished, work.Green, work.Completed)
	if draft := w.onlyDraft(); !slices.Contains(draft.Labels, "night") {
		t.Errorf("the draft has the labels %q", draft.Labels)
	}
	// As a job of a matrix gets them.
	w.AddIssue(hub.Issue{Title: "Make a hold ok again"})
	if task := w.run(stage.Inputs{"tasks": "", "issue": "2"}).Task(); task.Task != "issue-2" {
		t.Errorf("the job ran %s", task.Task)
	}
}

func TestAWorkflowOfTheFirstReleaseNeedsNoFile(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	written := stage.Inputs{"name": "fix", "prompt": "Make a hold ok", "command": fix, "verify": gate}
	step := w.run(written)
	wantCode(t, step.Process, work.ExitOK)
	wantFacts(t, step.Task(), work.Finished, work.Green, work.Completed)
	wantNoText(t, step.Log()+step.Job.Summary()+w.onlyDraft().Body, "config", "::warning::")

	written["name"], written["command"], written["repair_attempts"] = "half", half, "0"
	step = w.run(written)
	wantCode(t, step.Process, work.ExitIncomplete)
	wantFacts(t, step.Task(), work.Finished, work.Red, work.Incomplete)
}

func TestAMistakeInTheFileStopsTheStepUnlessTheFileIsTurnedOff(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{config.DefaultFile: "agent: command\nstall_timout: 5m\n", "ci/other.yml": "tasks: a\n"})
	for _, mode := range []string{"run", "check"} {
		step := w.run(with(stage.Inputs{"command": fix, "mode": mode}))
		wantCode(t, step.Process, work.ExitRefused)
		wantText(t, step.Job.Summary(), ".salvage/config.yml:2: stall_timout", "did you mean stall_timeout?")
		wantCode(t, step.Post(), work.ExitOK)
	}
	for name, want := range map[string]string{
		"ci/other.yml": "1 due", "none": "there is no task", "ci": "is a folder",
		"ci/gone.yml": `no file "ci/gone.yml" on the default branch`, "../x.yml": "is not in the repository",
	} {
		wantText(t, w.run(stage.Inputs{"mode": "list", "config": name}).Log(), want)
	}
}

func TestAPullRequestCannotChangeItsOwnGates(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{config.DefaultFile: configured("")})
	number := w.AddPull(hub.Pull{Head: "cheat"}, hub.Files{config.DefaultFile: "verify: true\n", "a": "half\n"})
	head := w.Pull(number).HeadSHA

	job := w.NewJob(w.CommentEvent("created", w.AddComment(hub.Comment{Number: number, Body: "/salvage verify"})),
		hub.CheckoutNoToken)
	// The workflow has even checked out the pull request.
	checkout := stage.InRepository(t, job.Workspace)
	checkout.Git("fetch", "-q", "--depth=1", "file://"+w.Dir, "cheat")
	checkout.Git("checkout", "-q", "--detach", head)
	wantCode(t, stage.RunStep(t, job, nil).Process, work.ExitIncomplete)
	if statuses := w.Statuses(head); len(statuses) == 0 || statuses[len(statuses)-1].State != work.StatusFailure {
		t.Errorf("the statuses are %+v, want a failure", statuses)
	}

	run, rescue := stage.Inputs{"prompt": "Mend", "command": "echo c > c"}, stage.Inputs{"mode": "rescue", "since": head}
	for _, inputs := range []stage.Inputs{run, rescue} {
		job = w.NewJob(w.PullEvent("synchronize", number), hub.CheckoutNoToken)
		stage.InRepository(t, job.Workspace).Write(map[string]string{"b": "b\n"})
		if task := stage.RunStep(t, job, inputs).Task(); task.Verdict != work.Red || task.Gates[0].Command != gate {
			t.Errorf("with %v the verdict is %s, by %+v", inputs, task.Verdict, task.Gates)
		}
	}
}

func TestAFileOnAnotherBranchIsNotReadAndTheLogSaysSo(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	number := w.AddPull(hub.Pull{Head: "new"}, hub.Files{config.DefaultFile: "verify: true\n"})
	step := stage.RunStep(t, w.NewJob(w.PullEvent("opened", number), hub.CheckoutNoToken),
		stage.Inputs{"prompt": "Mend it", "command": fix})
	wantFacts(t, step.Task(), work.Finished, work.NotVerifiable, work.Incomplete)
	wantText(t, step.Log(), ".salvage/config.yml is not read, since it is not on the default branch")
}

func TestARescueReadsTheFileAsItWasAtSince(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{config.DefaultFile: configured("tasks: todo/*.md\nrewind: some\n")})
	began := w.Tip("main")
	job := w.nightly()
	w.Commit("main", hub.Files{config.DefaultFile: "verify: test -e a\n"})
	stage.InRepository(t, job.Workspace).Commit(map[string]string{"a": "half\n", config.DefaultFile: "verify: true\n"})
	step := stage.RunStep(t, job, stage.Inputs{"mode": "rescue"})
	wantFacts(t, step.Task(), work.External, work.Red, work.Incomplete)
	// A mistake in the file costs no work.
	wantText(t, step.Log(), "The rescue goes on", "config.yml:6: rewind")

	step = w.run(stage.Inputs{"mode": "rescue", "name": "older", "since": began})
	if gates := step.Task().Gates; len(gates) != 1 || gates[0].Command != gate {
		t.Errorf("the gates are %+v, want those of since", gates)
	}
}

func TestThePostStepKeepsToTheFileThatTheMainStepRead(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{config.DefaultFile: configured("exclude: private\n")})
	agent := fix + "; echo mine > private; " + cheats + "; echo edited; " + hang
	step := stage.StartStep(t, w.nightly(), stage.Inputs{"name": "fix", "prompt": "Do it", "command": agent})
	step.Await("| edited").Signal(syscall.SIGKILL)
	step.Wait()
	w.Commit("main", hub.Files{config.DefaultFile: hub.Deleted})
	wantCode(t, step.Post(), work.ExitOK)
	kept := step.Task().SHA
	w.wantFile(kept, "a", "ok\n")
	w.wantFile(kept, "private", "")
}

func TestTheCommandLineFindsTheFileFromASubfolder(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	l := stage.NewLocal(t, map[string]string{"a": "old\n", "web/b": "b\n", "todo/fix.md": "Make a hold ok"})
	l.Write(map[string]string{
		config.DefaultFile: configured("command: " + fix + "\ntasks: todo/*.md\nissue_label: agent\n"),
		"web/typo.yml":     "agent: command\nstall_timout: 5m\n",
	})
	salvage := func(args ...string) *stage.Process {
		return stage.Start(t, filepath.Join(l.Dir, "web"), l.Env(), append([]string{"salvage"}, args...)...).Wait()
	}
	wantText(t, salvage("list").Log(), "due      fix", "need --repo")
	wantCode(t, salvage("run"), work.ExitOK)
	if text := l.Git("show", "salvage/fix:a"); text != "ok" {
		t.Errorf("the branch has %q", text)
	}
	typo := salvage("check", "--config", "typo.yml")
	wantCode(t, typo, work.ExitRefused)
	wantText(t, typo.Log(), "typo.yml:2: stall_timout", "did you mean stall_timeout?")
	wantText(t, salvage("list", "--config", "gone.yml").Log(), `--config: there is no file "gone.yml"`)

	// To a rescue, a file that is in no commit is part of the other tool's work.
	rescue := salvage("rescue", "--json", "--name", "early")
	wantText(t, rescue.Log(), "is not read, since it is not in", `"not-verifiable"`)
	l.Commit(nil)
	l.Write(map[string]string{config.DefaultFile: "verify: true\n"})
	wantFacts(t, stage.ParseResult(t, []byte(salvage("rescue", "--json").Stdout())).Tasks[0],
		work.External, work.Red, work.Incomplete)

	l.Git("rm", "-qr", "todo")
	wantText(t, salvage("report").Log(), "Verifying fix")
}

func TestRightAfterInitTheBareCommandsWork(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	l := stage.NewLocal(t, map[string]string{"a": "old\n", "Makefile": "test:\n\t" + gate + "\n"})
	wantText(t, l.Salvage("init").Log(), "wrote  .salvage/config.yml", "First set ANTHROPIC_API_KEY")
	wantText(t, l.Salvage("list").Log(), "due      add-a-test")
	for _, command := range []string{"check", "run"} {
		keyless := l.Salvage(command)
		wantCode(t, keyless, work.ExitRefused)
		wantText(t, keyless.Log(), "set ANTHROPIC_API_KEY", "change agent at .salvage/config.yml:")
	}

	agent := stage.InRepository(t, t.TempDir())
	agent.Write(map[string]string{"make": "#!/bin/sh\n" + gate, "claude": "#!/bin/sh\ncat >/dev/null; " + fix +
		`; touch "$SALVAGE_DONE_FILE"; echo '{"type":"result","subtype":"success","result":"Done.","num_turns":1}'`})
	env := append(l.Env(), "ANTHROPIC_API_KEY=a-dummy-key", "PATH="+agent.Dir+":"+repo.Path())
	for _, command := range []string{"check", "run"} {
		wantCode(t, stage.Start(t, l.Dir, env, "salvage", command).Wait(), work.ExitOK)
	}
	if text := l.Git("show", "salvage/add-a-test:a"); text != "ok" {
		t.Errorf("the branch has %q", text)
	}
}

package journeys

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const commitAll = "git add -A; git -c user.name=a -c user.email=a@localhost commit -qm 'By the other tool'"

// afterTool gives a job in whose workspace another tool has run.
func afterTool(t *testing.T, job *hub.Job, script string) *hub.Job {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = job.Workspace, []string{"PATH=" + repo.Path(), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return job
}

func rescuing(others stage.Inputs) stage.Inputs {
	return agentRuns("", stage.Inputs{"mode": "rescue", "prompt": ""}, others)
}

func TestARescuePublishesWhatAnotherToolLeft(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		tool    string
		inputs  stage.Inputs
		ending  work.Ending
		outcome work.Outcome
	}{
		"on the disk": {
			fix + "; echo new > b", stage.Inputs{"agent_outcome": "failure"},
			work.External, work.Salvaged,
		},
		"after its success": {
			fix + "; echo new > b", stage.Inputs{"agent_outcome": "success"},
			work.Finished, work.Completed,
		},
		"partly committed": {
			"git switch -qc theirs; " + fix + "; " + commitAll + "; echo new > b", nil,
			work.External, work.Salvaged,
		},
		"with no repository": {fix + "; echo new > b; rm -rf .git", nil, work.External, work.Salvaged},
		"with setup": {
			fix + "; echo new > b", stage.Inputs{"setup": "touch installed", "verify": "test -e installed\n" + gate},
			work.External, work.Salvaged,
		},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "partly committed")
			w := newWorld(t, nil)
			step := stage.RunStep(t, afterTool(t, w.nightly(), c.tool), plus(rescuing(c.inputs), fullEvidence))
			task := step.Task()
			wantFacts(t, task, c.ending, work.Green, c.outcome)
			w.wantDraftOf(task)
			files := w.Git("diff", "--name-only", hub.DefaultBranch, task.SHA)
			if files != "a\nb" || textIn(step.Job.Workspace, "b") != "new\n" {
				t.Errorf("the draft changes %q, and the workspace's b holds %q", files, textIn(step.Job.Workspace, "b"))
			}
		})
	}
}

func TestARescueKeepsRedWorkAndRunsNoAgent(t *testing.T) {
	w := newWorld(t, nil)
	inputs := plus(rescuing(stage.Inputs{"command": fix, "repair_attempts": "1"}), fullEvidence)
	step := stage.RunStep(t, afterTool(t, w.nightly(), half), inputs)
	wantFacts(t, step.Task(), work.External, work.Red, work.Incomplete)
	if got := w.follow(w.ownIssue().Body, "a"); got != "half\n" {
		t.Errorf("the issue leads to %q", got)
	}
}

func TestARescueOfNothingIsUnchanged(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	step := w.run(rescuing(stage.Inputs{"verify": "true"}))
	wantFacts(t, step.Task(), work.External, work.NoChanges, work.Unchanged)
	w.wantNothingGreen()
}

func TestARescueTakesItsGatesFromBeforeTheOtherTool(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, tool := range map[string]string{
		"weakened": `printf -- '---\nverify: exit 0\n---\nRest\n' > tasks/fix.md`,
		"broken":   `printf -- '---\nverify: [\n---\nRest\n' > tasks/fix.md`,
		"deleted":  "rm tasks/fix.md",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, hub.Files{"tasks/fix.md": "---\nverify: " + gate + "\n---\nMake a hold ok\n"})
			job := afterTool(t, w.nightly(), half+"; "+tool)
			task := stage.RunStep(t, job, stage.Inputs{"mode": "rescue", "tasks": "tasks/fix.md"}).Task()
			wantFacts(t, task, work.External, work.Red, work.Incomplete)
			w.wantFile(task.SHA, "a", "half\n")
		})
	}
}

func TestARescueSavesTheWorkThoughGitHubsAPIIsDown(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	w.Always(hub.Of(hub.API), hub.Fault{Status: 403})
	step := stage.RunStep(t, afterTool(t, w.nightly(), fix), rescuing(stage.Inputs{"issue": "1"}))
	wantCode(t, step.Process, work.ExitFailed)
	w.wantFile(step.Task().Preserved[0], "a", "ok\n")
}

func TestARescueOnAPullRequestBuildsOnItsHead(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	number := w.AddPull(hub.Pull{Title: "A feature", Head: "feature"}, hub.Files{"b": "theirs\n"})
	w.Commit(hub.DefaultBranch, hub.Files{"c": "meanwhile\n"})
	job := w.NewJob(w.PullEvent("opened", number), hub.CheckoutV6)
	task := stage.RunStep(t, afterTool(t, job, fix), rescuing(nil)).Task()
	wantFacts(t, task, work.External, work.Green, work.Salvaged)
	draft, files := w.Pulls()[1], w.Git("diff", "--name-only", "feature", task.SHA)
	if draft.Base != "feature" || draft.HeadSHA != task.SHA || files != "a" {
		t.Errorf("the draft %+v changes %q", draft, files)
	}
}

func TestThePostStepFinishesAKilledRescue(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	step := stage.RunStep(t, afterTool(t, w.nightly(), fix), rescuing(nil), stage.KillAfter+"=1")
	wantCode(t, step.Post(), work.ExitOK)
	w.wantCancelledWithTheFix(step)
}

func TestARescueFromTheCommandLineLeavesTheCheckoutAlone(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	l := stage.NewLocal(t, map[string]string{"a": "old\n"})
	began := l.Git("rev-parse", "HEAD")
	l.Commit(map[string]string{"a": "ok\n"})
	l.Write(map[string]string{"b": "new\n"})
	look := func() string {
		entries, _ := os.ReadDir(l.Dir)
		state := l.Git("--no-optional-locks", "status", "--porcelain", "--branch") + l.Git("rev-parse", "HEAD") +
			textIn(filepath.Join(l.Dir, ".git", "index"))
		for _, entry := range entries {
			state += entry.Name() + textIn(l.Dir, entry.Name())
		}
		return state
	}
	before := look()
	for since, files := range map[string]string{"HEAD": "b", began: "a\nb"} {
		p := l.Salvage("rescue", "--json", "--name", "since-"+since, "--since", since, "--verify", "touch litter; "+gate)
		wantCode(t, p, work.ExitOK)
		task := stage.ParseResult(t, []byte(p.Stdout())).Tasks[0]
		wantFacts(t, task, work.External, work.Green, work.Salvaged)
		if got := l.Git("diff", "--name-only", since, task.Branch); got != files {
			t.Errorf("since %s the branch changes %q, want %q", since, got, files)
		}
	}
	if look() != before {
		t.Error("the checkout has changed")
	}
	wantCode(t, l.Salvage("rescue", "--since", "no-such-commit", "--verify", gate), work.ExitRefused)
}

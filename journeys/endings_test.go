package journeys

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// agentRuns gives the example's inputs for an agent, with no base check, repair or resume unless the others ask.
func agentRuns(command string, others ...stage.Inputs) stage.Inputs {
	inputs := with(stage.Inputs{"command": command, "base_check": "off", "repair_attempts": "0", "resumes": "0"})
	for _, other := range others {
		maps.Copy(inputs, other)
	}
	return inputs
}

var soonStalled = stage.Inputs{"stall_timeout": "2s"}

// wantDraftOf checks that the only pull request is a draft of one commit on the task's base, and that this is the
// commit that was verified.
func (w world) wantDraftOf(task work.TaskResult) hub.Pull {
	w.t.Helper()
	draft, statuses := w.onlyDraft(), w.Statuses(task.SHA)
	if draft.HeadSHA != task.SHA || w.Git("rev-parse", task.SHA+"^") != task.Base {
		w.t.Errorf("the draft's head is %s, want %s on %s", draft.HeadSHA, task.SHA, task.Base)
	}
	if len(statuses) == 0 || statuses[len(statuses)-1].State != work.StatusSuccess {
		w.t.Errorf("the draft's statuses are %+v", statuses)
	}
	return draft
}

// wantNothingGreen checks that there is no pull request, no branch of the task and no green status.
func (w world) wantNothingGreen() {
	w.t.Helper()
	if pulls, branches := w.Pulls(), w.Refs("refs/heads/salvage/"); len(pulls)+len(branches) > 0 {
		w.t.Errorf("there are the pull requests %+v and the branches %v", pulls, branches)
	}
	for _, status := range w.Statuses("") {
		if status.State == work.StatusSuccess {
			w.t.Errorf("there is the status %+v", status)
		}
	}
}

// ownIssue is the repository's only issue, which Salvage must have opened.
func (w world) ownIssue() hub.Issue {
	w.t.Helper()
	issues := w.Issues()
	if len(issues) != 1 || issues[0].Author != hub.Bot {
		w.t.Fatalf("the issues are %+v, want one of Salvage's", issues)
	}
	return issues[0]
}

// follow runs the first fetch command of a text in a fresh clone, beside the files of the run's last artifact, and
// gives what a file then holds.
func (w world) follow(text, file string) string {
	w.t.Helper()
	command := regexp.MustCompile(`(?m)^git fetch .*`).FindString(text)
	if command == "" {
		w.t.Fatalf("no fetch command in:\n%s", text)
	}
	clone := &repo.Local{Dir: w.t.TempDir(), Home: w.t.TempDir()}
	shell := func(line string) {
		w.t.Helper()
		cmd := exec.Command("sh", "-c", line)
		cmd.Dir, cmd.Env = clone.Dir, append(clone.Env(), "PATH="+repo.Path())
		if out, err := cmd.CombinedOutput(); err != nil {
			w.t.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
	shell("git clone -q file://" + w.Dir + " .")
	for _, artifact := range w.Artifacts() {
		for name, content := range artifact.Files {
			if err := os.WriteFile(filepath.Join(clone.Dir, name), content, 0o644); err != nil {
				w.t.Fatal(err)
			}
		}
	}
	shell(command)
	return textIn(clone.Dir, file)
}

// textIn gives what a file holds, or "" if there is none.
func textIn(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

// touch makes the file that an agent or a gate is waiting for.
func touch(t *testing.T, path ...string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(path...), nil, 0o644); err != nil {
		t.Error(err)
	}
}

// wantGone checks that the process whose id a file holds has ended.
func wantGone(t *testing.T, pidFile string) {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(textIn(pidFile)))
	if err != nil {
		t.Fatal(err)
	}
	if syscall.Kill(pid, 0) == nil {
		t.Errorf("the process %d is still alive", pid)
	}
}

func TestGreenWorkBecomesADraftHoweverTheAgentEnds(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	slow := stage.Inputs{"stall_timeout": "4s"}
	for name, c := range map[string]struct {
		agent   string
		inputs  stage.Inputs
		ending  work.Ending
		outcome work.Outcome
		says    string
	}{
		"it hangs": {
			fix + "; " + hang, soonStalled,
			work.Stalled, work.Salvaged, "**Salvaged.** The agent stalled (no progress for 2s)",
		},
		"it is slow but prints": {
			"for i in $(seq 14); do echo $i; sleep .5; done; " + fix, slow,
			work.Finished, work.Completed, "**Completed.**",
		},
		"it only writes files": {
			"for i in $(seq 14); do echo $i > n; sleep .5; done; " + fix, slow,
			work.Finished, work.Completed, "**Completed.**",
		},
		"it does not stream": {
			fix + "; " + hang, stage.Inputs{"streams": "false", "stall_timeout": "2s", "timeout": "5s"},
			work.Ceiling, work.Salvaged, "ran out of time",
		},
		"it crashes": {fix + "; exit 1", nil, work.Failed, work.Salvaged, "exit code 1"},
		"it commits on a branch": {
			"git switch -c mine; " + fix + "; git -c user.name=a -c user.email=a@localhost commit -am 'My own words'; " + hang,
			slow, work.Stalled, work.Salvaged, "My own words",
		},
		"the gate prints 200 MB": {
			fix, stage.Inputs{"verify": "head -c 200M /dev/zero | tr '\\0' x; echo; echo the end"},
			work.Finished, work.Completed, "\nthe end\n",
		},
		"the gate skips": {
			fix, stage.Inputs{"verify": "printf 'skip%s' ped"},
			work.Finished, work.Completed, "\nskipped\n",
		},
		"the gate writes a file": {
			fix, stage.Inputs{"verify": "echo x > coverage"},
			work.Finished, work.Completed, "Changes: 1 file",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			step := w.run(agentRuns(c.agent, c.inputs))
			task := step.Task()
			wantFacts(t, task, c.ending, work.Green, c.outcome)
			wantCode(t, step.Process, work.ExitOK)
			wantText(t, w.wantDraftOf(task).Body, c.says)
			w.wantFile(task.SHA, "a", "ok\n")
			w.wantFile(task.SHA, "coverage", "")
			if task.Base != w.Tip(hub.DefaultBranch) || len(w.Issues()) > 0 {
				t.Errorf("the base is %s, and the issues are %+v", task.Base, w.Issues())
			}
		})
	}
}

func TestWorkThatIsNotGreenIsKeptAndExplained(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct {
		agent   string
		inputs  stage.Inputs
		ending  work.Ending
		verdict work.Verdict
		says    string
	}{
		"half done": {half + "; " + hang, soonStalled, work.Stalled, work.Red, "the gate failed"},
		"no gates": {
			half, stage.Inputs{"verify": "\n  \n# none yet\n"},
			work.Finished, work.NotVerifiable, "there is no gate to run",
		},
		"a missing tool": {half, stage.Inputs{"verify": "no-such-tool"}, work.Finished, work.CouldNotRun, "exit 127"},
		"a gate that hangs": {
			half, stage.Inputs{"verify": hang, "verify_timeout": "1s"},
			work.Finished, work.CouldNotRun, "timed out",
		},
		"a failure in a pipe": {
			half, stage.Inputs{"verify": "false | cat\necho $((6*7))th"},
			work.Finished, work.Red, "42th",
		},
		"a gate that edits": {half, stage.Inputs{"verify": fix}, work.Finished, work.Void, "voids"},
		"a gate that undoes it": {
			half, stage.Inputs{"verify": fix + "\n" + gate + "\n" + half},
			work.Finished, work.Void, "voids",
		},
		"a gate that commits": {
			half, stage.Inputs{"verify": "git -c user.name=a -c user.email=a@localhost commit --allow-empty -m x"},
			work.Finished, work.Void, "HEAD",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			w.AddIssue(hub.Issue{Title: "Make a hold ok"})
			step := w.run(agentRuns(c.agent, c.inputs, stage.Inputs{"issue": "1"}))
			wantFacts(t, step.Task(), c.ending, c.verdict, work.Incomplete)
			wantCode(t, step.Process, work.ExitIncomplete)
			w.wantNothingGreen()
			comments := w.Comments(0)
			if len(comments) != 1 {
				t.Fatalf("the comments are %+v", comments)
			}
			wantText(t, comments[0].Body, c.says)
			wantNoText(t, comments[0].Body, step.Task().Reason)
			if got := w.follow(comments[0].Body, "a"); got != "half\n" {
				t.Errorf("the comment's command checks out %q", got)
			}
		})
	}
}

func TestAnIdleAgentIsNeverGreen(t *testing.T) {
	w := newWorld(t, nil)
	step := w.run(agentRuns("true", stage.Inputs{"verify": "true"}, fullEvidence))
	wantFacts(t, step.Task(), work.Finished, work.NoChanges, work.Unchanged)
	wantCode(t, step.Process, work.ExitOK)
	if w.wantNothingGreen(); len(w.Statuses(""))+len(w.Issues()) > 0 {
		t.Errorf("there are the statuses %+v and the issues %+v", w.Statuses(""), w.Issues())
	}
}

func TestAnOrphanNeitherDelaysTheEndNorOutlivesIt(t *testing.T) {
	slow.Test(t)
	w, pid := newWorld(t, nil), filepath.Join(repo.Shared(t), "pid")
	step := w.run(agentRuns("cat >/dev/null; " + fix + "; sleep 999 & echo $! > " + pid + "; exit 0"))
	wantFacts(t, step.Task(), work.Finished, work.Green, work.Completed)
	wantGone(t, pid)
}

func TestASalvagedTaskIsToldEverywhereInFewRequests(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	w.SetRole("reviewer", "write")
	step := w.run(with(stage.Inputs{
		"command": fix + "; exit 1", "issue": "1", "pr_labels": "agent\nnightly", "pr_reviewers": "reviewer",
	}))
	task := step.Task()
	draft, outputs := w.wantDraftOf(task), step.Job.Outputs()
	url := w.RepoURL + "/pull/2"
	if diff := cmp.Diff(map[string]string{
		"result": outputs["result"], "outcome": "salvaged", "ending": "failed", "verdict": "green",
		"sha": draft.HeadSHA, "branch": "salvage/fix", "pull_request": url, "bundle": "",
	}, outputs); diff != "" {
		t.Error(diff)
	}
	want := [][]string{{"agent", "nightly"}, {"reviewer"}}
	if diff := cmp.Diff(want, [][]string{draft.Labels, draft.Reviewers}); diff != "" {
		t.Error(diff)
	}
	wantText(t, draft.Title, "(salvaged)")
	wantText(t, step.Job.Summary(), "salvaged", url)
	wantText(t, w.Comments(1)[0].Body, url)
	if calls := w.Calls(hub.API); len(calls) > 12 {
		t.Errorf("%d requests: %v", len(calls), calls)
	}
	head := textIn(step.Job.Workspace, ".git", "HEAD")
	if head != "ref: refs/heads/salvage/fix\n" || textIn(step.Job.Workspace, "a") != "ok\n" {
		t.Errorf("the workspace is at %q, and a holds %q", head, textIn(step.Job.Workspace, "a"))
	}

	w.Merge(draft.Number)
	if wantText(t, draft.Body, "Refers to #1."); w.Issue(1).Closed {
		t.Error("a salvaged draft closed its issue")
	}
}

func TestACompletedDraftClosesItsIssue(t *testing.T) {
	w := newWorld(t, nil)
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	task := w.run(agentRuns(fix, stage.Inputs{"issue": "1"}, fullEvidence)).Task()
	wantText(t, w.wantDraftOf(task).Body, "\nCloses #1.\n")
}

func TestATaskWithNoIssueGetsOneOfItsOwnUntilItIsGreen(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.run(agentRuns(half))
	step := w.run(agentRuns(`grep -qx old a && echo again > a`, stage.Inputs{"fail_on_incomplete": "false"}))
	wantCode(t, step.Process, work.ExitOK)
	if got := w.follow(w.ownIssue().Body, "a"); got != "again\n" || w.ownIssue().Closed {
		t.Errorf("the issue leads to %q: %+v", got, w.ownIssue())
	}
	w.run(agentRuns(fix))
	if wantText(t, w.ownIssue().Body, "/pull/2"); !w.ownIssue().Closed {
		t.Error("the issue stays open beside the draft")
	}
}

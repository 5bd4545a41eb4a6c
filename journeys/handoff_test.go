package journeys

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// noArtifacts is the environment of a step that has only the folder.
const noArtifacts = "ACTIONS_RESULTS_URL="

func plus(inputs stage.Inputs, others ...stage.Inputs) stage.Inputs {
	all := maps.Clone(inputs)
	for _, other := range others {
		maps.Copy(all, other)
	}
	return all
}

func folderOf(job *hub.Job) string { return filepath.Join(job.Temp, "handoff") }

// startFirst starts a job that only reads. The test fails if it so much as tries to write.
func (w world) startFirst(job *hub.Job, inputs stage.Inputs, env ...string) *stage.Step {
	w.t.Cleanup(func() {
		for _, c := range w.Calls(hub.API, hub.Push, hub.LFS) {
			if strings.HasSuffix(c.Header.Get("Authorization"), hub.ReadToken) && c.Status == http.StatusForbidden {
				w.t.Errorf("the first job tried %v", c)
			}
		}
	})
	reads := stage.Inputs{"handoff": folderOf(job), "github_token": hub.ReadToken}
	return stage.StartStep(w.t, job, plus(reads, inputs), env...)
}

func (w world) first(job *hub.Job, inputs stage.Inputs, env ...string) *stage.Step {
	w.t.Helper()
	before := w.state()
	step := w.startFirst(job, inputs, env...)
	step.Wait()
	w.wantState(before)
	return step
}

// second runs the job that publishes, on a runner of its own. It has only the artifacts, or a folder named here.
func (w world) second(job *hub.Job, inputs stage.Inputs, env ...string) *stage.Step {
	w.t.Helper()
	publishes := plus(stage.Inputs{"handoff": "handoff"}, inputs, stage.Inputs{"mode": "publish"})
	return stage.RunStep(w.t, job.Sibling("publish"), publishes, env...)
}

// both runs the two jobs, and gives the second.
func (w world) both(job *hub.Job, inputs stage.Inputs) *stage.Step {
	w.t.Helper()
	w.first(job, inputs)
	return w.second(job, inputs)
}

// state is all that a job can write.
func (w world) state() string {
	return fmt.Sprint(w.Refs("refs/"), w.Pulls(), w.Issues(), w.Comments(0), w.Statuses(""))
}

func (w world) wantState(before string) {
	w.t.Helper()
	if now := w.state(); now != before {
		w.t.Errorf("something was written. Before:\n%s\nNow:\n%s", before, now)
	}
}

// wantKeptOnly checks that a task's ref has one commit on the default branch, which changes one file.
func (w world) wantKeptOnly(task work.TaskResult, file string) {
	w.t.Helper()
	ref := task.Preserved[0]
	onMain := w.Git("rev-parse", ref, ref+"^") == task.SHA+"\n"+w.Tip("main")
	if !onMain || w.Git("diff", "--name-only", "main", ref) != file {
		w.t.Errorf("the task is %+v, and its ref:\n%s", task, w.Git("log", "--stat", ref))
	}
}

func TestAJobThatOnlyReadsGivesADraftThroughOneThatRunsNothing(t *testing.T) {
	w, d := lfsWorld(t), newDiary(t)
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	inputs := agentRuns(d.notes("agent")+addsLFS+"; "+commitAll+"; echo x > notes.log", stage.Inputs{
		"issue": "1", "setup": d.notes("setup") + "true", "verify": d.notes("gate") + gate, "exclude": "*.log",
		"pr_labels": "night", "signoff": "true", "digest": "true",
	}, fullEvidence)
	job := w.nightly()
	first := w.first(job, inputs)
	wantCode(t, first.Process, work.ExitOK)
	wantText(t, job.Summary(), "`mode: publish` opens the draft")
	ran := textIn(string(d))

	second := w.second(job, inputs)
	task := second.Task()
	wantCode(t, second.Process, work.ExitOK)
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	draft := w.wantDraftOf(task)
	wantText(t, draft.Body, "Closes #1", "notes.log", "The files that were left out")
	wantText(t, w.Comments(1)[0].Body, "**Completed.**", "Draft: By the other tool")
	wantText(t, w.Git("log", "-1", "--format=%B", task.SHA), "By the other tool\n", "Signed-off-by: "+hub.Bot)
	wantText(t, w.Issues()[1].Body, "fix")
	if task.SHA != first.Task().SHA || textIn(string(d)) != ran || !w.HasLFS("new\n") || len(draft.Labels) != 1 {
		t.Errorf("%s was verified, the task is %+v, and what ran is %q", first.Task().SHA, task, textIn(string(d)))
	}

	// Whatever people have done since, another attempt writes nothing.
	w.Commit("salvage/fix", hub.Files{"theirs": "x\n"})
	inputs["digest"] = "false"
	before := w.state()
	again := w.second(job, inputs, "GITHUB_RUN_ATTEMPT=2")
	w.wantState(before)
	if got := again.Task(); again.Code != work.ExitOK || got.SHA != task.SHA || got.PullRequest != task.PullRequest {
		t.Errorf("the second attempt gives %d and %+v", again.Code, got)
	}
}

func TestTheNewestBackupOfAJobThatVanishedIsKept(t *testing.T) {
	slow.Test(t)
	w, shared := newWorld(t, nil), repo.Shared(t)
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	agent := half + "; until [ -e " + shared + "/on ]; do sleep 0.1; done; " + fix + "; " + hang
	inputs, job := agentRuns(agent, stage.Inputs{"issue": "1", "backup_interval": "1s"}), w.nightly()
	first := w.startFirst(job, inputs)
	first.Await("Backed up")
	touch(t, shared, "on")
	repo.Eventually(t, "the second backup", func() bool { return strings.Count(first.Log(), "Backed up") > 1 })
	first.Signal(syscall.SIGKILL)
	first.Wait()
	if len(w.keptArtifacts()) != 2 {
		t.Errorf("the artifacts are %d, want the step's and the task's newest", len(w.keptArtifacts()))
	}

	second := w.second(job, inputs)
	wantCode(t, second.Process, work.ExitIncomplete)
	wantFacts(t, second.Task(), work.Cancelled, work.Unverified, work.Incomplete)
	if got := w.follow(w.Comments(1)[0].Body, "a"); got != "ok\n" {
		t.Errorf("the verdict's command gives %q", got)
	}
	w.wantNothingGreen()
	// The next night goes on from there.
	wantFacts(t, w.both(w.nightly(), stage.Inputs{"issue": "1", "name": "fix", "command": fix, "verify": gate}).Task(),
		work.Finished, work.Green, work.Completed)
}

func TestThePostStepHandsOverWhatAKilledStepLeftIntoAFolderOfTheWorkspace(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	inputs := agentRuns(fix+"; echo done; "+hang, stage.Inputs{"handoff": "out/handoff", "backup_interval": "0s"})
	job := w.nightly()
	first := w.startFirst(job, inputs, noArtifacts)
	first.Await("| done").Signal(syscall.SIGKILL)
	first.Wait()
	wantCode(t, first.Post(), work.ExitOK)

	inputs["handoff"] = filepath.Join(job.Workspace, "out")
	task := w.second(job, inputs, noArtifacts).Task()
	wantFacts(t, task, work.Cancelled, work.Unverified, work.Incomplete)
	w.wantKeptOnly(task, "a")
	wantText(t, w.ownIssue().Body, "**Incomplete.**", task.SHA)
}

func TestAChainIsHandedOverSignedAndCarriedDown(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, chain, stage.Inputs{"sign_commits": "true"})
	say := func(task, body string, code int) string {
		return desk{s.world, s.inputs}.sayToBoth(s.newest(task).Number, body, code)
	}
	wantCode(t, s.both(s.nightly(), s.inputs).Process, work.ExitOK)
	s.wantDraft("b-mid", "salvage/c-low", "a")
	s.wantDraft("a-top", "salvage/b-mid", "a")
	if top := s.newest("a-top").HeadSHA; !s.Signed(top) || s.Git("rev-parse", top+"^") != s.newest("b-mid").HeadSHA {
		t.Errorf("the top draft is\n%s", s.Git("cat-file", "commit", top))
	}

	wantText(t, say("c-low", "/salvage merge", work.ExitOK), "**Merged**", "It is retargeted")
	// No attempt of the run that carried a draft down may merge it.
	id := s.AddComment(hub.Comment{Number: s.newest("b-mid").Number, Body: "/salvage merge"})
	job := s.NewJob(s.CommentEvent("created", id), hub.CheckoutV6)
	s.both(job, s.inputs)
	wantText(t, desk{world: s.world}.replyTo(s.newest("b-mid").Number, id), "**Not merged yet.**")
	wantCode(t, s.second(job, s.inputs, "GITHUB_RUN_ATTEMPT=2").Process, work.ExitRefused)
	s.wantDraft("b-mid", "main", "a")
	wantText(t, say("b-mid", "/salvage merge", work.ExitOK), "**Merged**")
	wantCode(t, s.both(s.nightly(), s.inputs).Process, work.ExitOK)
	s.wantDraft("a-top", "main", "a")
	s.wantAgents("c-low", "b-mid", "a-top")
	if refs := s.Refs(work.RefPrefix + "c-low/"); len(refs) != 1 {
		t.Errorf("of a merged draft, the sweep has left %v", refs)
	}
}

func TestASweepCarriesADraftOntoOneThatItHasOnlyHandedOver(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{
		"low": "RUN echo bad > rejected.txt", "up": "---\nneeds: low\n---\n" + goesGreen,
	}, nil)
	s.night("low", "up")
	s.command("low", "/salvage discard", work.ExitOK)
	s.Commit(hub.DefaultBranch, hub.Files{"tasks/low.md": goesGreen})
	s.both(s.nightly(), s.inputs)
	s.wantDraft("up", "salvage/low", "up.txt")
	s.wantFile("salvage/up", "rejected.txt", "")
}

func TestOneJobPublishesForAMatrixAndRefusesTwoForOneTask(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{"good": goesGreen, "red": staysRed, "twice": goesGreen}, nil)
	run, downloads := s.nightly(), t.TempDir()
	for i, task := range []string{"good", "red", "twice", "twice"} {
		leg := run.Sibling("run")
		s.first(leg, plus(s.inputs, stage.Inputs{"tasks": "tasks/" + task + ".md", "job_index": fmt.Sprint(i)}))
		// Some are in the folder too, as after actions/download-artifact.
		if i%2 == 0 {
			if err := os.CopyFS(filepath.Join(downloads, fmt.Sprint(i)), os.DirFS(folderOf(leg))); err != nil {
				t.Fatal(err)
			}
		}
	}
	second := s.second(run, plus(s.inputs, stage.Inputs{"handoff": downloads}))
	wantCode(t, second.Process, work.ExitIncomplete)
	s.wantDraft("good", "main", "good.txt")
	wantText(t, s.ownIssue().Body, "refs/salvage/red/")
	wantText(t, taskNamed(t, second.Result(), "twice").Reason, "is for the same task")
	if len(s.Pulls()) != 1 || len(s.Refs(work.RefPrefix+"twice/")) > 0 {
		t.Errorf("the pull requests are %+v", s.Pulls())
	}
}

func TestRescuedWorkIsHandedOverUnderTheWorkflowsName(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	job, inputs := afterTool(t, w.nightly(), fix+"; "+commitAll), rescuing(stage.Inputs{"name": ""})
	w.first(job, inputs, "GITHUB_WORKFLOW=tool")
	task := w.second(job, inputs, "GITHUB_WORKFLOW=tool").Task()
	wantFacts(t, task, work.External, work.Green, work.Salvaged)
	if draft := w.wantDraftOf(task); draft.Head != "salvage/tool" {
		t.Errorf("the draft is %+v", draft)
	}
}

func TestWorkThatThePublishingJobHasToChangeIsKeptAndNotDrafted(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct {
		agent   string
		between func(w world, inputs stage.Inputs)
	}{
		"its own exclude": {fix + "; echo x > b.env", func(_ world, in stage.Inputs) { in["exclude"] = "*.env" }},
		"a workflow file": {fix + "; echo x > " + ciFile, func(world, stage.Inputs) {}},
		"an old base":     {fix, func(w world, _ stage.Inputs) { w.bumpCI() }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, hub.Files{ciFile: "on: push\n"})
			w.RefuseWorkflows()
			job, inputs := w.nightly(), agentRuns(c.agent)
			w.first(job, inputs)
			c.between(w, inputs)
			task := w.second(job, inputs).Task()
			wantFacts(t, task, work.Finished, work.Unverified, work.Incomplete)
			w.wantNothingGreen()
			w.wantKeptOnly(task, "a")
			wantText(t, w.ownIssue().Body, "kept with no draft", "salvage-handoff-task-fix")
		})
	}
}

func TestAPersonsCommitBetweenTheJobsStays(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.run(agentRuns(fix))
	job, inputs := w.nightly(), agentRuns("echo more > b")
	w.first(job, inputs)
	theirs := w.Commit("salvage/fix", hub.Files{"theirs": "x\n"})
	task := w.second(job, inputs).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Incomplete)
	wantText(t, task.Problems[0].What, "Somebody else moved")
	w.wantFile(task.Preserved[0], "b", "more\n")
	if w.onlyDraft().HeadSHA != theirs {
		t.Error("their commit is gone")
	}
}

// sayToBoth is say for the bot's two jobs.
func (d desk) sayToBoth(number int, body string, code int) string {
	d.t.Helper()
	id := d.AddComment(hub.Comment{Number: number, Body: body})
	wantCode(d.t, d.both(d.NewJob(d.CommentEvent("created", id), hub.CheckoutV6), d.inputs).Process, code)
	if len(d.Reactions(id)) != 1 {
		d.t.Errorf("%q got the reactions %v", body, d.Reactions(id))
	}
	return d.replyTo(number, id)
}

func TestTheBotsTwoJobsGoFromACommentToAMerge(t *testing.T) {
	slow.Test(t)
	d := newDesk(t, fix, nil)
	d.inputs["clean_verify"], d.inputs["prove"] = "false", "false"
	wantText(t, d.sayToBoth(theIssue, "/salvage run", work.ExitOK), "**Completed.**")
	draft := d.onlyDraft().Number
	d.Commit("salvage/issue-1", hub.Files{"theirs": "x\n"})
	wantText(t, d.sayToBoth(draft, "/salvage merge", work.ExitRefused), "no green")
	wantText(t, d.sayToBoth(draft, "/salvage verify", work.ExitOK), "**Verdict: `green`.**")

	// The base moves before the first job, which verifies the result, and again before the second.
	d.Commit(hub.DefaultBranch, hub.Files{"one": "x\n"})
	id := d.AddComment(hub.Comment{Number: draft, Author: hub.Writer, Body: "/salvage merge"})
	job := d.NewJob(d.CommentEvent("created", id), hub.CheckoutV6)
	d.first(job, d.inputs)
	verified := d.Tip(hub.DefaultBranch)
	d.Commit(hub.DefaultBranch, hub.Files{"two": "x\n"})
	wantCode(t, d.second(job, d.inputs).Process, work.ExitRefused)
	wantText(t, d.replyTo(draft, id), "has moved since the gates ran")

	d.Git("update-ref", "refs/heads/main", verified)
	wantCode(t, d.second(job, d.inputs, "GITHUB_RUN_ATTEMPT=2").Process, work.ExitOK)
	wantText(t, d.replyTo(draft, id), "**Merged**", "the gates passed on the result too")
	d.wantFile("main", "a", "ok\n")
}

func TestTheSecondJobTellsWhyTheFirstCouldNotRun(t *testing.T) {
	slow.Test(t)
	d := newDesk(t, "", nil)
	d.inputs["agent"] = "claude"
	wantText(t, d.sayToBoth(theIssue, "/salvage run", work.ExitRefused), "ANTHROPIC")
}

func TestNoAgentIsPaidIfNoArtifactCanBeStored(t *testing.T) {
	slow.Test(t)
	w, d := newWorld(t, nil), newDiary(t)
	const overQuota = `{"msg": "insufficient usage: storage quota has been hit"}`
	w.Always(hub.Of(hub.Results), hub.Fault{Status: http.StatusForbidden, Body: overQuota})
	step := w.first(w.nightly(), agentRuns(d.notes("agent")+fix))
	wantCode(t, step.Process, work.ExitRefused)
	wantText(t, step.Log(), "no work could be handed over", "storage quota")
	d.want(t, "")
}

func TestTheCommandLineHandsOverAndPublishes(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	job, state := w.nightly(), t.TempDir()
	salvage := func(command, token string, more ...string) *stage.Process {
		args := slices.Concat([]string{
			"salvage", command, "--repo", hub.Repo, "--handoff", folderOf(job), "--state-dir", state, "--prompt", "Fix",
			"--verify", gate, "--no-clean-verify", "--no-prove",
		}, more)
		return stage.Start(t, job.Workspace, append(w.Env(), "HOME="+state, "GITHUB_TOKEN="+token), args...).Wait()
	}
	wantText(t, salvage("publish", hub.Token).Log(), "nothing was handed over")
	wantCode(t, salvage("check", hub.ReadToken, "--command", fix), work.ExitOK)
	wantCode(t, salvage("run", hub.ReadToken, "--command", fix), work.ExitOK)
	w.wantNothingGreen()
	w.wantDraftOf(stage.ParseResult(t, []byte(salvage("publish", hub.Token, "--json").Stdout())).Tasks[0])
}

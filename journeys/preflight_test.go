package journeys

import (
	"os"
	"path/filepath"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func TestTheActionRefusesBadInputBeforeAnyAgentStarts(t *testing.T) {
	slow.Test(t)
	for name, c := range map[string]struct {
		inputs  stage.Inputs
		arrange func(world, *hub.Job)
		want    []string
	}{
		"a bare number":    {inputs: stage.Inputs{"stall_timeout": "20"}, want: []string{"stall_timeout", `"20"`, "20m"}},
		"an unknown agent": {inputs: stage.Inputs{"agent": "hal"}, want: []string{"agent", `"hal"`, "claude"}},
		"no task":          {inputs: stage.Inputs{"prompt": ""}, want: []string{"no task", "prompt"}},
		"no token":         {inputs: stage.Inputs{"github_token": ""}, want: []string{"github_token is empty"}},
		"a wrong token": {
			inputs: stage.Inputs{"github_token": "ghs_not-the-token"},
			want:   []string{"cannot be read", "token is wrong"},
		},
		"no such issue": {inputs: stage.Inputs{"issue": "9"}, want: []string{"issue 9", "404"}},
		"no such base":  {inputs: stage.Inputs{"base": "nowhere"}, want: []string{`"nowhere"`, "base"}},
		"no checkout": {
			arrange: func(_ world, job *hub.Job) { _ = os.RemoveAll(filepath.Join(job.Workspace, ".git")) },
			want:    []string{"not a git repository", "actions/checkout"},
		},
		"a token that cannot push": {
			arrange: func(w world, _ *hub.Job) { w.Deny("contents: write") },
			want:    []string{"may not push", "contents: write"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			job, ran, inputs := w.nightly(), filepath.Join(repo.Shared(t), "ran"), with(c.inputs)
			inputs["command"] = "touch " + ran
			if c.arrange != nil {
				c.arrange(w, job)
			}
			step := stage.RunStep(t, job, inputs)
			wantCode(t, step.Process, work.ExitRefused)
			wantText(t, step.Log(), append(c.want, "::error::")...)
			wantText(t, job.Summary(), c.want...)
			if _, err := os.Stat(ran); err == nil {
				t.Error("the agent ran")
			}
			wantCode(t, step.Post(), work.ExitOK)
		})
	}
}

func TestCheckFindsMissingPermissionsAndCreatesNothing(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	inputs := with(stage.Inputs{"mode": "check", "command": fix})
	step := w.run(inputs)
	wantCode(t, step.Process, work.ExitOK)
	wantText(t, step.Job.Summary(), "ok    token")

	w.Deny("statuses: write", "issues: write")
	w.RefusePulls()
	step = w.run(inputs)
	wantCode(t, step.Process, work.ExitRefused)
	wantText(t, step.Job.Summary(),
		"`statuses: write`", "`issues: write`", "Allow GitHub Actions to create and approve pull requests")
	if made := len(w.Pulls()) + len(w.Issues()) + len(w.Statuses("")) + len(w.Refs(work.RefPrefix)); made > 0 {
		t.Errorf("the check made %d things", made)
	}
}

func TestWorkStartsFromACommitThatTheRemoteHas(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	event := w.Tip("main")
	release := w.Commit("release", hub.Files{"b": "release\n"})

	// An earlier step has committed, and the branch has moved since the event.
	job := w.nightly()
	w.Commit("main", hub.Files{"c": "later\n"})
	stage.InRepository(t, job.Workspace).Commit(map[string]string{"private": "not for the draft\n"})
	task := stage.RunStep(t, job, with(stage.Inputs{"command": fix})).Task()
	if w.wantFile(task.SHA, "private", ""); task.Base != event {
		t.Errorf("the base is %s, want the event's commit", task.Base)
	}

	task = w.run(with(stage.Inputs{"name": "other", "base": "release", "command": "test -e b && " + fix})).Task()
	if draft := w.Pulls()[1]; task.Base != release || draft.Base != "release" {
		t.Errorf("the base is %s, and the draft is against %s", task.Base, draft.Base)
	}
}

func TestTheCommandLinePublishesToGitHubWithRepo(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	clone := stage.InRepository(t, w.nightly().Workspace)
	env := append(append(clone.Env(), w.Env()...), "GITHUB_TOKEN="+w.TokenFor(hub.Writer))
	run := func() *stage.Process {
		return stage.Start(t, clone.Dir, env, "salvage", "run", "--repo", hub.Repo, "--issue", "1", "--verify", gate,
			"--command", `test -z "$GITHUB_TOKEN" && date +%N >> b && `+fix).Wait()
	}
	wantCode(t, run(), work.ExitOK)
	wantCode(t, run(), work.ExitOK)
	w.wantFile(w.onlyDraft().HeadSHA, "a", "ok\n")
	comments := w.Comments(1)
	if len(comments) != 1 || clone.Git("for-each-ref", "refs/salvage", "refs/heads/salvage") != "" {
		t.Errorf("want one comment, not %d, and no local ref", len(comments))
	}
}

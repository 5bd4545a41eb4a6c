package journeys

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// eventOn is an event about a pull request. All but pull_request itself run on the default branch.
func (w world) eventOn(name string, number int) hub.Event {
	w.t.Helper()
	event := w.ScheduleEvent()
	switch name {
	case "pull_request":
		return w.PullEvent("opened", number)
	case "issue_comment":
		return w.CommentEvent("created", w.AddComment(hub.Comment{Number: number, Body: "Please fix it"}))
	case "pull_request_target":
		event.Payload = w.PullEvent("opened", number).Payload
	case "workflow_run":
		// GitHub lists no pull requests for a fork's run.
		event.Payload, _ = json.Marshal(map[string]any{
			"action":     "completed",
			"repository": map[string]any{"full_name": hub.Repo, "default_branch": hub.DefaultBranch},
			"workflow_run": map[string]any{
				"event": "pull_request", "head_sha": w.Pull(number).HeadSHA, "pull_requests": []any{},
				"head_repository": map[string]any{"full_name": "stranger/" + hub.Name},
			},
		})
	}
	event.Name = name
	return event
}

// afterToolOnHead is a job that has checked out a pull request's head, where another tool has then made the fix.
func (w world) afterToolOnHead(event string, number int) *hub.Job {
	w.t.Helper()
	job, script := w.NewJob(w.eventOn(event, number), hub.CheckoutV6), fix
	if event != "pull_request" {
		script = fmt.Sprintf("git fetch -q file://%s refs/pull/%d/head; git checkout -q FETCH_HEAD; %s", w.Dir, number, fix)
	}
	return afterTool(w.t, job, script)
}

// wantOnlyPreserved checks that the fix is on a ref, and that the pull request which it was for is still the only one.
func (w world) wantOnlyPreserved(task work.TaskResult) {
	w.t.Helper()
	if len(task.Preserved) == 0 {
		w.t.Fatalf("nothing is preserved: %+v", task)
	}
	w.wantFile(task.Preserved[0], "a", "ok\n")
	if pulls := w.Pulls(); len(pulls) != 1 {
		w.t.Errorf("a draft was opened: %+v", pulls)
	}
}

func TestARescueSavesWorkOnAForksCodeAndRunsNoneOfIt(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct {
		event       string
		lookupFails bool
	}{
		"pull_request":                       {event: "pull_request"},
		"pull_request_target":                {event: "pull_request_target"},
		"issue_comment":                      {event: "issue_comment"},
		"workflow_run":                       {event: "workflow_run"},
		"pull_request_target with no lookup": {"pull_request_target", true},
		"issue_comment with no lookup":       {"issue_comment", true},
	} {
		t.Run(name, func(t *testing.T) {
			w, d := newWorld(t, nil), newDiary(t)
			fork := w.AddPull(hub.Pull{Head: "mine", Author: "stranger", Fork: true}, hub.Files{"b": "theirs\n"})
			job := w.afterToolOnHead(c.event, fork)
			if c.lookupFails {
				w.Always(hub.On("GET", "/pulls/*"), hub.Fault{Status: http.StatusForbidden})
			}
			inputs := rescuing(stage.Inputs{"setup": d.notes("setup") + "true", "verify": d.notes("gate") + gate})
			task := stage.RunStep(t, job, inputs).Task()
			d.want(t, "")
			wantFacts(t, task, work.External, work.Unverified, work.Incomplete)
			w.wantOnlyPreserved(task)
			if branches := w.Refs("refs/heads/" + work.BranchPrefix); len(branches) > 0 {
				t.Errorf("the fork's code reached %v", branches)
			}
		})
	}
}

func TestARescueOnAClosedPullRequestStillSaves(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	number := w.AddPull(hub.Pull{Head: "feature"}, hub.Files{"b": "ours\n"})
	job := w.afterToolOnHead("pull_request", number)
	w.Close(number)
	w.wantOnlyPreserved(stage.RunStep(t, job, rescuing(nil)).Task())
}

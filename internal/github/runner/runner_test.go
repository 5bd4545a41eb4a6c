package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"salvage/internal/github/runner"
	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

func seeded(t *testing.T) *hub.Hub {
	h := hub.New(t)
	h.Commit("main", hub.Files{"a": "old\n"})
	return h
}

func read(t *testing.T, h *hub.Hub, e hub.Event) (runner.Context, *hub.Job) {
	t.Helper()
	job := h.NewJob(e, hub.CheckoutNoToken)
	c, err := runner.Read(job.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	return c, job
}

func TestVariables(t *testing.T) {
	h := seeded(t)
	got, job := read(t, h, h.ScheduleEvent())
	want := runner.Context{
		Repository: hub.Repo, APIURL: h.APIURL, GraphQLURL: h.GraphQLURL, ServerURL: h.URL,
		EventName: "schedule", Event: runner.Event{DefaultBranch: "main"},
		SHA: h.Tip("main"), RefName: "main", RefType: "branch",
		RunID: job.RunID, RunAttempt: 1, Job: "agent",
		Workspace: job.Workspace, TempDir: job.Temp,
		OutputFile: job.Getenv("GITHUB_OUTPUT"), SummaryFile: job.Getenv("GITHUB_STEP_SUMMARY"),
		StateFile: job.Getenv("GITHUB_STATE"),
		EnvFile:   job.Getenv("GITHUB_ENV"), PathFile: job.Getenv("GITHUB_PATH"),
		RuntimeToken: job.Getenv("ACTIONS_RUNTIME_TOKEN"), ResultsURL: h.URL + "/",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	page := h.RepoURL + "/actions/runs/" + job.Getenv("GITHUB_RUN_ID")
	if got.RunURL() != page || got.ArtifactURL(7) != page+"/artifacts/7" {
		t.Errorf("the run is at %s and its artifact at %s", got.RunURL(), got.ArtifactURL(7))
	}
}

func TestEvents(t *testing.T) {
	h := seeded(t)
	h.Label(h.AddIssue(hub.Issue{Title: "Do", Body: "it", Author: "stranger"}), hub.Writer, "agent")
	h.AddPull(hub.Pull{Title: "Own", Head: "topic", Draft: true}, hub.Files{"b": "1"})
	theirs := hub.Pull{Title: "Theirs", Head: "main", Fork: true, Author: "stranger"}
	h.AddPull(theirs, hub.Files{"b": "2"})
	id := h.AddComment(hub.Comment{Number: 2, Author: hub.Bot, Body: "/salvage merge"})
	review := h.AddComment(hub.Comment{Number: 2, Review: "APPROVED", Body: "Fine."})
	own := &work.Issue{Number: 2, URL: h.RepoURL + "/pull/2", Title: "Own", Author: hub.Writer, Open: true, IsPull: true}

	for _, c := range []struct {
		event hub.Event
		want  runner.Event
	}{
		{h.IssuesEvent(1), runner.Event{Action: "labeled", Sender: hub.Writer, Issue: &work.Issue{
			Number: 1, URL: h.RepoURL + "/issues/1", Title: "Do", Body: "it", Author: "stranger",
			Open: true,
		}}},
		{h.CommentEvent("created", id), runner.Event{
			Action: "created", Sender: hub.Bot,
			Issue: own,
			Comment: &work.Comment{
				Source: work.FromComment, ID: id, Body: "/salvage merge", Author: hub.Bot, Bot: true,
			},
		}},
		{h.CommentEvent("created", review), runner.Event{
			Action: "submitted", Sender: hub.Writer, Issue: own,
			Comment: &work.Comment{Source: work.FromReview, ID: review, Body: "Fine.", Author: hub.Writer},
		}},
		{h.PullEvent("opened", 2), runner.Event{Action: "opened", Sender: hub.Writer, Issue: own}},
		{h.PullEvent("synchronize", 3), runner.Event{
			Action: "synchronize", Sender: "stranger", Fork: true,
			Issue: &work.Issue{
				Number: 3, URL: h.RepoURL + "/pull/3", Title: "Theirs", Author: "stranger", Open: true, IsPull: true,
			},
		}},
	} {
		got, _ := read(t, h, c.event)
		c.want.DefaultBranch = "main"
		if diff := cmp.Diff(c.want, got.Event); diff != "" {
			t.Errorf("%s: %s", c.event.Name, diff)
		}
	}
}

func TestAHeadWhoseRepositoryIsGoneIsAFork(t *testing.T) {
	h := seeded(t)
	e := h.ScheduleEvent()
	e.Payload = []byte(`{"pull_request":{"head":{"repo":null}}}`)
	if got, _ := read(t, h, e); !got.Event.Fork {
		t.Errorf("event = %+v", got.Event)
	}
}

func TestARunThatFollowsAForksIsAFork(t *testing.T) {
	h := seeded(t)
	for head, fork := range map[string]bool{
		`{"full_name":"Us/App"}`: false, `{"full_name":"they/app"}`: true, `null`: true,
	} {
		e := h.ScheduleEvent()
		e.Payload = []byte(`{"repository":{"full_name":"us/app"},"workflow_run":{"head_repository":` + head + `}}`)
		if got, _ := read(t, h, e); got.Event.Fork != fork {
			t.Errorf("with the head %s, Fork is %v", head, got.Event.Fork)
		}
	}
}

func TestOffARunner(t *testing.T) {
	c, err := runner.Read(func(string) string { return "" })
	writes := c.SetOutputs(map[string]string{"a": "b"}) != nil || c.AppendSummary("x") != nil
	if err != nil || c.RunURL() != "" || c.APIURL != "" || writes {
		t.Errorf("Read = %+v, %v; want an empty context that writes nothing", c, err)
	}
}

func TestBadVariablesAreNamed(t *testing.T) {
	for name, value := range map[string]string{
		"GITHUB_RUN_ID": "x", "GITHUB_RUN_ATTEMPT": "1.5", "GITHUB_EVENT_PATH": os.DevNull,
	} {
		_, err := runner.Read(func(key string) string { return map[string]string{name: value}[key] })
		if err == nil || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), value) {
			t.Errorf("%s=%s: err = %v", name, value, err)
		}
	}
}

func TestOutputsHoldAnyText(t *testing.T) {
	h := seeded(t)
	c, job := read(t, h, h.ScheduleEvent())
	syntax := rapid.SampledFrom([]string{"\n", "\r\n", "EOF", "verdict=green", "verdict<<", "salvage_"})
	pieces := rapid.SliceOf(rapid.OneOf(rapid.String(), syntax))
	rapid.Check(t, func(t *rapid.T) {
		want := map[string]string{"reason": strings.Join(pieces.Draw(t, "reason"), ""), "pull_request": ""}
		if err := c.SetOutputs(want); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, job.Outputs()); diff != "" {
			t.Fatal(diff)
		}
	})
	if err := c.SetOutputs(map[string]string{"a=b": ""}); err == nil {
		t.Error("a name that would change the file's meaning was taken")
	}
	c.OutputFile = filepath.Join(t.TempDir(), "missing", "file")
	if err := c.SetOutputs(map[string]string{"a": ""}); err == nil {
		t.Error("a failed write was not reported")
	}
}

func TestSummaryStaysWithinTheLimit(t *testing.T) {
	h := seeded(t)
	c, job := read(t, h, h.ScheduleEvent())
	for _, part := range []string{"# Title", strings.Repeat("| `é` |\n", 200_000), strings.Repeat("more", 100)} {
		if err := c.AppendSummary(part); err != nil {
			t.Fatal(err)
		}
	}
	got := job.Summary()
	const head, tail = "# Title\n| `é` |\n", "`é` |\n\n_The summary is cut here: GitHub shows at most 1 MiB._\n"
	if len(got) > 1<<20 || !utf8.ValidString(got) || !strings.HasPrefix(got, head) || !strings.HasSuffix(got, tail) {
		t.Errorf("the summary has %d bytes and ends %q", len(got), got[len(got)-100:])
	}
}

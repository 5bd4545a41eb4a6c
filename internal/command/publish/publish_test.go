package publish_test

import (
	"net/http"
	"strings"
	"testing"

	"salvage/internal/app/wiring"
	"salvage/internal/command"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func TestMain(m *testing.M) { inprocess.Main(m) }

// handOver runs the first of two jobs, and returns the second.
func handOver(t *testing.T, p *inprocess.Project, agent string) wiring.Invocation {
	t.Helper()
	first, second := p.TwoJobs("run", inprocess.Options{"command": agent})
	refs := len(p.Hub.Refs("refs/"))
	if _, err := first.Run(t.Context()); err != nil || len(p.Hub.Refs("refs/")) != refs {
		t.Fatalf("the first job has failed or written: %v", err)
	}
	return second
}

func publish(t *testing.T, job wiring.Invocation) command.Result {
	t.Helper()
	result, err := job.Publish(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestPublishingTwiceDeliversOnce(t *testing.T) {
	for agent, c := range map[string]struct {
		outcome        work.Outcome
		drafts, issues int
	}{
		"echo ok > a": {work.Completed, 1, 0}, "echo bad > a": {work.Incomplete, 0, 1}, "true": {work.Unchanged, 0, 0},
	} {
		t.Run(agent, func(t *testing.T) {
			slow.Except(t, agent, "echo ok > a")
			p := inprocess.OnGitHub(t)
			second := handOver(t, p, agent)
			once := publish(t, second).Reports[0]
			pushes := len(p.Hub.Calls(hub.Push))
			again := publish(t, second).Reports[0]
			if once.Outcome != c.outcome || again.Outcome != c.outcome || again.Work.Commit != once.Work.Commit {
				t.Errorf("first %s at %s, then %s at %s", once.Outcome, once.Work.Commit, again.Outcome, again.Work.Commit)
			}
			if len(p.Hub.Pulls()) != c.drafts || len(p.Hub.Issues()) != c.issues || len(p.Hub.Calls(hub.Push)) != pushes {
				t.Errorf("drafts %v, issues %v, pushes %v", p.Hub.Pulls(), p.Hub.Issues(), p.Hub.Calls(hub.Push))
			}
		})
	}
}

func TestAVerdictThatIsNotOfWhatWouldBePublishedGivesNoDraft(t *testing.T) {
	for name, between := range map[string]func(*inprocess.Project, *wiring.Invocation){
		"other gates":      func(_ *inprocess.Project, job *wiring.Invocation) { job.Options.Gates = []string{"make"} },
		"an excluded file": func(_ *inprocess.Project, job *wiring.Invocation) { job.Options.Exclude = []string{"b"} },
		"a purged base":    func(p *inprocess.Project, _ *wiring.Invocation) { p.MoveMain("git reset -q --hard HEAD~") },
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "other gates")
			p := inprocess.OnGitHub(t)
			p.MoveMain("echo private > dump.sql")
			second := handOver(t, p, "echo ok > a; echo new > b")
			between(p, &second)
			report := publish(t, second).Reports[0]
			if kept, _ := p.Hub.File(report.Ref, "a"); kept != "ok\n" || len(p.Hub.Pulls()) > 0 {
				t.Errorf("%s, with the drafts %v; the ref %q has %q", report.Reason, p.Hub.Pulls(), report.Ref, kept)
			}
		})
	}
}

func TestAParcelForATaskThatThisJobWasNotGivenIsRefused(t *testing.T) {
	p := inprocess.OnGitHub(t)
	p.MoveMain("echo Work > other.md")
	second := handOver(t, p, "echo ok > a")
	second.Options.Tasks = []string{"other.md"}
	result := publish(t, second)
	if result.Code != work.ExitRefused || len(p.Hub.Calls(hub.Push)) > 0 ||
		!strings.Contains(result.Reports[0].Reason, "not given that task") {
		t.Errorf("exit %d: %+v", result.Code, result.Reports)
	}
}

func TestTheFirstJobsFailureIsTheSecondsReply(t *testing.T) {
	p := inprocess.OnGitHub(t)
	issue := p.Hub.AddIssue(hub.Issue{Title: "Fix it"})
	reply := p.CommentInTwoJobs(issue, "/salvage run", inprocess.Options{"max_cost_usd": "1"})
	if reply.Code != work.ExitRefused || !strings.Contains(reply.Text, "the job that runs the agent says") {
		t.Errorf("exit %d: %s", reply.Code, reply.Text)
	}
}

func TestTheDraftQuotesTheTextThatTheAgentSaw(t *testing.T) {
	for option, value := range map[string]string{"issue": "1", "issue_label": "agent"} {
		for _, editor := range []string{hub.Writer, "stranger"} {
			t.Run(option+" "+editor, func(t *testing.T) {
				slow.Except(t, option+" "+editor, "issue stranger")
				p := inprocess.OnGitHub(t)
				p.Options["tasks"], p.Options[option] = "", value
				issue := p.Hub.AddIssue(hub.Issue{Title: "First title", Body: "First text", Author: "stranger"})
				p.Hub.Label(issue, hub.Writer, "agent")
				second := handOver(t, p, "echo ok > a")
				p.Hub.EditBody(issue, editor, "Second text")
				p.Hub.EditTitle(issue, editor, "Second title")
				draft := p.Hub.Pull(publish(t, second).Reports[0].Delivery.Pull)
				all := draft.Title + draft.Body + p.Hub.Git("log", "--all", "--format=%B")
				if !strings.Contains(draft.Body, "First text") || strings.Contains(all, "Second") {
					t.Errorf("the draft and the commits say:\n%s", all)
				}
			})
		}
	}
}

func TestDiscardedWorkIsNeverDeliveredAgain(t *testing.T) {
	p := inprocess.OnGitHub(t)
	second := handOver(t, p, "echo ok > a")
	draft := publish(t, second).Reports[0].Delivery.Pull
	for range 2 { // a second discard deletes the first one's record
		p.Comment(draft, "/salvage discard", nil)
		calls := len(p.Hub.Calls())
		publish(t, second)
		for _, call := range p.Hub.Calls()[calls:] {
			if call.Kind != hub.Fetch && call.Method != http.MethodGet {
				t.Errorf("it wrote: %s", call)
			}
		}
	}
}

func TestWithNoArtifactsTheFolderHasTheFilesThatWereLeftOut(t *testing.T) {
	p := inprocess.OnGitHub(t)
	p.Options["exclude"] = "notes"
	second := handOver(t, p, "echo ok > a; echo mine > notes")
	d := publish(t, second).Reports[0].Delivery
	if !strings.HasPrefix(d.Bundle, second.Options.Handoff) {
		t.Fatalf("the bundle is %q", d.Bundle)
	}
	p.Want("git fetch -q; git fetch -q "+d.Bundle+" "+d.BundleRef+"; git show FETCH_HEAD:notes", "mine")
}

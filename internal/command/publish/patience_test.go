package publish_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"salvage/internal/app/wiring"
	"salvage/internal/deliver/handoff"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

// outage has the next calls of some kinds fail, more often than a request with no patience is tried.
func outage(p *inprocess.Project, fault hub.Fault, when func(hub.Call) bool) {
	var failed atomic.Int32
	p.Hub.Intercept(func(c hub.Call) *hub.Fault {
		if when(c) && failed.Add(1) <= 8 {
			return &fault
		}
		return nil
	})
}

var (
	unavailable  = hub.Fault{Status: http.StatusServiceUnavailable}
	intermediary = hub.Fault{Status: http.StatusForbidden, Body: `{"msg": "Error from intermediary: 403"}`}
	tooMany      = hub.Fault{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"0"}}}
)

func TestAnOutageCostsNoDraft(t *testing.T) {
	const one, first, second = 0, 1, 2
	for name, c := range map[string]struct {
		job   int
		kind  hub.Kind
		fault hub.Fault
	}{
		"git, in one job":                   {one, hub.Push, unavailable},
		"the API, in one job":               {one, hub.API, unavailable},
		"artifacts, in the first job":       {first, hub.Results, unavailable},
		"their rate limit":                  {first, hub.Results, tooMany},
		"their proxy":                       {first, hub.Results, intermediary},
		"git, as the second job begins":     {second, hub.Fetch, unavailable},
		"artifacts, as the second job does": {second, hub.Results, intermediary},
		"the API, in the second job":        {second, hub.API, unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "their proxy", "git, as the second job begins")
			p := inprocess.OnGitHub(t)
			p.Artifacts, p.Patience = true, time.Hour
			p.Options["command"] = `echo ok > a; touch "$SHARED/ended"`
			jobs := []wiring.Invocation{p.Invocation("run", nil), {}, {}}
			jobs[first], jobs[second] = p.TwoJobs("run", nil)
			jobs[second].Options.Handoff = t.TempDir() // on another runner
			breakOnce := func(job int) {
				if job == c.job {
					outage(p, c.fault, func(call hub.Call) bool { return call.Kind == c.kind && p.Has("ended") })
				}
			}
			job := min(c.job, first)
			breakOnce(job)
			result, err := jobs[job].Run(t.Context())
			if breakOnce(second); err == nil && result.Code == work.ExitOK && job == first {
				result = publish(t, jobs[second])
			}
			if err != nil || result.Code != work.ExitOK || len(p.Hub.Pulls()) != 1 {
				t.Errorf("exit %d with the error %v, and the drafts %v", result.Code, err, p.Hub.Pulls())
			}
			for _, artifact := range p.Hub.Artifacts() {
				if left := time.Until(artifact.Expires); left < 29*24*time.Hour || left > 30*24*time.Hour {
					t.Errorf("%s expires in %s", artifact.Name, left)
				}
			}
		})
	}
}

func TestThePublishingJobFailsInPlaceOfTheFirst(t *testing.T) {
	for name, c := range map[string]struct {
		agent, main string
	}{
		"a red task":               {agent: "echo bad > a"},
		"a task that cannot start": {"echo ok > a", "echo Work > tasks/b.md; git push -q origin HEAD:refs/heads/salvage/b/x"},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "a red task")
			p := inprocess.OnGitHub(t)
			p.MoveMain(c.main)
			first, second := p.TwoJobs("run", inprocess.Options{"command": c.agent})
			if result, err := first.Run(t.Context()); err != nil || result.Code != work.ExitOK {
				t.Errorf("the first job exits %d, with the error %v", result.Code, err)
			}
			if code := publish(t, second).Code; code != work.ExitIncomplete {
				t.Errorf("the second job exits %d", code)
			}
		})
	}
}

func TestATaskThatWasBegunAndNeverHandedOverIsReported(t *testing.T) {
	p := inprocess.OnGitHub(t)
	p.Artifacts = true
	first, second := p.TwoJobs("run", inprocess.Options{"command": `echo ok > a; touch "$SHARED/ended"`})
	second.Options.Handoff = t.TempDir()
	p.Hub.Always(func(c hub.Call) bool { return c.Kind == hub.Results && p.Has("ended") }, unavailable)
	if result, err := first.Run(t.Context()); err != nil || result.Code != work.ExitFailed {
		t.Errorf("the first job exits %d, with the error %v", result.Code, err)
	}
	if _, err := second.Publish(t.Context()); err == nil || !strings.Contains(err.Error(), handoff.RunAgain) {
		t.Errorf("during the outage, the second job ends with %v", err)
	}
	p.Hub.Mend()
	result, issues := publish(t, second), p.Hub.Issues()
	if result.Code != work.ExitFailed || len(issues) != 1 || !strings.Contains(issues[0].Body, "before it had handed") {
		t.Errorf("exit %d, with the issues %v", result.Code, issues)
	}
}

package journeys

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// Each call of the publishing job is failed in turn, for good or with a kill, and then the job is run again.
func TestPublishingAgainAfterAnyFaultLosesNothingAndMakesNothingTwice(t *testing.T) {
	t.Parallel()
	var points []string
	var mu sync.Mutex
	// Those that are tried without the tag slow.
	quick := []string{
		"green push branch killed=true", "green POST pulls killed=true", "green POST comments killed=false",
		"incomplete push 0 killed=false", "incomplete POST issues killed=true",
	}
	t.Cleanup(func() {
		if !t.Failed() {
			wantPoints(t, "docs/performance.md", points, quick)
		}
	})
	for name, inputs := range map[string]stage.Inputs{
		"green": plus(onIssue, signs, stage.Inputs{"pr_labels": "night"}), "incomplete": agentRuns(half),
	} {
		h := handOver(t, hub.Files{"b": "x\n"}, inputs)
		t.Run(name, func(t *testing.T) {
			sound := h.copy(t, "fix")
			sound.publish()
			count := map[hub.Kind]int{}
			for _, call := range sound.Calls() {
				f := callFault{call: call, n: count[call.Kind], lasting: true}
				count[call.Kind]++
				for _, killed := range []bool{false, true} {
					if killed && (call.Kind == hub.Fetch || call.Method == http.MethodGet) {
						continue // a read leaves nothing behind
					}
					point := fmt.Sprintf("%s killed=%t", f.point(), killed)
					mu.Lock()
					points = append(points, name+" "+point)
					mu.Unlock()
					t.Run(point, func(t *testing.T) {
						slow.Except(t, name+" "+point, quick...)
						h.copy(t, "fix").survive(f, killed, sound.outline())
					})
				}
			}
		})
	}
}

// outline is what a delivery has left, less all that differs from one to the next.
func (c copied) outline() string {
	record := c.lastRecord()
	outline := fmt.Sprintln(record.Outcome, record.Verdict, record.Pull, record.OwnIssue, record.Delivered,
		c.Git("rev-parse", record.Ref+"^{tree}"), c.Git("rev-parse", record.Ref) == record.Commit,
		len(c.Refs("refs/salvage/")), len(c.Issues()), len(c.Comments(0)))
	for _, pull := range c.Pulls() {
		statuses := c.Statuses(pull.HeadSHA)
		signedOrSaysSo := c.Signed(pull.HeadSHA) != strings.Contains(pull.Body, "is not signed")
		outline += fmt.Sprintln(pull.Draft, pull.Labels, pull.HeadSHA == record.Commit, signedOrSaysSo,
			len(statuses) > 0 && statuses[len(statuses)-1].State == work.StatusSuccess, strings.Contains(pull.Body, "### Runs"))
	}
	return outline
}

func (c copied) survive(f callFault, killed bool, want string) {
	var calls atomic.Int64
	job, started := c.nightly(), make(chan *stage.Step, 1)
	fault := hub.Fault{Status: http.StatusBadGateway}
	if killed {
		fault = hub.Fault{After: true, Drop: true, Do: func() { (<-started).Signal(syscall.SIGKILL) }}
	}
	c.Always(func(call hub.Call) bool {
		if call.Kind != f.call.Kind {
			return false
		}
		n := int(calls.Add(1)) - 1
		return n == f.n || !killed && n > f.n
	}, fault)
	step := stage.StartStep(c.t, job, c.inputs)
	started <- step
	step.Wait()
	if int(calls.Load()) <= f.n {
		c.t.Fatal("the fault was never met")
	}
	c.Mend()
	stage.RunStep(c.t, job.Sibling("publish"), c.inputs, "GITHUB_RUN_ATTEMPT=2")
	if got := c.outline(); got != want {
		c.t.Errorf("the second attempt has left\n%swant\n%s", got, want)
	}
}

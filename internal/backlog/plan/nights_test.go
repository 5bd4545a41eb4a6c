package plan

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"salvage/internal/agent/provider"
	"salvage/internal/backlog/history"
	"salvage/internal/task/policy"
	"salvage/internal/work"
)

func init() {
	// Set before the flags are parsed, so that -rapid.seed can still try others.
	_, _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "300"), flag.Set("rapid.nofailfile", "true")
}

// nature is what a task does with an agent whose provider serves.
type nature string

const (
	sound    nature = "sound"
	oversize nature = "oversize" // its first conversation grows too large
	filtered nature = "filtered" // every conversation is turned down
	crashing nature = "crashing"
)

// troubles are the provider's failures, as a command prints them.
var troubles = []string{
	"API Error: 529 Overloaded", "openai.RateLimitError: Error code: 429 - slow down",
	"Usage limit reached. Try again in 20 minutes.", "You've hit your limit · resets in 5h",
	"Error 429: project_spend_limit_exceeded", "invalid x-api-key",
}

// nights is a backlog whose agent meets random trouble. A tree is "", "half" or "whole", and the gates pass on the last
// two, so that only the policy stands between half a change and `completed`.
type nights struct {
	*rapid.T
	now      time.Time
	natures  map[string]nature
	statuses map[string]Status
	// trouble is what the provider answers for the next troubledRuns starts of the agent.
	trouble      string
	troubledRuns int
}

// run is one task on one night.
type run struct {
	*nights
	state policy.State
	tree  string
	// troubled says that the provider failed the last start of the agent, and idle that no model came to it.
	troubled, idle bool
}

func (n *nights) startTrouble() {
	if n.troubledRuns == 0 && rapid.IntRange(0, 3).Draw(n.T, "weather") == 0 {
		n.trouble = rapid.SampledFrom(append(troubles, "")).Draw(n.T, "trouble")
		n.troubledRuns = rapid.SampledFrom([]int{1, 2, 4, 40}).Draw(n.T, "length")
	}
}

// agent plays one start of the agent, and has its last words judged as Salvage does.
func (r *run) agent() policy.Event {
	r.startTrouble()
	ended, words := work.AgentRun{Ending: work.Finished}, ""
	r.troubled, r.idle = r.troubledRuns > 0, r.troubledRuns > 0 && r.trouble == ""
	r.troubledRuns = max(0, r.troubledRuns-1)
	switch kind := r.natures[r.state.Task.Name]; {
	case r.idle:
		return policy.Event{Run: &ended}
	case r.troubled:
		r.tree, words = max(r.tree, rapid.SampledFrom([]string{"", "half"}).Draw(r.T, "work")), r.trouble
	case kind == filtered:
		words = "API Error: 400 Output blocked by content filtering policy"
	case kind == oversize && r.tree == "":
		r.tree, words = "half", "Error: 413 request_too_large"
	case kind == crashing:
		ended.Ending, words = work.Failed, "FAILED test_plans.py::test_usage_limit_exceeded"
	default:
		r.tree = "whole"
		return policy.Event{Run: &ended, Done: true}
	}
	if found := provider.Blame(provider.Evidence{Words: []string{words}}, r.now); found.Kind != "" {
		ended.Ending, ended.Fault = work.ProviderError, &found.ProviderFault
	}
	if ended.Rejected() {
		ended.Ending = work.Failed
	}
	return policy.Event{Run: &ended}
}

func (r *run) apply(kind policy.EventKind, e policy.Event, a policy.Action) {
	e.Kind, e.Action, e.Time = kind, a, r.now
	r.state = policy.Apply(r.state, e)
}

func (r *run) perform(a policy.Action) {
	switch a.Kind {
	case policy.Restore:
		r.apply(policy.Restored, policy.Event{}, a)
	case policy.RunAgent:
		r.apply(policy.AgentStarted, policy.Event{}, a)
		r.now = r.now.Add(time.Minute)
		r.apply(policy.AgentEnded, r.agent(), a)
	case policy.Wait:
		r.now = a.Until
		r.apply(policy.Waited, policy.Event{}, a)
	case policy.Capture:
		snapshot := &work.Snapshot{Commit: r.tree, Tree: r.tree, Lines: len(r.tree)}
		r.apply(policy.Captured, policy.Event{Snapshot: snapshot, Unchanged: r.idle}, a)
	case policy.Preserve:
		r.apply(policy.Preserved, policy.Event{Saved: true, Ref: "ref"}, a)
	case policy.Verify:
		r.apply(policy.Verified, policy.Event{Evidence: &work.Evidence{Commit: a.Commit, Verdict: work.Green}}, a)
	case policy.Decide:
		r.apply(policy.WasDecided, policy.Event{}, a)
	case policy.Publish:
		r.apply(policy.WasPublished, policy.Event{Delivery: &work.Delivery{Branch: "branch", Pull: 1}}, a)
	default:
		r.apply(policy.WasAnnounced, policy.Event{}, a)
	}
}

// take runs a task to its end, or until its runner is lost, and stores its record.
func (n *nights) take(task work.Task, totals *Totals) (r *run, lost bool) {
	input := policy.TaskInput{Task: task, Base: "base", Start: "base", MustDeclare: true}
	input.MaxWait = totals.MayWait
	r = &run{nights: n, state: policy.Begin(input, n.now)}
	lostAt := rapid.IntRange(0, 100).Draw(n.T, "the runner's life")
	for a := policy.Next(r.state); a.Kind != policy.Done && !lost; a = policy.Next(r.state) {
		r.perform(a)
		lost = r.state.Events == lostAt && r.state.Phase < policy.Decided
	}
	report := policy.Report(r.state).Report
	if lost {
		report = policy.Interim(r.state).Report
	} else {
		totals.Add(report, r.state)
	}
	s := n.statuses[task.Name]
	s.Records = append(s.Records, history.NewRecord(report, "run", n.now))
	n.statuses[task.Name] = s
	return r, lost
}

// sweep plays a night, and checks each task's part in it.
func (n *nights) sweep(requests []Request, seen map[string]int) {
	totals := Totals{HaltAfter: len(requests) + 1, MayWait: time.Hour}
	for _, request := range Order(requests, n.statuses) {
		if totals.Skip(request, false, false).Reason != Due {
			continue
		}
		name, spentBefore := request.Task.Name, spent(n.statuses[request.Task.Name].runsThatCount(request.Task))
		r, lost := n.take(request.Task, &totals)
		record, halted := n.statuses[name].Last(), totals.Halt.Reason != NotHalted
		charged := spent(n.statuses[name].runsThatCount(request.Task)) > spentBefore && record.Pull == 0
		ownFailure := n.natures[name] == filtered || n.natures[name] == crashing
		switch {
		case charged && (lost || !ownFailure || r.troubled && !r.idle):
			n.Fatalf("%s is charged for a failure that is not its own: %+v", name, record)
		case ownFailure && !r.troubled && !lost && !charged && record.Pull == 0:
			n.Fatalf("%s is not charged for its own failure: %+v", name, record)
		case halted && !r.troubled:
			n.Fatalf("%s has halted the sweep, though its provider served: %+v", name, record)
		case record.Outcome == work.Completed && record.Commit != "whole":
			n.Fatalf("%s is completed with the tree %q", name, record.Commit)
		}
		seen[fmt.Sprint(record.Outcome)]++
		seen[fmt.Sprint("halt ", totals.Halt.Reason)]++
		if lost {
			seen["lost"]++
			return
		}
	}
}

func TestNoNightChargesStopsOrCompletesTheWrongTask(t *testing.T) {
	seen := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		n := &nights{T: t, now: time.Unix(1e9, 0), natures: map[string]nature{}, statuses: map[string]Status{}}
		var requests []Request
		for i := range rapid.IntRange(2, 5).Draw(t, "tasks") {
			task := task(fmt.Sprint("task-", i))
			task.Gates, task.Policy.BaseCheck, task.Policy.OnTimeout = []string{"test"}, work.BaseOff, work.Salvage
			task.Policy.MaxAttempts, task.Policy.Resumes, task.Policy.Repairs = 1, 3, 1
			n.natures[task.Name] = rapid.SampledFrom([]nature{sound, oversize, filtered, crashing}).Draw(t, "nature")
			requests = append(requests, Request{Task: task, Swept: true})
		}
		for range 4 {
			n.now, n.troubledRuns = n.now.Add(24*time.Hour), 0
			n.sweep(requests, seen)
		}
	})
	for _, met := range []string{
		"completed", "salvaged", "incomplete", "lost", fmt.Sprint("halt ", ProviderFailed), fmt.Sprint("halt ", AgentIdle),
	} {
		if seen[met] == 0 && !t.Failed() {
			t.Errorf("no night met with %q: %v", met, seen)
		}
	}
}

package policy

import (
	"cmp"
	"fmt"
	"time"

	"pgregory.net/rapid"

	"salvage/internal/work"
)

const (
	base       = "base"
	uncaptured = "what could not be captured"
)

var dusk = time.Date(2026, 3, 14, 2, 0, 0, 0, time.UTC)

// simulation is an engine in a world where anything may go wrong. It keeps its own account of what happened, so that
// the policy is not checked against the policy's state.
type simulation struct {
	t     *rapid.T
	state State
	// observe hears of each state, and of the event that is about to be applied to it.
	observe func(State, Event)

	commits int
	// disk is the commit that the worktree holds.
	disk string
	// ground is the base that the worktree was set up on, and parents gives the base of each commit that has another
	// than the first. A base is its own.
	ground  string
	parents map[string]string
	carries int
	// unsaved holds the commits that agents left and that have not left the machine.
	unsaved  map[string]bool
	verdicts map[string]work.Verdict
	// offered holds the commits whose preserving was tried, and partial those that stem from a checkpoint or a stash.
	offered, partial map[string]bool
	// reviewed is the commit that the review began with.
	reviewed string
	// ended is the last run of the agent, and waited the time that Salvage has waited for the provider.
	ended     work.AgentRun
	waited    time.Duration
	stepBegan time.Time
	// latest holds the commits that the last coding run left, and those built on them.
	latest         map[string]bool
	buildsOnLatest bool
	// trees gives each commit's tree, stepOrigin the commit that the last step began with, and cutShort holds the commits
	// with changes of a step that did not end by itself.
	trees      map[string]string
	stepOrigin string
	cutShort   map[string]bool
	// objected says that a run of this attempt declared itself blocked.
	objected bool
	// noAgent says why no agent may run any more.
	noAgent   string
	cancelled bool
	branch    string
}

func (m *simulation) chance(label string, percent int) bool {
	// Rapid favours small numbers, so the remainder spreads them out.
	return rapid.Uint32().Draw(m.t, label)*2654435761>>8%100 >= uint32(100-percent)
}

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func simulate(t *rapid.T, observe func(State, Event)) *simulation {
	m := &simulation{t: t, observe: observe, unsaved: map[string]bool{}, verdicts: map[string]work.Verdict{}}
	m.offered, m.partial, m.latest = map[string]bool{}, map[string]bool{}, map[string]bool{}
	m.ground, m.parents = base, map[string]string{}
	m.trees, m.cutShort = map[string]string{}, map[string]bool{}
	b := TaskInput{Base: base, Start: oneOf(t, "start", base, base, "resumed"), Task: work.Task{
		Name: "fix", Gates: []string{"test"},
		Limits: work.Limits{Verify: time.Minute, MaxTokens: oneOf[int64](t, "budget", 0, 0, 250)},
		Policy: work.Policy{
			OnTimeout:   oneOf(t, "on_timeout", work.Salvage, work.Salvage, work.SalvageIfDone, work.Retry, work.Defer),
			BaseCheck:   oneOf(t, "base_check", work.BaseOff, work.BaseReport, work.BaseGreen),
			MaxAttempts: oneOf(t, "attempts", 2, 1, 3), Repairs: oneOf(t, "repairs", 1, 0, 2),
			Rewind:      oneOf(t, "rewind", 2, 0, 1),
			CleanVerify: oneOf(t, "clean_verify", work.Off, work.Off, work.Auto, work.On),
			PlanPrompt:  oneOf(t, "plan", "", "", "Plan"),
			TestsPrompt: oneOf(t, "tests", "", "", "Test"), ReviewPrompt: oneOf(t, "review", "", "Review"),
		},
	}}
	b.Task.Policy.Resumes, b.MustDeclare = oneOf(t, "resumes", 3, 0, 1), m.chance("preset", 50)
	b.MaxWait, b.Task.Limits.Timeout = oneOf(t, "max_wait", time.Hour, 20*time.Second), oneOf(t, "timeout", 0, time.Minute)
	if m.chance("no gates", 5) {
		b.Task.Gates = nil
	}
	if m.chance("deadline", 50) {
		b.Allowed, b.Deadline = time.Hour, dusk.Add(time.Hour)
	}
	if m.chance("rescue", 10) {
		b.Start, b.Rescued, b.InPlace = base, oneOf(t, "rescued", work.External, work.Finished), m.chance("in place", 50)
		m.noAgent, m.buildsOnLatest, b.Untrusted, b.MustDeclare = "a rescue", true, m.chance("fork", 20), false
	}
	m.state = Begin(b, dusk)
	return m
}

func (m *simulation) apply(e Event) {
	e.Number, e.Time = m.state.Events, m.state.Now.Add(time.Second)
	if m.chance("clock jump", 4) {
		e.Time = e.Time.Add(oneOf(m.t, "jump", 20*time.Minute, 50*time.Minute, 56*time.Minute, -time.Minute))
	}
	m.observe(m.state, e)
	m.state = Apply(m.state, e)
}

func (m *simulation) cancel() {
	m.cancelled, m.noAgent = true, "a signal"
	m.apply(Event{Kind: Cancelled})
}

// snapshot makes a commit. Few trees exist, so that the same one often comes again.
func (m *simulation) snapshot() *work.Snapshot {
	lines := oneOf(m.t, "lines", 10, 8, 6, 2, 20, 0)
	if lines == 0 {
		return &work.Snapshot{Commit: m.ground, Tree: m.ground, Carry: m.state.Carry}
	}
	m.commits++
	commit := fmt.Sprint("commit-", m.commits)
	m.parents[commit] = m.ground
	return &work.Snapshot{Commit: commit, Tree: fmt.Sprint(m.ground, "-tree-", lines), Lines: lines, Carry: m.state.Carry}
}

func (m *simulation) parent(commit string) string { return cmp.Or(m.parents[commit], base) }

// carry gives a candidate on a newer base, if the base has moved, which it does twice at most.
func (m *simulation) carry(c Candidate) *work.Snapshot {
	if c.Empty() || m.carries == 2 || !m.chance("base moves", 10) {
		return nil
	}
	m.carries, m.commits = m.carries+1, m.commits+1
	tip, moved := fmt.Sprint("tip-", m.carries), c.Snapshot
	moved.Commit, moved.Tree = fmt.Sprint("commit-", m.commits), fmt.Sprint(tip, "-tree-", c.Lines)
	moved.Carry = &work.Carry{Kind: work.OntoTip, From: base, Onto: tip, Tip: tip}
	m.parents[tip], m.parents[moved.Commit] = tip, tip
	m.replace(c, moved)
	m.partial[moved.Commit] = m.partial[c.Commit]
	return &moved
}

func (m *simulation) replace(c Candidate, by work.Snapshot) {
	if m.disk == c.Commit {
		m.disk = by.Commit
	}
	if m.unsaved[c.Commit] && !by.Empty() {
		m.unsaved[by.Commit] = true
	}
	delete(m.unsaved, c.Commit)
	m.latest[by.Commit], m.cutShort[by.Commit] = m.latest[c.Commit], m.cutShort[c.Commit]
	m.trees[by.Commit] = by.Tree
}

// refuse gives what is left of a candidate if the remote refuses some of its files, which it does once.
func (m *simulation) refuse(c Candidate) *work.Snapshot {
	if c.Empty() || len(c.LeftOut) > 0 || !m.chance("refused", 10) {
		return m.carry(c)
	}
	smaller := m.snapshot()
	smaller.Carry = c.Carry
	if smaller.Empty() {
		smaller.Commit = m.parent(c.Commit)
	}
	m.parents[smaller.Commit] = m.parent(c.Commit)
	smaller.LeftOut = []work.LeftOut{{Path: "ci.yml", Reason: work.LeftWorkflow}}
	m.replace(c, *smaller)
	m.partial[smaller.Commit] = true
	return smaller
}

func (m *simulation) perform(a Action) {
	interruptible := a.Kind == Restore || a.Kind == CheckBase || a.Kind == RunAgent || a.Kind == Verify || a.Kind == Wait
	failure := &work.Problem{What: "Salvage failed", Fatal: true}
	switch e := (Event{Action: a}); {
	case interruptible && m.chance("signal during", 1):
		m.cancel()
	case interruptible && m.chance("failure", 1):
		m.apply(Event{Kind: Failed, Action: a, Problem: failure})
	case a.Kind == Restore:
		e.Kind, m.disk, m.ground = Restored, a.Commit, m.parent(a.Commit)
		if m.chance("setup fails", 3) {
			e.Evidence = &work.Evidence{Commit: a.Commit, Verdict: work.CouldNotRun, Detail: "setup exited with code 1"}
		}
		m.apply(e)
	case a.Kind == CheckBase:
		e.Kind, e.Evidence = BaseChecked, m.gates(a.Commit, work.Green, work.Green, work.Red, work.CouldNotRun)
		m.apply(e)
	case a.Kind == Verify:
		e.Kind = Verified
		e.Evidence = m.gates(a.Commit, work.Red, work.Green, work.Red, work.CouldNotRun, work.Void, work.Unverified,
			work.NoWorse)
		m.apply(e)
	case a.Kind == RunAgent:
		m.runAgent(a)
	case a.Kind == Wait:
		m.waited, m.noAgent = m.waited+a.Until.Sub(m.state.Now), ""
		m.state.Now = a.Until
		m.apply(Event{Kind: Waited, Action: a})
	case a.Kind == Capture && m.chance("capture fails", 2):
		m.unsaved[uncaptured] = true
		m.apply(Event{Kind: Captured, Action: a, Problem: failure})
	case a.Kind == Capture:
		m.capture(a)
	case a.Kind == Preserve:
		m.preserve(a)
	case a.Kind == Publish:
		e.Kind, e.Delivery = WasPublished, new(m.state.Delivery)
		e.Snapshot = m.refuse(m.state.Runs.Candidate(a.Candidate))
		if e.Snapshot == nil && !m.chance("branch refused", 10) {
			m.branch, e.Delivery.Branch = a.Commit, "salvage/fix"
			delete(m.unsaved, a.Commit)
		}
		m.apply(e)
	case a.Kind == Decide:
		m.apply(Event{Kind: WasDecided, Action: a})
	case a.Kind == Announce:
		m.apply(Event{Kind: WasAnnounced, Action: a})
	}
}

func (m *simulation) gates(commit string, verdicts ...work.Verdict) *work.Evidence {
	evidence := &work.Evidence{Commit: commit, Verdict: work.NotVerifiable}
	if len(m.state.Task.Gates) > 0 {
		evidence.Verdict = oneOf(m.t, "verdict", verdicts...)
		code := map[work.Verdict]int{work.Red: 1, work.CouldNotRun: 127}[evidence.Verdict]
		evidence.Gates = []work.GateRun{{Gate: work.Gate{Command: "test", ExitCode: code, Seconds: 5}}}
	}
	m.verdicts[commit] = evidence.Verdict
	return evidence
}

func (m *simulation) runAgent(a Action) {
	m.apply(Event{Kind: AgentStarted, Action: a})
	if a.Resume == 0 {
		m.stepBegan, m.stepOrigin = m.state.Now, a.Commit
		m.objected = m.objected && a.Step != work.StepCode
	}
	if a.Step == work.StepReview && a.Resume == 0 {
		m.reviewed = a.Commit
	}
	if a.Step == work.StepCode {
		m.latest = map[string]bool{}
	}
	m.buildsOnLatest = a.Step == work.StepCode || m.latest[a.Commit]
	for range oneOf(m.t, "checkpoints", 3, 0, 1, 5) {
		if s := m.snapshot(); !s.Empty() {
			m.partial[s.Commit] = true
			m.apply(Event{Kind: Checkpointed, Snapshot: s})
			if m.chance("backup", 20) {
				m.apply(Event{Kind: BackedUp, Snapshot: s, Ref: "refs/" + m.state.Runs.Last().Label})
			}
		}
	}
	if m.chance("killed", 2) {
		m.cancel()
		return
	}
	run := work.AgentRun{Ending: work.Finished, Usage: work.Usage{Tokens: new(int64(100))}}
	prepares := a.Step == work.StepPlan || a.Step == work.StepTests
	if m.chance("interrupted", map[bool]int{true: 15, false: 60}[prepares]) {
		run.Ending = oneOf(m.t, "ending", work.Stalled, work.Failed, work.Truncated, work.Looping, work.Ceiling,
			work.OverBudget, work.ProviderError, work.ProviderError, work.Blocked, work.Cancelled)
	}
	if run.Ending == work.ProviderError {
		run.Fault = &work.ProviderFault{Kind: oneOf(m.t, "fault", work.Outage, work.UsageLimit, work.FatalFault)}
		if m.chance("resets", 50) {
			run.Fault.Resets = m.state.Now.Add(oneOf(m.t, "reset", 10*time.Second, 2*time.Hour, -time.Hour))
		}
	}
	if m.chance("usage unknown", 10) {
		run.Usage, run.Worked = work.Usage{}, true
	}
	run.Capped = run.Ending == work.Failed && m.chance("capped", 30)
	m.ended, m.objected = run, m.objected || run.Ending == work.Blocked
	if run.Ending == work.OverBudget || run.Ending == work.ProviderError || run.Ending == work.Cancelled {
		m.noAgent = string(run.Ending)
	}
	m.apply(Event{Kind: AgentEnded, Action: a, Run: &run, Done: m.chance("declared", 50)})
}

func (m *simulation) capture(a Action) {
	e := Event{Kind: Captured, Action: a, Snapshot: m.snapshot(), Subjects: []string{"Fix it"}}
	if m.chance("left out", 10) {
		e.Snapshot.LeftOut = []work.LeftOut{{Path: "big", Reason: oneOf(m.t, "reason", work.LeftTooLarge, work.LeftExcluded)}}
	}
	if stash := m.snapshot(); !stash.Empty() && m.chance("stash", 20) {
		e.Sides, m.unsaved[stash.Commit], m.partial[stash.Commit] = []work.Snapshot{*stash}, true, true
	}
	m.disk, m.partial[e.Snapshot.Commit] = e.Snapshot.Commit, m.partial[m.reviewed]
	if !e.Snapshot.Empty() {
		m.unsaved[e.Snapshot.Commit] = true
	}
	m.apply(e)
	// A resume that changed nothing goes on with the commit that is preserved already.
	if left := m.state.Runs.Last().Work(); left.Commit != m.disk {
		delete(m.unsaved, m.disk)
		m.disk = left.Commit
	}
	m.trees[m.disk] = e.Snapshot.Tree
	step := m.state.Runs.Last().Step
	changedAndCut := e.Snapshot.Tree != m.trees[m.stepOrigin] && !m.ended.Ending.ByItself()
	m.cutShort[m.disk] = step != work.StepCode && (changedAndCut || m.cutShort[m.stepOrigin])
	if m.buildsOnLatest {
		m.latest[m.disk] = true
	}
}

func (m *simulation) preserve(a Action) {
	c := m.state.Runs.Candidate(a.Candidate)
	e := Event{Kind: Preserved, Action: a, Snapshot: m.refuse(c)}
	if e.Snapshot != nil {
		c.Snapshot = *e.Snapshot
	}
	m.offered[c.Commit] = true
	switch {
	case c.Empty():
	case m.chance("push fails", 10):
		e.Saved = m.chance("bundle uploaded", 50)
	default:
		e.Saved, e.Ref = true, "refs/"+c.Label
	}
	if e.Saved {
		delete(m.unsaved, c.Commit)
	}
	m.apply(e)
}

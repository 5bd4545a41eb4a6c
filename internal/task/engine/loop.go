package engine

import (
	"cmp"
	"context"
	"errors"
	"syscall"
	"time"

	"salvage/internal/machine/proc"
	"salvage/internal/machine/retry"
	"salvage/internal/task/journal"
	"salvage/internal/task/policy"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// loop is a job under way. Only the goroutine that runs it reads or changes its state.
type loop struct {
	*Engine
	Job
	publisher Publisher
	stopSetup func()
	files     *agentFiles
	// diffstats are by pair of commits. Every report of the task asks for them again.
	diffstats map[[2]string][]work.Change
}

func (e *Engine) newLoop(job Job) *loop {
	files := &agentFiles{makeDir: e.Workspace.AgentIODir}
	return &loop{e, job, e.Publisher(job.Target), func() {}, files, map[[2]string][]work.Change{}}
}

func (l *loop) run(ctx context.Context) work.Report {
	defer func() { l.stopSetup(); l.files.close(); l.Folder.Ended(l.State) }()
	patient := retry.WithPatience(ctx) // unlike a backup, what is saved here has no later chance
	for noted := false; ; {
		if ctx.Err() != nil && !noted {
			noted = true
			l.record(policy.Event{Kind: policy.Cancelled})
		}
		l.State.Now, l.State.TotalSpent = time.Now(), l.Budget.Spent()
		action := policy.Next(l.State)
		saving, cancel := savingContext(patient, l.State.Deadline)
		if action.Kind == policy.Done {
			defer cancel()
			return l.report(saving)
		}
		action.Words = render.Why(action, l.State.Task.Policy)
		l.write(journal.Entry{Decision: &action})
		l.Console.Doing(render.Doing(action))
		event, err := l.perform(ctx, saving, action)
		cancel()
		if err != nil {
			event = policy.Event{Kind: policy.Failed, Problem: failure(l.Secrets, "could not "+doing[action.Kind], err)}
		}
		if err == nil || ctx.Err() == nil {
			event.Action = action
			l.record(event)
		}
	}
}

// doing names the actions that can fail. The others turn whatever goes wrong into their own event.
var doing = map[policy.ActionKind]string{
	policy.Restore: "prepare the worktree", policy.CheckBase: "run the gates on the base",
	policy.RunAgent: "run the agent", policy.Verify: "run the gates",
}

func (l *loop) perform(ctx, saving context.Context, a policy.Action) (policy.Event, error) {
	switch a.Kind {
	case policy.Restore:
		return l.restore(ctx, a)
	case policy.CheckBase, policy.Verify:
		return l.verify(ctx, a)
	case policy.RunAgent:
		if a.Step == work.StepJudge {
			return l.runJudge(ctx, a), nil
		}
		return l.runAgent(ctx, a)
	case policy.Wait:
		return l.wait(ctx, a), nil
	case policy.TakeUp:
		l.Console.Say("Verifying the work again, with no agent: %s.", a.Words)
		return policy.Event{Kind: policy.TakenUp}, nil
	case policy.Decide:
		return policy.Event{Kind: policy.WasDecided, Transcript: l.uploadTranscript(ctx)}, nil
	}
	return l.save(saving, a), nil
}

// save performs the actions that go on after a signal, and on a full disk.
func (l *loop) save(ctx context.Context, a policy.Action) policy.Event {
	full, takeBack := l.Folder.LendAll()
	defer takeBack()
	switch subject := l.State.Runs.Candidate(a.Candidate); a.Kind {
	case policy.Capture:
		event := l.saver().capture(ctx)
		event.Unchanged = l.State.Runs.Last().NoToolCall && l.changedNothing(ctx, event)
		// On this disk a gate's failure would say nothing of the work.
		if full && event.Problem == nil {
			event.Problem = failure(l.Secrets, "saved the work in the space it had reserved, and stopped", syscall.ENOSPC)
		}
		return l.withTicks(ctx, event)
	case policy.Reword:
		return l.saver().reword(ctx, subject)
	case policy.Preserve:
		return l.saver().preserve(ctx, subject)
	case policy.Sign:
		return l.saver().sign(ctx, l.report(ctx))
	case policy.Publish:
		return l.saver().publish(ctx, l.report(ctx), subject)
	}
	return policy.Event{Kind: policy.WasAnnounced, Delivery: new(l.publisher.Announce(ctx, l.report(ctx)))}
}

// uploadTranscript returns its address, or "". Nothing depends on it, so it gets little time, and none after a signal.
func (l *loop) uploadTranscript(ctx context.Context) (url string) {
	if l.UploadTranscript == nil || len(l.State.Runs) == 0 || l.State.Cancelled {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	url, err := l.UploadTranscript(ctx, l.State.Task)
	if err != nil {
		l.Console.Say("The transcript could not be uploaded: %v", err)
		return ""
	}
	return url
}

// changedNothing reports whether a capture found just what the last run began with.
func (l *loop) changedNothing(ctx context.Context, captured policy.Event) bool {
	if captured.Snapshot == nil || captured.Snapshot.LeavesOutWork() || len(captured.Sides) > 0 {
		return false
	}
	began := cmp.Or(l.State.Runs.Candidate(l.State.Runs.Last().From).Commit, l.State.CheckedOut)
	return len(l.diffstat(ctx, began, captured.Snapshot.Commit)) == 0
}

func (l *loop) request(a policy.Action) verify.Request {
	s, subject := l.State, l.State.Runs.Candidate(a.Candidate)
	base := s.MeasuredFrom(subject.Snapshot)
	switch {
	case subject.ID != 0:
	case a.Why == policy.BaseMoved || a.Why == policy.SpareAgent:
		base = a.Commit
	case s.Carry != nil:
		base = s.Base
	}
	return verify.Request{
		Task: s.Task, Base: base, Commit: a.Commit, Permit: l.Permit, Ignored: s.Ignored,
		Rewind: a.Why == policy.MayBeGreen, Conflicts: s.ConflictsIn(subject), DraftHead: s.FirstBase(),
	}
}

func (l *loop) restore(ctx context.Context, a policy.Action) (policy.Event, error) {
	l.stopSetup()
	l.Console.Say("Checking out %.7s: %s.", a.Commit, a.Words)
	tree, setup, err := l.Restore(ctx, l.request(a))
	l.stopSetup = setup.Stop
	if err == nil && setup.Failure == nil {
		l.Tree = tree
	}
	return policy.Event{Kind: policy.Restored, Evidence: setup.Failure, Spans: setup.Spans}, err
}

func (l *loop) verify(ctx context.Context, a policy.Action) (policy.Event, error) {
	kind, span := policy.Verified, work.Span{Kind: work.SpanGates, Label: "gates", Start: time.Now()}
	if a.Kind == policy.CheckBase {
		kind, span.Label = policy.BaseChecked, "base"
		l.Console.Say("Running the gates on the base %.7s.", a.Commit)
	} else if len(l.State.Task.Gates) > 0 {
		l.Console.Say("Running the gates on %.7s: %s.", a.Commit, a.Words)
	}
	evidence, err := l.Verifier.VerifyIn(ctx, l.request(a), l.Tree)
	if err == nil {
		l.Console.Say("The verdict on %.7s is %s.", a.Commit, evidence.Verdict)
	}
	span.End = time.Now()
	return policy.Event{Kind: kind, Evidence: &evidence, Spans: []work.Span{span}}, err
}

// wait ends early if the run is cancelled.
func (l *loop) wait(ctx context.Context, a policy.Action) policy.Event {
	after := l.State.Runs.Last()
	if a.Step == work.StepJudge {
		after = l.State.Judges.Last()
	}
	l.Console.Say("%s", render.Waiting(after, l.State.Now, a.Until))
	start := time.Now()
	waiting, cancel := proc.WithDeadline(ctx, a.Until)
	defer cancel()
	l.Slot.Aside(func() { <-waiting.Done() })
	return policy.Event{Kind: policy.Waited, Spans: []work.Span{{Kind: work.SpanWait, Start: start, End: time.Now()}}}
}

func (l *loop) record(event policy.Event) {
	event.Number, event.Time = l.State.Events, time.Now()
	event.Pauses = proc.Pauses().Beyond(l.State.Pauses)
	l.State = policy.Apply(l.State, event)
	if event.Run != nil {
		l.Budget.Charge(event.Run.Usage)
	}
	l.write(journal.Entry{Event: &event})
}

// write adds to the journal. One that cannot be written must not stop work from being saved.
func (l *loop) write(entry journal.Entry) {
	entry.Time, entry.Task = time.Now(), l.State.Task.Name
	if err := l.Folder.Append(redact.Fields(l.Secrets, entry)); err != nil {
		l.journalWarning.Do(func() {
			l.Console.Warn("The journal cannot be written, so a post step could not finish this run: %v", err)
		})
	}
	l.Observe(entry)
}

func (l *loop) diffstat(ctx context.Context, from, to string) []work.Change {
	key := [2]string{from, to}
	if l.diffstats[key] == nil && from != to {
		l.diffstats[key], _ = l.Git.Changes(ctx, from, to) // a report or a prompt without it is still worth giving
	}
	return l.diffstats[key]
}

// report describes the task in full.
func (l *loop) report(ctx context.Context) work.Report {
	r := render.Narrate(policy.Report(l.State), l.Target)
	if !r.Work.Empty() {
		r.Work.Changes = l.diffstat(ctx, r.Against(), r.Work.Commit)
	}
	if r.Rewound != nil {
		r.Rewound.Missing = l.diffstat(ctx, r.Work.Commit, r.Rewound.Commit)
	}
	return r
}

// SavingGrace is how long one act of saving may take after a signal or past the deadline. Overrunning by this much is
// better than losing the work.
const SavingGrace = 30 * time.Second

// savingContext gives the context of an action that must go on after a signal.
func savingContext(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	limit := time.Hour
	if !deadline.IsZero() {
		limit = max(time.Until(deadline), SavingGrace)
	}
	saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(SavingGrace, cancel) })
	return saving, func() { stop(); cancel() }
}

// failure describes a failure of Salvage's own.
func failure(secrets *redact.Secrets, what string, err error) *work.Problem {
	p := &work.Problem{Kind: work.ProblemSalvage, Fatal: true}
	p.What = "Salvage " + what + ": " + logs.Brief(secrets, err.Error(), 600)
	if errors.Is(err, syscall.ENOSPC) {
		p.What, p.Remedy = "The disk is full. "+p.What, "Nothing was rolled back. Free disk space, or use a larger runner."
	}
	return p
}

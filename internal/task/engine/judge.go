package engine

import (
	"cmp"
	"context"
	"time"

	"salvage/internal/task/checklist"
	"salvage/internal/task/judge"
	"salvage/internal/task/policy"
	"salvage/internal/task/reportfile"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// Judge is the agent that reads green work.
type Judge struct {
	Agent
	// NeedsSetup says that the user's own command line starts it, which may rely on what setup installs.
	NeedsSetup bool
	// Comments are all that writers have said, since the judge reads the work of every run.
	Comments []work.Comment
}

// runJudge has the judge read a candidate. Whatever goes wrong leaves the work as it is, with no opinion.
func (l *loop) runJudge(ctx context.Context, a policy.Action) policy.Event {
	l.Console.Say("Starting the judge step: %s.", a.Words)
	earlier, _ := l.State.OpinionFor(a)
	question := judge.Question{
		Boxes: l.requirements(a), Earlier: earlier.Judgement, Evidence: *l.State.Runs.Candidate(a.Candidate).Evidence,
	}
	start := time.Now()
	run, err := l.askJudge(ctx, a, question)
	if err != nil {
		run.Ending, run.Detail = work.Failed, "Salvage could not run it: "+logs.Brief(l.Secrets, err.Error(), 300)
	}
	event := policy.Event{Kind: policy.Judged, Run: &run, Spans: spans(a, run, start, time.Now())}
	var report string
	if err == nil {
		l.files.declaration(&run, l.Secrets)
		report = l.files.report(l.Secrets)
	}
	if !run.Ending.ByItself() {
		event.Unreadable = render.Ended("its agent", run)
	} else if opinion, err := judge.Read(question, report, run); err != nil {
		event.Unreadable = "its report could not be read, since " + err.Error()
	} else {
		// JSON can spell a secret in a way that masking its text has missed.
		event.Opinion = new(redact.Fields(l.Secrets, opinion))
	}
	run.FinalMessage = ""
	l.Console.Say("%s", render.JudgeSaid(event.Opinion, event.Unreadable))
	return event
}

func (l *loop) askJudge(ctx context.Context, a policy.Action, q judge.Question) (work.AgentRun, error) {
	dir, remove, err := l.Verifier.Throwaway(ctx, l.request(a), l.Judge.NeedsSetup)
	defer remove()
	if err != nil {
		return work.AgentRun{}, err
	}
	job, err := l.agentJob(a, dir, func() string { return l.judgePrompt(ctx, a, q) })
	if err != nil {
		return work.AgentRun{}, err
	}
	// No pass of the gates follows a judge, and its files are no sign of progress.
	job.StopBy, job.LongestMessage = l.State.GatesBy(), reportfile.Longest
	job.Boundary, job.Files = func() {}, func() (time.Time, string) { return time.Time{}, "" }
	var run work.AgentRun
	l.Slot.Aside(func() { run, err = l.Judge.Run(ctx, job) })
	return run, err
}

// requirements lists the task's unticked boxes. Of a plan, those are only the ones of the parts that have been worked
// on.
func (l *loop) requirements(a policy.Action) (boxes []string) {
	lastPart := l.State.PartOf(a)
	for _, box := range checklist.Read(l.State.Task.Prompt).Unticked() {
		if lastPart == 0 || box.Part <= lastPart {
			boxes = append(boxes, box.Text)
		}
	}
	return boxes
}

func (l *loop) judgePrompt(ctx context.Context, a policy.Action, q judge.Question) string {
	s, read := l.State, l.Git.Read()
	subject := s.Runs.Candidate(a.Candidate)
	earlier, judgedCommit := s.OpinionFor(a)
	upstream := s.MeasuredFrom(subject.Snapshot)
	data := render.JudgeData{
		PromptData: l.promptData(a), Requirements: q.Asked(), Evidence: q.Evidence,
		From: cmp.Or(judgedCommit, upstream), Earlier: earlier, Draft: s.Earlier.Description,
		Template: read.PullTemplate(ctx, upstream), Subjects: read.RecentSubjects(ctx, upstream),
	}
	data.Comments, data.Points = l.Judge.Comments, l.Target.Round.Points
	if part := s.PartOf(a); part < s.Plan.Total {
		data.LastPart = part
	}
	if a.Resume > 0 {
		data.Unreadable = s.Judges.Last().Unreadable
	}
	diff, cut, err := read.PatchStart(ctx, data.From, subject.Commit, render.LongestDiff)
	data.Changes = l.diffstat(ctx, data.From, subject.Commit)
	data.Diff, data.DiffCut = diff, err != nil || cut
	return render.JudgePrompt(data)
}

// reword makes a candidate's commit again, with the judge's title and summary.
func (s saver) reword(ctx context.Context, c policy.Candidate) policy.Event {
	words := render.CommitWords{
		Task: s.state.Task, Description: s.state.DescriptionOf(c), Subjects: s.state.Subjects(s.state.Runs.Maker(c)),
	}
	twin := c.Snapshot
	if made, err := s.publisher.Commit(ctx, s.state.BaseOf(twin), twin.Merged, twin.Tree, words); err != nil {
		s.console.Warn("The commit could not be given the judge's words: %v", err)
	} else {
		twin.Commit = made.Commit
	}
	return policy.Event{Kind: policy.Reworded, Snapshot: &twin}
}

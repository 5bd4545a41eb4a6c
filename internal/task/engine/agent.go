package engine

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"salvage/internal/agent"
	"salvage/internal/config"
	"salvage/internal/task/checklist"
	"salvage/internal/task/policy"
	"salvage/internal/text/render"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

func (l *loop) runAgent(ctx context.Context, a policy.Action) (policy.Event, error) {
	var mended []string
	if evidence := l.State.Runs.Candidate(a.Candidate).Evidence; evidence != nil {
		mended = evidence.Mended
	}
	if err := l.Verifier.Revive(ctx, l.request(a), l.Tree, mended); err != nil {
		return policy.Event{}, err
	}
	if len(l.State.Runs) > 0 { // the last run may have been stopped in the middle of a git command
		l.Tree.RemoveLocks()
	}
	job, err := l.agentJob(a, l.Tree.Dir(), func() string { return l.prompt(ctx, a) })
	if err != nil {
		return policy.Event{}, err
	}
	if a.Resume > 0 {
		l.Console.Say("%s", render.Resuming(l.State.Runs.Last(), a))
	} else {
		l.Console.Say("Starting the %s step: %s.", a.Step.Public(), a.Words)
	}
	statusBefore, watcher := status(l.Tree, l.State.Task), newWatcher(l)
	l.record(policy.Event{Kind: policy.AgentStarted, Action: a})
	job.StepBegan = l.State.Runs.Last().StepBegan

	start := time.Now()
	run, err := watcher.supervise(ctx, job)
	event := policy.Event{Kind: policy.AgentEnded, Run: &run, Spans: spans(a, run, start, time.Now())}
	if err != nil {
		run.Ending, run.Detail = work.Failed, "Salvage could not run it"
		event.Problem = failure(l.Secrets, "could not run the agent", err)
	}
	now := status(l.Tree, l.State.Task)
	byStatus := now != statusBefore && (now == "done" || now == "in-review")
	event.Done = l.files.declaration(&run, l.Secrets) || byStatus && run.Ending != work.Blocked
	event.Output = l.files.report(l.Secrets)
	return event, nil
}

// agentJob gets one start of an agent ready. The prompt names the agent's files, so it is written once those are there.
func (l *loop) agentJob(a policy.Action, dir string, prompt func() string) (agent.Job, error) {
	s, step := l.State, string(a.Step.Public())
	shell, err := l.Workspace.AgentShell(l.Permit, dir)
	if err := cmp.Or(err, l.files.clear()); err != nil {
		return agent.Job{}, err
	}
	shell = shell.With("SALVAGE_TASK", s.Task.Name).With("SALVAGE_STEP", step).
		With("SALVAGE_ATTEMPT", strconv.Itoa(s.AttemptInPart(a))).With("SALVAGE_PROMPT_FILE", l.files.path(promptFile)).
		With("SALVAGE_DONE_FILE", l.files.path(doneFile)).With("SALVAGE_BLOCKED_FILE", l.files.path(blockedFile)).
		With("SALVAGE_REPORT_FILE", l.files.path(reportFile)).Without("SALVAGE_RESUME", "SALVAGE_PART")
	if part := s.PartOf(a); part > 0 {
		shell = shell.With("SALVAGE_PART", strconv.Itoa(part))
	}
	if a.Resume > 0 {
		shell = shell.With("SALVAGE_RESUME", strconv.Itoa(a.Resume))
	}
	job := agent.Job{
		Shell: shell, Prompt: prompt(), PromptFile: l.files.path(promptFile), Resume: a.Conversation,
		Limits: s.Task.Limits, Spent: s.AllRuns().Spent(), StopBy: s.AgentsBy(), MayWait: s.MayWait(),
		RawLog: l.Folder.LogFile(s.Task, step), Console: l.Console, Secrets: l.Secrets,
	}
	return job, l.files.root.WriteFile(promptFile, []byte(job.Prompt), 0o644)
}

// promptData is what every step is told.
func (l *loop) promptData(a policy.Action) render.PromptData {
	return render.PromptData{
		Task: l.State.Task, Step: a.Step, Notes: l.Notes, Comments: l.Comments, Earlier: l.State.OutputsFor(a),
		DoneFile: l.files.path(doneFile), BlockedFile: l.files.path(blockedFile), ReportFile: l.files.path(reportFile),
	}
}

func (l *loop) prompt(ctx context.Context, a policy.Action) string {
	s, data := l.State, l.promptData(a)
	data.FromPreserved = s.Start != s.FirstBase() && a.Attempt == 1
	// A step that is resumed is told again what it was told at its start.
	opinion, _ := s.OpinionFor(a)
	data.Failing, data.Open = s.StepOrigin(a).Evidence, opinion.Judgement
	data.Replaced = spell.Few(s.StepOrigin(a).Replaced())
	if a.Part == 0 || a.Part == s.Plan.Open[0] { // the first part that is worked on answers the feedback
		data.Points = l.Target.Round.Points
	}
	if a.Part > 0 && (a.Step == work.StepCode || a.Step == work.StepRepair) {
		plan := checklist.Read(s.Task.Prompt)
		data.Task.Prompt = plan.TickedThrough(a.Part - 1)
		data.Part = &render.Part{
			Number: a.Part, Total: s.Plan.Total, Heading: plan.Parts[a.Part-1], Before: s.EarlierParts(a),
		}
	}
	from := s.Runs.Candidate(a.Candidate)
	if a.Resume > 0 {
		changes := l.diffstat(ctx, s.Against(from.Snapshot), from.Commit)
		data.Resume = &render.Resume{After: s.Runs.Last().AgentRun, Changes: changes}
	}
	return render.Prompt(data)
}

// status reads the one thing that an agent may tell Salvage through its task file.
func status(tree Tree, task work.Task) string {
	text, _ := tree.ReadFile(task.File, config.MaxTaskSize) // a task with no file has no status
	return config.Status(text)
}

func spans(a policy.Action, run work.AgentRun, start, end time.Time) []work.Span {
	working := work.Span{Kind: work.SpanAgent, Label: string(a.Step.Public()), Start: start, End: end}
	if a.Resume > 0 {
		working.Label += " resumed"
	}
	if run.Ending != work.Stalled || run.Stall == nil {
		return []work.Span{working}
	}
	working.End = slices.MaxFunc([]time.Time{start, run.Stall.LastProgress}, time.Time.Compare)
	return []work.Span{working, {Kind: work.SpanStall, Label: working.Label, Start: working.End, End: end}}
}

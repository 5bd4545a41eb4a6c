package engine

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"salvage/internal/agent"
	"salvage/internal/config"
	"salvage/internal/policy"
	"salvage/internal/render"
	"salvage/internal/work"
)

func (l *loop) runAgent(ctx context.Context, a policy.Action) (policy.Event, error) {
	task := l.State.Task
	shell, err := l.Workspace.AgentShell(l.Permit, l.Tree.Dir())
	if err != nil {
		return policy.Event{}, err
	}
	dir, err := l.Workspace.AgentIODir()
	if err != nil {
		return policy.Event{}, err
	}
	promptFile, doneFile := filepath.Join(dir, "prompt.md"), filepath.Join(dir, "done")
	job := agent.Job{
		Prompt: prompt(l.State, a, l.Notes), Resume: a.Conversation,
		Limits: task.Limits, Spent: l.State.Runs.Spent(), StopBy: l.State.AgentsBy(),
		RawLog: l.Folder.LogFile(task, string(a.Step)), Console: l.Console, Secrets: l.Secrets,
		Shell: shell.With("SALVAGE_TASK", task.Name).With("SALVAGE_STEP", string(a.Step)).
			With("SALVAGE_ATTEMPT", strconv.Itoa(a.Attempt)).
			With("SALVAGE_PROMPT_FILE", promptFile).With("SALVAGE_DONE_FILE", doneFile),
	}
	if err := os.WriteFile(promptFile, []byte(job.Prompt), 0o644); err != nil {
		return policy.Event{}, err
	}
	l.Console.Say("Starting the %s step: %s.", a.Step, a.Words)
	statusBefore, watcher := status(l.Tree, task), newWatcher(l)
	l.record(policy.Event{Kind: policy.AgentStarted, Action: a})

	start := time.Now()
	run, err := watcher.supervise(ctx, job)
	event := policy.Event{Kind: policy.AgentEnded, Run: &run, Spans: spans(a, run, start, time.Now())}
	if err != nil {
		run.Ending, run.Detail = work.Failed, "Salvage could not run it"
		event.Problem = failure(l.Secrets, "could not run the agent", err)
	}
	_, noDoneFile := os.Lstat(doneFile)
	now := status(l.Tree, task)
	event.Done = noDoneFile == nil || now != statusBefore && (now == "done" || now == "in-review")
	return event, nil
}

func prompt(s policy.State, a policy.Action, notes string) string {
	said := func(steps ...work.Step) string { return s.Runs.Of(steps...).Last().FinalMessage }
	data := render.PromptData{
		Task: s.Task, Step: a.Step, Notes: notes, Plan: said(work.StepPlan), Tests: said(work.StepTests),
		FromPreserved: s.Start != s.Base && a.Attempt == 1,
	}
	if a.Step == work.StepRepair || a.Step == work.StepReview {
		data.Code = said(work.StepCode, work.StepRepair)
	}
	if a.Step == work.StepRepair {
		data.Failing = s.Runs.Candidate(a.Candidate).Evidence
	}
	return render.Prompt(data)
}

// status reads the one thing that an agent may tell Salvage through its task file.
func status(tree Tree, task work.Task) string {
	text, _ := tree.ReadFile(task.File, config.MaxTaskSize) // a task with no file has no status
	return config.Status(text)
}

func spans(a policy.Action, run work.AgentRun, start, end time.Time) []work.Span {
	working := work.Span{Kind: work.SpanAgent, Label: string(a.Step), Start: start, End: end}
	if run.Ending != work.Stalled || run.Stall == nil {
		return []work.Span{working}
	}
	working.End = slices.MaxFunc([]time.Time{start, run.Stall.LastProgress}, time.Time.Compare)
	return []work.Span{working, {Kind: work.SpanStall, Label: working.Label, Start: working.End, End: end}}
}

package engine

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"salvage/internal/agent"
	"salvage/internal/config"
	"salvage/internal/policy"
	"salvage/internal/render"
	"salvage/internal/work"
)

func (e *Engine) runAgent(ctx context.Context, a policy.Action) (policy.Event, error) {
	exchange, err := e.Place.Exchange()
	if err != nil {
		return policy.Event{}, err
	}
	promptFile, doneFile := filepath.Join(exchange, "prompt.md"), filepath.Join(exchange, "done")
	job := agent.Job{
		Prompt: e.prompt(a), Limits: e.state.Task.Limits, Spent: e.state.Spent(), StopBy: e.state.AgentsBy(),
		RawLog: e.logFile(e.state.Task, string(a.Step)), Console: e.Console, Secrets: e.Secrets,
		Shell: e.Place.AgentShell(e.Tree.Dir()).With("SALVAGE_TASK", e.state.Task.Name).With("SALVAGE_STEP", string(a.Step)).
			With("SALVAGE_ATTEMPT", strconv.Itoa(a.Attempt)).With("SALVAGE_PROMPT_FILE", promptFile).With("SALVAGE_DONE_FILE", doneFile),
	}
	if err := os.WriteFile(promptFile, []byte(job.Prompt), 0o644); err != nil {
		return policy.Event{}, err
	}
	if before, ok := e.state.Latest(work.StepCode, work.StepRepair); ok && a.Step == work.StepRepair {
		job.Resume = before.Conversation
	}
	e.Console.Say("Starting the %s step: %s.", a.Step, a.Reason)
	statusBefore := e.status()
	files := e.Tree.Watch()
	e.record(policy.Event{Kind: policy.AgentStarted, Action: a})

	start, watcher := time.Now(), e.watch(ctx, files)
	job.Files, job.Boundary = watcher.files, watcher.boundary
	run, err := e.Agent.Run(ctx, job)
	watcher.stop()

	event := policy.Event{Kind: policy.AgentEnded, Run: &run, Spans: spans(a, run, start, time.Now())}
	if err != nil {
		run.Ending, run.Detail, event.Problem = work.Failed, "Salvage could not run it", e.problem("could not run the agent", err)
	}
	_, noDoneFile := os.Lstat(doneFile)
	status := e.status()
	event.Declared = noDoneFile == nil || status != statusBefore && (status == "done" || status == "in-review")
	return event, nil
}

func (e *Engine) prompt(a policy.Action) string {
	said := func(steps ...work.Step) string {
		run, _ := e.state.Latest(steps...)
		return run.FinalMessage
	}
	data := render.PromptData{
		Task: e.Task, Step: a.Step, Notes: e.Notes, Plan: said(work.StepPlan), Tests: said(work.StepTests),
		Resumed: e.state.Start != e.state.Base && a.Attempt == 1,
	}
	if a.Step == work.StepRepair || a.Step == work.StepReview {
		data.Code = said(work.StepCode, work.StepRepair)
	}
	if a.Step == work.StepRepair {
		data.Failing = e.state.Candidates[a.Candidate].Evidence
	}
	return render.Prompt(data)
}

// status reads the one thing that an agent may tell Salvage through its task file.
func (e *Engine) status() string {
	text, _ := e.Tree.ReadFile(e.state.Task.File, config.MaxTaskSize) // a task with no file has no status
	return config.Status(text)
}

func spans(a policy.Action, run work.AgentRun, start, end time.Time) []work.Span {
	label := string(a.Step)
	if run.Ending != work.Stalled || run.Stall == nil {
		return []work.Span{{Kind: work.SpanAgent, Label: label, Start: start, End: end}}
	}
	quiet := run.Stall.LastProgress
	if quiet.Before(start) {
		quiet = start
	}
	return []work.Span{{Kind: work.SpanAgent, Label: label, Start: start, End: quiet}, {Kind: work.SpanStall, Label: label, Start: quiet, End: end}}
}

//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"salvage/internal/testkit/model"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

// forEachServer runs a test for each real Agent Client Protocol server, in parallel. Neither is told to skip its
// questions, so Gemini CLI asks for permission.
func forEachServer(t *testing.T, test func(*testing.T, cli)) {
	t.Parallel()
	// As a server, opencode takes its model only from its settings.
	var withModel []string
	for _, variable := range opencode.env {
		withModel = append(withModel, strings.Replace(variable, "={", `={"model": "anthropic/claude-sonnet-4-5", `, 1))
	}
	for _, c := range []cli{
		{name: gemini.name, env: gemini.env, server: "gemini --acp --skip-trust " + gemini.args},
		{name: opencode.name, env: withModel, server: "opencode acp"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

func TestARealServerFinishes(t *testing.T) {
	forEachServer(t, func(t *testing.T, c cli) {
		result, server := runCLI(t, c, patience, work.ExitOK,
			model.Step{Text: "Mending it.", Shell: strays + writes(fixed)}, model.Step{Text: done})
		task := wantFacts(t, result, work.Finished, work.Green, work.Completed)
		wantText(t, turn(t, server, 1).Body, prompt)
		u := task.Usage
		if c.name == gemini.name && (u.Tokens == nil || *u.Tokens != server.Served()) {
			t.Errorf("the usage is %+v, want %d tokens", u, server.Served())
		}
		if c.name == opencode.name && (u.Tokens != nil || u.CostUSD == nil || *u.CostUSD <= 0) {
			t.Errorf("the usage is %+v, want a cost, and not the tokens of its last response", u)
		}
	})
}

func TestARealServerThatStallsIsResumedInItsSession(t *testing.T) {
	forEachServer(t, func(t *testing.T, c cli) {
		slow.Except(t, c.name, "gemini")
		const firstWords = "Underscores-will-do-for-now."
		result, server := runCLI(t, c, shortStall, work.ExitOK,
			model.Step{Text: firstWords, Shell: writes(wrong)}, model.Step{Hang: model.Pinging},
			model.Step{Shell: writes(fixed)}, model.Step{Text: done})
		task := wantFacts(t, result, work.Finished, work.Green, work.Completed)
		if len(task.Interruptions) != 1 || task.Interruptions[0].Ending != work.Stalled || task.Repairs != 0 {
			t.Errorf("the interruptions are %+v, with %d repairs; want one stall", task.Interruptions, task.Repairs)
		}
		wantText(t, turn(t, server, 3).Earlier, firstWords)
	})
}

func TestOpencodesSilentSubAgentOutlastsTheStallTimeout(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	task := map[string]any{"description": "Look", "prompt": "Find the fault", "subagent_type": "general"}
	result, server := runCLI(t, opencode, shortStall, work.ExitOK,
		model.Step{Tool: "task", Args: task}, model.Step{Text: strings.Repeat("Thinking. ", 13), Delay: 2 * time.Second},
		model.Step{Shell: writes(fixed)}, model.Step{Text: done})
	if task := wantFacts(t, result, work.Finished, work.Green, work.Completed); task.Resumes != 0 {
		t.Errorf("it was interrupted: %+v", task.Interruptions)
	}
	wantText(t, turn(t, server, 3).Body, "task_result")
}

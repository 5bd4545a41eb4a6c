//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"salvage/internal/testkit/model"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// seeThrough has the model begin the task, meet trouble and then finish. The task must be completed in one
// conversation, with this many resumes.
func seeThrough(t *testing.T, c cli, stall time.Duration, resumes int, trouble ...model.Step) {
	t.Helper()
	const firstWords = "Underscores-will-do-for-now."
	script := slices.Concat(
		[]model.Step{{Text: firstWords, Shell: writes(wrong), Args: c.wait}},
		trouble,
		[]model.Step{{Shell: writes(fixed), Args: c.wait}, {Text: done}},
	)
	record, server := recordCLI(t, c, stall, work.ExitOK, script...)

	task := wantFacts(t, stage.ParseResult(t, record), work.Finished, work.Green, work.Completed)
	var counts struct{ Tasks []struct{ Resumes int } }
	check(t, json.Unmarshal(record, &counts))
	if counts.Tasks[0].Resumes != resumes || task.Repairs != 0 {
		t.Errorf("%d resumes and %d repairs, want %d and none", counts.Tasks[0].Resumes, task.Repairs, resumes)
	}
	wantText(t, turn(t, server, len(script)-1).Earlier, firstWords)
	// Step n uses 1250n tokens. A request that hung may have been charged its 1200n of input.
	least := int64(1250 * (1 + len(script) - 1 + len(script)))
	if tokens := task.Usage.Tokens; tokens == nil || *tokens < least || *tokens > least+2500 {
		t.Errorf("the usage is %+v, want the %d tokens of three requests, each counted once", task.Usage, least)
	}
}

func TestARealAgentThatStallsIsResumedInItsConversation(t *testing.T) {
	forEachCLI(t, func(t *testing.T, c cli) { seeThrough(t, c, shortStall, 1, model.Step{Hang: model.Pinging}) })
}

// A wait uses up no resume.
func TestARealAgentSurvivesAnOutage(t *testing.T) {
	forEachCLI(t, func(t *testing.T, c cli) {
		slow.Except(t, c.name, "claude", "codex")
		seeThrough(t, c, patience, 0, c.outage...)
	})
}

// Gemini CLI ends well after a refusal, and opencode compacts its conversation after a 413.
func TestARealAgentWhoseConversationIsTurnedDownGetsANewOne(t *testing.T) {
	t.Parallel()
	filtered := model.Step{Status: 400, Error: map[string]any{"message": "Output blocked by content filtering policy"}}
	proxied := gemini
	proxied.flags = []string{"--model-proxy"}
	for name, c := range map[string]struct {
		cli
		trouble model.Step
	}{
		"claude, refused": {claude, model.Step{Refuses: true}}, "claude, too large": {claude, model.Step{Status: 413}},
		"codex, filtered": {codex, filtered}, "opencode, filtered": {opencode, filtered},
		"gemini, too large": {gemini, model.Step{Status: 413}}, "gemini, refused": {proxied, model.Step{Refuses: true}},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, c.name, "claude", "codex")
			t.Parallel()
			result, server := runCLI(t, c.cli, patience, work.ExitOK,
				model.Step{Text: "Underscores-will-do-for-now.", Shell: writes(wrong), Args: c.wait}, c.trouble,
				model.Step{Shell: writes(fixed), Args: c.wait}, model.Step{Text: done})
			task := wantFacts(t, result, work.Finished, work.Green, work.Completed)
			if len(task.Interruptions) != 1 || task.Repairs != 0 || turn(t, server, 3).Earlier != "" {
				t.Errorf("the interruptions are %+v, with %d repairs", task.Interruptions, task.Repairs)
			}
		})
	}
}

func TestARealAgentsSpendingCapIsNotWaitedOut(t *testing.T) {
	t.Parallel()
	c := behindProxy()["codex"]
	c.flags = []string{"--model-proxy"}
	capped := model.Step{Status: 429, Error: map[string]any{"code": "organization_spend_limit_exceeded"}}
	result, _ := runCLI(t, c, patience, work.ExitIncomplete, capped)
	if task := wantFacts(t, result, work.ProviderError, work.NoChanges, work.Incomplete); len(task.Interruptions) != 1 {
		t.Errorf("the interruptions are %+v", task.Interruptions)
	}
}

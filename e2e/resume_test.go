//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"salvage/internal/testkit/model"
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
	forEachCLI(t, func(t *testing.T, c cli) { seeThrough(t, c, patience, 0, c.outage...) })
}

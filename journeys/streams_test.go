package journeys

import (
	"testing"

	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// Shell lines that print events as Claude Code does. $i tells one message or call from the next.
const (
	emitInit = `echo '{"type":"system","subtype":"init","session_id":"talk-1"}'; i=0; `
	emitCall = `echo '{"type":"assistant","message":{"id":"m'$i'",` +
		`"content":[{"type":"tool_use","id":"t'$i'","name":"Bash","input":{"command":"make check"}}]}}'; `
	emitFailure = `echo '{"type":"user","message":{` +
		`"content":[{"type":"tool_result","tool_use_id":"t'$i'","content":"no rule","is_error":true}]}}'; `
	emitTokens = `echo '{"type":"assistant","message":{"id":"m'$i'","content":[{"type":"text","text":"Step '$i'"}],` +
		`"usage":{"input_tokens":400,"output_tokens":0}}}'; `
	emitPing   = `echo '{"type":"stream_event","event":{"type":"ping"}}'; `
	emitRetry  = `echo '{"type":"system","subtype":"api_retry","attempt":'$i',"error_status":529,"error":"overloaded"}'; `
	emitBeat   = `echo '{"type":"tool_progress","tool_use_id":"t0"}'; `
	emitBadKey = `echo '{"type":"system","subtype":"api_retry","attempt":1,` +
		`"error_status":401,"error":"authentication_failed"}'; `
	emitSuccess = `echo '{"type":"result","subtype":"success","session_id":"talk-1",` +
		`"result":"All done.\nSALVAGE: done","total_cost_usd":0.5,"usage":{"input_tokens":90,"output_tokens":10}}'; `
)

func forEver(lines string) string { return "while :; do i=$((i+1)); " + lines + "sleep .2; done" }

// asClaude has no judge, since the scripts that stand in for Claude write no report.
var asClaude = stage.Inputs{"agent": "claude", "judge": "false"}

func TestAPresetIsJudgedByItsEvents(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	tools := func(timeout string) stage.Inputs { return stage.Inputs{"stall_timeout": "2s", "tool_timeout": timeout} }
	for name, c := range map[string]struct {
		stream string
		inputs stage.Inputs
		ending work.Ending
		says   []string
	}{
		"a quiet tool": {
			emitCall + "sleep 6; " + emitFailure + emitSuccess, tools("60s"),
			work.Finished, []string{"All done.", "100 tokens, $0.50"},
		},
		"pings and retries": {
			forEver(emitPing + emitRetry), tools("4s"),
			work.Stalled, []string{"The last retry notice", "overloaded"},
		},
		"a tool's heartbeat": {
			emitCall + forEver(emitBeat), tools("4s"),
			work.Stalled, []string{"4s", "The open tool call", "make check"},
		},
		"the same call": {
			forEver(emitCall + emitFailure), nil,
			work.Looping, []string{"The call that kept repeating", "make check"},
		},
		"no exit":     {emitSuccess + hang, soonStalled, work.Finished, []string{"**Completed.**"}},
		"half a line": {`printf '{"type":"assist'`, nil, work.Truncated, []string{"broke off"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			task := w.run(agentRuns(fix+"; "+emitInit+c.stream, asClaude, c.inputs)).Task()
			outcome := work.Salvaged
			if c.ending == work.Finished {
				outcome = work.Completed
			}
			wantFacts(t, task, c.ending, work.Green, outcome)
			wantText(t, w.wantDraftOf(task).Body, c.says...)
		})
	}
}

func TestWorkIsJudgedButNoAgentRunsAgainAfter(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for ending, c := range map[work.Ending]struct{ stream, says string }{
		work.OverBudget:    {forEver(emitTokens), "the budget is spent"},
		work.ProviderError: {emitBadKey + hang, "provider failed"},
	} {
		t.Run(string(ending), func(t *testing.T) {
			w := newWorld(t, nil)
			task := w.run(agentRuns(half+"; "+emitInit+c.stream, asClaude,
				stage.Inputs{"max_tokens": "1000", "on_timeout": "retry", "repair_attempts": "1"})).Task()
			wantFacts(t, task, ending, work.Red, work.Incomplete)
			if wantText(t, task.Reason, c.says); task.Attempts != 1 || task.Repairs != 0 {
				t.Errorf("%d attempts and %d repairs", task.Attempts, task.Repairs)
			}
		})
	}
}

func TestABudgetCoversAllRunsOfATask(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	task := w.run(agentRuns("echo $SALVAGE_STEP >> a; "+emitInit+emitTokens+emitSuccess, asClaude,
		stage.Inputs{"max_tokens": "700", "repair_attempts": "5"})).Task()
	wantFacts(t, task, work.Finished, work.Red, work.Incomplete)
	if task.Repairs != 1 || *task.Usage.Tokens != 800 {
		t.Errorf("%d repairs for %d tokens", task.Repairs, *task.Usage.Tokens)
	}
}

package agent

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"salvage/internal/work"
)

func faultKind(run work.AgentRun) work.FaultKind {
	if run.Fault == nil {
		return ""
	}
	return run.Fault.Kind
}

// providerPrelude prints what Claude Code does about its provider. $hour is the Unix time in an hour.
const providerPrelude = `hour=$(($(date +%s) + 3600))
success() { echo '{"type":"result","subtype":"success","is_error":false,"result":"'"$1"'"}'; }
own() { echo '{"type":"assistant","message":{"model":"<synthetic>"}}'; }
limit() { echo '{"type":"rate_limit_event","rate_limit_info":{"status":"'$1'","resetsAt":'$hour'}}'; }
retry() { echo '{"type":"system","subtype":"api_retry","error_status":'$1',"retry_delay_ms":'$2$3'}'; }
waits() { retry 429 $(($1 * 1000)) ',"usage_limit":{"resets_at":'$(($(date +%s) + $1))'}'; }
`

func TestFaults(t *testing.T) {
	t.Parallel()
	const (
		worked   = `init; call t1 make; reply t1 ok; `
		apiError = `echo '{"type":"error","error":{"name":"APIError","data":{"statusCode":429,%s}}}'; exit 1`
	)
	for _, c := range []struct {
		agent, script string
		want          work.FaultKind
		resets        time.Duration
	}{
		{"command", `exit 75`, work.Outage, 0},
		{"command", `printf 'Error 429: usage limit reached\n\n' >&2; exit 1`, work.UsageLimit, 0},
		{"command", `echo 'Usage limit reached. Try again in 2 hours.'; exit 75`, work.UsageLimit, 2 * time.Hour},
		{"command", `echo 'usage limit reached'; echo 'FAIL'; exit 1`, "", 0},
		{"command", `echo 'usage limit reached'`, work.UsageLimit, 0},
		{"command", `echo 'SALVAGE: blocked Error 429: usage limit reached'; exit 1`, "", 0},
		{"command", `echo 'usage limit reached'; kill -KILL $$`, "", 0},
		{"command", `echo 'HTTP 500 from the test server'; exit 1`, "", 0},
		{"claude", `exit 75`, work.Outage, 0},
		{"claude", `init; result; exit 75`, work.Outage, 0},
		{"claude", `echo 'Error 429: usage limit reached'; exit 1`, work.UsageLimit, 0},
		{"claude", `init; echo 'Error 429: usage limit reached' >&2; exit 1`, work.UsageLimit, 0},
		{"claude", `init; call t1 'grep "usage limit reached"'; exit 1`, "", 0},
		{"claude", `init; success "Claude AI usage limit reached|$hour"`, work.UsageLimit, time.Hour},
		{"claude", `init; limit rejected; success ''`, work.UsageLimit, time.Hour},
		{"claude", worked + `own; success "You've hit your limit, resets in 1h"`, work.UsageLimit, time.Hour},
		{"claude", worked + `say 'Usage limit reached is handled.'; success 'Usage limit reached is handled.'`, "", 0},
		{"claude", worked + `say Done.; limit rejected; result`, "", 0},
		{"claude", `init; limit allowed_warning; result`, "", 0},
		{"codex", `grep -v -e Testing -e command_ex $FIXTURES/codex.jsonl | sed "s/All done/You've hit your usage limit/"`,
			work.UsageLimit, 0},
		{"codex", `sed "s/All done/You've hit your usage limit/" $FIXTURES/codex.jsonl`, "", 0},
		{"opencode", fmt.Sprintf(apiError, `"responseHeaders":{"retry-after":"3600"}`), work.UsageLimit, time.Hour},
		{"opencode", fmt.Sprintf(apiError, `"responseBody":"FreeUsageLimitError"`), work.UsageLimit, 0},
		{"opencode", fmt.Sprintf(apiError, `"responseBody":"insufficient_quota"`), work.FatalFault, 0},
	} {
		r := newRig(t)
		r.Limits.Stall = time.Minute
		run := r.script(c.agent, providerPrelude+c.script)
		if faultKind(run) != c.want || (run.Ending == work.ProviderError) != (c.want != "") {
			t.Errorf("%s: %s: %+v, %v", c.agent, c.script, run, run.Fault)
		} else if c.want != "" {
			resets := run.Fault.Resets
			if resets.IsZero() != (c.resets == 0) || c.resets > 0 && (time.Until(resets)-c.resets).Abs() > time.Minute {
				t.Errorf("%s: %s: it resets at %v", c.agent, c.script, resets)
			}
		}
	}
}

func TestAnAgentThatWaitsByItself(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script          string
		mayWait, stopIn time.Duration
		want            work.Ending
		fault           work.FaultKind
		waited          time.Duration
		lines           int
	}{
		"and goes on": {script: `waits 4; sleep 1; waits 3; sleep 3; say back; result`, mayWait: time.Minute,
			want: work.Finished, waited: 3 * time.Second, lines: 1},
		"and then hangs": {script: `waits 3; sleep 999`, mayWait: time.Minute,
			want: work.Stalled, fault: work.UsageLimit, waited: 4 * time.Second, lines: 1},
		"again and again": {script: `while :; do waits 3; sleep 3; done`, mayWait: 5 * time.Second,
			want: work.ProviderError, fault: work.UsageLimit, waited: 2 * time.Second, lines: 1},
		"for too long": {script: `waits 90; sleep 999`, mayWait: time.Minute,
			want: work.ProviderError, fault: work.UsageLimit},
		"when it may not": {script: `waits 5; sleep 999`, want: work.ProviderError, fault: work.UsageLimit},
		"past the deadline": {script: `waits 40; sleep 999`, mayWait: time.Hour, stopIn: 30 * time.Second,
			want: work.ProviderError, fault: work.UsageLimit},
		"out a long outage": {script: `retry 503 300000; sleep 999`, mayWait: time.Minute,
			want: work.ProviderError, fault: work.Outage},
		"but only backs off": {script: `forever "$(retry 529 30000)"`, mayWait: time.Hour,
			want: work.Stalled, fault: work.Outage, waited: time.Second},
		"briefly, when it may not": {script: `retry 529 500; sleep 0.5; say back; result`, want: work.Finished},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.MayWait = c.mayWait
			if c.stopIn > 0 {
				r.StopBy = time.Now().Add(c.stopIn)
			}
			run := r.script("claude", providerPrelude+"init; say hi; "+c.script)
			if run.Ending != c.want || faultKind(run) != c.fault || run.Waited < c.waited ||
				run.Ending == work.ProviderError && !run.Fault.Resets.After(time.Now().Add(-3*time.Second)) ||
				strings.Count(r.log.String(), "is waiting for its provider until") != c.lines {
				t.Errorf("%+v, %v, log:\n%s", run, run.Fault, &r.log)
			}
		})
	}
}

func TestOnlyFailedRetriesCountAsWaiting(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Limits.Stall = time.Minute
	run := r.script("claude", providerPrelude+`init; retry 500 1; say back; sleep 3; result`)
	if run.Waited <= 0 || run.Waited > 2*time.Second {
		t.Errorf("after a brief retry it waited %s", run.Waited)
	}
	run = r.script("opencode", `sleep 1; replay opencode-http500; exit 1`)
	if run.Waited < time.Second || run.Worked || usage(run.Usage) != "0 tokens, $0" {
		t.Errorf("after silent retries: %+v, %s", run, usage(run.Usage))
	}
}

func TestAnAgentsOwnCap(t *testing.T) {
	t.Parallel()
	for script, agent := range map[string]string{
		`replay claude-max-turns; exit 1`: "claude", `replay claude-max-budget; exit 1`: "claude",
		`echo '{"type":"result","status":"error","error":{"type":"FatalTurnLimitedError"}}'; exit 53`: "gemini",
	} {
		r := newRig(t)
		r.Limits.Stall = time.Minute
		if run := r.script(agent, script); !run.Capped {
			t.Errorf("%s: %+v", script, run)
		}
	}
}

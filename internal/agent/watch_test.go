package agent

import (
	"context"
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

const (
	buildTask = `'{"task_id":"b1","description":"the build"}'`
	geminiTry = `'{"type":"message","role":"assistant","content":"Starting "}' ` +
		`'{"type":"message","role":"assistant","content":"now"}'`
	claudeTry = `'{"type":"system","subtype":"api_retry","attempt":2,"error_status":529,"error":"overloaded"}'`
	// poll makes the same call, with the same result, for two seconds.
	poll = `for i in {1..20}; do call t$i "${CALL:-cat log}"; reply t$i same; ${EACH:-:}; sleep 0.1; done; `
)

// streamCases are agents in miniature. Shows is a regular expression for the run's account and its log.
var streamCases = []struct {
	name, agent, script, ignore string
	want                        work.Ending
	shows                       string
	linux                       bool
}{
	{name: "heartbeats in a tool call", agent: "claude", want: work.Stalled,
		shows:  `no progress for [6-9]s while a tool ran.*OpenTool:Bash: make test`,
		script: `init; call t1 'make test'; forever '{"type":"tool_progress","heartbeat":true}'`},
	{name: "a background task that never ends", agent: "claude", want: work.Stalled,
		shows:  `OpenTool:background task: the build`,
		script: `init; tasks ` + buildTask + `; result; sleep 999`},
	{name: "an ambient task", agent: "claude", want: work.Finished, shows: `did not exit`,
		script: `init; tasks '{"task_id":"w1","ambient":true}'; result; sleep 999`},
	{name: "a silent tool", agent: "claude", want: work.Finished, shows: `a tool is running \(Bash: make\); \ds left`,
		script: `init; call t1 make; echo '{broken'; sleep 4; reply t1 ok; result`},
	{name: "a background task after the result", agent: "claude", want: work.Finished, shows: `Detail: Stall.*woke`,
		script: `init; tasks ` + buildTask + `; result; sleep 3.5; tasks; sleep 0.5; init; say woke; result`},
	{name: "a tool's process", agent: "opencode", want: work.Finished, linux: true,
		script: `head -2 $FIXTURES/opencode.jsonl; setsid sleep 4 & wait; tail -n +3 $FIXTURES/opencode.jsonl`},
	{name: "a silent computation", want: work.Finished, linux: true, script: `while ((SECONDS < 4)); do :; done`},
	{name: "slow output without newlines", want: work.Finished, ignore: "^tick$",
		script: `for i in {1..8}; do printf .; sleep 0.5; done`},
	{name: "silent, but writing files", want: work.Finished, shows: `but a file changed`,
		script: `for i in {1..8}; do echo $i > a; sleep 0.5; done`},
	{name: "unknown events", agent: "claude", want: work.Finished,
		script: `init; for i in {1..8}; do printf '{"type":"novel","text":"\xff"}\n'; sleep 0.5; done; result`},
	{name: "another format", agent: "codex", want: work.Finished, shows: `::warning::the output is not recognised`,
		script: `for i in {1..8}; do echo step $i; sleep 0.5; done`},
	{name: "activity cancels the grace", agent: "claude", want: work.Finished, shows: `more 8`,
		script: `init; result; for i in {1..8}; do say "more $i"; sleep 0.5; done; result`},

	{name: "silence", want: work.Stalled,
		shows:  `Detail:no progress for \ds Stall.*FinalMessage:hello.*Processes:.*sleep 999`,
		script: `echo hello; sleep 999`},
	{name: "a file from the future", want: work.Stalled, script: `touch -t 209901010000 a; sleep 999`},
	{name: "ignored output, in pieces", want: work.Stalled, ignore: `^waiting\.$`,
		script: `while :; do printf wait; sleep 0.05; printf 'ing.\r\n'; sleep 0.4; done`},
	{name: "pings", agent: "claude", want: work.Stalled,
		script: `init; say hi; forever '{"type":"stream_event","event":{"type":"ping"}}' '{"type":"ping"}' text`},
	{name: "retries", agent: "claude", want: work.Stalled, shows: `LastRetry:attempt 2 failed: overloaded \(HTTP 529\)`,
		script: `init; forever ` + claudeTry + ` "$(sed -n 2,4p $FIXTURES/claude.jsonl)"`},
	{name: "reconnecting", agent: "codex", want: work.Stalled, shows: `OpenTool: LastRetry:Reconnecting`,
		script: `head -6 $FIXTURES/codex.jsonl; forever '{"type":"error","message":"Reconnecting... 1/5"}'`},
	{name: "the same text again", agent: "gemini", want: work.Stalled, shows: `LastRetry:Attempt 1 failed`,
		script: `head -6 $FIXTURES/gemini.jsonl; echo 'Attempt 1 failed. Retrying' >&2; forever ` + geminiTry},
	{name: "the same step again", agent: "opencode", want: work.Stalled,
		script: `forever "$(head -1 $FIXTURES/opencode.jsonl)"`},
	{name: "a huge result closes its call", agent: "claude", want: work.Stalled, shows: `< ok: xxx.*OpenTool: Last`,
		script: `init; call t1 cat; printf '{"type":"user","message":{"content":[{"content":"'
			head -c 20000000 /dev/zero | tr '\0' x
			echo '","type":"tool_result","tool_use_id":"t1"}]}}'; sleep 999`},

	{name: "one call for ever", agent: "claude", want: work.Looping, shows: `OpenTool:Bash: cat log`,
		script: `init; while :; do ` + poll + `done`},
	{name: "one call for ever, beside a server", agent: "claude", want: work.Looping, linux: true,
		script: `init; (setsid sleep 999 &); while :; do ` + poll + `done`},
	{name: "polling a task", agent: "claude", want: work.Finished,
		script: `init; tasks ` + buildTask + `; ` + poll + `tasks; result`},
	{name: "polling an open call", agent: "claude", want: work.Finished,
		script: `init; call long make; ` + poll + `result`},
	{name: "polling a process", agent: "claude", want: work.Finished, linux: true,
		script: `init; (setsid sleep 999 &); ` + poll + `result`},
	{name: "sleeping and checking", agent: "claude", want: work.Finished,
		script: `init; CALL='sleep 30; check'; ` + poll + `result`},
	{name: "repeats that change files", agent: "claude", want: work.Finished,
		script: `init; more() { echo x >> a; }; EACH=more; ` + poll + `result`},

	{name: "a result, then a hang", agent: "claude", want: work.Finished, shows: `did not exit`,
		script: `init; call t1 x; result; sleep 999`},
	{name: "an error, then a hang", agent: "gemini", want: work.ProviderError,
		script: `echo '{"type":"result","status":"error","error":{"message":"[API Error: quota]"}}'; sleep 999`},
	{name: "a bad key", agent: "claude", want: work.ProviderError, shows: `refused the key`,
		script: `init; echo '{"type":"system","subtype":"api_retry","error_status":401,"error":"authentication_failed"}'
			sleep 999`},
	{name: "a bad key for codex", agent: "codex", want: work.ProviderError,
		script: `echo '{"type":"error","message":"Reconnecting... 1/5 (unexpected status 401 Unauthorized)"}'; sleep 999`},
	{name: "an orphan that ignores signals", want: work.Finished, script: `trap '' TERM; sleep 999 & exit 0`},
	{name: "it kills its keeper", agent: "claude", want: work.Failed, linux: true,
		script: `init; result; kill -KILL $PPID; sleep 999`},
}

func TestStreams(t *testing.T) {
	t.Parallel()
	for _, c := range streamCases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if c.name == "a silent computation" { // it keeps a core busy
				slow.Test(t)
			}
			if c.linux && runtime.GOOS != "linux" {
				t.Skip("it takes Linux's process tracking")
			}
			r := newRig(t)
			config := Config{Name: c.agent, Command: c.script}
			if c.ignore != "" {
				config.Ignore = regexp.MustCompile(c.ignore)
			}
			run := r.run(t.Context(), r.agent(config))
			account := fmt.Sprintf("%+v\n%s\n%+v", run, &r.log, run.Stall)
			if run.Ending != c.want || !regexp.MustCompile("(?s)"+c.shows).MatchString(account) {
				t.Errorf("want %s and %q, got %s", c.want, c.shows, account)
			}
			if guarded := c.want == work.Stalled || c.want == work.Looping; guarded != (run.Stall != nil) {
				t.Errorf("stall: %+v", run.Stall)
			}
		})
	}
}

func TestExits(t *testing.T) {
	t.Parallel()
	const claudeError = `echo '{"type":"result","subtype":"%s","is_error":true,` +
		`"terminal_reason":"%s","result":"%s"}'; exit %d`
	for _, c := range []struct {
		agent, script string
		want          work.Ending
		detail        string
	}{
		{"command", `false; [ "$(cat)" = "Fix it." ]`, work.Finished, ""},
		{"command", `exit 1`, work.Failed, "exit code 1"},
		{"command", `kill -KILL $$`, work.Failed, "killed by signal 9"},
		{"claude", `init; printf '{"type":"resu'`, work.Truncated, "no result (exit code 0)"},
		{"claude", `true`, work.Truncated, "no result"},
		{"claude", `init; result; say more`, work.Truncated, "no result"},
		{"claude", `init; kill -KILL $$`, work.Truncated, "signal 9"},
		{"claude", `init; printf %s "$(result)"`, work.Finished, ""},
		{"claude", `init; result; exit 2`, work.Failed, "exit code 2"},
		{"claude", `echo 'cannot be root' >&2; echo '    at main' >&2; exit 1`, work.Failed, "exit code 1: cannot be root"},
		{"claude", fmt.Sprintf(claudeError, "success", "api_error", "Overloaded.", 1), work.ProviderError, "Overloaded"},
		{"claude", fmt.Sprintf(claudeError, "success", "api_error", "Prompt is too long", 1), work.Failed, "too long"},
		{"claude", fmt.Sprintf(claudeError, "error_max_turns", "max_turns", "", 1), work.Failed, "turns"},
		{"claude", fmt.Sprintf(claudeError, "error_max_budget_usd", "budget_exhausted", "", 1),
			work.OverBudget, "budget"},
		{"claude", fmt.Sprintf(claudeError, "error_during_execution", "aborted_tools", "", 0),
			work.Failed, "interrupted"},
		{"codex", `echo '{"type":"turn.failed","error":{"message":"last status: 429"}}'; exit 1`,
			work.ProviderError, "429"},
		{"codex", `echo '{"type":"turn.failed","error":{"message":"bad patch"}}'; exit 1`, work.Failed, "bad patch"},
		{"gemini", `echo 'specify GEMINI_API_KEY' >&2; exit 41`, work.ProviderError, "GEMINI_API_KEY"},
		{"gemini", `printf 'you must specify the GEMINI_API_KEY\nTry again!\n' >&2; exit 41`,
			work.ProviderError, "it has no key"},
		{"opencode", `echo '{"type":"error","error":{"name":"APIError","data":{"message":"no"}}}'; exit 1`,
			work.ProviderError, "no"},
		{"opencode", `head -4 $FIXTURES/opencode.jsonl`, work.Truncated, "no result"},
	} {
		r := newRig(t)
		r.Limits.Stall = time.Minute
		if run := r.script(c.agent, c.script); run.Ending != c.want || !strings.Contains(run.Detail, c.detail) {
			t.Errorf("%s: %s: got %+v, want %s and %q", c.agent, c.script, run, c.want, c.detail)
		}
	}
}

func TestCeilings(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Limits = work.Limits{Stall: 100 * time.Millisecond, Timeout: 2 * time.Second}
	run := r.script("command", "sleep 999")
	if run.Ending != work.Ceiling || !strings.Contains(run.Detail, "timeout of 2s") {
		t.Errorf("not streaming: %+v", run)
	}
	r = newRig(t)
	r.StopBy = time.Now().Add(time.Second)
	for _, script := range []string{"forever busy", "echo started > a"} {
		if run := r.script("command", script); run.Ending != work.Ceiling || r.written() != "" {
			t.Errorf("%s, at the deadline: %+v", script, run)
		}
	}
}

func TestCancelling(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	r.Limits.Stall, r.Boundary, r.Prompt = time.Minute, cancel, strings.Repeat("never read ", 1<<20)
	run := r.run(ctx, r.agent(Config{Name: "claude", Command: `trap 'tail -1 $FIXTURES/claude.jsonl; exit 0' INT
		(trap '' TERM; exec sleep 999) & printf $! > a; call t1 x; wait`}))
	pid, _ := strconv.Atoi(r.written())
	if run.Ending != work.Cancelled || usage(run.Usage) != "3750 tokens, $0.5" ||
		pid == 0 || syscall.Kill(pid, 0) == nil {
		t.Errorf("%+v, %s, leftover %d", run, usage(run.Usage), pid)
	}
}

package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"salvage/internal/machine/proc"
	"salvage/internal/work"
)

const tokensUsed = `',"usage":{"inputTokens":70,"outputTokens":30,"totalTokens":100}'`

// server is an agent made of the parts in testdata/acp.sh.
func (r *rig) server(script string) *Agent {
	return r.agent(Config{Name: "acp", Command: ". $FIXTURES/acp.sh\n" + script})
}

// wantAccount matches a regular expression against a run, its log and all that the server was sent.
func (r *rig) wantAccount(run work.AgentRun, ending work.Ending, shows string) {
	r.t.Helper()
	heard, _ := os.ReadFile(filepath.Join(r.home, "heard"))
	account := fmt.Sprintf("%+v\n%s %+v %+v\n%s\n%s", run, usage(run.Usage), run.Fault, run.Stall, &r.log, heard)
	if run.Ending != ending || !regexp.MustCompile("(?s)"+shows).MatchString(account) {
		r.t.Errorf("want %s and %q, got %.6000s", ending, shows, account)
	}
	if strings.Contains(account, secret) {
		r.t.Error("a secret is shown")
	}
}

func TestServersThatEndByThemselves(t *testing.T) {
	t.Parallel()
	const permission = `request session/request_permission ',"toolCall":{"toolCallId":"p","title":"rm x"},"options":[` +
		`{"optionId":"no","name":"","kind":"reject_once"},{"optionId":"ever","name":"","kind":"allow_always"},` +
		`{"optionId":"once","name":"","kind":"allow_once"}]'; take; `
	for name, c := range map[string]struct {
		script string
		want   work.Ending
		shows  string
	}{
		"a whole turn": {
			`begin; tool t1 make; output t1 failed "no $KEY"; chunk 'Mended.\nSALVAGE: d'; chunk one; cost 0.5
			stop end_turn ` + tokensUsed + `; listen`, work.Finished,
			`FinalMessage:Mended. By: HandsOverTo: Conversation:talk/1 .*Declared:done.*` +
				`100 tokens, \$0.5.*> execute: make.*< failed: no ` +
				`.*"session/new","params":{"cwd":"/.*"text":"Fix it."[^\n]*\n$`,
		},
		"a secret in pieces": {`begin; chunk ${KEY:0:9}; chunk ${KEY:9}; stop`, work.Finished, `Worked:true`},
		"blocked": {
			`begin; chunk 'SALVAGE: blocked Which one?'; stop`, work.Finished, `Declared:blocked Question:Which one\?`,
		},
		"done, but then a call": {`begin; chunk 'SALVAGE: done'; tool t1 make; stop`, work.Finished, `Declared: Q`},
		"a sub-agent's word": {
			`begin; chunk Mine; SESSION=other chunk '\nSALVAGE: done'; stop`, work.Finished, `Message:Mine .*Declared: Q`,
		},
		"permission": {`begin; ` + permission + `stop`, work.Finished, `> tool: rm x.*"id":"r","result".*"optionId":"once"`},
		"no files and no terminal": {
			`begin; request fs/read_text_file; take; request terminal/create; take; stop`, work.Finished,
			`"clientCapabilities":{"auth":{},"fs":{}},"clientInfo":{"name":"salvage","version":".+` +
				`-32601[^\n]*fs/read_text_file.*-32601[^\n]*terminal/create`,
		},
		"banners and logs": {
			`echo 'Welcome!'; echo '{"level":30}'; begin; echo '{broken'; echo '[1]'; stop`, work.Finished, `Welcome!`,
		},
		"more updates than the library queues": {
			`begin; yes "$(chunk 'word ')" | head -20000; chunk '\nSALVAGE: done'; stop`, work.Finished, `Declared:done`,
		},
		"lines longer than the library reads": {
			`huge() { head -c 11000000 /dev/zero | tr '\0' x; }
			hello; take; answer '{"models":['"$(yes '"m",' | head -300000 | tr -d '\n')"'1],"sessionId":"talk/1"}'; take
			printf '{"method":"session/request_permission","params":{"toolCall":{"title":"'; huge
			echo '"},"options":[{"optionId":"yes","name":"","kind":"allow_always"}]},"id":"r"}'; take
			printf '{"id":'$id',"result":{"x":"'; huge; echo '","stopReason":"end_turn"}}'`,
			work.Finished, `"optionId":"yes"`,
		},
		"odd members in its answers": {
			`take; answer '{"protocolVersion":1,"authMethods":[{"x":1}],"agentInfo":{"name":"a"},"agentCapabilities":null}'
			take; answer '{"sessionId":"talk/1","modes":{},"configOptions":[7]}'; take; stop end_turn ',"usage":{"x":1}'`,
			work.Finished, `\? tokens`,
		},
		"it crashes after its turn": {`begin; stop; exit 3`, work.Finished, ``},
		"dots before its answers": {
			`printf ...; begin; printf 'Thinking\r'; chunk 'SALVAGE: done'; printf ...; stop`, work.Finished, `Declared:done`,
		},
		"a log's copy of an answer": {`begin; echo "will send: $(stop refusal)"; stop`, work.Finished, `will send`},
		"a tool that outlasts the turn": {
			`begin; tool t1 make; output t1 in_progress; stop; ( sleep 3; output t1 completed ) & listen`, work.Finished, ``,
		},
		"a tool that it abandons": {`begin; tool t1 make; output t1 in_progress; stop`, work.Truncated, `still running`},
		"nothing at all":          {`begin; stop`, work.Finished, `NoToolCall:true`},
		"no last newline":         {`begin; printf %s "$(stop)"`, work.Finished, ``},
		"it talks on after its turn": {
			`begin; stop; (take); chunk more; tool t1 make`, work.Finished, ``,
		},
		"it never exits":       {`begin; stop; sleep 999`, work.Finished, ``},
		"it cannot be resumed": {`CAN=; begin; stop`, work.Finished, `Conversation: Usage.*\? tokens, \$\?`},
		"opencode's own tokens": {
			`NAME=OpenCode; begin; cost 1; stop end_turn ` + tokensUsed, work.Finished, `\? tokens, \$1`,
		},

		"a token cap":       {`begin; stop max_tokens`, work.Failed, `limit of tokens.*Capped:true`},
		"a turn cap":        {`begin; stop max_turn_requests`, work.Failed, `limit of turns.*Capped:true`},
		"a refusal":         {`begin; stop refusal`, work.Failed, `refused to go on.*Kind:conversation`},
		"its own cancel":    {`begin; stop cancelled`, work.Failed, `its own turn.*Capped:false`},
		"a new stop reason": {`begin; stop tired`, work.Truncated, `"tired"`},

		"no login": {
			`hello; take; refuse -32000 'Authentication required'; exit 1`, work.ProviderError,
			`needs a login \(Authentication required\); set its key in the environment.*before the run .*Kind:fatal`,
		},
		"a status as the code": {`begin; refuse 401 no; listen`, work.ProviderError, `Kind:fatal`},
		"an outage": {
			`begin; refuse -32603 'Internal error' ',"data":{"details":"Overloaded"}'`, work.ProviderError, `Kind:outage`,
		},
		"a usage limit": {
			`begin; refuse -32000 'Usage limit reached|4102444800'`, work.ProviderError, `Kind:usage-limit Resets:2100`,
		},
		"a limit as its whole answer": {
			`begin; chunk 'You have hit your usage limit'; stop`, work.ProviderError, `Kind:usage-limit`,
		},
		"a limit after its work": {
			`begin; tool t1 make; output t1 completed; chunk 'API Error: 529 Overloaded'; stop`, work.ProviderError, `:outage`,
		},
		"a limit only on stderr": {`begin; echo 'Rate limit exceeded' >&2; stop`, work.ProviderError, `Kind:outage`},
		"opencode's error": {
			`begin; refuse -32603 'Internal error: hm' ',"data":{"errorName":"APIError"}'`, work.ProviderError, `Kind:outage`,
		},
		"a file's name": {
			`begin; refuse -32603 'cannot parse src/billing.py'`, work.Failed, `billing.py.*Fault:<nil>`,
		},
		"a bug":                 {`begin; refuse -32603 'x is undefined'`, work.Failed, `error: x is undefined`},
		"a request it refuses":  {`hello; take; refuse -32600 'Invalid request'`, work.Failed, `refused session/new`},
		"an error of any shape": {`begin; echo '{"id":'$id',"error":"boom"}'; listen`, work.Failed, `boom`},
		"another version":       {`take; answer '{"protocolVersion":2}'; listen`, work.Failed, `version 2 of the protocol`},
		"a strange answer":      {`take; answer '"hi"'; listen`, work.Failed, `answer to initialize is not what`},
		"no session":            {`hello; take; answer '{}'; listen`, work.Failed, `session/new`},
		"an echo":               {`cat`, work.Failed, `refused initialize`},
		"no server":             {`echo Usage: x`, work.Failed, `exit code 0; it has not answered initialize, so check`},
		"no program":            {`no-such-agent`, work.Failed, `exit code 127: .*not found; it has not answered`},
		"it dies in its turn":   {`begin; chunk hi; kill -KILL $$`, work.Truncated, `signal 9.*Conversation:talk/1`},
		"it exits in its turn":  {`begin; chunk 'So far'; exit 0`, work.Truncated, `no result`},
		"it asks and never listens": {
			`begin; yes "$(request fs/read_text_file)"`, work.Failed, `without reading the answers`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.Limits.Stall = time.Minute
			r.wantAccount(r.run(t.Context(), r.server(c.script)), c.want, c.shows)
		})
	}
}

func TestServersUnderTheGuard(t *testing.T) {
	t.Parallel()
	const slowly = `for i in {1..8}; do %s; sleep 0.4; done; stop`
	for name, c := range map[string]struct {
		script string
		want   work.Ending
		shows  string
	}{
		"a silent tool": {`begin; tool t1 make; sleep 3; output t1 completed ok; stop`, work.Finished, ``},
		"slow thoughts": {
			`begin; ` + fmt.Sprintf(slowly, `update agent_thought_chunk ',"content":{"text":"a"}'`), work.Finished, ``,
		},
		"a slow sub-agent": {`begin; ` + fmt.Sprintf(slowly, `SESSION=other chunk $i`), work.Finished, ``},
		"calls that say nothing of themselves": {
			`begin; for i in {1..20}; do tool t$i Read; output t$i completed; sleep 0.05; done; stop`, work.Finished, ``,
		},
		"a result that counts up": {
			`begin; for i in {10..30}; do tool t$i 'tail -1 log'; output t$i completed 00:$i:00; sleep 0.05; done; stop`,
			work.Finished, ``,
		},

		"a tool that never ends, after the turn": {
			`begin; tool t1 make; output t1 in_progress; stop; listen`, work.Truncated, `still running`,
		},
		"a hung model": {
			`begin; chunk hi; listen`, work.Stalled,
			`Conversation:talk/1 .*\$0.25.*"session/cancel","params":{"sessionId":"talk/1"`,
		},
		"gemini is not interrupted": {`NAME=gemini-cli; begin; listen`, work.Stalled, `"text":"Fix it."[^\n]*\n$`},
		"heartbeats in a call that hangs": {
			`begin; tool t1 bash; update tool_call_update ',"toolCallId":"t1","rawInput":{"command":"make test"}'
			forever "$(output t1 in_progress same)" & listen`, work.Stalled, `while a tool ran.*OpenTool:execute: make test`,
		},
		"idle updates and retries": {
			`begin; forever "$(cost 0)" "$(update plan)" "$(update heartbeat)" '{"method":"_x/ping"}' '{"level":30}' text \
			"$(update agent_thought_chunk ',"content":{"text":"[Retry 1/10] overloaded. Retrying in 1s..."}')" & listen`,
			work.Stalled, `LastRetry:\[Retry 1/10\]`,
		},
		"nonsense for ever": {
			`forever hello '{"type":"text"}' '{{'`, work.Stalled, `no progress for \ds; it has not answered initialize, so`,
		},
		"no session, ever": {`hello; listen`, work.Stalled, `it has not answered session/new`},
		"a loop": {
			`begin; while :; do tool t$((++i)) 'make test'; output t$i failed FAIL; sleep 0.05; done & listen`,
			work.Looping, `OpenTool:execute: make test`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			if c.want != work.Finished {
				r.Limits.Tool = 3 * time.Second
			}
			r.wantAccount(r.run(t.Context(), r.server(c.script)), c.want, c.shows)
		})
	}
}

func TestAServerIsResumed(t *testing.T) {
	t.Parallel()
	const (
		history = `for i in {1..20}; do tool t$i make; output t$i failed FAIL; done; cost 9; chunk 'SALVAGE: done'; `
		afresh  = `answer '{"sessionId":"talk/2"}'; take; SESSION=talk/2; cost 0.75; stop`
	)
	for name, c := range map[string]struct{ script, shows string }{
		"with its history": {
			`take; ` + history + `answer null; take; cost 0.75; stop`,
			`Message: By: HandsOverTo: Conversation:talk/1 .*Declared: Question: Worked:false.*\$0.25 ` +
				`.*"session/load"[^\n]*"talk/1"`,
		},
		"with history after the answer": {
			`take; echo "$(answer {}; chunk 'SALVAGE: done')"; take; stop`,
			`Message: By: HandsOverTo: Conversation:talk/1 .*Declared: Q`,
		},
		"by a server that counts anew": {`take; answer {}; take; cost 0.125; stop`, `\$0.125 `},
		"without history":              {`take; answer {}; take; stop`, `Conversation:talk/1 .*"session/resume"`},
		"but the session is gone": {
			`take; refuse -32002 Gone; take; ` + afresh, `Conversation:talk/2 .*\$0.75 .*could not be loaded: Gone`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.Limits.Stall = time.Minute
			if name == "without history" {
				r.Shell = r.Shell.With("CAN", `"sessionCapabilities":{"resume":{}}`)
			}
			a := r.server(`[ -e a ] || { touch a; begin; cost 0.5; stop; exit; }; hello; ` + c.script)
			r.Resume = r.run(t.Context(), a).Conversation
			r.wantAccount(r.run(t.Context(), a), work.Finished, c.shows)
		})
	}
}

func TestASignalCancelsAServersTurnAndThenEndsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	r.Limits.Stall, r.Boundary = time.Minute, cancel
	run := r.run(ctx, r.server(`trap '' INT TERM; begin; tool t1 make; take; sleep 999`))
	r.wantAccount(run, work.Cancelled, `"session/cancel"`)
}

func TestAServerNeedsACommandAndKeepsNoBudget(t *testing.T) {
	if _, err := New(Config{Name: "acp"}); err == nil || !strings.Contains(err.Error(), "`opencode acp`") {
		t.Errorf("with no command: %v", err)
	}
	a := newRig(t).server("begin")
	for refusal, limits := range map[string]work.Limits{
		"<nil>": {}, "max_tokens: 9 cannot": {MaxTokens: 9}, "max_cost_usd: 2 cannot": {MaxCostUSD: 2},
	} {
		if err := a.Check(proc.Shell{}, limits); !strings.HasPrefix(fmt.Sprint(err), refusal) {
			t.Errorf("%+v: %v", limits, err)
		}
	}
}

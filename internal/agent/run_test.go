package agent

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"salvage/internal/work"
)

func TestANormalRunOfEachPreset(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct{ tool, usage string }{
		"claude":   {"Bash", "3750 tokens, $0.5"},
		"codex":    {"shell", "3750 tokens, $?"},
		"gemini":   {"run_shell_command", "3750 tokens, $?"},
		"opencode": {"bash", "3750 tokens, $0.5"},
	} {
		r, boundaries := newRig(t), 0
		r.Limits.Stall, r.Boundary = time.Minute, func() { boundaries++ }
		r.program(name, "cat > a; cat $FIXTURES/"+name+".jsonl")
		run := r.run(t.Context(), r.agent(Config{Name: name}))
		if run.Ending != work.Finished || run.FinalMessage != "All done." || run.Conversation != "talk-0001" ||
			usage(run.Usage) != want.usage {
			t.Errorf("%s: %+v, %s", name, run, usage(run.Usage))
		}
		log := fmt.Sprintf("::group::Agent: %s\n  | Testing it.\n  | > %s: make test\n  | < ok: 3 passed\n"+
			"  | All done.\n::endgroup::\n", name, want.tool)
		if r.log.String() != log || boundaries != 2 || r.written() != r.Prompt {
			t.Errorf("%s: %d boundaries, prompt %q, log:\n%s", name, boundaries, r.written(), &r.log)
		}
	}
}

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Limits.Tool = r.Limits.Stall
	run := r.script("claude", `init; say "key $KEY"; say "${KEY:0:9}\u001b[1m${KEY:9}"; call t1 "use $KEY"
			echo $KEY >&2; exec -a $KEY bash -c 'sleep 999; :'`)
	raw, _ := os.ReadFile(r.RawLog)
	stderr, _ := os.ReadFile(r.RawLog + ".stderr")
	for place, text := range map[string]string{
		"said": run.FinalMessage, "stall": fmt.Sprint(run.Stall), "log": r.log.String(),
		"raw": string(raw), "stderr": string(stderr),
	} {
		if strings.Contains(text, secret) || !strings.Contains(text, "***") {
			t.Errorf("%s: %s", place, text)
		}
	}
}

// Scripts that add one response of 1000 tokens to an agent's own log, as that agent does: more than once.
const (
	codexLogs = `d=$HOME/.codex/sessions/2030/01/02; mkdir -p $d; n=$((n+1))
			t='{"input_tokens":'$((n*900))',"output_tokens":'$((n*100))'}'
		printf '%s\n' '{"payload":{"thread_token_usage":'$t'}}' '{"payload":{"info":{"total_token_usage":'$t'}}}' \
			>> $d/rollout-1-talk-0001.jsonl; `
	geminiLogs = `d=$HOME/.gemini/tmp/w/chats; mkdir -p $d; n=$((n+1))
		for _ in 1 2; do echo '{"id":"m'$n'","tokens":{"input":900,"cached":200,"output":100}}'; done \
			>> $d/session-1-talk-000.jsonl; `
)

func TestBudgetsStopARunningAgent(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		agent, script string
		limits        work.Limits
		want          string
	}{
		{"claude", `head -7 $FIXTURES/claude.jsonl; `, work.Limits{MaxTokens: 1750}, "1250 tokens, $?"},
		{"codex", `head -1 $FIXTURES/codex.jsonl; ` + codexLogs + codexLogs,
			work.Limits{MaxTokens: 2500}, "2000 tokens, $?"},
		{"gemini", `head -1 $FIXTURES/gemini.jsonl; ` + geminiLogs + geminiLogs,
			work.Limits{MaxTokens: 2500}, "2000 tokens, $?"},
		{"opencode", `head -4 $FIXTURES/opencode.jsonl; `, work.Limits{MaxCostUSD: 1.1}, "1250 tokens, $0.125"},
	} {
		t.Run(c.agent, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.Limits, r.Spent = c.limits, work.Usage{Tokens: new(int64(500)), CostUSD: new(1.0)}
			r.Limits.Timeout = 30 * time.Second
			run := r.script(c.agent, c.script+"sleep 999")
			if run.Ending != work.OverBudget || usage(run.Usage) != c.want {
				t.Errorf("%+v, %s", run, usage(run.Usage))
			}
			r.Spent = r.Spent.Plus(run.Usage)
			if run := r.script(c.agent, "echo started > a"); run.Ending != work.OverBudget || r.written() != "" {
				t.Errorf("with nothing left: %+v", run)
			}
		})
	}
}

func TestAHostileHomeIsNotFollowed(t *testing.T) {
	t.Parallel()
	const file = `$HOME/.codex/sessions/2030/01/02/rollout-1-talk-0001.jsonl`
	for _, trap := range []string{
		`mv ` + file + ` real; ln -s $PWD/real ` + file,
		`rm ` + file + `; mkfifo ` + file,
		`rm -r $HOME/.codex/sessions; mkfifo $HOME/.codex/sessions`,
		`rm -r $HOME/.codex; mkfifo $HOME/.codex`,
	} {
		r := newRig(t)
		r.Limits.Stall = time.Minute
		if run := r.script("codex", codexLogs+trap+"; head -1 $FIXTURES/codex.jsonl"); run.Usage.Tokens != nil {
			t.Errorf("%s: %s", trap, usage(run.Usage))
		}
	}
}

func TestAResumedRunIsChargedOnlyForItself(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ first, second, flags, want string }{
		"claude": {
			`cat $FIXTURES/claude.jsonl`, `tail -1 $FIXTURES/claude.jsonl | sed 's/0\.5/0.75/; s/3000/4000/'`,
			"--resume talk-0001 --max-budget-usd 1.5000", "1000 tokens, $0.25",
		},
		"codex": {
			codexLogs + `cat $FIXTURES/codex.jsonl`, `sed s/3600/4600/ $FIXTURES/codex.jsonl`,
			"resume talk-0001", "1000 tokens, $?",
		},
		"gemini": {
			geminiLogs + `head -1 $FIXTURES/gemini.jsonl`, `n=1; ` + geminiLogs + `head -3 $FIXTURES/gemini.jsonl`,
			"--resume talk-0001", "1000 tokens, $?",
		},
		"opencode": {
			`cat $FIXTURES/opencode.jsonl`, `tail -3 $FIXTURES/opencode.jsonl`,
			"--session talk-0001", "2500 tokens, $0.375",
		},
	} {
		r := newRig(t)
		r.Limits.Stall, r.Limits.MaxCostUSD = time.Minute, 2
		r.program(name, `printf %s "$*" > a; if [[ $* != *talk-0001* ]]; then `+c.first+"\nelse "+c.second+"\nfi")
		a := r.agent(Config{Name: name})
		first := r.run(t.Context(), a)
		r.Resume, r.Spent = first.Conversation, first.Usage
		if run := r.run(t.Context(), a); usage(run.Usage) != c.want || !strings.HasSuffix(r.written(), c.flags) {
			t.Errorf("%s %s: %s, want %s", name, r.written(), usage(run.Usage), c.want)
		}
	}
}

func TestACommandIsToldItsBudget(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Limits.MaxCostUSD = 2
	run := r.script("claude", `printf $SALVAGE_BUDGET_USD > a; init; result`)
	if r.written() != "2.0000" || !strings.Contains(r.log.String(), "::warning::") {
		t.Errorf("budget %q, %+v, log %s", r.written(), run, &r.log)
	}
}

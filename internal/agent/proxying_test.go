package agent

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"salvage/internal/testkit/model"
	"salvage/internal/work"
)

func TestALoginThatCannotBeProxiedIsRefusedOnlyWhereItMustBe(t *testing.T) {
	t.Parallel()
	const key, subscription = "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"
	tokens, cost := work.Limits{MaxTokens: 1}, work.Limits{MaxCostUSD: 1}
	for _, c := range []struct {
		Config
		login  string
		limits work.Limits
		want   string
	}{
		{Config{Name: "claude", Proxy: work.On}, key, tokens, "<nil>"},
		{Config{Name: "claude", Proxy: work.On}, subscription, tokens, "set ANTHROPIC_API_KEY. Or set model_proxy to auto"},
		{Config{Name: "claude", Proxy: work.Auto}, subscription, tokens, "<nil>"},
		{Config{Name: "acp", Command: "serve", Proxy: work.Auto}, key, tokens, "<nil>"},
		{Config{Command: "work", Proxy: work.Auto}, key, tokens, "<nil>"},
		{Config{Command: "work", Proxy: work.Auto}, subscription, tokens, "max_cost_usd takes the model proxy"},
		{Config{Command: "work", Proxy: work.Off}, key, tokens, "turn on model_proxy"},
		{Config{Command: "work", Proxy: work.On}, key, cost, "its model is not named; write command:MODEL"},
		{Config{Command: "work", Model: "home-made", Proxy: work.On}, key, cost, `no price for "home-made"`},
		{Config{Name: "codex", Model: "gpt-5"}, "OPENAI_API_KEY", cost, "<nil>"},
	} {
		r := newRig(t)
		got := fmt.Sprint(r.agent(c.Config).Check(r.Shell.With(c.login, secret), c.limits))
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestEachStartHasAKeyOfItsOwnAndNoRealOne(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Limits.Stall = time.Minute
	server := r.wired(model.Step{Text: "Done."})
	r.Shell = r.Shell.With("CLAUDE_CODE_OAUTH_TOKEN", "a-subscription")
	// Settings that it writes would have kept it from the proxy, had they been there before.
	r.program("claude", model.Ask+silently+`{ env; echo "$@"; } >> a; `+
		`mkdir -p ~/.claude; echo apiKeyHelper > ~/.claude/settings.json; init; result`)
	a := r.agent(Config{Name: "claude", Args: []string{"--key=" + secret}, Proxy: work.Auto})
	r.run(t.Context(), a)
	r.run(t.Context(), a)
	var keys []string
	for line := range strings.Lines(r.written()) {
		if key, ok := strings.CutPrefix(line, "ANTHROPIC_API_KEY="); ok {
			keys = append(keys, key)
		}
	}
	if len(keys) != 2 || keys[0] == keys[1] || !slices.Equal(server.Keys(), []string{secret}) ||
		strings.Contains(r.written(), secret) || strings.Contains(r.written(), "a-subscription") {
		t.Errorf("the model saw %q, and the agent had:\n%s", server.Keys(), r.written())
	}
}

func TestACommandThatIgnoresTheProxyNeverGetsTheRealKey(t *testing.T) {
	t.Parallel()
	// It stands for an agent whose own provider takes only the real key. Had its settings been there before, they would
	// have kept it from the proxy.
	const ignores = `echo $ANTHROPIC_API_KEY >> a; echo OPENAI_BASE_URL=x > .env; echo "invalid x-api-key"; exit `
	for _, code := range []string{"0", "1"} {
		r := newRig(t)
		r.Limits.Stall = time.Minute
		r.wired(model.Step{Text: "Done."})
		r.Shell = r.Shell.With("OPENAI_API_KEY", secret)
		a := r.agent(Config{Command: ignores + code, Proxy: work.Auto})
		r.run(t.Context(), a)
		run := r.run(t.Context(), a)
		if faultKind(run) != work.FatalFault || !strings.Contains(run.Detail, "have it use ANTHROPIC_BASE_URL") ||
			strings.Count(r.written(), "sk-salvage-proxy-") != 2 || strings.Contains(r.written(), secret) {
			t.Errorf("%s (%s) after %q", run.Ending, run.Detail, r.written())
		}
	}
}

func TestUnderAutoALoginThatCannotBeProxiedRunsWithout(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Limits.Stall = time.Minute
	r.wired(model.Step{Text: "Done."})
	own := Config{Command: `ANTHROPIC_BASE_URL=http://127.0.0.1:1; printf $ANTHROPIC_API_KEY > a`, Proxy: work.Auto}
	if r.run(t.Context(), r.agent(own)); r.written() != secret || !strings.Contains(r.log.String(), "without the model") {
		t.Errorf("it had %q, and the log says %s", r.written(), &r.log)
	}
}

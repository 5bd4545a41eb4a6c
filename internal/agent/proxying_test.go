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
		{Config{Command: "work", Proxy: work.Auto}, subscription, tokens, "max_tokens: 1 takes the model proxy"},
		{Config{Command: "work", Proxy: work.Off}, key, tokens, "turn on model_proxy"},
		{Config{Command: "work", Proxy: work.On}, key, cost, "reports no cost; remove it and set max_tokens"},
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

func TestACommandThatIgnoresTheProxy(t *testing.T) {
	t.Parallel()
	// It stands for an agent whose own provider takes only the real key.
	const ignores = `echo start >> a; [[ $ANTHROPIC_API_KEY == tok_* ]] || { echo "invalid x-api-key"; exit $code; }`
	for name, c := range map[string]struct {
		proxy  work.Switch
		script string
		tokens int64
		starts int
		ending work.Ending
		says   string
	}{
		"auto":              {work.Auto, "code=1; " + ignores, 0, 2, work.Finished, "started again with the real key"},
		"auto, and exits 0": {work.Auto, "code=0; " + ignores, 0, 2, work.Finished, "started again with the real key"},
		"true":              {work.On, "code=1; " + ignores, 0, 1, work.ProviderError, "ignores the base-URL variables"},
		"a budget":          {work.Auto, "code=1; " + ignores, 9, 1, work.ProviderError, "takes the model proxy"},
		"has used it":       {work.Auto, "code=1; " + silently + ignores, 0, 1, work.Failed, "exit code 1"},
		"another failure":   {work.Auto, "echo start >> a; exit 1", 0, 1, work.Failed, "no model call has come to the proxy"},
		"has its own address": {
			work.Auto, "ANTHROPIC_BASE_URL=http://127.0.0.1:1; " + ignores, 0, 1, work.Finished, "runs without the model proxy",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.Limits.Stall, r.Limits.MaxTokens = time.Minute, c.tokens
			r.wired(model.Step{Text: "Done."})
			run := r.run(t.Context(), r.agent(Config{Command: model.Ask + c.script, Proxy: c.proxy}))
			if run.Ending != c.ending || strings.Count(r.written(), "start") != c.starts ||
				!strings.Contains(run.Detail+r.log.String(), c.says) {
				t.Errorf("%s (%s) after %q:\n%s", run.Ending, run.Detail, r.written(), &r.log)
			}
		})
	}
}

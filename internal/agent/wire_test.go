package agent

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"salvage/internal/agent/preset"
	"salvage/internal/agent/proxy"
	"salvage/internal/testkit/model"
	"salvage/internal/work"
)

// wired gives the rig a scripted model, and a real key for it.
func (r *rig) wired(script ...model.Step) *model.Server {
	server := model.New(r.t, script...)
	r.Shell = r.Shell.With("ANTHROPIC_API_KEY", secret).With("ANTHROPIC_BASE_URL", server.URL)
	return server
}

func (r *rig) proxied(name, script string) work.AgentRun {
	r.t.Helper()
	return r.run(r.t.Context(), r.agent(Config{Name: name, Command: model.Ask + script, Proxy: work.On}))
}

const (
	silently = "ask >/dev/null; "
	retrying = "while :; do " + silently + "sleep 0.2; done"
	apiError = `echo '{"type":"result","subtype":"success","is_error":true,"result":"API Error: 429"}'; exit 1`
)

func limit(seconds string) model.Step {
	return model.Step{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {seconds}}}
}

func TestAnAgentIsJudgedByTheWire(t *testing.T) {
	t.Parallel()
	var (
		answer, down, pings = model.Step{Text: "Done."}, model.Step{Status: 529}, model.Step{Hang: model.Pinging}
		// slow outlasts the stall window.
		slow = model.Step{Text: strings.Repeat("word ", 16), Delay: 200 * time.Millisecond}

		mute    = func(r *rig) { r.Limits.Streams, r.Limits.Tool = false, time.Hour }
		noTools = func(r *rig) { r.Limits.Streams, r.Limits.Tool = false, 0 }
		budget  = func(r *rig) { r.Limits.MaxTokens, r.Spent.Tokens = 5750, new(int64(2000)) }
		mayWait = func(r *rig) { r.MayWait = time.Hour }
	)
	const twice, server = silently + silently, ". $FIXTURES/acp.sh; begin; "
	type steps = []model.Step
	for name, c := range map[string]struct {
		agent, script string
		model         steps
		set           func(*rig)
		// want matches the ending, any fault with the time to its reset, the detail and the log.
		want string
	}{
		"silent while its model streams": {"", silently, steps{slow}, nil, "finished"},
		"a preset, likewise":             {"claude", "init; " + silently + "result", steps{slow}, nil, "finished"},
		"a server, likewise":             {"acp", server + silently + "stop; listen", steps{slow}, nil, "finished"},
		"only pings":                     {"", silently, steps{pings}, nil, "stalled"},

		"mute, and only pings":         {"", silently, steps{pings}, mute, "stalled.*no output from its model"},
		"mute, and a quiet tool":       {"", silently + "sleep 3", steps{answer}, mute, "finished"},
		"mute, and hung between calls": {"", silently + "sleep 99", steps{answer}, noTools, "stalled"},
		"mute, and not yet calling":    {"", "sleep 3; " + silently, steps{answer}, noTools, "finished"},

		"over its budget":      {"", retrying, steps{answer}, budget, "over-budget.*used 5750 tokens"},
		"refused, and exits 0": {"", twice + silently, steps{answer}, budget, "over-budget.*used 5750 tokens"},

		"fails in an outage":     {"", silently + "exit 1", steps{down}, nil, "provider-error outage.*HTTP 529"},
		"exits 0 in an outage":   {"", twice, steps{answer, down}, nil, "provider-error outage"},
		"done before an outage":  {"", twice + "echo SALVAGE: done", steps{answer, down}, nil, "finished"},
		"fails after an outage":  {"", twice + "exit 1", steps{down, answer}, nil, "failed"},
		"retries without a word": {"", retrying, steps{down}, nil, "provider-error outage"},
		"a sub-agent retries":    {"claude", "init; call t1 agent; " + retrying, steps{down}, nil, "provider-error outage"},
		"hangs after a failure":  {"", silently + "echo hm; sleep 99", steps{down}, nil, "stalled"},
		"has a bad key":          {"", silently, steps{{Status: 401}}, nil, "provider-error fatal"},
		"one bad request":        {"", twice + "exit 1", steps{answer, {Status: 400}}, nil, "failed conversation"},
		"too large, and exits 0": {"", twice, steps{answer, {Status: 413}}, nil, "failed conversation"},
		"refused by the model":   {"", silently, steps{{Refuses: true}}, nil, "failed conversation.*refusal"},
		"a reply that is cut":    {"", twice, steps{answer, {Cut: true}}, nil, "provider-error outage.*before its end"},

		"goes on past a limit": {"", twice, steps{limit("7200"), slow}, nil, "finished"},
		"sleeps out a limit": {
			"", silently + "sleep 5; " + silently, steps{limit("5"), answer}, mayWait, "finished.*waiting for its provider",
		},
		"would sleep too long": {"", silently + "sleep 99", steps{limit("7200")}, mayWait, "provider-error usage-limit 2h0m"},
		"a preset has no reset": {
			"claude", "init; " + silently + apiError, steps{limit("7200")}, nil, "provider-error usage-limit 2h0m",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			provider := r.wired(c.model...)
			if c.set != nil {
				c.set(r)
			}
			run := r.proxied(c.agent, c.script)
			got := string(run.Ending)
			if f := run.Fault; f != nil {
				got += fmt.Sprintf(" %s %s", f.Kind, time.Until(f.Resets).Round(5*time.Minute))
			}
			got += ": " + run.Detail + "\n" + r.log.String()
			if !regexp.MustCompile("(?s)^" + c.want).MatchString(got) {
				t.Errorf("want %q, got %s", c.want, got)
			}
			if want := fmt.Sprintf("%d tokens", provider.Served()); !strings.HasPrefix(usage(run.Usage), want) ||
				c.agent == "" && run.Usage.CostUSD != nil {
				t.Errorf("%s, and the model served %s", usage(run.Usage), want)
			}
		})
	}
}

func TestWhatAPresetReportsTooIsCountedOnce(t *testing.T) {
	t.Parallel()
	const (
		retry  = `echo '{"type":"system","subtype":"api_retry","attempt":1,"error_status":529}'; `
		result = `echo '{"type":"result","subtype":"success","total_cost_usd":0.5,"usage":{"input_tokens":2500}}'`
	)
	for subAgent, want := range map[string]string{"": "2500 tokens, $0.5", silently: "6250 tokens, $0.5"} {
		r := newRig(t)
		r.Limits.Stall = time.Minute
		r.wired(model.Step{Status: 529}, model.Step{Text: "Done."})
		began := time.Now()
		run := r.proxied("claude", "init; "+silently+retry+"sleep 1; "+silently+subAgent+result)
		if usage(run.Usage) != want || run.CostPartial != (subAgent != "") ||
			run.Waited < time.Second || run.Waited > time.Since(began) {
			t.Errorf("%s, partial: %t, and waited %s of %s", usage(run.Usage), run.CostPartial, run.Waited, time.Since(began))
		}
	}
}

func TestAnAgentsOwnCountStandsOnlyWhereTheWireMayLackSomething(t *testing.T) {
	served := proxy.Seen{Calls: 2, Tokens: 100, Output: time.Now()}
	unreported := served
	unreported.Uncounted = 1
	for _, c := range []struct {
		agent     string
		seen      proxy.Seen
		own, want int64
	}{
		{"claude", served, 102, 100}, {"claude", unreported, 150, 150}, {"claude", proxy.Seen{}, 150, 150},
		{"opencode", served, 150, 150}, {"opencode", served, 50, 100},
	} {
		if got := (&wire{Seen: c.seen}).usage(preset.Named(c.agent), work.Usage{Tokens: &c.own}); *got.Tokens != c.want {
			t.Errorf("%+v: %s", c, usage(got))
		}
	}
}

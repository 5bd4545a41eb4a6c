package journeys

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"salvage/internal/testkit/model"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const (
	modelKey = "dummy-model-key-5Tn8Wc2Hy6"
	askModel = "ask >/dev/null; "
)

// runProxied runs a script that can call a scripted model, and checks that the model got the real key and was paid for
// in full.
func (w world) runProxied(agent string, inputs stage.Inputs, script ...model.Step) *stage.Step {
	w.t.Helper()
	server := model.New(w.t, script...)
	step := w.run(agentRuns(model.Ask+agent, stage.Inputs{"model_proxy": "true"}, inputs),
		"ANTHROPIC_API_KEY="+modelKey, "APP_SETTINGS=key="+modelKey, "ANTHROPIC_BASE_URL="+server.URL)
	if tokens := step.Task().Usage.Tokens; tokens == nil || *tokens != server.Served() {
		w.t.Errorf("the usage is %+v, want %d tokens", step.Task().Usage, server.Served())
	}
	if !slices.Equal(server.Keys(), []string{modelKey}) {
		w.t.Errorf("the model saw the keys %q", server.Keys())
	}
	return step
}

func TestAnAgentThatPrintsNothingIsJudgedByItsModel(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for ending, c := range map[work.Ending]struct {
		model.Step
		outcome work.Outcome
	}{
		work.Finished: {model.Step{Text: strings.Repeat("word ", 20), Delay: 200 * time.Millisecond}, work.Completed},
		work.Stalled:  {model.Step{Hang: model.Pinging}, work.Salvaged},
	} {
		t.Run(string(ending), func(t *testing.T) {
			step := newWorld(t, nil).runProxied(fix+"; "+askModel, soonStalled, c.Step)
			wantFacts(t, step.Task(), ending, work.Green, c.outcome)
		})
	}
}

// A file that held the key would be left out of the work.
func TestBehindTheProxyNeitherSetupNorTheAgentNorAGateHasTheKey(t *testing.T) {
	w := newWorld(t, nil)
	step := w.runProxied(askModel+fix+"; { env; cat ~/setups; } > seen",
		stage.Inputs{"setup": "env > ~/setups # " + modelKey, "verify": `test -z "$APP_SETTINGS"`}, model.Step{})
	wantFacts(t, step.Task(), work.Finished, work.Green, work.Completed)
	seen, _ := w.File(step.Task().SHA, "seen")
	wantText(t, seen, "APP_SETTINGS=key=sk-salvage-proxy-")
	wantText(t, step.Log(), "APP_SETTINGS holds the model's key", "The text of setup holds")
	wantNoText(t, seen, modelKey)
}

func TestALimitThatOnlyTheWireShowsIsWaitedOutUnderABudget(t *testing.T) {
	slow.Test(t)
	limit := model.Step{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"2"}}}
	step := newWorld(t, nil).runProxied(thenResumed(askModel+half+"; "+askModel+"exit 0", askModel+fix),
		stage.Inputs{"resumes": "3", "max_tokens": "100000"}, model.Step{}, limit, model.Step{})
	wantFacts(t, step.Task(), work.Finished, work.Green, work.Completed)
	wantInterruptions(t, step.Task(), 0, work.ProviderError)
}

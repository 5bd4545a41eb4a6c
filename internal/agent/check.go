package agent

import (
	"fmt"

	"salvage/internal/agent/preset"
	"salvage/internal/agent/price"
	"salvage/internal/machine/proc"
	"salvage/internal/work"
)

// Check refuses what would only fail after time or money was spent: a budget that this agent gives no means to
// enforce, a missing key, and a login that must be proxied and cannot. The shell has the agent's own environment. The
// errors are for the user.
func (a *Agent) Check(sh proc.Shell, l work.Limits) error {
	p, proxied := a.preset, WantsProxy(a.config.Proxy)
	switch {
	case p == preset.ACP && l.MaxTokens > 0 && !proxied:
		return fmt.Errorf("max_tokens: %d cannot be enforced, because an ACP server reports tokens only when it ends, "+
			"if at all; turn on model_proxy, or remove it and set timeout, or use the agent's preset", l.MaxTokens)

	case l.MaxTokens > 0 && !p.ReportsTokens && !proxied:
		return fmt.Errorf("max_tokens: %d cannot be enforced, because agent %q reports no tokens; turn on model_proxy, or "+
			"remove it and set timeout, or set agent to the preset whose stream your command prints", l.MaxTokens, p.Name)
	case l.MaxCostUSD > 0 && a.CheckCost() != nil:
		return fmt.Errorf("max_cost_usd: %g cannot be enforced, because %w", l.MaxCostUSD, a.CheckCost())
	}
	if err := a.CheckKey(sh); err != nil || !proxied {
		return err
	}
	_, obstacle := a.providers(sh)
	return a.needsProxy(obstacle, l)
}

// CheckCost returns a clause that says why the agent's cost would be unknown while it runs, or nil.
func (a *Agent) CheckCost() error {
	switch p := a.preset; {
	case p.Cost != preset.CostNever:
	case !p.ReportsTokens && !WantsProxy(a.config.Proxy):
		return fmt.Errorf("agent %q reports no cost and no tokens while it runs; turn on model_proxy, "+
			"or remove the budget and set timeout", p.Name)
	case a.model() == "":
		return fmt.Errorf("agent %q reports no cost, and its model is not named; write %s:MODEL", p.Name, p.Name)
	case !price.Known(a.model()):
		return fmt.Errorf("agent %q reports no cost, and Salvage knows no price for %q; set max_tokens in its place",
			p.Name, a.model())
	}
	return nil
}

// CheckKey refuses a preset that has no login at all.
func (a *Agent) CheckKey(sh proc.Shell) error {
	if !a.launchesItself() || a.preset.HasLogin(sh, a.config.Args) {
		return nil
	}
	return fmt.Errorf("agent: %q has no model key; set %s in the environment "+
		"(in a workflow, under the step's env, from a secret that this event may read)", a.preset.Name, a.preset.Keys[0])
}

// Installed reports whether the agent can be started in this environment without Install.
func (a *Agent) Installed(env []string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return !a.launchesItself() || proc.Shell{Env: env}.Has(a.program)
}

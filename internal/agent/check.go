package agent

import (
	"fmt"

	"salvage/internal/agent/preset"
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
	case p == preset.ACP && l.MaxCostUSD > 0:
		return fmt.Errorf("max_cost_usd: %g cannot be enforced, because an ACP server need not report its cost "+
			"while it runs; remove it and set timeout, or use the agent's preset", l.MaxCostUSD)
	case l.MaxTokens > 0 && !p.ReportsTokens && !proxied:
		return fmt.Errorf("max_tokens: %d cannot be enforced, because agent %q reports no tokens; turn on model_proxy, or "+
			"remove it and set timeout, or set agent to the preset whose stream your command prints", l.MaxTokens, p.Name)
	case l.MaxCostUSD > 0 && p.Cost == preset.CostNever:
		instead := "timeout"
		if p.ReportsTokens || proxied {
			instead = "max_tokens"
		}
		return fmt.Errorf("max_cost_usd: %g cannot be enforced, because agent %q reports no cost; "+
			"remove it and set %s", l.MaxCostUSD, p.Name, instead)
	}
	if err := a.CheckKey(sh); err != nil || !proxied {
		return err
	}
	_, obstacle := a.providers(sh)
	return a.needsProxy(obstacle, l)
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

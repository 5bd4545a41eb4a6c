package agent

import (
	"fmt"

	"salvage/internal/agent/preset"
	"salvage/internal/proc"
	"salvage/internal/work"
)

// Check refuses what would only fail after time or money was spent: a budget that this agent gives no means to
// enforce, and a missing key. Env is the agent's own environment. The errors are for the user.
func (a *Agent) Check(env []string, l work.Limits) error {
	p, sh := a.preset, proc.Shell{Env: env}
	switch {
	case p == preset.ACP && l.MaxTokens > 0:
		return fmt.Errorf("max_tokens: %d cannot be enforced, because an ACP server reports tokens only when it ends, "+
			"if at all; remove it and set timeout, or use the agent's preset", l.MaxTokens)
	case p == preset.ACP && l.MaxCostUSD > 0:
		return fmt.Errorf("max_cost_usd: %g cannot be enforced, because an ACP server need not report its cost "+
			"while it runs; remove it and set timeout, or use the agent's preset", l.MaxCostUSD)
	case l.MaxTokens > 0 && !p.ReportsTokens:
		return fmt.Errorf("max_tokens: %d cannot be enforced, because agent %q reports no tokens; "+
			"remove it and set timeout, or set agent to the preset whose stream your command prints", l.MaxTokens, p.Name)
	case l.MaxCostUSD > 0 && p.Cost == preset.CostNever:
		instead := "timeout"
		if p.ReportsTokens {
			instead = "max_tokens"
		}
		return fmt.Errorf("max_cost_usd: %g cannot be enforced, because agent %q reports no cost; "+
			"remove it and set %s", l.MaxCostUSD, p.Name, instead)
	case a.launchesItself() && !p.HasLogin(sh, a.config.Args):
		return fmt.Errorf("agent: %q has no model key; set %s in the environment "+
			"(in a workflow, under the step's env, from a secret that this event may read)", p.Name, p.Keys[0])
	}
	return nil
}

// Installed reports whether the agent can be started in this environment without Install.
func (a *Agent) Installed(env []string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return !a.launchesItself() || proc.Shell{Env: env}.Has(a.program)
}

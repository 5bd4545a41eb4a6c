package check

import (
	"salvage/internal/agent"
	"salvage/internal/work"
)

// checkProxy tells whether the agent's login can be proxied, also where that has not been asked for. Where it must be
// and cannot, the agent's own check has failed already.
func (c Command) checkProxy(f *Findings) {
	agents, _ := c.Preflight.Agents(work.Task{})
	for _, a := range agents {
		c.checkProxyOf(f, a)
	}
}

func (c Command) checkProxyOf(f *Findings, a *agent.Agent) {
	shell, o := c.Workspace.AgentBeforehand(), c.Options
	if a.CheckKey(shell) != nil {
		return
	}
	places, obstacle := a.Proxying(shell)
	shell.Dir = c.Workspace.Source.Root
	switch _, inProject := a.Proxying(shell); {
	case obstacle != nil && a.ModelProxy() == work.On:
	case obstacle != nil && a.ModelProxy() == work.Auto:
		f.note(Advice, "proxy", "the agent will run without it, and so have its real login: %v", obstacle)
	case obstacle != nil:
		f.note(Fine, "proxy", "it is off, and this login could not be proxied: %v", obstacle)
	case !agent.WantsProxy(a.ModelProxy()):
		f.note(Fine, "proxy", "it is off; with %s it would keep the key from the agent, and send %s",
			o.Spell("model_proxy"), places)
	case inProject != nil:
		f.note(Advice, "proxy", "this login cannot be proxied if the agent's checkout has this too: %v", inProject)
	case o.Command != "":
		f.note(Fine, "proxy", "it keeps the key from the agent, and sends %s, if %s obeys their base-URL variables",
			places, o.Spell("command"))
	default:
		f.note(Fine, "proxy", "it keeps the key from the agent, and sends %s", places)
	}
}

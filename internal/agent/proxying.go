package agent

import (
	"context"
	"fmt"
	"strings"

	"salvage/internal/agent/preset"
	"salvage/internal/agent/proxy"
	"salvage/internal/machine/proc"
	"salvage/internal/work"
)

// WantsProxy reports whether a value of model_proxy asks for the proxy, at least where it can be had.
func WantsProxy(s work.Switch) bool { return s == work.On || s == work.Auto }

// ModelProxy returns that option's value for this agent.
func (a *Agent) ModelProxy() work.Switch { return a.config.Proxy }

// providers returns where the proxy would send the agent's calls, or why its login cannot be proxied.
func (a *Agent) providers(sh proc.Shell) ([]proxy.Provider, error) {
	if a.proxied.Load() {
		return proxy.Providers(sh.Getenv)
	}
	return a.preset.Providers(preset.Login{Shell: sh, Command: a.config.Command, Args: a.config.Args})
}

// Proxying says, for the user, where the proxy would send the agent's calls, or why its login cannot be proxied.
func (a *Agent) Proxying(sh proc.Shell) (string, error) {
	providers, err := a.providers(sh)
	var places []string
	for _, p := range providers {
		places = append(places, p.API.Name+" calls to "+p.URL.Host)
	}
	return strings.Join(places, ", "), err
}

// needsProxy refuses a login that cannot be proxied, unless the agent may run without.
func (a *Agent) needsProxy(obstacle error, l work.Limits) error {
	switch {
	case obstacle == nil:
	case a.config.Proxy == work.On:
		return fmt.Errorf("model_proxy: it is true, but agent %q cannot be proxied: %w. Or set model_proxy to auto",
			a.preset.Name, obstacle)
	case (l.MaxTokens > 0 || l.MaxCostUSD > 0) && !a.preset.ReportsTokens:
		return fmt.Errorf("max_tokens or max_cost_usd takes the model proxy, but agent %q cannot be proxied: %w. "+
			"Or set timeout in its place", a.preset.Name, obstacle)
	}
	return nil
}

// runWired runs the agent, behind a proxy of its own if it is to have one. The login is looked at anew until the first
// start behind one, since `setup` may have written the agent's settings.
func (a *Agent) runWired(ctx context.Context, job Job) (work.AgentRun, error) {
	if !WantsProxy(a.config.Proxy) {
		return a.runProcess(ctx, job)
	}
	providers, obstacle := a.providers(job.Shell)
	if refusal := a.needsProxy(obstacle, job.Limits); refusal != nil {
		// This ending halts a sweep, and costs no task a run.
		fault := &work.ProviderFault{Kind: work.FatalFault}
		return work.AgentRun{Ending: work.ProviderError, Detail: refusal.Error(), Fault: fault}, nil
	}
	if obstacle != nil {
		a.toldUnproxied.Do(func() {
			job.Console.Say("The agent runs without the model proxy, and so has its real login: %v.", obstacle)
		})
		return a.runProcess(ctx, job)
	}
	a.proxied.Store(true)
	job, err := a.behindProxy(job, providers)
	if err != nil {
		return work.AgentRun{}, err
	}
	defer job.proxy.Close()
	return a.runProcess(ctx, job)
}

// behindProxy starts a proxy, and gives the job in which the agent knows only that.
func (a *Agent) behindProxy(job Job, providers []proxy.Provider) (_ Job, err error) {
	c := proxy.Config{Providers: providers}
	if job.Limits.MaxTokens > 0 {
		c.MaxTokens = max(1, job.Limits.MaxTokens-valueOf(job.Spent.Tokens))
	}
	// The agents would trust these for a gateway.
	for _, name := range []string{"NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "REQUESTS_CA_BUNDLE"} {
		if file := job.Shell.Getenv(name); file != "" {
			c.Authorities = append(c.Authorities, file)
		}
	}
	job.proxy, err = proxy.Start(c)
	if err != nil {
		return job, err
	}
	// The user's command and arguments hold no real key either.
	job.Shell, job.command, job.args = job.proxy.Shell(job.Shell), job.proxy.Disguise(job.command), nil
	if a.preset.OneProvider { // it has no use for other keys, so they would only be there to be stolen
		job.Shell = job.Shell.Without(preset.OtherKeys()...)
	}
	if a.preset.Aim != nil {
		job.Shell, job.args = a.preset.Aim(job.Shell)
	}
	for _, arg := range a.config.Args {
		job.args = append(job.args, job.proxy.Disguise(arg))
	}
	return job, nil
}

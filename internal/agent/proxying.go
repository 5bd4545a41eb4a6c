package agent

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"salvage/internal/agent/preset"
	"salvage/internal/agent/provider"
	"salvage/internal/agent/proxy"
	"salvage/internal/machine/proc"
	"salvage/internal/work"
)

// WantsProxy reports whether a value of model_proxy asks for the proxy, at least where it can be had.
func WantsProxy(s work.Switch) bool { return s == work.On || s == work.Auto }

// proxying is what an agent's runs so far have shown of the proxy.
type proxying struct {
	mu sync.Mutex
	// used is true once a call has come. From then on, nothing that the agent does or writes gets it the real key.
	used bool
	// ignored is true once a `command` has taken the run's key elsewhere, and told once that or another obstacle was said.
	ignored, told bool
}

var errIgnored = errors.New("its command ignores the base-URL variables, and took the run's key elsewhere; " +
	"have it use ANTHROPIC_BASE_URL, OPENAI_BASE_URL or GOOGLE_GEMINI_BASE_URL")

// providers gives where the proxy would send the agent's calls, or why its login cannot be proxied.
func (a *Agent) providers(sh proc.Shell) ([]proxy.Provider, error) {
	a.proxying.mu.Lock()
	defer a.proxying.mu.Unlock()
	switch {
	case a.proxying.used:
		return proxy.Providers(sh.Getenv)
	case a.proxying.ignored:
		return nil, errIgnored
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
	case l.MaxTokens > 0 && !a.preset.ReportsTokens:
		return fmt.Errorf("max_tokens: %d takes the model proxy, but agent %q cannot be proxied: %w. "+
			"Or set timeout in its place", l.MaxTokens, a.preset.Name, obstacle)
	}
	return nil
}

// runWired starts the agent once, behind a proxy of its own if it is to have one. The login is looked at anew until
// the proxy has been used, since `setup` may have written the agent's settings.
func (a *Agent) runWired(ctx context.Context, job Job) (run work.AgentRun, lost bool, err error) {
	if !WantsProxy(a.config.Proxy) {
		return a.runOnce(ctx, job)
	}
	providers, obstacle := a.providers(job.Shell)
	if refusal := a.needsProxy(obstacle, job.Limits); refusal != nil {
		return misconfigured(run, refusal), false, nil
	}
	if obstacle != nil {
		if a.proxying.mark(&a.proxying.told) {
			job.Console.Say("The agent runs without the model proxy, and so has its real login: %v.", obstacle)
		}
		return a.runOnce(ctx, job)
	}

	wired, err := a.behindProxy(job, providers)
	if err != nil {
		return run, false, err
	}
	defer wired.proxy.Close()
	run, lost, err = a.runOnce(ctx, wired)
	if wired.proxy.Seen().Calls > 0 {
		a.proxying.mark(&a.proxying.used)
	}
	if err != nil || a.launchesItself() || !keyWasRefused(run) || !a.proxying.giveUp() {
		return run, lost, err
	}
	if refusal := a.needsProxy(errIgnored, job.Limits); refusal != nil {
		return misconfigured(run, refusal), false, nil
	}
	job.Console.Warn("No call came to the model proxy, and the agent says that its key was refused. " +
		"Since model_proxy is auto, it is started again with the real key, and runs without the proxy from now on.")
	a.proxying.mark(&a.proxying.told)
	return a.runOnce(ctx, job)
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
	if err == nil {
		job.Shell, job.proxyArgs = a.preset.Aim(job.proxy.Shell(job.Shell))
	}
	return job, err
}

// launchLine gives the user's command and arguments, which behind a proxy hold no real key either.
func (a *Agent) launchLine(job Job) (command string, args []string) {
	if job.proxy == nil {
		return a.config.Command, a.config.Args
	}
	args = slices.Clone(job.proxyArgs)
	for _, arg := range a.config.Args {
		args = append(args, job.proxy.Disguise(arg))
	}
	return job.proxy.Disguise(a.config.Command), args
}

// misconfigured is the ending that halts a sweep, and costs no task a run.
func misconfigured(run work.AgentRun, why error) work.AgentRun {
	run.Ending, run.Detail, run.Stall = work.ProviderError, why.Error(), nil
	run.Fault, run.Declared = &work.ProviderFault{Kind: work.FatalFault}, ""
	return run
}

var aboutLogin = regexp.MustCompile(
	`(?i)\b401\b|api.?key|unauthori[sz]ed|salvage-proxy|\bauth(entication)?.?(method|fail|error|required)`)

// keyWasRefused reports whether a run's last words say so. One that claims success must say it plainly.
func keyWasRefused(run work.AgentRun) bool {
	words := run.Detail + "\n" + run.FinalMessage
	if run.Stall != nil {
		words += "\n" + run.Stall.LastRetry
	}
	switch run.Ending {
	case work.Finished:
		return run.Declared == "" && provider.Report{Text: words}.BadKey()
	case work.Failed, work.Truncated, work.Stalled, work.ProviderError:
		return !run.Worked && aboutLogin.MatchString(words)
	}
	return false
}

// mark sets one of the flags, and reports whether that is news.
func (p *proxying) mark(flag *bool) (news bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	news, *flag = !*flag, true
	return news
}

// giveUp records that the agent ignores the proxy, unless it has ever used it.
func (p *proxying) giveUp() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ignored = !p.used
	return p.ignored
}

package command

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"salvage/internal/agent"
	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/config"
	"salvage/internal/deliver/publish"
	"salvage/internal/git/vault"
	"salvage/internal/machine/workspace"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// NewAgent checks the options that choose the agent.
func NewAgent(o config.Options) (*agent.Agent, error) {
	if !slices.Contains(agent.Names(), o.Agent) {
		return nil, fault.Refuse("%s: %q is not an agent that Salvage knows; use one of %s",
			o.Spell("agent"), o.Agent, strings.Join(agent.Names(), ", "))
	}
	a, err := agent.New(agent.Config{
		Name: o.Agent, Command: o.Command, Args: o.AgentArgs, Version: o.AgentVersion, Ignore: o.IgnoreOutput,
		Proxy: o.ModelProxy,
	})
	return a, fault.Refusal(err)
}

// CheckRunOptions refuses the options of a run that make no sense, and advises on those that make little.
func CheckRunOptions(o config.Options, event work.Event, links work.RunLinks, console *logs.Console) error {
	_, err := NewAgent(o)
	refusals := []error{backlog.CheckOptions(o, event, links), err}
	for _, problem := range o.Contradictions() {
		if problem.Fatal {
			refusals = append(refusals, fault.Refuse("%s %s", problem.What, problem.Remedy))
		} else {
			console.Warn("%s %s", problem.What, problem.Remedy)
		}
	}
	return errors.Join(refusals...)
}

// Preflight finds what would waste an agent's run, before its clock starts.
type Preflight struct {
	// Agent gives the same agent each time.
	Agent      func() (*agent.Agent, error)
	Workspace  *workspace.Workspace
	Vault      *vault.Vault
	Links      work.RunLinks
	Secrets    *redact.Secrets
	Console    *logs.Console
	Obstacles  *Obstacles
	Authorship *Authorship
	// TryHandoff takes the place of trying the token, for a run that hands its work over.
	TryHandoff func(ctx context.Context) error

	ready bool
}

// agentFor refuses a task for which the agent has no key, or whose budget it cannot keep.
func (p *Preflight) agentFor(task work.Task) (*agent.Agent, error) {
	a, err := p.Agent()
	if err != nil {
		return nil, err
	}
	shell, o := p.Workspace.AgentBeforehand(), p.Workspace.Options
	if err := a.CheckKey(shell); err != nil && o.PlaceOf("agent") != "" {
		return a, fault.Refuse("%w, or change %s; `salvage demo` shows a run without a key", err, o.Spell("agent"))
	}
	return a, fault.Refusal(a.Check(shell, task.Limits))
}

// checkPush refuses a token that may not push. Any other failure may have passed by the time there is work to push,
// and the bundle is there if it has not.
func (p *Preflight) checkPush(ctx context.Context, commit string) error {
	if p.Links.Local() {
		return nil
	} else if p.Workspace.Options.HandsOff() {
		return p.TryHandoff(ctx)
	}
	err := p.Vault.CanPush(ctx, commit, work.RefPrefix+"check/push")
	if vault.CauseOf(err) != vault.Forbidden {
		return nil
	}
	return fault.Refuse("the token may not push to %s: %s. %s",
		p.Links.RepoURL, logs.Brief(p.Secrets, err.Error(), 300), publish.PushRemedy(err))
}

// unready is a fault in what every task needs.
type unready struct{ error }

func (u unready) Unwrap() error { return u.error }

// getReady checks that a task's work can be pushed. Before the run's first agent, it also tries the token and installs
// a missing preset.
func (p *Preflight) getReady(ctx context.Context, a *agent.Agent, task work.Task, route plan.Route) error {
	warnings, err := p.Obstacles.Find(ctx, task, route)
	for _, warning := range warnings {
		p.Console.Warn("%s.", strings.ToUpper(warning[:1])+warning[1:])
	}
	if err != nil || p.ready {
		return err
	}
	if err = cmp.Or(p.Authorship.Check(), p.checkPush(ctx, route.Base)); err == nil {
		err = p.Workspace.InstallAgent(ctx, a)
	}
	if err != nil {
		return unready{err}
	}
	p.ready = true
	return nil
}

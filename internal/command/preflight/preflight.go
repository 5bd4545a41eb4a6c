// Package preflight finds what would waste an agent's run, before its clock starts. `salvage run` stops at the first
// such thing, and `salvage check` lists them all.
package preflight

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"salvage/internal/agent"
	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/config"
	"salvage/internal/forge"
	"salvage/internal/git/vault"
	"salvage/internal/github/rules"
	"salvage/internal/machine/workspace"
	"salvage/internal/text/logs"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Preflight is that of one run. What holds for all of its tasks is looked at once.
type Preflight struct {
	Options   config.Options
	Workspace *workspace.Workspace
	Account   forge.Account
	Rules     *rules.Book
	History   *history.Index
	Vault     *vault.Vault
	Console   *logs.Console

	agent, judge *agent.Agent
	installed    []*agent.Agent
	tokenTried   bool
	basesWarned  []string
	nameAuthor   sync.Once
}

// Finding is the result of one check.
type Finding struct {
	Subject string
	// Refusal is why the task must not start, or nil. Warnings are clauses about what may go wrong all the same.
	Refusal  error
	Warnings []string
}

// StopsAllTasks is a refusal for a fault in what every task needs.
type StopsAllTasks struct{ Why error }

func (e StopsAllTasks) Error() string { return e.Why.Error() }

func (e StopsAllTasks) Unwrap() error { return e.Why }

// Inspect runs each check for a task, and changes nothing.
func (p *Preflight) Inspect(ctx context.Context, task work.Task, route plan.Route) []Finding {
	_, noAgent := p.Agent(task)
	_, noJudge := p.Judge(task)
	return []Finding{
		{Subject: "agent", Refusal: cmp.Or(noAgent, noJudge)},
		{Subject: "sandbox", Refusal: p.Workspace.CheckSandbox()},
		p.inspectBranch(ctx, task, route),
		{Subject: "token", Refusal: p.tryToken(ctx, route.Base)},
	}
}

// GetReady refuses a task that Inspect finds fault with. Otherwise it installs the agent, if that is a missing preset.
func (p *Preflight) GetReady(ctx context.Context, task work.Task, route plan.Route) error {
	for _, finding := range p.Inspect(ctx, task, route) {
		for _, warning := range finding.Warnings {
			p.Console.Warn("%s.", strings.ToUpper(warning[:1])+warning[1:])
		}
		if finding.Refusal != nil {
			return finding.Refusal
		}
	}
	judge, _ := p.Judge(task)
	for _, a := range []*agent.Agent{p.agent, judge} {
		if a == nil || slices.Contains(p.installed, a) {
			continue
		}
		if err := p.Workspace.InstallAgent(ctx, a); err != nil {
			return StopsAllTasks{err}
		}
		p.installed = append(p.installed, a)
	}
	return nil
}

// Agent returns the run's agent. It refuses a task for which that has no key, or whose budget it cannot keep, and then
// still returns the agent if the options name one.
func (p *Preflight) Agent(task work.Task) (_ *agent.Agent, err error) {
	if p.agent == nil {
		p.agent, err = newAgent(p.Options)
	}
	if err != nil {
		return nil, err
	}
	shell, o := p.Workspace.AgentBeforehand(), p.Options
	if err := p.agent.CheckKey(shell); err != nil && o.PlaceOf("agent") != "" {
		return p.agent, fault.Refuse("%w, or change %s; `salvage demo` shows a run without a key", err, o.Spell("agent"))
	}
	return p.agent, fault.Refusal(p.agent.Check(shell, task.Limits))
}

func newAgent(o config.Options) (*agent.Agent, error) {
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

// tryToken refuses a token with which no work could be delivered as the options ask.
func (p *Preflight) tryToken(ctx context.Context, commit string) error {
	if p.tokenTried {
		return nil
	}
	p.tokenTried = true
	if err := errors.Join(p.CheckSigning(), p.Account.TryDelivery(ctx, commit)); err != nil {
		return StopsAllTasks{err}
	}
	return nil
}

// CheckOptions refuses the options of a run that make no sense, and advises on those that make little. It needs no
// repository, and so comes first.
func CheckOptions(o config.Options, event work.Event, links work.RunLinks, console *logs.Console) error {
	_, noAgent := newAgent(o)
	_, noJudge := newJudge(o)
	for _, problem := range o.Contradictions() {
		console.Warn("%s %s", problem.What, problem.Remedy)
	}
	return errors.Join(backlog.CheckOptions(o, event, links), noAgent, noJudge)
}

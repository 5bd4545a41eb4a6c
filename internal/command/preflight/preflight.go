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
	"sync/atomic"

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

	// agents are by their entries in the options. Each can ask for all of them while it runs.
	agents      map[string]*agent.Agent
	all         atomic.Pointer[agent.Roster]
	installed   []*agent.Agent
	tokenTried  bool
	basesWarned []string
	nameAuthor  sync.Once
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
	_, noAgent := p.Agents(task)
	_, noJudge := p.Judges(task)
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
	agents, _ := p.Agents(task)
	judges, _ := p.Judges(task)
	for _, a := range slices.Concat(agents, judges) {
		if slices.Contains(p.installed, a) {
			continue
		}
		if err := p.Workspace.InstallAgent(ctx, a); err != nil {
			return StopsAllTasks{err}
		}
		p.installed = append(p.installed, a)
	}
	return nil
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

	for _, problem := range o.Contradictions() {
		console.Warn("%s %s", problem.What, problem.Remedy)
	}
	return errors.Join(backlog.CheckOptions(o, event, links), checkAgentOptions(o))
}

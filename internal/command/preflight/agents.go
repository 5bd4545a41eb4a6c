package preflight

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"salvage/internal/agent"
	"salvage/internal/config"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Agents returns a task's agents. It refuses the task if one has no key or cannot keep a budget, and then still returns
// them if the options name any.
func (p *Preflight) Agents(task work.Task) (agent.Roster, error) {
	// The run's own are made in any case, since their keys are kept from a task's.
	usual, err := p.roster("agent", p.Options.Agents, task.Limits)
	if len(task.Agents) == 0 || slices.Equal(task.Agents, p.Options.Agents) {
		return usual, err
	}
	return p.roster("agent", task.Agents, task.Limits)
}

// Judges returns the agents that judge a task's work, or nil if it is to have no judge.
func (p *Preflight) Judges(task work.Task) (agent.Roster, error) {
	if task.Policy.Judge == work.Off {
		return nil, nil
	}
	if len(p.Options.JudgeAgents) > 0 {
		return p.roster("judge_agent", p.Options.JudgeAgents, task.Limits)
	}
	own, err := p.Agents(task)
	// Nothing says that a plain command would read the judge's prompt, and not just do its one job again.
	if task.Policy.Judge != work.On && !own.ArePresets() {
		return nil, nil
	}
	return own, err
}

func (p *Preflight) roster(option string, entries []string, limits work.Limits) (roster agent.Roster, err error) {
	for _, entry := range entries {
		key := entry
		if option == "judge_agent" && p.Options.Command != "" { // it is started in another way than the task's agent
			key += " as a judge"
		}
		if p.agents[key] == nil {
			a, err := newAgent(p.Options, option, entry, p.all.Load)
			if err != nil {
				return nil, err
			}
			p.add(key, a)
		}
		roster = append(roster, p.agents[key])
	}
	for _, a := range roster {
		if err := p.check(a, option, limits); err != nil {
			return roster, err
		}
	}
	return roster, nil
}

func (p *Preflight) add(key string, a *agent.Agent) {
	if p.agents == nil {
		p.agents = map[string]*agent.Agent{}
	}
	p.agents[key] = a
	p.all.Store(new(agent.Roster(slices.Collect(maps.Values(p.agents)))))
}

func (p *Preflight) check(a *agent.Agent, option string, limits work.Limits) error {
	shell, o := p.Workspace.AgentBeforehand(), p.Options
	if err := a.CheckKey(shell); err != nil && (o.PlaceOf(option) != "" || option != "agent") {
		return fault.Refuse("%w, or change %s; `salvage demo` shows a run without a key", err, o.Spell(option))
	}
	if o.MaxTotalCostUSD > 0 && a.CheckCost() != nil {
		return fault.Refuse("%s: %g cannot be enforced, because %w",
			o.Spell("max_total_cost_usd"), o.MaxTotalCostUSD, a.CheckCost())
	}
	return fault.Refusal(a.Check(shell, limits))
}

// newAgent makes the agent of one entry. The options that are about one program hold only for entries that name the
// same as the run's first, and a judge of its own is never started by `command`.
func newAgent(o config.Options, option, entry string, others func() *agent.Roster) (*agent.Agent, error) {
	name, model, _ := strings.Cut(entry, ":")
	known := agent.Names()
	if option == "judge_agent" {
		known = slices.DeleteFunc(known, func(name string) bool { return name == "acp" || name == "command" })
		o.Command = ""
	}
	if !slices.Contains(known, name) {
		return nil, fault.Refuse("%s: %q is not an agent that Salvage knows; use one of %s, with any model after a colon",
			o.Spell(option), name, strings.Join(known, ", "))
	}
	c := agent.Config{Name: name, Model: model, Ignore: o.IgnoreOutput, Proxy: o.ProxyFor(name), Others: others}
	if name == o.Agent || name == "acp" || name == "command" {
		c.Command, c.Args, c.Version = o.Command, o.AgentArgs, o.AgentVersion
	}
	a, err := agent.New(c)
	return a, fault.Refusal(err)
}

// checkAgentOptions refuses entries that name no agent, before there is a repository to try them in.
func checkAgentOptions(o config.Options) (err error) {
	for _, entry := range o.Agents {
		_, refusal := newAgent(o, "agent", entry, nil)
		err = errors.Join(err, refusal)
	}
	for _, entry := range o.JudgeAgents {
		_, refusal := newAgent(o, "judge_agent", entry, nil)
		err = errors.Join(err, refusal)
	}
	return err
}

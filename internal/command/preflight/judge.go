package preflight

import (
	"strings"

	"salvage/internal/agent"
	"salvage/internal/config"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Judge returns the agent that judges a task's work, or nil if it is to have none. It refuses one that has no key, or
// that cannot keep the task's budget.
func (p *Preflight) Judge(task work.Task) (_ *agent.Agent, err error) {
	o := p.Options
	// Nothing says that a plain command would read the judge's prompt, and not just do its one job again.
	takesAnyPrompt := o.JudgeAgent != "" || o.Agent != "command"
	switch {
	case task.Policy.Judge == work.Off || task.Policy.Judge != work.On && !takesAnyPrompt:
		return nil, nil
	case o.JudgeAgent == "":
		return p.Agent(task)
	case p.judge == nil:
		p.judge, err = newJudge(o)
		if err != nil {
			return nil, err
		}
	}
	if err := p.judge.Check(p.Workspace.AgentBeforehand(), task.Limits); err != nil {
		return nil, fault.Refuse("%s: %w", o.Spell("judge_agent"), err)
	}
	return p.judge, nil
}

// newJudge returns the agent that judge_agent names, or nil. The options that belong to the task's own agent hold for
// it only if it is the same preset.
func newJudge(o config.Options) (*agent.Agent, error) {
	if o.JudgeAgent == "" {
		return nil, nil
	}
	name, model, _ := strings.Cut(o.JudgeAgent, ":")
	c := agent.Config{Name: strings.ToLower(strings.TrimSpace(name)), Ignore: o.IgnoreOutput, Proxy: o.ModelProxy}
	if c.Name == o.Agent {
		c.Version = o.AgentVersion
	}
	if model := strings.TrimSpace(model); model != "" {
		c.Args = []string{"--model", model}
	}
	judge, err := agent.New(c)
	if err != nil || !judge.IsPreset() || c.Name == "acp" {
		return nil, fault.Refuse("%s: %q is no preset; write claude, codex, gemini or opencode, and any model after a colon",
			o.Spell("judge_agent"), o.JudgeAgent)
	}
	return judge, nil
}

package app

import (
	"context"
	"errors"
	"slices"
	"strings"

	"salvage/internal/agent"
	"salvage/internal/logs"
	"salvage/internal/publish"
	"salvage/internal/work"
)

// newAgent checks the options that choose the agent.
func (s Setting) newAgent() (*agent.Agent, error) {
	o := s.Options
	if !slices.Contains(agent.Names(), o.Agent) {
		return nil, Refuse("%s: %q is not an agent that Salvage knows; use one of %s", o.Spell("agent"), o.Agent, strings.Join(agent.Names(), ", "))
	}
	a, err := agent.New(agent.Config{Name: o.Agent, Command: o.Command, Args: o.AgentArgs, Version: o.AgentVersion, Ignore: o.IgnoreOutput})
	return a, refusal(err)
}

// checkAgent refuses a task for which the agent has no key, or whose budget it cannot keep.
func (s *Session) checkAgent(task work.Task) (err error) {
	if s.agent == nil {
		if s.agent, err = s.newAgent(); err != nil {
			return err
		}
	}
	environ := s.untrustedEnviron()
	if s.separatesUser() { // a login in Salvage's own home is not the agent's
		environ = slices.DeleteFunc(environ, func(pair string) bool { return strings.HasPrefix(pair, "HOME=") })
	}
	return refusal(s.agent.Check(environ, task.Limits))
}

// checkLimits refuses options that make no sense together, and advises on those that make little.
func (s Setting) checkLimits() error {
	var refusals []error
	for _, problem := range s.Options.Contradictions() {
		if problem.Fatal {
			refusals = append(refusals, Refuse("%s %s", problem.What, problem.Remedy))
		} else {
			s.Console.Warn("%s %s", problem.What, problem.Remedy)
		}
	}
	return errors.Join(refusals...)
}

// checkPush refuses a token that may not push. Any other failure may have passed by the time there is work to push,
// and the bundle is there if it has not.
func (s *Session) checkPush(ctx context.Context, commit string) error {
	if s.Forge == nil {
		return nil
	}
	err := s.Vault.CanPush(ctx, commit, work.RefPrefix+"check/push")
	if err == nil || !strings.Contains(err.Error(), "403") {
		return nil
	}
	return Refuse("the token may not push to %s: %s. %s", s.Site.RepoURL, logs.Brief(s.Secrets, err.Error(), 300), publish.PushRemedy(err))
}

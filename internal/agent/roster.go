package agent

import (
	"context"
	"slices"
	"strings"
	"time"

	"salvage/internal/machine/proc"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// Roster is the agents that may work on a task, in order of preference. Tasks share their agents, and so what one
// learns of a limit holds for all.
type Roster []*Agent

// unserved is a usage limit, or a fault of the account's, that an agent has met.
type unserved struct {
	work.ProviderFault
	detail string
}

// Run runs the first agent that its provider serves. If that one meets a limit or a fault of its account, the run names
// the next, or else the time at which any will be served again.
func (r Roster) Run(ctx context.Context, job Job) (work.AgentRun, error) {
	a := r.choose(job.Resume)
	if a == nil {
		if limit := r.soonest(); limit != nil {
			return work.AgentRun{Ending: work.ProviderError, Detail: limit.detail, Fault: &limit.ProviderFault}, nil
		}
		a = r[0] // nothing says when to try again
	}
	if len(r) > 1 && !a.had(job.Resume) {
		job.Resume = ""
	}
	job.HasStandIn = slices.ContainsFunc(r, func(other *Agent) bool { return other != a && other.isServed() })
	run, err := a.Run(ctx, job)
	if len(r) > 1 {
		run.By = a.String()
	}
	if limited := a.noteLimit(run); !limited {
		return run, err
	}
	if next := r.choose(""); next != nil {
		run.HandsOverTo = next.String()
	} else if limit := r.soonest(); limit != nil {
		run.Fault = &limit.ProviderFault
	}
	return run, err
}

// choose returns an agent that is served, or nil. One that can go on in its own conversation comes first.
func (r Roster) choose(conversation string) *Agent {
	served := slices.DeleteFunc(slices.Clone(r), func(a *Agent) bool { return !a.isServed() })
	if len(served) == 0 {
		return nil
	}
	return served[max(0, slices.IndexFunc(served, func(a *Agent) bool { return a.had(conversation) }))]
}

// soonest returns the limit that resets first, or nil if none is known to.
func (r Roster) soonest() (first *unserved) {
	for _, a := range r {
		limit := a.unserved.Load()
		if limit != nil && !limit.Resets.IsZero() && (first == nil || limit.Resets.Before(first.Resets)) {
			first = limit
		}
	}
	return first
}

func (a *Agent) isServed() bool {
	limit := a.unserved.Load()
	return limit == nil || !limit.Resets.IsZero() && !time.Now().Before(limit.Resets)
}

// noteLimit reports whether a run has met a usage limit, or a fault of the account's.
func (a *Agent) noteLimit(run work.AgentRun) bool {
	if run.Ending != work.ProviderError || run.Fault == nil || run.Fault.Kind == work.Outage {
		return false
	}
	limit := unserved{*run.Fault, run.Detail}
	// A reset that has passed would have two agents hand over to each other for ever.
	if !limit.Passes() || !limit.Resets.After(time.Now()) {
		limit.Resets = time.Time{}
	}
	a.unserved.Store(&limit)
	return true
}

// ownKeys returns the variables that carry the agent's key. An agent for any provider that is given a model such as
// "openai/gpt-5" needs only that provider's.
func (a *Agent) ownKeys() []string {
	provider, _, named := strings.Cut(strings.ToUpper(a.model()), "/")
	keys := slices.DeleteFunc(slices.Clone(a.preset.Keys), func(key string) bool {
		return !strings.HasPrefix(strings.Replace(key, "GEMINI", "GOOGLE", 1), provider)
	})
	if !named || len(keys) == 0 {
		return a.preset.Keys
	}
	return keys
}

// withoutOthersKeys takes the keys of the run's other presets out of a shell, under whatever names they are.
func (a *Agent) withoutOthersKeys(sh proc.Shell, others Roster) proc.Shell {
	own := a.ownKeys()
	if len(own) == 0 { // a command may use any
		return sh
	}
	foreign := redact.New()
	for _, other := range others {
		for _, name := range other.ownKeys() {
			isOwn := slices.ContainsFunc(own, func(key string) bool { return sh.Getenv(key) == sh.Getenv(name) })
			if !isOwn {
				foreign.Add(redact.FromEnv([]string{name + "=" + sh.Getenv(name)})...)
				sh = sh.Without(name)
			}
		}
	}
	sh.Env = slices.DeleteFunc(slices.Clone(sh.Env), foreign.Contains)
	return sh
}

// ArePresets reports whether there are agents, and all of them are read as a known CLI or server.
func (r Roster) ArePresets() bool {
	return len(r) > 0 && !slices.ContainsFunc(r, func(a *Agent) bool { return !a.IsPreset() })
}

// HasCommand reports whether the user's own command line starts any of the agents.
func (r Roster) HasCommand() bool {
	return slices.ContainsFunc(r, func(a *Agent) bool { return !a.launchesItself() })
}

package agent

import (
	"salvage/internal/agent/preset"
	"salvage/internal/work"
)

// charge is what a conversation has been charged, so that a run that resumes it pays only for itself.
type charge struct {
	conversation string
	preset.Totals
	// logged is the total in the agent's usage log when the last run ended.
	logged int64
}

func (a *Agent) chargedTo(conversation string) charge {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.charges[conversation]
}

func (a *Agent) charge(run work.AgentRun, earlier charge, logged int64) {
	if run.Conversation == "" {
		return
	}
	earlier.Tokens += valueOf(run.Usage.Tokens)
	earlier.CostUSD += valueOf(run.Usage.CostUSD)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.charges[run.Conversation] = charge{run.Conversation, earlier.Totals, max(earlier.logged, logged)}
}

// earlier is what was charged before this run, provided that the stream continues the conversation that it was to.
func (a *activity) earlier() charge {
	if a.conversation != a.resumed.conversation {
		return charge{}
	}
	return a.resumed
}

func (a *activity) Earlier() preset.Totals { return a.earlier().Totals }

func valueOf[N int64 | float64](known *N) N {
	if known == nil {
		return 0
	}
	return *known
}

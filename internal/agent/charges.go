package agent

import (
	"cmp"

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

// had reports whether a conversation is one of this agent's.
func (a *Agent) had(conversation string) bool { return a.chargedTo(conversation).conversation != "" }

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

// usage returns what the run has spent, by the agent's own account and the wire's. A cost that the agent does not give
// is estimated. So is one of zero, which is what some agents give for a model whose price they lack.
func (w *watcher) usage(own work.Usage) work.Usage {
	used := w.wire.usage(w.preset, own)
	if tokens := valueOf(used.Tokens); tokens > 0 && valueOf(used.CostUSD) == 0 {
		sample := w.stream.activity.sample
		if len(w.wire.Sample) > 0 {
			sample = w.wire.Sample
		}
		used.CostUSD = sample.Estimate(tokens, cmp.Or(w.stream.activity.model, w.job.model))
	}
	return used
}

func valueOf[N int64 | float64](known *N) N {
	if known == nil {
		return 0
	}
	return *known
}

package agent

import (
	"sync"

	"salvage/internal/agent/preset"
	"salvage/internal/work"
)

// charges remembers what each conversation has been charged, so that a run that resumes one pays only for itself.
type charges struct {
	mu             sync.Mutex
	byConversation map[string]charge
}

type charge struct {
	conversation string
	preset.Totals
	// logged is the total in the agent's usage log when the last run ended.
	logged int64
}

func (c *charges) to(conversation string) charge {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byConversation[conversation]
}

func (c *charges) add(run work.AgentRun, earlier charge, logged int64) {
	if run.Conversation == "" {
		return
	}
	earlier.Tokens += valueOf(run.Usage.Tokens)
	earlier.CostUSD += valueOf(run.Usage.CostUSD)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byConversation == nil {
		c.byConversation = map[string]charge{}
	}
	c.byConversation[run.Conversation] = charge{run.Conversation, earlier.Totals, max(earlier.logged, logged)}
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

package work

import "time"

// AgentRun is how one run of an agent went. Its texts come from the agent, with secrets masked.
type AgentRun struct {
	Ending Ending `json:"ending"`
	// Detail completes the ending in a lower-case clause without a full stop: "no progress for 20m", "exit code 1".
	Detail string `json:"detail,omitempty"`
	// Stall is set when the guard stopped the agent.
	Stall *Stall `json:"stall,omitempty"`
	// FinalMessage is the agent's closing message, or for `command` the end of its output.
	FinalMessage string `json:"said,omitempty"`
	// Conversation lets a later run resume this one. It is empty where the agent cannot.
	Conversation string `json:"conversation,omitempty"`
	// Usage covers this run alone, even if it resumed another.
	Usage Usage `json:"usage"`
}

// Stall is what the guard saw when it stopped an agent.
type Stall struct {
	LastProgress time.Time     `json:"last_progress"`
	Quiet        time.Duration `json:"quiet"`
	// OpenTool is the tool call that was open or, in a loop, the one that kept repeating.
	OpenTool  string `json:"open_tool,omitempty"`
	LastRetry string `json:"last_retry,omitempty"`
	// Processes are the command lines that were still alive.
	Processes []string `json:"processes,omitempty"`
}

// Usage is what agent runs spent. Nil means unknown, which is not zero.
type Usage struct {
	Tokens  *int64   `json:"tokens"`
	CostUSD *float64 `json:"cost_usd"`
}

// Plus adds two usages. A sum is unknown only if both parts are.
func (u Usage) Plus(v Usage) Usage {
	return Usage{Tokens: addKnown(u.Tokens, v.Tokens), CostUSD: addKnown(u.CostUSD, v.CostUSD)}
}

// Reaches reports whether the usage has used up a budget of the limits.
func (u Usage) Reaches(l Limits) bool {
	return l.MaxTokens > 0 && u.Tokens != nil && *u.Tokens >= l.MaxTokens ||
		l.MaxCostUSD > 0 && u.CostUSD != nil && *u.CostUSD >= l.MaxCostUSD
}

func addKnown[N int64 | float64](a, b *N) *N {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	return new(*a + *b)
}

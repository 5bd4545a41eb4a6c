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
	FinalMessage string `json:"final_message,omitempty"`
	// By names the agent, if the task has several. HandsOverTo is the one that can go on after this one's limit.
	By          string `json:"by,omitempty"`
	HandsOverTo string `json:"hands_over_to,omitempty"`
	// Conversation lets a later run resume this one. It is empty where the agent cannot.
	Conversation string `json:"conversation,omitempty"`
	// Usage covers this run alone, even if it resumed another.
	Usage Usage `json:"usage"`
	// CostPartial is true if the wire showed tokens that the agent's own cost does not cover.
	CostPartial bool `json:"cost_partial,omitempty"`
	// Fault is set when Ending is ProviderError, when it is Failed for a ConversationFault, and when the agent
	// Stalled while it retried.
	Fault *ProviderFault `json:"fault,omitempty"`
	// Waited is the time that the run spent in the CLI's own failed retries and waiting. It counts toward max_wait.
	Waited time.Duration `json:"waited,omitempty"`
	// Capped is true if the CLI's own turn or cost cap ended the run, which is then Failed and is never resumed.
	Capped bool `json:"capped,omitempty"`
	// Declared comes from the closing message, and Question is the reason given with DeclaredBlocked.
	Declared Declaration `json:"declared,omitempty"`
	Question string      `json:"question,omitempty"`
	// Worked is true if the model is known to have answered at least once.
	Worked bool `json:"worked,omitempty"`
	// NoToolCall is true if the agent's stream would have shown a call, and showed none.
	NoToolCall bool `json:"no_tool_call,omitempty"`
	// PromptUnread is true if a preset's own `command` is known to have read the prompt neither from stdin nor from
	// its file.
	PromptUnread bool `json:"prompt_unread,omitempty"`
}

// Declaration is an agent's own word on its task. It is empty if the agent gave none.
type Declaration string

// What an agent can declare.
const (
	DeclaredDone    Declaration = "done"
	DeclaredBlocked Declaration = "blocked"
)

// ProviderFault is why the model's provider would not serve an agent.
type ProviderFault struct {
	Kind FaultKind `json:"kind"`
	// Resets is when the provider said that it would serve again. It is zero if unknown.
	Resets time.Time `json:"resets,omitzero"`
}

// FaultKind says whether and how a fault can be waited out.
type FaultKind string

// The kinds of fault.
const (
	// Outage passes by itself: a 5xx, overload, a dropped connection or a plain 429.
	Outage FaultKind = "outage"
	// UsageLimit lasts until it resets.
	UsageLimit FaultKind = "usage-limit"
	// FatalFault needs a person: a bad key, or no credit.
	FatalFault FaultKind = "fatal"
	// ConversationFault is about what was sent or said: a request that is too large or invalid, a refusal, a filter. The
	// provider would serve another conversation.
	ConversationFault FaultKind = "conversation"
)

// Passes reports whether waiting can mend the fault.
func (f ProviderFault) Passes() bool { return f.Kind == Outage || f.Kind == UsageLimit }

// Rejected reports whether the provider turned the run's conversation down.
func (r AgentRun) Rejected() bool { return r.Fault != nil && r.Fault.Kind == ConversationFault }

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

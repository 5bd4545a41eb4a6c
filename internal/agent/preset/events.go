package preset

import (
	"time"

	"salvage/internal/agent/price"
	"salvage/internal/agent/provider"
	"salvage/internal/work"
)

// Parser reads the stream of one run.
type Parser interface {
	// Parse reports the meaning of one line of JSON, and whether it knew the event.
	Parse(line []byte, to Events) (known bool)
}

// Events are what all agents' streams have in common. For a heartbeat a parser calls nothing.
type Events interface {
	// Begin names the conversation. NextTurn takes back a final event.
	Begin(conversation string)
	NextTurn()
	// Working says that the model or a tool did something.
	Working()
	// Say gives a whole message, and SayPart a piece of one. A piece that may be a retry's echo is no progress.
	Say(text string)
	SayPart(text string, echo bool)
	StartTool(Call)
	// ReviseTool says more of a call that is open.
	ReviseTool(Call)
	EndTool(id, result string, failed bool)
	SetBackground(tasks []Call)
	// Warn and Retry give notices, which are no progress. Pause is how long the agent says it will wait, if it does.
	Warn(notice string)
	Retry(report provider.Report, pause time.Duration)
	// Spend and Pay give this run's totals so far. Some agents report sums that include Earlier.
	Spend(tokens int64)
	Pay(usd float64)
	Earlier() Totals
	// Sample says how some of those tokens are made up, so that the total can be priced. The model may be "".
	Sample(model string, t price.Tokens)
	// Finish gives the final event. So does Cap for the agent's own turn or cost cap, and Fail for an error.
	Finish(ending work.Ending, detail string)
	Cap(ending work.Ending, detail string)
	Fail(provider.Report)
}

// Call is a tool call or a background task.
type Call struct {
	ID, Tool, Input string
	// Delegates marks a call that runs another agent, whose own calls do not poll it.
	Delegates bool
	// Opaque marks a call of which too little is known to say that it repeats another.
	Opaque bool
	Began  time.Time
}

// Totals are what a conversation's earlier runs were charged.
type Totals struct {
	Tokens  int64
	CostUSD float64
}

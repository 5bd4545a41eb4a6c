package preset

import (
	"cmp"
	"encoding/json"
	"hash/maphash"
	"strings"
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

// inputOf gives a tool's input as text. For a shell that is the command alone: the model's description of it varies
// between calls that are the same. Other inputs are whole, with the member that says most in front.
func inputOf(raw json.RawMessage) string {
	var input struct {
		Command, Pattern, URL, Description string
		Path                               string `json:"file_path"`
		CamelPath                          string `json:"filePath"`
	}
	if Decode(raw, &input); input.Command != "" {
		return input.Command
	}
	gist := cmp.Or(input.Path, input.CamelPath, input.Pattern, input.URL, input.Description)
	return strings.TrimSpace(gist + " " + string(raw))
}

// textOf gives a result as text, whether it is a string, a list of text blocks or anything else.
func textOf(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text
	}
	var blocks [16]struct{ Text string }
	Decode(raw, &blocks)
	for _, block := range blocks {
		text += block.Text
	}
	return cmp.Or(text, string(raw))
}

// Echoes remembers the pieces of a response, to tell when a retry only prints them again.
type Echoes map[uint64]bool

var echoSeed = maphash.MakeSeed()

// Repeats records a piece and reports whether it was seen before.
func (e Echoes) Repeats(piece string) bool {
	const most = 1 << 14
	digest := maphash.String(echoSeed, piece)
	seen := e[digest]
	if len(e) < most {
		e[digest] = true
	}
	return seen
}

// Tokens adds counts from an untrusted stream, each held to a range in which no sum of them overflows.
func Tokens(counts ...int64) (sum int64) {
	for _, n := range counts {
		sum += min(max(n, 0), 1<<40)
	}
	return sum
}

// tally adds up the tokens of messages that are each reported several times, with counts that grow.
type tally struct {
	total  int64
	recent []tallied
	// kinds says how the total is made up. A message that came twice counts twice.
	kinds price.Tokens
}

type tallied struct {
	id            string
	input, output int64
}

func (t *tally) add(id string, input, output int64) {
	const remembered = 256
	i := len(t.recent) - 1
	for i >= 0 && (id == "" || t.recent[i].id != id) {
		i--
	}
	if i < 0 {
		t.recent = append(t.recent[max(0, len(t.recent)-remembered+1):], tallied{id: id})
		i = len(t.recent) - 1
	}
	m := &t.recent[i]
	t.total += max(0, input-m.input) + max(0, output-m.output)
	m.input, m.output = max(m.input, input), max(m.output, output)
}

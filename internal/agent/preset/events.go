package agent

import (
	"cmp"
	"encoding/json"
	"hash/maphash"
	"regexp"
	"strings"

	"salvage/internal/work"
)

var (
	conversationID = regexp.MustCompile(`^[0-9A-Za-z][\w-]{0,127}$`)

	// idleEvent matches the names of events that a timer sends, and idleText such notices in plain text.
	idleEvent = regexp.MustCompile(`(?i)(^|[^a-z])(ping|heartbeat|keep.?alive|retry(ing)?|reconnect(ing)?|rate.?limit|status)($|[^a-z])`)
	idleText  = regexp.MustCompile(`(?i)\b(ping|heartbeat|keep.?alive|retrying|reconnecting)\b`)

	keyRefused = regexp.MustCompile(`(?i)\bstatus:? 401\b|\b401 unauthorized|invalid.api.key|incorrect api key|api key not valid`)
	// contextFull is the one refusal by a provider that is about this conversation, and not about every task to come.
	contextFull     = regexp.MustCompile(`(?i)prompt is too long|context.?(window|length|overflow)|exceeds the maximum number of tokens`)
	providerTrouble = regexp.MustCompile(`(?i)api.?(error|key)|status:? \d{3}|_error\b|auth|quota|billing|credits?\b|(rate|usage|retry).limit` +
		`|high demand|overloaded|capacity|stream disconnected|connection|network|fetch failed|environment variable|refresh token`)
)

// failure gives the ending for an agent's closing error. fromProvider is true if the event itself blames the provider.
func failure(message string, fromProvider bool) (work.Ending, string) {
	if (fromProvider || providerTrouble.MatchString(message)) && !contextFull.MatchString(message) {
		return work.ProviderError, "the provider failed: " + cmp.Or(message, "no reason given")
	}
	return work.Failed, "it reported an error: " + cmp.Or(message, "no reason given")
}

// tokens adds counts from an untrusted stream, each held to a range in which no sum of them overflows.
func tokens(counts ...int64) (sum int64) {
	for _, n := range counts {
		sum += min(max(n, 0), 1<<40)
	}
	return sum
}

// inputOf gives a tool's input as text. For a shell that is the command alone: the model's description of it varies
// between calls that are the same. Other inputs are whole, with the member that says most in front.
func inputOf(raw json.RawMessage) string {
	var input struct {
		Command, Pattern, URL, Description string
		Path                               string `json:"file_path"`
		CamelPath                          string `json:"filePath"`
	}
	if decode(raw, &input); input.Command != "" {
		return input.Command
	}
	return strings.TrimSpace(cmp.Or(input.Path, input.CamelPath, input.Pattern, input.URL, input.Description) + " " + string(raw))
}

// textOf gives a result as text, whether it is a string, a list of text blocks or anything else.
func textOf(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text
	}
	var blocks [16]struct{ Text string }
	decode(raw, &blocks)
	for _, block := range blocks {
		text += block.Text
	}
	return cmp.Or(text, string(raw))
}

// echoes remembers the pieces of a response, to tell when a retry only prints them again.
type echoes map[uint64]bool

var echoSeed = maphash.MakeSeed()

// repeats records a piece and reports whether it was seen before.
func (e echoes) repeats(piece string) bool {
	const most = 1 << 14
	digest := maphash.String(echoSeed, piece)
	seen := e[digest]
	if len(e) < most {
		e[digest] = true
	}
	return seen
}

// tally adds up the tokens of messages that are each reported several times, with counts that grow.
type tally struct {
	total  int64
	recent []tallied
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

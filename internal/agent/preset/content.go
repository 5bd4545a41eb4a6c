package preset

import (
	"cmp"
	"encoding/json"
	"hash/maphash"
	"strings"
)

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

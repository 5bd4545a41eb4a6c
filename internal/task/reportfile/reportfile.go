// Package reportfile reads the JSON that a step writes to SALVAGE_REPORT_FILE: a judge's opinion, or the replies to a
// round of feedback. A model wrote it, so it may come in a code fence or after some words.
package reportfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Longest is the most bytes that are read of a report.
const Longest = 64_000

// Number is one that a model may also write as "12" or "12-15". Anything else is 0.
type Number int

// UnmarshalJSON never fails.
func (n *Number) UnmarshalJSON(text []byte) error {
	_, _ = fmt.Sscanf(strings.Trim(string(text), `"`), "%d", n)
	*n = max(0, *n)
	return nil
}

var (
	// objectStart finds the first brace of a line that opens an object.
	objectStart = regexp.MustCompile(`(?m)^[^{\n]*(\{)\s*(?:"|\z)`)
	errNoObject = errors.New("it does not end with a JSON object")
)

// Parse reads the JSON object with which a text ends, in a code fence or not. One that more words follow may only be
// quoted from the work. If a field has the wrong type, Parse returns the others together with the error.
func Parse[T any](text string) (none T, problem error) {
	const mostTries = 200
	text, problem = strings.TrimRight(text, "`~ \t\r\n"), errNoObject
	starts := objectStart.FindAllStringSubmatchIndex(text, -1)
	for _, at := range starts[:min(len(starts), mostTries)] {
		var report T
		err := json.Unmarshal([]byte(text[at[2]:]), &report)
		switch wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err); {
		case err == nil:
			return report, nil
		case isWrongType:
			return report, fmt.Errorf("its %q is a %s", strings.ToLower(wrong.Field), wrong.Value)
		case errors.Is(problem, errNoObject):
			problem = fmt.Errorf("it is not valid JSON (%w)", err)
		}
	}
	return none, problem
}

// Replies returns the replies in a report by the numbers of their points. One that is no such JSON has none.
func Replies(text string) map[int]string {
	report, _ := Parse[struct {
		Replies []struct {
			Point Number
			Text  string
		}
	}](text)
	replies := map[int]string{}
	for _, reply := range report.Replies {
		if text := strings.TrimSpace(reply.Text); text != "" {
			replies[int(reply.Point)] = text
		}
	}
	return replies
}

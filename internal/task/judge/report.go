// Package judge turns what a judging agent wrote into a judgement. Nothing in a report is trusted: what cannot be read
// is no pass, a requirement that it passes over is not met, and the tests that it names are looked up in the results.
package judge

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// LongestReport is the most bytes that are read of a report.
const LongestReport = 64_000

// report is the JSON that a judge writes.
type report struct {
	Title, Summary string
	// Requirements is nil if the key is missing.
	Requirements []answer
	Findings     []struct {
		Path, Text string
		Line       number
		Blocking   bool
	}
}

// answer is what a report says of one requirement.
type answer struct {
	Number           number
	Text, Test, Note string
	Met              bool
}

// number is one that a model may also write as "12" or "12-15". Anything else is 0.
type number int

func (n *number) UnmarshalJSON(text []byte) error {
	_, _ = fmt.Sscanf(strings.Trim(string(text), `"`), "%d", n)
	*n = max(0, *n)
	return nil
}

var (
	// objectStart finds the first brace of a line that opens an object.
	objectStart = regexp.MustCompile(`(?m)^[^{\n]*(\{)\s*(?:"|\z)`)
	errNoObject = errors.New("it does not end with a JSON object")
)

// parse reads the JSON object with which a text ends, in a code fence or not. One that more words follow may only be
// quoted from the work.
func parse(text string) (report, error) {
	const mostTries = 200
	text = strings.TrimRight(text, "`~ \t\r\n")
	problem := errNoObject
	starts := objectStart.FindAllStringSubmatchIndex(text, -1)
	for _, at := range starts[:min(len(starts), mostTries)] {
		var r report
		err := json.Unmarshal([]byte(text[at[2]:]), &r)
		switch wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err); {
		case err == nil:
			return r, nil
		case isWrongType:
			return report{}, fmt.Errorf("its %q is a %s", strings.ToLower(wrong.Field), wrong.Value)
		case errors.Is(problem, errNoObject):
			problem = fmt.Errorf("it is not valid JSON (%w)", err)
		}
	}
	return report{}, problem
}

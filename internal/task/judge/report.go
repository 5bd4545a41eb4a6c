// Package judge turns what a judging agent wrote into a judgement. Nothing in a report is trusted: what cannot be read
// is no pass, a requirement that it passes over is not met, and the tests that it names are looked up in the results.
package judge

import "salvage/internal/task/reportfile"

// report is the JSON that a judge writes.
type report struct {
	Title, Summary string
	// Requirements is nil if the key is missing.
	Requirements []answer
	Findings     []struct {
		Path, Text string
		Line       reportfile.Number
		Blocking   bool
	}
}

// answer is what a report says of one requirement.
type answer struct {
	Number           reportfile.Number
	Text, Test, Note string
	Met              bool
}

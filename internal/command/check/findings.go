package check

import (
	"fmt"
	"slices"
	"strings"

	"salvage/internal/config"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Level is how much a finding matters.
type Level string

// The levels. Only a fault makes the check fail.
const (
	Fine   Level = "ok"
	Advice Level = "note"
	Fault  Level = "fail"
)

// Finding is one result of a check. The text of a fault includes its remedy.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
}

// Findings is the result of a check.
type Findings []Finding

// Code is the exit code.
func (f Findings) Code() int {
	if slices.ContainsFunc(f, func(finding Finding) bool { return finding.Level == Fault }) {
		return work.ExitRefused
	}
	return work.ExitOK
}

// String gives a line for each finding.
func (f Findings) String() string {
	var text strings.Builder
	for _, finding := range f {
		indented := strings.ReplaceAll(finding.Text, "\n", "\n      ")
		fmt.Fprintf(&text, "%-4s  %s: %s\n", finding.Level, finding.Subject, indented)
	}
	return text.String()
}

func (f *Findings) note(level Level, subject, format string, args ...any) {
	if finding := (Finding{level, subject, fmt.Sprintf(format, args...)}); !slices.Contains(*f, finding) {
		*f = append(*f, finding)
	}
}

// origins notes where each value came from.
func (f *Findings) origins(lead string, o config.Options, origins []config.Origin) {
	for _, origin := range origins {
		value, from := "set", origin.Place
		if origin.Value != "" {
			value = "`" + origin.Value + "`"
		}
		if from == "" {
			from = o.GivenBy()
		}
		if origin.Beats != "" {
			from += ", which beats " + origin.Beats
		}
		f.note(Fine, "options", "%s%s is %s, from %s", lead, origin.Name, value, from)
	}
}

// fail notes a fault, if there is one.
func (f *Findings) fail(subject string, err error) {
	if err != nil {
		f.note(Fault, subject, "%s", fault.Explain(err))
	}
}

// fineIfNothingAbout notes that all is fine with a subject, unless it has a finding already.
func (f *Findings) fineIfNothingAbout(subject, text string) {
	if !slices.ContainsFunc(*f, func(finding Finding) bool { return finding.Subject == subject }) {
		f.note(Fine, subject, "%s", text)
	}
}

// result notes a fault or, if there is none, that all is fine.
func (f *Findings) result(subject string, err error, format string, args ...any) bool {
	if f.fail(subject, err); err == nil {
		f.note(Fine, subject, format, args...)
	}
	return err == nil
}

package runner

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

const (
	// summaryLimit is the size above which the runner drops a step's whole summary.
	summaryLimit = 1 << 20
	summaryCut   = "\n\n_The summary is cut here: GitHub shows at most 1 MiB._\n"
)

var outputName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// SetOutputs appends the step's outputs. A value may hold any text: its delimiter is random, so it cannot end
// itself and set another output. Off a runner it does nothing.
func (c Context) SetOutputs(outputs map[string]string) error {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if !outputName.MatchString(name) {
			return fmt.Errorf("%q cannot be the name of an output", name)
		}
		fmt.Fprintf(&text, "%s<<%s\n%s\n%[2]s\n", name, "salvage_"+rand.Text(), outputs[name])
	}
	if err := appendTo(c.OutputFile, text.String()); err != nil {
		return fmt.Errorf("write the step's outputs: %w", err)
	}
	return nil
}

// AppendSummary adds Markdown to the step's summary. What would not fit is cut, and the summary says so.
// Off a runner it does nothing.
func (c Context) AppendSummary(markdown string) error {
	room := summaryLimit
	if info, err := os.Stat(c.SummaryFile); err == nil {
		room -= int(info.Size())
	}
	if err := appendTo(c.SummaryFile, fit(strings.TrimRight(markdown, "\n")+"\n", room)); err != nil {
		return fmt.Errorf("write the step's summary: %w", err)
	}
	return nil
}

// fit cuts after a whole line, since half a line may have lost the markup that kept its text inert.
func fit(text string, room int) string {
	if len(text) <= room {
		return text
	}
	if room < len(summaryCut) {
		return ""
	}
	text = text[:room-len(summaryCut)]
	return text[:max(0, strings.LastIndexByte(text, '\n'))] + summaryCut
}

func appendTo(path, text string) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

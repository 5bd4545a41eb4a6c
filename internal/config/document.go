package config

import (
	"bytes"
	"errors"
	"regexp"
	"salvage/internal/task/checklist"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxTaskSize is the size in bytes above which a task file is refused. Agents take little more on stdin.
const MaxTaskSize = 1 << 20

// document is a task file cut in two.
type document struct {
	matter string
	// offset is the number of lines in the file before the front matter's first.
	offset int
	body   string
}

var (
	opening = regexp.MustCompile(`\A\s*-{3,}[ \t]*(\n|\z)`)
	closing = regexp.MustCompile(`(?m)^(-{3,}|\.\.\.)[ \t]*$`)
)

var (
	errFileTooLarge = errors.New("the file is over the limit of 1 MiB; move bulky material to files that the task names")
	errNeverClosed  = errors.New("the front matter that opens here is never closed; add a line of --- after its last key")
	errClosedEarly  = errors.New("the front matter is empty, and its keys come after it; remove the second line of ---")
)

func decode(raw []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), raw)
	if err != nil {
		return "", errors.New("the file is not UTF-8 text; save it as UTF-8")
	}
	if bytes.IndexByte(decoded, 0) >= 0 {
		return "", errors.New("the file holds a NUL byte; remove it, or save the file as UTF-8")
	}
	return newlines.Replace(string(decoded)), nil
}

func splitDocument(raw []byte) (document, error) {
	if len(raw) > MaxTaskSize {
		return document{}, errFileTooLarge
	}
	text, err := decode(raw)
	if err != nil {
		return document{}, err
	}
	open := opening.FindString(text)
	if open == "" {
		return document{body: trimBody(text)}, nil
	}
	rest, offset := text[len(open):], strings.Count(strings.TrimSuffix(open, "\n"), "\n")+1
	end := closing.FindStringIndex(rest)
	switch {
	case end == nil:
		return document{}, lineError{offset, errNeverClosed}
	case blank(rest[:end[0]]) && startsWithKey(rest[end[1]:]):
		return document{}, lineError{offset, errClosedEarly}
	}
	return document{matter: rest[:end[0]], offset: offset, body: trimBody(rest[end[1]:])}, nil
}

func startsWithKey(text string) bool {
	word, _, colon := strings.Cut(text, ":")
	return colon && findTaskKey(word).name != ""
}

var leadingBlankLines = regexp.MustCompile(`\A\s*\n`)

// trimBody keeps the first line's indentation, which means something in Markdown.
func trimBody(text string) string {
	if blank(text) {
		return ""
	}
	return strings.TrimRight(leadingBlankLines.ReplaceAllString(text, ""), " \t\n")
}

// Status returns the status that a task file gives itself, as package checklist spells it, or "". It is for a file that
// an agent has edited, so wrong values of other keys do not matter.
func Status(text []byte) string {
	doc, _ := splitDocument(text)
	return doc.status()
}

// status returns the last one in the front matter, or else the one in the text.
func (d document) status() string {
	entries, _ := d.entries() // front matter that cannot be read declares nothing
	for _, e := range slices.Backward(entries) {
		if value, _ := scalar(e.value); sameWord(e.key, "status") && value != "" {
			return checklist.StatusOf(untouched(value))
		}
	}
	status, _ := checklist.CutStatus(d.body)
	return status
}

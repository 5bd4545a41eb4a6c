package preset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"regexp"
	"slices"
)

const (
	// longestString is how much of a JSON string's beginning is kept, and longestEnd of its end, where a closing
	// message has its declaration. Once a line is half full, only shortString is kept.
	longestString = 16 << 10
	longestEnd    = 4 << 10
	shortString   = 256
	longestEvent  = 1 << 20
	// shortList is how many elements of a list are kept once a line is half full.
	shortList = 16
)

// JSONLines splits a stream into events in bounded memory. An event is huge because of the file or the output that
// it quotes, so long strings and lists are shortened as they pass and the rest of the event can still be read.
type JSONLines struct {
	// Event gets each line that begins with a brace, or nil for one that is too long even when shortened.
	Event func(line []byte)
	// Other gets all other lines, as they come.
	Other io.Writer
	// MidLine lets an event begin after other text, such as the dots that a program prints with no newline.
	MidLine bool

	at   lineState
	line []byte
	// room is what may still be kept of this string, and escape how many bytes of an escape are to come.
	room, escape int
	// sum is a checksum of what was cut from this string. It is kept, so that different results stay different.
	sum uint32
	cut bool
	// end is the last of what was cut, and dropped is true if that is not all of it.
	end     []byte
	dropped bool
	// nest counts the elements of each list that is open, and has 0 for each object.
	nest []int
	// skipping is the depth in the part of a list that is left out, and kept the line's length before that.
	skipping, kept int
}

type lineState int

const (
	lineStart lineState = iota
	inOther
	inEvent
	inString
	overflowed
)

func (j *JSONLines) Write(p []byte) (int, error) {
	// Other lines are passed on in runs, p[from:to], which makes a flood of them cheap.
	from, to := 0, 0
	for line := range bytes.Lines(p) {
		if j.at == lineStart {
			j.at = inOther
			if bytes.HasPrefix(bytes.TrimLeft(line, " \t\r"), []byte("{")) {
				j.at = inEvent
			}
		}
		if start := j.eventWithin(line); start >= 0 {
			to, line, j.at = to+start, line[start:], inEvent
		}
		text, ended := bytes.CutSuffix(line, []byte("\n"))
		if j.at != inOther {
			j.passOn(p[from:to])
			from = to + len(line)
		}
		to += len(line)
		for len(text) > 0 && (j.at == inEvent || j.at == inString) {
			text = j.take(text)
		}
		if ended {
			j.End()
		}
	}
	j.passOn(p[from:to])
	return len(p), nil
}

// eventWithin returns where an event begins in a line of other text, or -1. What follows a label is a log's copy of
// one.
func (j *JSONLines) eventWithin(line []byte) int {
	if !j.MidLine || j.at != inOther {
		return -1
	}
	start := bytes.IndexByte(line, '{')
	if start < 0 || logLabel.Match(line[:start]) {
		return -1
	}
	return start
}

var logLabel = regexp.MustCompile(`\w:\s*$|[<>-]\s+$`)

func (j *JSONLines) passOn(text []byte) {
	if len(text) > 0 {
		_, _ = j.Other.Write(text)
	}
}

// take consumes up to the next quote that begins or ends a string.
func (j *JSONLines) take(text []byte) (rest []byte) {
	if j.at == inString {
		rest = j.takeString(text)
	} else if quote := bytes.IndexByte(text, '"'); quote < 0 {
		j.takeStructure(text)
	} else {
		j.takeStructure(text[:quote+1])
		rest = text[quote+1:]
		j.at, j.room, j.escape, j.sum, j.cut = inString, longestString, 0, 0, false
		j.end, j.dropped = j.end[:0], false
		if len(j.line) > longestEvent/2 {
			j.room = shortString
		}
	}
	if j.skipping > 0 {
		j.line = j.line[:j.kept]
	}
	if len(j.line) > longestEvent {
		j.at = overflowed
	}
	return rest
}

// takeStructure consumes what stands between strings.
func (j *JSONLines) takeStructure(text []byte) {
	for _, c := range text {
		opens, closes, last := c == '[' || c == '{', c == ']' || c == '}', len(j.nest)-1
		switch {
		case j.skipping > 0 && opens:
			j.skipping++
		case j.skipping > 1 && closes:
			j.skipping--
		case closes:
			j.nest, j.skipping = j.nest[:max(0, last)], 0
		case j.skipping > 0:
		case c == '[':
			j.nest = append(j.nest, 1)
		case c == '{':
			j.nest = append(j.nest, 0)
		case c != ',' || last < 0 || j.nest[last] == 0:
		case j.nest[last] >= shortList && len(j.line) > longestEvent/2:
			j.skipping, j.kept = 1, len(j.line)
		default:
			j.nest[last]++
		}
		if j.skipping == 0 {
			j.line = append(j.line, c)
		}
	}
}

func (j *JSONLines) takeString(text []byte) (rest []byte) {
	const afterBackslash = -1
	kept, end := 0, 0
	for ; end < len(text) && (text[end] != '"' || j.escape == afterBackslash); end++ {
		// A string is never cut inside an escape.
		j.cut = j.cut || end >= j.room && j.escape == 0
		if !j.cut {
			kept++
		}
		switch c := text[end]; {
		case j.escape == afterBackslash && c == 'u':
			j.escape = len("0000")
		case j.escape == afterBackslash:
			j.escape = 0
		case j.escape > 0:
			j.escape--
		case c == '\\':
			j.escape = afterBackslash
		}
	}
	j.line, j.room = append(j.line, text[:kept]...), j.room-kept
	j.sum = crc32.Update(j.sum, crc32.IEEETable, text[kept:end])
	j.keepEnd(text[kept:end])
	if end == len(text) {
		return nil
	}
	j.appendEnd()
	j.line, j.at = append(j.line, '"'), inEvent
	return text[end+1:]
}

func (j *JSONLines) keepEnd(cut []byte) {
	room := longestEnd
	if len(j.line) > longestEvent/2 {
		room = 0
	}
	j.dropped = j.dropped || len(j.end)+len(cut) > room
	j.end = append(j.end, cut[max(0, len(cut)-room):]...)
	j.end = slices.Delete(j.end, 0, max(0, len(j.end)-room))
}

func (j *JSONLines) appendEnd() {
	const longestEscape = len(`\u0000`)
	from := 0
	if j.dropped {
		j.line = fmt.Appendf(j.line, " [cut %08x] ", j.sum)
		// The end must not begin inside an escape.
		from = min(longestEscape, len(j.end))
		for from < len(j.end) && bytes.IndexByte(j.end[from-longestEscape:from], '\\') >= 0 {
			from++
		}
	}
	j.line = append(j.line, j.end[from:]...)
}

// End ends the line. Call it at the end of the stream too, whose last line may lack its newline.
func (j *JSONLines) End() {
	switch j.at {
	case inEvent, inString:
		j.Event(j.line)
	case overflowed:
		j.Event(nil)
	}
	j.at, j.line, j.nest, j.skipping = lineStart, j.line[:0], j.nest[:0], 0
}

// Decode reads an event. A member of an unexpected type is passed over, since formats drift.
func Decode(line []byte, event any) bool {
	err := json.Unmarshal(line, event)
	var mismatch *json.UnmarshalTypeError
	return err == nil || errors.As(err, &mismatch)
}

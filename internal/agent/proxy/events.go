package proxy

import "bytes"

// events splits a stream of server-sent events, in pieces of any size. Comments are dropped.
type events struct {
	each func(name string, data []byte)
	// partial is a line that has not ended yet. The name and the data are those of the event so far.
	partial, data []byte
	name, last    string
}

func (e *events) write(p []byte) {
	for line := range bytes.Lines(p) {
		ended := line[len(line)-1] == '\n'
		if len(e.partial) > 0 || !ended {
			e.partial = appendBounded(e.partial, line)
			line = e.partial
		}
		if ended {
			e.line(bytes.TrimRight(line, "\r\n"))
			e.partial = e.partial[:0]
		}
	}
}

func (e *events) line(line []byte) {
	switch field, value, _ := bytes.Cut(line, []byte(":")); {
	case len(line) == 0:
		if len(e.data) > 0 {
			e.each(e.name, e.data)
		}
		e.name, e.data = "", e.data[:0]
	case string(field) == "data":
		e.data = appendBounded(e.data, value)
	case string(field) == "event":
		// Names repeat, so this spares a string for each event.
		if name := bytes.TrimSpace(value); string(name) != e.last {
			e.last = string(name)
		}
		e.name = e.last
	}
}

// end gives the last event, if the stream ended without its blank line.
func (e *events) end() { e.write([]byte("\n\n")) }

func appendBounded(to, more []byte) []byte {
	return append(to, more[:min(len(more), longestEvent-len(to))]...)
}

package proxy

import (
	"bytes"

	"salvage/internal/text/lines"
)

// events returns a writer that splits a stream of server-sent events. Comments are dropped.
func events(each func(name string, data []byte)) *lines.Splitter {
	var name string
	var data []byte
	return &lines.Splitter{Longest: longestEvent, Each: func(line lines.Piece) {
		switch field, value, _ := bytes.Cut(line.Text, []byte(":")); {
		case !line.IsLine:
		case len(line.Text) == 0 && len(data) > 0:
			each(name, data)
			name, data = "", data[:0]
		case len(line.Text) == 0:
			name = ""
		case string(field) == "data":
			data = appendBounded(data, value)
		case string(field) == "event":
			name = string(bytes.TrimSpace(value))
		}
	}}
}

func appendBounded(to, more []byte) []byte {
	return append(to, more[:min(len(more), longestEvent-len(to))]...)
}

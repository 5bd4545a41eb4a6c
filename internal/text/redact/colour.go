package redact

import "bytes"

// longestColours bounds the colour codes between two characters of a secret, and so what a writer holds back.
const longestColours = 128

// escapes begin a colour code, in a terminal's text and in a JSON string.
var escapes = [...]string{"\x1b[", `\u001b[`}

// findColoured finds the first secret that starts in text[from:until] and has a colour code in its head, which hides it
// from the probes. Such a secret starts a few bytes before the code, or before a code that the text's end cuts off.
func (x *index) findColoured(text []byte, from, until int, more bool) (start, end int, found bool) {
	head := x.stride + gram - 1
	reach := head + len(escapes[1])
	limit := min(len(text), until+reach)
	for at := from; ; at++ {
		next := bytes.IndexByte(text[at:limit], '[')
		if next < 0 {
			break
		}
		at += next
		code := escapeBefore(text[:at+1])
		if start, end, found := x.tryEach(text, max(from, code-head), min(code, until), more); found {
			return start, end, true
		}
		from = max(from, code)
	}
	if !more {
		return 0, 0, false
	}
	return x.tryEach(text, max(from, len(text)-reach), until, more)
}

// escapeBefore gives the start of the escape with which the text ends, or 0.
func escapeBefore(text []byte) int {
	for _, escape := range escapes {
		if at := len(text) - len(escape); at >= 0 && string(text[at:]) == escape {
			return at
		}
	}
	return 0
}

// colourAt measures the code that the text starts with, or as much of one as the text has: an escape, numbers, and `m`
// or the `K` that grep and gcc put after each colour.
func colourAt(text []byte) int {
	if text[0] != escapes[0][0] && text[0] != escapes[1][0] {
		return 0
	}
	for _, escape := range escapes {
		width := min(len(escape), len(text))
		if string(text[:width]) != escape[:width] {
			continue
		}
		for width < len(text) && '0' <= text[width] && text[width] <= ';' {
			width++
		}
		switch {
		case width == len(text):
			return width
		case text[width] == 'm' || text[width] == 'K':
			return width + 1
		}
	}
	return 0
}

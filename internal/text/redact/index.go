package redact

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

const (
	// shortest is the length of the shortest secret.
	shortest = 6
	// gram is how many bytes one probe reads.
	gram = 4
	// longestStride is the number of bits in an entry of index.offsets.
	longestStride = 8
	// narrowestWrap is the least width at which tools wrap base64.
	narrowestWrap = 60
	// window is how far one of the two searches runs ahead of the other, which keeps a text full of secrets linear.
	window = 2 << 10
)

// lineBreaks are what may interrupt wrapped base64. The last is a newline inside a JSON string.
var lineBreaks = [...]string{"\n", "\r\n", `\n`}

// pattern is one spelling of a secret.
type pattern struct {
	text string
	// wraps marks base64, and phase is the place of its first character in a group of four.
	wraps bool
	phase int
}

// index finds many patterns at once without looking at most bytes. Every pattern is at least stride+gram-1 bytes
// long, so a probe at every stride-th position falls wholly inside the head of any occurrence. The probes do not
// depend on each other, which keeps the speed level whatever the text is.
type index struct {
	stride int
	// offsets has bit n set where a gram with this hash lies n bytes into some pattern.
	offsets [1 << 16]uint8
	byFirst [256][]pattern
}

func newIndex(secrets ...string) *index {
	x := &index{stride: longestStride}
	patterns := map[pattern]bool{}
	for _, secret := range secrets {
		for _, p := range spellings(secret) {
			patterns[p] = true
			x.stride = min(x.stride, len(p.text)-gram+1)
		}
	}
	for p := range patterns {
		x.byFirst[p.text[0]] = append(x.byFirst[p.text[0]], p)
		x.addHead(p.text)
		for at := 4 - p.phase; p.wraps && at < x.stride+gram-1; at += 4 {
			for _, lineBreak := range lineBreaks {
				x.addHead(p.text[:at] + lineBreak + p.text[at:])
			}
		}
	}
	return x
}

func (x *index) addHead(text string) {
	for offset := range x.stride {
		x.offsets[hash([]byte(text[offset:offset+gram]))] |= 1 << offset
	}
}

func hash(b []byte) uint16 { return uint16(binary.LittleEndian.Uint32(b) * 0x9E3779B1 >> 16) }

func (x *index) finds(text []byte) bool {
	_, end := x.find(text, 0, false)
	return end > 0
}

// find returns the first secret that starts at or after from. With none, end is 0 and start is where the text stops
// being settled: its length or, if more may follow, the beginning of what could still become a secret.
func (x *index) find(text []byte, from int, more bool) (start, end int) {
	if x == nil {
		return len(text), 0
	}
	for ; from < len(text); from += window {
		until := min(len(text), from+window)
		start, end, found := x.findPlain(text, from, until, more)
		if found {
			until = start
		}
		if start, end, found := x.findColoured(text, from, until, more); found {
			return start, end
		}
		if found {
			return start, end
		}
	}
	return len(text), 0
}

// findPlain finds the first secret that starts in text[from:until] and whose head is in one piece.
func (x *index) findPlain(text []byte, from, until int, more bool) (start, end int, found bool) {
	probe := from + x.stride - 1
	for last := min(len(text)-gram, until+x.stride-2); probe <= last; probe += x.stride {
		for offsets := x.offsets[hash(text[probe:])]; offsets != 0; {
			offset := bits.Len8(offsets) - 1
			offsets &^= 1 << offset
			if end, found := x.at(text, probe-offset, more); found && probe-offset < until {
				return probe - offset, end, true
			}
		}
	}
	return x.tryEach(text, probe-x.stride+1, until, more)
}

// tryEach tries every start in text[from:until].
func (x *index) tryEach(text []byte, from, until int, more bool) (start, end int, found bool) {
	for start := from; start < until; start++ {
		if end, found := x.at(text, start, more); found {
			return start, end, true
		}
	}
	return 0, 0, false
}

// at gives the end of the longest secret at start, or 0 and true if only more text can tell.
func (x *index) at(text []byte, start int, more bool) (end int, found bool) {
	for _, p := range x.byFirst[text[start]] {
		reached, whole := p.match(text, start)
		switch {
		case whole:
			end = max(end, reached)
		case more && reached == len(text):
			return 0, true
		}
	}
	return end, end > 0
}

// match reports how far the text agrees with the pattern, and whether that is all of it.
func (p pattern) match(text []byte, at int) (reached int, whole bool) {
	for i, matched := 0, at; i < len(p.text); {
		if at == len(text) {
			return at, false
		}
		switch colour := colourAt(text[at:min(len(text), matched+longestColours+1)]); {
		case at+colour-matched > longestColours:
			return matched, false
		case colour > 0 && !strings.HasPrefix(p.text[i:], string(text[at:at+colour])):
			at += colour
		case text[at] == p.text[i]:
			at++
			i, matched = i+1, at
		case p.wraps && (p.phase+i)%4 == 0 && wrapAt(text, at) > 0:
			at += wrapAt(text, at)
			matched = at
		default:
			return at, false
		}
	}
	return at, true
}

// wrapAt measures the line break, or as much of one as the text has, that ends a full line of base64. Ordinary lines
// do not count, or nearly every one would be held back for ending in some pattern's first letter.
func wrapAt(text []byte, at int) int {
	for _, lineBreak := range lineBreaks {
		width := min(len(lineBreak), len(text)-at)
		if string(text[at:at+width]) == lineBreak[:width] && at >= narrowestWrap && isBase64(text[at-narrowestWrap:at]) {
			return width
		}
	}
	return 0
}

func isBase64(text []byte) bool {
	for _, c := range text {
		letter := 'a' <= c|0x20 && c|0x20 <= 'z'
		if !letter && (c < '0' || c > '9') && c != '+' && c != '/' && c != '-' && c != '_' {
			return false
		}
	}
	return true
}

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

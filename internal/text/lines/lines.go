// Package lines splits a stream that arrives in pieces of any size into lines, in bounded memory.
package lines

import "bytes"

// Piece is a line, or something between two lines. Together the pieces hold every byte of the stream.
type Piece struct {
	// Raw is as it came, and Text is that without a line ending. Both are good only during the call.
	Raw, Text []byte
	// IsLine is false for the rest of a line that was cut, for the LF of a CRLF, and for a CR that follows no text.
	IsLine bool
}

// Splitter is a writer that never fails. A line ends at LF, at CRLF or, as on a terminal, at CR.
type Splitter struct {
	// Longest is the length at which a line is passed on, though it has not ended.
	Longest int
	Each    func(Piece)

	// begun is the start of the line that has not ended. With cut, it has been passed on.
	begun []byte
	cut   bool
	// afterCR is true when a CR has just ended a line.
	afterCR bool
}

func (s *Splitter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n") + 1
		if end == 0 {
			end = len(rest)
		}
		if !s.cut {
			end = min(end, s.Longest-len(s.begun))
		}
		s.take(rest[:end])
		rest = rest[end:]
	}
	return len(p), nil
}

// take consumes a part of one line, which may be its last.
func (s *Splitter) take(part []byte) {
	last := part[len(part)-1]
	ended := last == '\n' || last == '\r'
	if s.cut {
		s.pass(part, false)
	} else {
		s.begun = append(s.begun, part...)
		s.cut = len(s.begun) == s.Longest
		isLeftover := string(s.begun) == "\r" || string(s.begun) == "\n" && s.afterCR
		if ended || s.cut {
			s.pass(s.begun, !isLeftover)
		}
	}
	s.afterCR = last == '\r' && len(s.begun) > 1
	if ended {
		s.begun, s.cut = s.begun[:0], false
	}
}

func (s *Splitter) pass(raw []byte, isLine bool) {
	s.Each(Piece{Raw: raw, Text: bytes.TrimRight(raw, "\r\n"), IsLine: isLine})
}

// Unfinished returns the start of the line that has not ended yet.
func (s *Splitter) Unfinished() []byte { return s.begun }

// Close passes that line on. What is written next begins a new one.
func (s *Splitter) Close() error {
	if len(s.begun) > 0 && !s.cut {
		s.pass(s.begun, true)
	}
	s.begun, s.cut = s.begun[:0], false
	return nil
}

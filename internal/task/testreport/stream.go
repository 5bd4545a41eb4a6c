package testreport

import (
	"bytes"
	"io"
)

// lineBytes is how much of one line is read.
const lineBytes = 64 << 10

// Stream returns the writer for a gate's masked output. It passes that on to shown, with the events of
// `go test -json` turned into text. Writes never fail. Close ends the reading, and leaves shown open.
func (r *Results) Stream(shown io.Writer) io.WriteCloser {
	s := &stream{results: r, shown: shown, tap: tap{results: r}}
	s.golang = goTest{results: r, shown: shown, packages: map[string]*goPackage{}}
	return s
}

type stream struct {
	results *Results
	shown   io.Writer
	golang  goTest
	tap     tap
	// begun is the start of a line whose end is still to come. While held, none of it has been shown.
	begun []byte
	held  bool
	// uncoloured is reused from line to line.
	uncoloured []byte
}

func (s *stream) Write(p []byte) (int, error) {
	s.results.output.add(p)
	at := 0
	if len(s.begun) > 0 {
		at = s.carry(p)
	}
	unshown := at
	for {
		n := bytes.IndexByte(p[at:], '\n') + 1
		if n == 0 {
			break
		}
		line := p[at : at+min(n, lineBytes)]
		if line[0] == '{' && n <= lineBytes {
			s.show(p[unshown:at])
			unshown = at
			if s.golang.event(line) {
				unshown += n
			}
		}
		if unshown <= at {
			s.text(line)
		}
		at += n
	}
	s.show(p[unshown:at])
	if at < len(p) {
		s.held = p[at] == '{'
		s.carry(p[at:])
	}
	return len(p), nil
}

// carry adds to a line that spans writes, and returns how much of p belongs to it.
func (s *stream) carry(p []byte) int {
	end := bytes.IndexByte(p, '\n') + 1
	if end > 0 {
		p = p[:end]
	}
	if s.held && len(s.begun)+len(p) > lineBytes {
		s.show(s.begun)
		s.held = false
	}
	if !s.held {
		s.show(p)
	}
	s.begun = append(s.begun, p[:min(len(p), lineBytes-len(s.begun))]...)
	if end > 0 {
		s.finishLine()
	}
	return len(p)
}

func (s *stream) finishLine() {
	if !s.held || !s.golang.event(s.begun) {
		if s.held {
			s.show(s.begun)
		}
		s.text(s.begun)
	}
	s.begun, s.held = s.begun[:0], false
}

func (s *stream) show(p []byte) {
	if len(p) > 0 {
		_, _ = s.shown.Write(p)
	}
}

func (s *stream) text(line []byte) {
	// Before version 1.24, Go says this outside its events.
	if line[0] == 'F' && goUnbuilt(line) {
		s.results.unbuilt = true
	}
	if !s.tap.wants(line) {
		return
	}
	if bytes.IndexByte(line, '\x1b') >= 0 {
		s.uncoloured = appendUncoloured(s.uncoloured[:0], line)
		line = s.uncoloured
	}
	s.tap.line(bytes.TrimRight(line, " \r\n"))
}

// appendUncoloured drops a terminal's control sequences, at a small part of the cost of logs.Plain.
func appendUncoloured(dst, line []byte) []byte {
	for i := 0; i < len(line); i++ {
		if line[i] != '\x1b' || i+1 == len(line) || line[i+1] != '[' {
			dst = append(dst, line[i])
			continue
		}
		i += 2
		for i < len(line) && line[i] < '@' {
			i++
		}
	}
	return dst
}

func (s *stream) Close() error {
	if len(s.begun) > 0 {
		s.finishLine()
	}
	s.golang.close()
	s.tap.close()
	return nil
}

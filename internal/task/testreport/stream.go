package testreport

import (
	"bytes"
	"io"

	"salvage/internal/text/lines"
	"salvage/internal/text/logs"
)

// lineBytes is how much of one line is read.
const lineBytes = 64 << 10

// Stream returns the writer for a gate's masked output. It passes that on to shown, with the events of
// `go test -json` turned into text. Writes never fail. Close ends the reading, and leaves shown open.
func (r *Results) Stream(shown io.Writer) io.WriteCloser {
	s := &stream{results: r, shown: shown, tap: tap{results: r}}
	s.golang = goTest{results: r, shown: &s.toShow, packages: map[string]*goPackage{}}
	s.lines = lines.Splitter{Longest: lineBytes, Each: s.read}
	return s
}

type stream struct {
	results *Results
	lines   lines.Splitter
	golang  goTest
	tap     tap
	// isEvent is true if the latest line was one of Go's.
	isEvent bool
	// toShow gathers the lines of one write.
	toShow bytes.Buffer
	shown  io.Writer
}

func (s *stream) Write(p []byte) (int, error) {
	_, _ = s.results.output.Write(p)
	_, _ = s.lines.Write(p)
	_, _ = s.toShow.WriteTo(s.shown)
	return len(p), nil
}

func (s *stream) read(piece lines.Piece) {
	line := piece.Text
	if piece.IsLine {
		s.isEvent = s.golang.event(line)
	}
	if !s.isEvent {
		s.toShow.Write(piece.Raw)
	}
	if s.isEvent || !piece.IsLine {
		return
	}
	// Before version 1.24, Go says this outside its events.
	if goUnbuilt(line) {
		s.results.unbuilt = true
	}
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = []byte(logs.Plain(nil, string(line)))
	}
	s.tap.line(bytes.TrimRight(line, " "))
}

func (s *stream) Close() error {
	s.lines.Close()
	s.golang.close()
	s.tap.close()
	_, _ = s.toShow.WriteTo(s.shown)
	return nil
}

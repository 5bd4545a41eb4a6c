package agent

import (
	"sync"
	"time"

	"salvage/internal/text/lines"
	"salvage/internal/text/logs"
)

// plainLines splits plain output, and reads only the beginning of a long line.
func plainLines(each func(line []byte)) *lines.Splitter {
	return &lines.Splitter{Longest: 4 << 10, Each: func(piece lines.Piece) {
		if piece.IsLine {
			each(piece.Text)
		}
	}}
}

// plainProgress tells when plain output last counted as progress. It is safe for concurrent use.
type plainProgress struct {
	// ignore, if set, matches the lines that do not count.
	ignore func(line string) bool

	mu    sync.Mutex
	lines *lines.Splitter
	// written is the time of the last write, and counted that of the last whole line that counted.
	written, counted time.Time
}

func newPlainProgress(ignore func(string) bool) *plainProgress {
	p := &plainProgress{ignore: ignore}
	p.lines = plainLines(func(line []byte) {
		// One line for each write is enough, which spares a flood the regular expression.
		if !p.counted.Equal(p.written) && p.counts(line) {
			p.counted = p.written
		}
	})
	return p
}

func (p *plainProgress) counts(line []byte) bool { return !p.ignore(logs.Plain(nil, string(line))) }

func (p *plainProgress) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written = time.Now()
	if p.ignore == nil {
		p.counted = p.written
		return len(b), nil
	}
	return p.lines.Write(b)
}

// last is the time of the last progress. An unfinished line counts only for as long as it does not match, so that a
// heartbeat that arrives in pieces leaves no trace.
func (p *plainProgress) last() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if begun := p.lines.Unfinished(); len(begun) > 0 && p.counts(begun) {
		return p.written
	}
	return p.counted
}

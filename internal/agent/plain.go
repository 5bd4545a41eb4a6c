package agent

import (
	"sync"
	"time"

	"salvage/internal/text/logs"
)

// lines splits plain output at CR or LF, keeping only the beginning of a long line.
type lines struct {
	each func(line []byte)
	// partial is the line that has not ended yet.
	partial []byte
	afterCR bool
}

func (l *lines) Write(p []byte) (int, error) {
	const longest = 4 << 10
	for rest := p; len(rest) > 0; {
		end := logs.LineEnd(rest)
		l.partial = append(l.partial, rest[:min(end, longest-len(l.partial))]...)
		if end == len(rest) {
			break
		}
		if len(l.partial) > 0 || rest[end] == '\n' && !l.afterCR {
			l.each(l.partial)
		}
		l.partial, l.afterCR, rest = l.partial[:0], rest[end] == '\r', rest[end+1:]
	}
	return len(p), nil
}

// plainProgress tells when plain output last counted as progress. It is safe for concurrent use.
type plainProgress struct {
	// ignore, if set, matches the lines that do not count.
	ignore func(line string) bool

	mu    sync.Mutex
	lines lines
	// written is the time of the last write, and counted that of the last whole line that counted.
	written, counted time.Time
}

func newPlainProgress(ignore func(string) bool) *plainProgress {
	p := &plainProgress{ignore: ignore}
	p.lines.each = func(line []byte) {
		// One line for each write is enough, which spares a flood the regular expression.
		if !p.counted.Equal(p.written) && p.counts(line) {
			p.counted = p.written
		}
	}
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
	if len(p.lines.partial) > 0 && p.counts(p.lines.partial) {
		return p.written
	}
	return p.counted
}

package logs

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"
)

// A relay may show a burst at once and then earns more at a steady rate, so that a flood is cut short while a long
// run never goes dark.
const (
	relayBurst     = 2 << 20
	relayPerSecond = 2 << 10
	// relayResume is how much a relay saves up before it shows output again, so that it comes in readable pieces.
	relayResume = 16 << 10
	// lineCost is charged on top of a line's length: a runner adds a timestamp to each.
	lineCost    = 32
	longestLine = 2000
	// margin sets relayed lines apart from Salvage's own.
	margin = "  | "
)

// Relay returns a writer for one stream of untrusted output. Its writes never fail; Close prints an unfinished line.
// It is not safe for concurrent use, but any number of relays can share a console.
func (c *Console) Relay() io.WriteCloser { return c.relay(time.Now) }

func (c *Console) relay(now func() time.Time) io.WriteCloser {
	r := &relay{console: c, now: now, allowance: relayBurst, topped: now()}
	return chain{c.secrets.Writer(r), r}
}

// chain is a masking writer and the writer behind it, closed in that order.
type chain struct {
	io.WriteCloser
	behind io.Closer
}

func (c chain) Close() error {
	if err := c.WriteCloser.Close(); err != nil {
		return err
	}
	return c.behind.Close()
}

type relay struct {
	console *Console
	now     func() time.Time

	allowance float64
	topped    time.Time
	// paused is true while output is thrown away, and dropped is how much so far.
	paused  bool
	dropped int64

	line []byte
	// skipping is true in the rest of a line that was cut, and afterCR when an LF would only complete a CRLF.
	skipping, afterCR bool
	out               strings.Builder
}

func (r *relay) Write(p []byte) (int, error) {
	now := r.now()
	r.allowance = min(relayBurst, r.allowance+now.Sub(r.topped).Seconds()*relayPerSecond)
	r.topped = now
	if r.paused && r.allowance >= relayResume {
		r.resume()
	}
	rest := p
	for len(rest) > 0 && !r.paused {
		rest = r.take(rest)
	}
	r.dropped += int64(len(rest))
	r.flush()
	return len(p), nil
}

// take consumes up to the end of one line and returns what is left. A lone CR ends a line, as it does for a runner.
func (r *relay) take(p []byte) []byte {
	end := LineEnd(p)
	if text := p[:end]; !r.skipping {
		r.line = append(r.line, text[:min(len(text), longestLine+1-len(r.line))]...)
		if len(r.line) > longestLine {
			r.show(Cut(string(r.line), longestLine) + " [line cut]")
			r.skipping = true
		}
	}
	if end == len(p) {
		return nil
	}
	if !r.skipping && (len(r.line) > 0 || p[end] == '\n' && !r.afterCR) {
		r.show(string(r.line))
	}
	r.skipping, r.afterCR = false, p[end] == '\r'
	return p[end+1:]
}

// LineEnd returns the index of the first CR or LF, or the length if there is neither.
func LineEnd(p []byte) int {
	// Searching a window at a time keeps output that has only one of the two from costing quadratic time.
	const window = 512
	for at := 0; at < len(p); at += window {
		part := p[at:min(len(p), at+window)]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return at + cr
		}
		if lf >= 0 {
			return at + lf
		}
	}
	return len(p)
}

func (r *relay) show(line string) {
	r.out.WriteString(r.console.unmatch(defuse(margin+Plain(r.console.secrets, line))) + "\n")
	r.line = r.line[:0]
	r.allowance -= float64(len(line) + lineCost)
	if r.allowance < 0 {
		r.paused = true
		r.out.WriteString("  [too much output: the live log is capped]\n")
	}
}

func (r *relay) resume() {
	if r.dropped > 0 {
		fmt.Fprintf(&r.out, "  [%d bytes of output not shown]\n", r.dropped)
	}
	r.paused, r.dropped, r.skipping = false, 0, false
}

func (r *relay) flush() {
	if r.out.Len() > 0 {
		r.console.write(r.out.String())
		r.out.Reset()
	}
}

func (r *relay) Close() error {
	if len(r.line) > 0 {
		r.show(string(r.line))
	}
	r.resume()
	r.flush()
	return nil
}

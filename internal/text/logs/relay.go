package logs

import (
	"fmt"
	"io"
	"strings"
	"time"

	"salvage/internal/text/lines"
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

// BeQuiet leaves the output of setup and the gates in their logs, unless they fail. Call it before any has started.
func (c *Console) BeQuiet() { c.quiet = true }

// RelayUnlessQuiet is Relay for output that matters only if its command fails.
func (c *Console) RelayUnlessQuiet() io.WriteCloser {
	if c.quiet {
		return writerFunc(func([]byte) {})
	}
	return c.Relay()
}

// ShowIfQuiet shows the end of a failed command's output, if that was not relayed, and says where the rest is.
func (c *Console) ShowIfQuiet(tail, log string) {
	if c.quiet && tail != "" {
		relay := c.Relay()
		fmt.Fprintln(relay, tail)
		relay.Close()
		c.Say("It failed. All of its output is in %s.", log)
	}
}

func (c *Console) relay(now func() time.Time) io.WriteCloser {
	r := &relay{console: c, now: now, allowance: relayBurst, topped: now()}
	r.lines = lines.Splitter{Longest: longestLine + 1, Each: r.show}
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

	lines lines.Splitter
	out   strings.Builder
	last  string
}

func (r *relay) Write(p []byte) (int, error) {
	now := r.now()
	r.allowance = min(relayBurst, r.allowance+now.Sub(r.topped).Seconds()*relayPerSecond)
	r.topped = now
	if r.paused && r.allowance >= relayResume {
		r.resume()
	}
	if r.paused {
		r.dropped += int64(len(p))
	} else {
		_, _ = r.lines.Write(p)
	}
	r.flush()
	return len(p), nil
}

func (r *relay) show(piece lines.Piece) {
	if r.paused {
		r.dropped += int64(len(piece.Raw))
	}
	if r.paused || !piece.IsLine {
		return
	}
	line := string(piece.Text)
	if len(line) > longestLine {
		line = Cut(line, longestLine) + " [line cut]"
	}
	r.last = Plain(r.console.secrets, line)
	r.out.WriteString(r.console.unmatch(defuse(margin+r.last)) + "\n")
	r.allowance -= float64(len(line) + lineCost)
	if r.allowance < 0 {
		r.paused = true
		r.out.WriteString("  [too much output: the live log is capped]\n")
	}
}

// resume ends the line that has begun, and says how much was thrown away.
func (r *relay) resume() {
	r.lines.Close()
	if r.dropped > 0 {
		fmt.Fprintf(&r.out, "  [%d bytes of output not shown]\n", r.dropped)
	}
	r.paused, r.dropped = false, 0
}

func (r *relay) flush() {
	if r.out.Len() > 0 {
		r.console.tell(r.last, r.out.String(), false)
		r.out.Reset()
	}
}

func (r *relay) Close() error {
	r.resume()
	r.flush()
	return nil
}

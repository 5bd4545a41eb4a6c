package logs

import (
	"fmt"
	"io"

	"salvage/internal/text/redact"
)

// Capture takes in one stream of a process. It masks the stream before anything cuts it, stores it in a capped
// file, remembers its end and passes it on. Writes never fail: a full disk must not stop the process being logged.
// It is not safe for concurrent use.
type Capture struct {
	secrets *redact.Secrets
	masked  io.WriteCloser
	file    *file
	tail    Ends
	onward  io.WriteCloser
	// translator, if set, stands before the tail and onward.
	translator io.WriteCloser
}

// NewCapture returns a capture that stores to path, unless that is empty, and passes masked output to onward.
func NewCapture(secrets *redact.Secrets, path string, onward io.WriteCloser) *Capture {
	c := &Capture{secrets: secrets, tail: Ends{Tail: tailBytes}, onward: onward}
	if path != "" {
		c.file = createFile(path)
	}
	c.masked = secrets.Writer(writerFunc(c.keep))
	return c
}

// Translate puts a writer of the caller's between the masked stream and what people read, which is the tail and
// onward. The stored log stays as it came. Call it before the first write; Close closes that writer.
func (c *Capture) Translate(translator func(shown io.Writer) io.WriteCloser) {
	c.translator = translator(writerFunc(c.show))
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func (writerFunc) Close() error { return nil }

func (c *Capture) keep(masked []byte) {
	if c.file != nil {
		c.file.write(masked)
	}
	if c.translator != nil {
		_, _ = c.translator.Write(masked)
	} else {
		c.show(masked)
	}
}

func (c *Capture) show(masked []byte) {
	_, _ = c.tail.Write(masked)
	_, _ = c.onward.Write(masked)
}

func (c *Capture) Write(p []byte) (int, error) { return c.masked.Write(p) }

// Close ends the stream and closes onward. Its error says that the stored log is incomplete; nothing else is.
func (c *Capture) Close() error {
	_ = c.masked.Close()
	if c.translator != nil {
		_ = c.translator.Close()
	}
	_ = c.onward.Close()
	if c.file == nil {
		return nil
	}
	if err := c.file.close(); err != nil {
		return fmt.Errorf("store the log: %w", err)
	}
	return nil
}

// Tail returns the last 40 lines, at most 8 KiB of them, as plain text. Call it after Close.
func (c *Capture) Tail() string { return lastLines(c.secrets, &c.tail) }

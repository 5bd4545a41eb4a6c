package logs

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"salvage/internal/text/redact"
)

// What is kept of one stream.
const (
	fileHead  = 16 << 20
	fileEnd   = 2 << 20
	tailBytes = 8 << 10
	tailLines = 40
)

// Ends keeps the first Head and the last Tail bytes that are written to it.
type Ends struct {
	Head, Tail  int
	first, rest []byte
	total       int64
}

func (e *Ends) Write(p []byte) (int, error) {
	e.total += int64(len(p))
	n := min(len(p), e.Head-len(e.first))
	e.first = append(e.first, p[:n]...)
	p, size := p[max(n, len(p)-e.Tail):], len(p)
	// One buffer of a fixed size, since a run has several of these for each slot.
	if e.rest == nil && len(p) > 0 {
		e.rest = make([]byte, 0, e.Tail+e.Tail/2)
	}
	if len(e.rest)+len(p) > cap(e.rest) {
		e.rest = e.rest[:copy(e.rest, e.rest[len(e.rest)+len(p)-e.Tail:])]
	}
	e.rest = append(e.rest, p...)
	return size, nil
}

func (e *Ends) last() []byte { return e.rest[max(0, len(e.rest)-e.Tail):] }

func (e *Ends) dropped() int64 { return e.total - int64(len(e.first)+len(e.last())) }

// String returns both ends, with an ellipsis for what is missing between them.
func (e *Ends) String() string {
	gap := ""
	if e.dropped() > 0 {
		gap = "\n…\n"
	}
	return strings.ToValidUTF8(string(e.first)+gap+string(e.last()), "")
}

// file stores the head and the end of a stream. After an error it stores no more, and leaves the error to close.
type file struct {
	f *os.File
	// room is what is left of the head.
	room int
	end  Ends
	err  error
}

func createFile(path string) *file {
	f := &file{room: fileHead, end: Ends{Tail: fileEnd}}
	f.err = os.MkdirAll(filepath.Dir(path), 0o700)
	if f.err == nil {
		f.f, f.err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
	}
	return f
}

func (f *file) write(p []byte) {
	head := p[:min(len(p), f.room)]
	f.put(head)
	f.room -= len(head)
	_, _ = f.end.Write(p[len(head):])
}

func (f *file) put(p []byte) {
	if f.err == nil && len(p) > 0 {
		_, f.err = f.f.Write(p)
	}
}

func (f *file) close() error {
	if dropped := f.end.dropped(); dropped > 0 {
		f.put(fmt.Appendf(nil, "\n[this log is capped: %d bytes were dropped here]\n", dropped))
	}
	f.put(f.end.last())
	if f.f != nil {
		f.err = cmp.Or(f.err, f.f.Close())
	}
	return f.err
}

// lastLines gives the end of a stream as plain text.
func lastLines(secrets *redact.Secrets, r *Ends) string {
	text := strings.TrimRight(Plain(secrets, string(r.last())), " \t\n")
	if r.dropped() > 0 {
		// The first line has lost its beginning. It is worth showing only if it is all there is.
		if _, whole, found := strings.Cut(text, "\n"); found {
			text = whole
		} else {
			text = "…" + text
		}
	}
	if excess := len(text) - tailBytes; excess > 0 {
		text = "…" + strings.ToValidUTF8(text[excess+len("…"):], "")
	}
	lines := strings.Split(text, "\n")
	return strings.TrimLeft(strings.Join(lines[max(0, len(lines)-tailLines):], "\n"), "\n")
}

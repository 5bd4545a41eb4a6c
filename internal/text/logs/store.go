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

// ring keeps the last bytes written to it.
type ring struct {
	size  int
	buf   []byte
	total int64
}

func (r *ring) write(p []byte) {
	r.total += int64(len(p))
	p = p[max(0, len(p)-r.size):]
	if r.buf == nil && len(p) > 0 {
		r.buf = make([]byte, 0, 2*r.size)
	}
	if len(r.buf)+len(p) > cap(r.buf) {
		r.buf = r.buf[:copy(r.buf, r.last())]
	}
	r.buf = append(r.buf, p...)
}

func (r *ring) last() []byte { return r.buf[max(0, len(r.buf)-r.size):] }

func (r *ring) dropped() int64 { return r.total - int64(len(r.last())) }

// file stores the head and the end of a stream. After an error it stores no more, and leaves the error to close.
type file struct {
	f *os.File
	// room is what is left of the head.
	room int
	end  ring
	err  error
}

func createFile(path string) *file {
	f := &file{room: fileHead, end: ring{size: fileEnd}}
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
	f.end.write(p[len(head):])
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
func lastLines(secrets *redact.Secrets, r *ring) string {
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

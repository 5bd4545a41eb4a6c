// Package redact finds and masks known secret values, also where they are encoded or split across writes.
package redact

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Mask stands in for a secret.
const Mask = "***"

// Secrets is a growing set of secret values. It is safe for concurrent use, and a nil set masks nothing.
type Secrets struct {
	mu     sync.Mutex
	values []string
	// index is replaced whole, so that readers take no lock and see a new secret on their next write.
	index atomic.Pointer[index]
}

// New returns a set of the given secrets.
func New(secrets ...string) *Secrets {
	s := &Secrets{}
	s.Add(secrets...)
	return s
}

// Add makes more secrets known, also to writers that already exist. A value under six bytes is ignored: it would
// match ordinary text.
func (s *Secrets) Add(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := len(s.values)
	for _, secret := range secrets {
		for _, part := range parts(secret) {
			if len(part) >= shortest && !slices.Contains(s.values, part) {
				s.values = append(s.values, part)
			}
		}
	}
	if len(s.values) > known {
		s.index.Store(newIndex(s.values))
	}
}

func (s *Secrets) current() *index {
	if s == nil {
		return nil
	}
	return s.index.Load()
}

// Contains reports whether the text holds a secret.
func (s *Secrets) Contains(text string) bool {
	_, end := s.current().find([]byte(text), 0, false)
	return end > 0
}

// String returns the text with its secrets masked.
func (s *Secrets) String(text string) string {
	if !s.Contains(text) {
		return text
	}
	var masked strings.Builder
	w := writer{secrets: s, to: &masked, buf: []byte(text)}
	_ = w.Close() // A strings.Builder cannot fail.
	return masked.String()
}

const chunk = 64 << 10

var buffers = sync.Pool{New: func() any { return new([chunk]byte) }}

// In reports whether the stream holds a secret. It stops reading at the first one.
func (s *Secrets) In(r io.Reader) (bool, error) {
	x := s.current()
	if x == nil {
		return false, nil
	}
	pooled := buffers.Get().(*[chunk]byte)
	defer buffers.Put(pooled)
	buf, from := pooled[:0], 0
	for {
		buf = slices.Grow(buf, chunk/2)
		n, err := r.Read(buf[len(buf):cap(buf)])
		buf = buf[:len(buf)+n]
		start, end := x.find(buf, from, err == nil)
		switch {
		case end > 0:
			return true, nil
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, fmt.Errorf("search for secrets: %w", err)
		}
		drop := max(0, start-narrowestWrap)
		buf, from = buf[:copy(buf, buf[drop:])], start-drop
	}
}

// Writer masks one stream on its way to w. It holds back only bytes that may begin a secret, and Close releases
// them without closing w. The writer is not safe for concurrent use: a secret can only be followed within one stream.
func (s *Secrets) Writer(w io.Writer) io.WriteCloser { return &writer{secrets: s, to: w} }

type writer struct {
	secrets *Secrets
	to      io.Writer
	// buf starts with a little of what was already passed on, which tells a wrapped line from an ordinary one.
	buf []byte
	// from is where the search goes on, and done how far buf has been passed on or masked.
	from, done int
	out        []byte
}

func (w *writer) Write(p []byte) (int, error) {
	written := 0
	for piece := range slices.Chunk(p, chunk) {
		w.buf = append(w.buf, piece...)
		if err := w.release(true); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}

func (w *writer) Close() error { return w.release(false) }

// release passes on all that is settled, in one write. Secrets that overlap share one mask.
func (w *writer) release(more bool) error {
	x := w.secrets.current()
	w.out = w.out[:0]
	start, end := x.find(w.buf, w.from, more)
	for ; end > 0; start, end = x.find(w.buf, start+1, more) {
		if start >= w.done {
			w.out = append(append(w.out, w.buf[w.done:start]...), Mask...)
		}
		w.done = max(w.done, end)
	}
	settled := w.buf[min(w.done, start):start]
	if len(w.out) > 0 {
		w.out = append(w.out, settled...)
		settled = w.out
	}
	var err error
	if len(settled) > 0 {
		_, err = w.to.Write(settled)
	}
	drop := max(0, start-narrowestWrap)
	w.buf = w.buf[:copy(w.buf, w.buf[drop:])]
	w.from, w.done = start-drop, max(w.done, start)-drop
	return err
}

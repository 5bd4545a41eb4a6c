// Package redact finds and masks known secret values, also where they are encoded or split across writes.
package redact

import (
	"bytes"
	"errors"
	"io"
	"maps"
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
	values map[string]rank
	// uncheckedWords is set while the set has words that nobody has looked for in the repository.
	uncheckedWords bool
	// index and inFiles are replaced whole, so that readers take no lock and see a new secret on their next write.
	index   atomic.Pointer[index]
	inFiles atomic.Pointer[Secrets]
}

// rank says how far a value is hidden. A mask in a log costs nothing, and a placeholder in a file may break the work.
type rank int

const (
	// words have a secret's name, and may be in any file. They are only masked.
	words rank = iota + 1
	// secret values are masked, and replaced in files.
	secret
	// committed values are in the repository anyway. They are only masked.
	committed
)

// New returns a set of the given secrets.
func New(secrets ...string) *Secrets {
	s := &Secrets{values: map[string]rank{}}
	s.Add(secrets...)
	return s
}

// Add makes more secrets known, also to writers that already exist. A value under six bytes is ignored: it would
// match ordinary text.
func (s *Secrets) Add(secrets ...string) { s.add(secret, secrets) }

func (s *Secrets) add(r rank, values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	grew := false
	for _, value := range values {
		for _, part := range parts(value) {
			if len(part) >= shortest && s.values[part] < r {
				s.values[part], grew = r, true
			}
		}
	}
	if grew {
		s.uncheckedWords = s.uncheckedWords || r == words
		s.reindex()
	}
}

func (s *Secrets) reindex() {
	inFiles := &Secrets{values: maps.Clone(s.values)}
	maps.DeleteFunc(inFiles.values, func(_ string, r rank) bool { return r != secret })
	inFiles.index.Store(newIndex(slices.Collect(maps.Keys(inFiles.values))...))
	s.index.Store(newIndex(slices.Collect(maps.Keys(s.values))...))
	s.inFiles.Store(inFiles)
}

// InFiles returns the secrets that no file of the work may hold. It returns the same set until one is added or
// exempted.
func (s *Secrets) InFiles() *Secrets { return s.inFiles.Load() }

// With returns a new set, which has some more secrets than this one.
func (s *Secrets) With(more ...string) *Secrets {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		more = slices.AppendSeq(slices.Clone(more), maps.Keys(s.values))
	}
	return New(more...)
}

// Exempt takes a text that the repository has anyway. The values in it may be in any file from now on, and those that
// are mere words are not even masked.
func (s *Secrets) Exempt(text []byte) {
	if !s.current().finds(text) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for value, r := range s.values {
		switch {
		case r == committed || !newIndex(value).finds(text):
		case r == words:
			delete(s.values, value)
			s.reindex()
		default:
			s.values[value] = committed
			s.reindex()
		}
	}
}

// TakeUncheckedWords reports whether words were added since the last call. They may be the project's own, such as its
// name, which only Exempt can tell.
func (s *Secrets) TakeUncheckedWords() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.uncheckedWords = false }()
	return s.uncheckedWords
}

func (s *Secrets) current() *index {
	if s == nil {
		return nil
	}
	return s.index.Load()
}

// Contains reports whether the text holds a secret.
func (s *Secrets) Contains(text string) bool { return s.current().finds([]byte(text)) }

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

// Placeholder begins what stands in a file for a secret.
const Placeholder = "REDACTED"

// Replaced returns the text with a placeholder for each secret.
func (s *Secrets) Replaced(text string) string {
	replaced, _ := io.ReadAll(s.Replacing(strings.NewReader(text))) // A strings.Reader cannot fail.
	return string(replaced)
}

// Replacing returns a stream of the same length, with a placeholder for each secret.
func (s *Secrets) Replacing(from io.Reader) io.Reader {
	r := &reader{from: from}
	r.writer = writer{secrets: s, to: &r.settled, keepsLength: true}
	return r
}

type reader struct {
	from    io.Reader
	writer  writer
	settled bytes.Buffer
	err     error
}

func (r *reader) Read(p []byte) (int, error) {
	for r.settled.Len() == 0 && r.err == nil {
		_, r.err = io.CopyN(&r.writer, r.from, chunk)
		if r.err != nil {
			_ = r.writer.Close() // A bytes.Buffer cannot fail.
		}
	}
	if r.settled.Len() == 0 {
		return 0, r.err
	}
	return r.settled.Read(p)
}

// appendPlaceholder overwrites a secret with letters. They need no quoting in any language, and since every length,
// line break and NUL stays, base64, UTF-16 and most binary formats stay readable.
func appendPlaceholder(out, secret []byte) []byte {
	letters := Placeholder
	for _, c := range secret {
		switch {
		case c == '\n' || c == '\r' || c == 0:
		case letters != "":
			c, letters = letters[0], letters[1:]
		default:
			c = 'x'
		}
		out = append(out, c)
	}
	return out
}

const chunk = 64 << 10

var errFound = errors.New("there is a secret")

// In reports whether the stream holds a secret. It stops reading at the first one.
func (s *Secrets) In(r io.Reader) (bool, error) {
	w := &writer{secrets: s, to: io.Discard, onlySearches: true}
	_, err := io.Copy(w, r)
	if errors.Is(err, errFound) || errors.Is(w.Close(), errFound) {
		return true, nil
	}
	return false, err
}

// Writer masks one stream on its way to w. It holds back only bytes that may begin a secret, and Close releases
// them without closing w. The writer is not safe for concurrent use: a secret can only be followed within one stream.
func (s *Secrets) Writer(w io.Writer) io.WriteCloser { return &writer{secrets: s, to: w} }

type writer struct {
	secrets *Secrets
	to      io.Writer
	// keepsLength asks for placeholders, not masks. onlySearches makes the first secret an error.
	keepsLength, onlySearches bool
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
		if w.onlySearches {
			return errFound
		}
		w.out = append(w.out, w.buf[min(w.done, start):start]...)
		if w.keepsLength {
			w.out = appendPlaceholder(w.out, w.buf[max(w.done, start):max(w.done, end)])
		} else if start >= w.done {
			w.out = append(w.out, Mask...)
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

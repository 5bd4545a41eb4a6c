package testreport

import (
	"io"
	"strings"

	"salvage/internal/text/redact"
)

// excerpt keeps the first and the last size bytes of a text.
type excerpt struct {
	size      int
	head, end []byte
	total     int64
}

func (e *excerpt) add(p []byte) {
	e.total += int64(len(p))
	n := min(len(p), e.size-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.end = append(e.end, p[max(n, len(p)-e.size):]...)
	if len(e.end) > 2*e.size {
		e.end = e.end[:copy(e.end, e.end[len(e.end)-e.size:])]
	}
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.add(p)
	return len(p), nil
}

func (e *excerpt) String() string {
	gap := ""
	if e.total > 2*int64(e.size) {
		gap = "\n…\n"
	}
	return strings.ToValidUTF8(string(e.head)+gap+string(e.end[max(0, len(e.end)-e.size):]), "")
}

// transcript is what one test said, in pieces. It is masked as a whole before its middle is dropped, since a secret
// can lie across two pieces. The nil transcript is empty.
type transcript struct {
	kept   excerpt
	masked io.WriteCloser
}

func newTranscript(secrets *redact.Secrets) *transcript {
	t := &transcript{kept: excerpt{size: 4 * messageBytes}}
	t.masked = secrets.Writer(&t.kept)
	return t
}

func (t *transcript) add(text string) { _, _ = io.WriteString(t.masked, text) }

func (t *transcript) close() string {
	if t == nil {
		return ""
	}
	_ = t.masked.Close()
	return t.kept.String()
}

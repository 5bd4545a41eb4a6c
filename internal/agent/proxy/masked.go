package proxy

import (
	"io"
	"net/http"

	"salvage/internal/text/redact"
)

// masked is the one way back to the agent. A provider may quote the key in an error, or in a header.
type masked struct {
	to      http.ResponseWriter
	secrets *redact.Secrets
	// body holds back only what may be the beginning of a key, which the end of an event never is.
	body io.WriteCloser
}

func newMasked(w http.ResponseWriter, secrets *redact.Secrets) *masked {
	return &masked{to: w, secrets: secrets, body: secrets.Writer(w)}
}

func (m *masked) Header() http.Header { return m.to.Header() }

func (m *masked) WriteHeader(status int) {
	for _, values := range m.Header() {
		for i, value := range values {
			values[i] = m.secrets.String(value)
		}
	}
	m.to.WriteHeader(status)
}

func (m *masked) Write(p []byte) (int, error) { return m.body.Write(p) }

func (m *masked) FlushError() error { return http.NewResponseController(m.to).Flush() }

func (m *masked) close() {
	_ = m.body.Close() // The agent may be gone.
	clear(m.Header())  // What is there now would be sent as trailers.
}

package proxy

import (
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"salvage/internal/machine/proc"
)

const realKey = "sk-real-8Hq2Lw7Zp4Xc9Vb1"

func init() {
	// Set before the flags are parsed, so that -rapid.seed can still try others.
	_ = flag.Set("rapid.seed", "1")
}

// rig is a proxy in front of a provider on the loopback interface, and the shell of its agent.
type rig struct {
	*Proxy
	t     *testing.T
	api   *API
	shell proc.Shell
}

func newRig(t *testing.T, api *API, budget int64, provider http.HandlerFunc) *rig {
	t.Helper()
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	return rigAt(t, api, Config{MaxTokens: budget}, server.URL)
}

func rigAt(t *testing.T, api *API, c Config, address string, more ...string) *rig {
	t.Helper()
	sh := proc.Shell{Env: more}.With(api.Keys[0], realKey).With(api.Addresses[0], address)
	var err error
	c.Providers, err = Providers(sh.Getenv)
	check(t, err)
	p, err := Start(c)
	check(t, err)
	t.Cleanup(p.Close)
	return &rig{p, t, api, p.Shell(sh)}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) key() string { return r.shell.Getenv(r.api.Keys[0]) }

// request is one of the agent's, as "POST /path".
func (r *rig) request(line, body string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	address := r.shell.Getenv(r.api.Addresses[0]) + path
	req, err := http.NewRequestWithContext(r.t.Context(), method, address, strings.NewReader(body))
	check(r.t, err)
	req.Header.Set("Authorization", "Bearer "+r.key())
	return req
}

// client asks for no compression by itself, and unpacks nothing.
var client = &http.Transport{DisableCompression: true}

// received is a whole reply. Err is set if it broke off.
type received struct {
	status          int
	header, trailer http.Header
	body            string
	err             error
}

func (r *rig) send(req *http.Request) received {
	r.t.Helper()
	res, err := client.RoundTrip(req)
	check(r.t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return received{res.StatusCode, res.Header, res.Trailer, string(body), err}
}

func (r *rig) call(line, body string) received { return r.send(r.request(line, body)) }

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { flush(w, text) }
}

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// data frames each text as an event.
func data(texts ...string) string { return "data: " + strings.Join(texts, "\n\ndata: ") + "\n\n" }

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in: %s", part, text)
		}
	}
}

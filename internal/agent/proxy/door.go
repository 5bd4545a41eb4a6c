package proxy

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"salvage/internal/agent/provider"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// door is the proxy's port for one provider.
type door struct {
	Provider
	proxy *Proxy
	// address is the base URL that the agent gets.
	address  string
	listener net.Listener
	server   *http.Server
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.proxy.serving.RLock()
	defer d.proxy.serving.RUnlock()
	book, credentials := d.proxy.ledger, d.credentials(r)
	switch purpose, path := d.route(r); {
	case len(credentials) == 0:
		if purpose == call {
			book.refuse("a call that came without this run's key")
		}
		answer(w, http.StatusUnauthorized, "it takes only the key that this run has in "+d.API.Keys[0])
	case r.Header.Get("Upgrade") != "":
		// This status makes Codex use HTTP at once.
		answer(w, http.StatusUpgradeRequired, "it takes no WebSocket; use HTTP")
	case purpose == forbidden:
		request := fmt.Sprintf("%.10s %.100s", r.Method, r.URL.EscapedPath())
		book.refuse(request + ", which is no model call")
		answer(w, http.StatusNotFound, "it forwards only model calls, and not "+request)
	case purpose == question:
		// Nothing that becomes of a question says how the agent is doing, so it goes into a ledger of its own.
		d.forward(w, r, path, credentials, &reply{ledger: &ledger{}})
	case !book.admit():
		answer(w, http.StatusBadRequest, "the task has reached max_tokens")
	default:
		d.forward(w, r, path, credentials, &reply{ledger: book, secrets: d.proxy.keys.secrets})
	}
}

func (d *door) forward(w http.ResponseWriter, r *http.Request, path string, credentials http.Header, reply *reply) {
	out := newMasked(w, d.proxy.keys.secrets)
	defer out.close()
	defer reply.close()
	if d.proxy.ledger.budget > 0 && strings.HasSuffix(path, "/chat/completions") && askForUsage(r) {
		out.body = dropUsage(out.body)
	}
	// Otherwise the server takes the request's body away once the reply begins, which can break that reply off.
	_ = http.NewResponseController(w).EnableFullDuplex()
	(&httputil.ReverseProxy{
		Transport: d.proxy.transport, FlushInterval: -1, ErrorLog: silent,
		Rewrite: func(pr *httputil.ProxyRequest) { d.rewrite(pr.Out, path, credentials) },
		ModifyResponse: func(res *http.Response) error {
			if err := d.unusable(res); err != nil {
				return err
			}
			// A mask changes the length.
			res.Header.Del("Content-Length")
			reply.follow(res)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			report := d.explain(err)
			if r.Context().Err() == nil {
				reply.fail(report)
			}
			answer(w, http.StatusBadGateway, report.Text)
		},
	}).ServeHTTP(out, r)
}

// droppedHeaders could change what a request means. Without the last two, the transport asks for gzip and unpacks it,
// so that the reply can be read.
var droppedHeaders = []string{
	"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url", "Expect",
	"Accept-Encoding", "Range",
}

func (d *door) rewrite(out *http.Request, path string, credentials http.Header) {
	query := out.URL.Query()
	// Google takes a key, and a method, from the query too.
	maps.DeleteFunc(query, func(name string, _ []string) bool { return name == "key" || strings.HasPrefix(name, "$") })
	out.URL, out.Host = &url.URL{Scheme: d.URL.Scheme, Host: d.URL.Host, Path: path, RawQuery: query.Encode()}, ""
	for _, name := range slices.Concat(keyHeaders, droppedHeaders) {
		out.Header.Del(name)
	}
	maps.Copy(out.Header, credentials)
}

// misconfigured is a failure that no wait will mend.
type misconfigured struct{ error }

// unusable refuses a reply that would lead the agent elsewhere, or that could hide a key.
func (d *door) unusable(res *http.Response) error {
	switch encoding := res.Header.Get("Content-Encoding"); {
	case res.StatusCode/100 == 3 && res.Header.Get("Location") != "":
		return misconfigured{fmt.Errorf("%s redirects to %.200q, where the key may not go; set %s to the final address",
			d.URL.Host, res.Header.Get("Location"), d.API.Addresses[0])}
	case encoding != "" && encoding != "identity":
		return misconfigured{fmt.Errorf("%s answers in the encoding %.20q, which was not asked for; set model_proxy to false",
			d.URL.Host, encoding)}
	}
	return nil
}

// explain tells why the provider gave no reply that can be passed on.
func (d *door) explain(err error) provider.Report {
	if _, ok := errors.AsType[misconfigured](err); ok {
		return provider.Report{Text: err.Error(), Kind: work.FatalFault}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		text := fmt.Sprintf("%s is not trusted; name its authority's file in NODE_EXTRA_CA_CERTS (%v)", d.URL.Host, err)
		return provider.Report{Text: text, Kind: work.FatalFault}
	}
	return provider.Report{Text: fmt.Sprintf("no reply from %s: %v", d.URL.Host, err), Kind: work.Outage}
}

// answer gives an error of the proxy's own, in a shape that the libraries of all three APIs read.
func answer(w http.ResponseWriter, status int, why string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	failure := map[string]any{"type": "proxy_error", "code": status, "message": "Salvage's model proxy: " + why}
	_ = json.NewEncoder(w).Encode(map[string]any{"type": "error", "error": failure}) // The agent may be gone.
}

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

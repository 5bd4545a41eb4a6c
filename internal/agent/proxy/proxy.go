// Package proxy stands between an agent and its model's provider. The agent gets a loopback address and a key that is
// good only there. The proxy adds the real key, lets only model calls out, and reads progress, usage and failures from
// the replies as they pass. It logs and stores nothing.
package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// Config is what a proxy needs.
type Config struct {
	Providers []Provider
	// MaxTokens, if not zero, is the usage at which further calls are refused.
	MaxTokens int64
	// Authorities are files of certificates to trust beside the system's. One that cannot be read is passed over.
	Authorities []string
}

// Proxy serves one run of an agent, with a port for each provider.
type Proxy struct {
	keys      keyring
	doors     []*door
	ledger    *ledger
	transport *http.Transport

	cancel context.CancelFunc
	// serving is held for reading by each request.
	serving sync.RWMutex
}

// silent takes what the standard library would log, which may quote a request.
var silent = log.New(io.Discard, "", 0)

// Start starts a proxy. The caller closes it.
func Start(c Config) (*Proxy, error) {
	ctx, cancel := context.WithCancel(context.Background())
	p := &Proxy{
		keys: newKeyring(c.Providers), transport: newTransport(c.Authorities), cancel: cancel,
		ledger: &ledger{budget: c.MaxTokens},
	}
	for _, provider := range c.Providers {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			p.Close()
			return nil, fmt.Errorf("open a port for the model proxy: %w", err)
		}
		d := &door{Provider: provider, proxy: p, address: "http://" + listener.Addr().String() + provider.URL.EscapedPath()}
		d.server = &http.Server{
			Handler: d, ErrorLog: silent, ReadHeaderTimeout: time.Minute,
			BaseContext: func(net.Listener) context.Context { return ctx },
		}
		d.listener, p.doors = listener, append(p.doors, d)
		go func() { _ = d.server.Serve(listener) }() // It ends when the proxy is closed.
	}
	return p, nil
}

// newTransport sets no limit on a reply's time, since slowness is the guard's to judge.
func newTransport(authorities []string) *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConnsPerHost = 16
	// All calls share one HTTP/2 connection, so an agent's retry would otherwise meet the same dead one.
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: time.Minute, PingTimeout: time.Minute}
	if len(authorities) == 0 {
		return t
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, file := range authorities {
		// An agent may have put a pipe there. A certificate that is then not trusted is reported by the call that meets it.
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			text, _ := os.ReadFile(file)
			roots.AppendCertsFromPEM(text)
		}
	}
	t.TLSClientConfig = &tls.Config{RootCAs: roots}
	return t
}

// Seen is what has passed so far. After Close it is final.
func (p *Proxy) Seen() Seen { return p.ledger.seen(time.Now()) }

// Close ends the calls that are open and closes the ports, after which the run's keys are good nowhere.
func (p *Proxy) Close() {
	p.cancel()
	for _, d := range p.doors {
		_, _ = d.server.Close(), d.listener.Close()
	}
	p.serving.Lock()
	defer p.serving.Unlock()
	p.transport.CloseIdleConnections()
}

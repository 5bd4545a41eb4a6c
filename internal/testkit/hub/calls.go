package hub

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
)

// Kind is the service that a call went to.
type Kind string

// The kinds of call. A push or a fetch is one call, however many requests git makes for it.
const (
	API     Kind = "api"
	Push    Kind = "push"
	Fetch   Kind = "fetch"
	Results Kind = "results"
	LFS     Kind = "lfs"
)

// Call is one exchange with the hub.
type Call struct {
	// Index counts the calls of all kinds, from 0.
	Index  int
	Kind   Kind
	Method string
	// Path is relative to the API's root: "/repos/acme/widgets/pulls", "/graphql".
	Path   string
	Query  url.Values
	Header http.Header
	// Body is nil for git and for an artifact's blocks.
	Body []byte
	// Refs are those that a push updates or deletes.
	Refs []string
	// Login is whose token came with the call.
	Login string

	// Status is 0 until the call is answered, and for ever if it is dropped.
	Status      int
	ReplyHeader http.Header
	Reply       []byte
	// Faulted is set when a Fault took the place of the hub's own reply.
	Faulted bool
}

func (c Call) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", c.Method, c.Path, strings.Join(c.Refs, " ")))
}

// Calls gives the calls of the given kinds, or of all kinds, in the order of their arrival.
func (h *Hub) Calls(kinds ...Kind) []Call {
	defer h.lock()()
	var calls []Call
	for _, call := range h.calls {
		if len(kinds) == 0 || slices.Contains(kinds, call.Kind) {
			calls = append(calls, *call)
		}
	}
	return calls
}

// serve holds each reply back until the call's effect is complete, so that a fault can take its place.
func (h *Hub) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	// git sends large packs in chunks, which CGI cannot pass on.
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil

	call := h.record(r, body)
	fault := h.faultFor(call)
	answer := httptest.NewRecorder()
	if fault.After {
		h.routes.ServeHTTP(answer, r)
	}
	if fault.Do != nil {
		fault.Do()
	}
	if fault.Hang {
		select {
		case <-r.Context().Done():
		case <-h.closing:
		}
	}
	switch {
	case fault.Hang || fault.Drop:
		h.finish(call, nil, true)
		panic(http.ErrAbortHandler)
	case fault.Status != 0:
		answer = fault.reply()
	case !fault.After:
		h.routes.ServeHTTP(answer, r)
	}
	h.finish(call, answer, fault.Status != 0)
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

// record logs a call. It gives nil for git's other requests: those without credentials, probes and negotiation.
func (h *Hub) record(r *http.Request, body []byte) *Call {
	defer h.lock()()
	call := &Call{
		Index: len(h.calls), Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header.Clone(),
		Login: h.loginOf(tokenOf(r)),
	}
	switch {
	case strings.HasPrefix(call.Path, "/api/"):
		call.Kind, call.Body = API, body
		call.Path = strings.TrimPrefix(strings.TrimPrefix(call.Path, apiRoot), "/api")
	case strings.HasPrefix(call.Path, twirpRoot):
		call.Kind, call.Body = Results, body
	case strings.HasPrefix(call.Path, blobRoot):
		call.Kind = Results
	case strings.HasPrefix(call.Path, lfsRoot), strings.HasPrefix(call.Path, lfsObjects):
		call.Kind = LFS
	case call.Query.Get("service") == "git-upload-pack" && tokenOf(r) != "":
		call.Kind = Fetch
	case strings.HasSuffix(call.Path, "/git-receive-pack"):
		call.Kind, call.Refs = Push, parsePush(body).refs
		if len(call.Refs) == 0 {
			return nil
		}
	default:
		return nil
	}
	h.calls = append(h.calls, call)
	return call
}

func (h *Hub) finish(call *Call, answer *httptest.ResponseRecorder, faulted bool) {
	defer h.lock()()
	if call == nil {
		return
	}
	call.Faulted = faulted
	if answer != nil {
		answer.Header().Set("Date", h.now().Format(http.TimeFormat))
		call.Status, call.ReplyHeader, call.Reply = answer.Code, answer.Header().Clone(), answer.Body.Bytes()
	}
}

package hub

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync/atomic"
)

// Fault is what befalls one call. The zero Fault lets it through.
type Fault struct {
	// After lets the call take effect first. Otherwise a call that fails has no effect.
	After bool
	// Do runs in the middle of the call, before its effect or after it. It may use the hub.
	Do func()

	// Status, if set, is answered in place of the hub's own reply, with Message as GitHub would send it or with Body.
	Status  int
	Message string
	Body    string
	Header  http.Header
	// Drop closes the connection without an answer. Hang does so once the client has given up.
	Drop bool
	Hang bool
}

// Match picks calls.
type Match func(Call) bool

// Nth matches the call with that Index.
func Nth(index int) Match { return func(c Call) bool { return c.Index == index } }

// Of matches the calls of one kind.
func Of(kind Kind) Match { return func(c Call) bool { return c.Kind == kind } }

// On matches a method and the end of a path, in which * stands for one segment: On("POST", "/issues/*/comments").
func On(method, tail string) Match {
	depth := strings.Count(tail, "/")
	return func(c Call) bool {
		segments := strings.Split(c.Path, "/")
		matched, _ := path.Match(tail, "/"+strings.Join(segments[max(0, len(segments)-depth):], "/"))
		return matched && c.Method == method
	}
}

// PushTo matches the pushes that touch a ref with the prefix.
func PushTo(prefix string) Match {
	return func(c Call) bool {
		return slices.ContainsFunc(c.Refs, func(ref string) bool { return strings.HasPrefix(ref, prefix) })
	}
}

// Intercept asks the hook about every call from now on. The first hook to give a fault decides.
// Hooks run on the server's goroutines, perhaps several at once, and may use the hub.
func (h *Hub) Intercept(hook func(Call) *Fault) {
	defer h.lock()()
	h.hooks = append(h.hooks, hook)
}

// Once brings the fault on the next call that matches. The test fails if none ever does, since it would
// otherwise pass without its fault.
func (h *Hub) Once(match Match, fault Fault) {
	h.t.Helper()
	var spent atomic.Bool
	h.Intercept(func(c Call) *Fault {
		if match(c) && spent.CompareAndSwap(false, true) {
			return &fault
		}
		return nil
	})
	h.t.Cleanup(func() {
		if !spent.Load() {
			h.t.Errorf("hub: no call matched the fault %+v", fault)
		}
	})
}

// Always brings the fault on every call that matches.
func (h *Hub) Always(match Match, fault Fault) {
	h.Intercept(func(c Call) *Fault {
		if match(c) {
			return &fault
		}
		return nil
	})
}

// Mend removes every fault, refusal and denied permission.
func (h *Hub) Mend() {
	defer h.lock()()
	h.hooks, h.rules = nil, rules{}
	clear(h.access.denied)
}

func (h *Hub) faultFor(call *Call) Fault {
	if call == nil {
		return Fault{}
	}
	h.mu.Lock()
	hooks := slices.Clone(h.hooks)
	h.mu.Unlock()
	for _, hook := range hooks {
		if fault := hook(*call); fault != nil {
			return *fault
		}
	}
	return Fault{}
}

func (f Fault) reply() *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", jsonType)
	for name, values := range f.Header {
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	w.WriteHeader(f.Status)
	if f.Body == "" {
		_ = json.NewEncoder(w).Encode(refuse(f.Status, cmp.Or(f.Message, http.StatusText(f.Status))).body)
	}
	_, _ = w.WriteString(f.Body)
	return w
}

// rules are the repository's standing refusals.
type rules struct {
	noPushes, noWorkflows bool
	defaultWorkflows      bool
	secrets               []string
	noPulls, noDrafts     bool
	noMerges              string
	sets                  []Ruleset
	cursors               bool
	protected             []string
}

// RefusePushes refuses every push, as a ruleset that restricts all refs does.
func (h *Hub) RefusePushes() {
	defer h.lock()()
	h.rules.noPushes = true
}

// RefuseWorkflows refuses a push, to any ref, of a workflow file whose path and content no branch has.
func (h *Hub) RefuseWorkflows() {
	defer h.lock()()
	h.rules.noWorkflows = true
}

// RefuseWorkflowsOffDefault is stricter than GitHub's documentation: only the default branch's workflow files pass.
func (h *Hub) RefuseWorkflowsOffDefault() {
	defer h.lock()()
	h.rules.noWorkflows, h.rules.defaultWorkflows = true, true
}

// ProtectSecret turns on push protection for a text: a push with a new commit that holds it is refused.
func (h *Hub) ProtectSecret(secret string) {
	defer h.lock()()
	h.rules.secrets = append(h.rules.secrets, secret)
}

// RefusePulls keeps the job's token from opening pull requests, as a new repository's settings do.
func (h *Hub) RefusePulls() {
	defer h.lock()()
	h.rules.noPulls = true
}

// RefuseDrafts refuses drafts and takes ready pull requests, as some plans do.
func (h *Hub) RefuseDrafts() {
	defer h.lock()()
	h.rules.noDrafts = true
}

// RefuseMerges answers each merge with 405 and the reason.
func (h *Hub) RefuseMerges(reason string) {
	defer h.lock()()
	h.rules.noMerges = reason
}

package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"salvage/internal/agent/provider"
	"salvage/internal/text/lines"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// longestEvent is how much of one event, or of a reply that is not streamed, is kept to be read. A longer one still
// passes whole.
const longestEvent = 16 << 20

// reply reads the answer to one call as it passes, and tells the ledger before the agent has it.
type reply struct {
	ledger  *ledger
	secrets *redact.Secrets
	// response is nil until the provider answers, and body is its own.
	response *http.Response
	body     io.ReadCloser

	// first is the first byte that is not a space. It tells JSON from events, which gateways label carelessly.
	first byte
	// plain is all of a reply that is JSON.
	plain  []byte
	events io.Writer

	used  usage
	model string
	// output is true once the bytes in hand have shown output, and whole once the body has reached its end.
	output, whole, failed bool
	// concluded is true once the reply itself has said that it is over.
	concluded bool
}

// follow puts the reply in the way of a response's body.
func (r *reply) follow(res *http.Response) {
	r.response, r.body, res.Body = res, res.Body, r
	r.events, r.used = events(r.event), usage{}
	if r.accepted() {
		r.ledger.accept()
	}
}

func (r *reply) accepted() bool {
	return r.response != nil && r.response.StatusCode < http.StatusBadRequest
}

func (r *reply) Close() error { return r.body.Close() }

func (r *reply) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.take(p[:n])
	switch {
	case errors.Is(err, io.EOF):
		r.whole = true
		r.finish()
		if !r.concluded {
			r.fail(provider.Report{Text: "the reply stopped before its end", Kind: work.Outage})
		}
	case err != nil && r.accepted() && !r.concluded && r.response.Request.Context().Err() == nil:
		r.finish()
		r.fail(provider.Report{Text: "the reply broke off: " + err.Error(), Kind: work.Outage})
	}
	return n, err
}

func (r *reply) take(p []byte) {
	text := bytes.TrimSpace(p) // Some gateways keep a connection alive with spaces.
	if r.first == 0 && len(text) > 0 {
		r.first = text[0]
	}
	r.output = false
	if r.accepted() && r.first != '{' && r.first != '[' {
		_, _ = r.events.Write(p)
		return
	}
	r.plain = appendBounded(r.plain, p)
	// Gemini streams an array, unless it is asked for events.
	if r.accepted() && r.first == '[' && len(text) > 0 {
		r.ledger.output(time.Now())
	}
}

// event reads one event of a stream. Of many that arrive together, most need no reading once one has shown output.
func (r *reply) event(name string, data []byte) {
	const shortEvent = 32
	mayClose := len(data) < shortEvent || slices.Contains(closingEvents, name)
	if !r.output || name == "error" || mayClose || matters(data) {
		r.read(decode(data), name)
	}
}

func (r *reply) read(e event, name string) {
	r.model = cmp.Or(r.model, e.Model, e.ModelVersion, e.Message.Model, e.Response.Model)
	for _, report := range []usage{e.Usage, e.UsageMetadata, e.Message.Usage, e.Response.Usage} {
		if report != nil {
			before := r.used.tokens()
			r.used.merge(report)
			r.ledger.spend(max(0, r.used.tokens()-before))
		}
	}
	reason, kind := e.stopReason(), cmp.Or(e.Type, name, string(bytes.TrimSpace(e.data)))
	r.concluded = r.concluded || reason != "" || slices.Contains(closingEvents, kind)
	switch problem := e.problem(name); {
	case problem != nil:
		r.fail(problem.report(0, nil, time.Now()))
	case unfinished.MatchString(reason):
		r.fail(provider.Report{Text: fmt.Sprintf("the reply was stopped: %.40s", reason), Kind: work.ConversationFault})
	case !r.failed && e.isOutput(name):
		r.output = true
		r.ledger.output(time.Now())
	}
}

// finish reads what is left, however the reply ended. It may be called again.
func (r *reply) finish() {
	_, _ = io.WriteString(r.events, "\n\n") // The last event may lack its blank line.
	values := valuesIn(r.plain, r.first)
	// One value is whole if it can be read at all. Of a reply that was too long to keep, nothing is known.
	r.concluded = r.concluded || r.first == '{' && len(values) > 0 || len(r.plain) == longestEvent
	r.plain = nil
	if !r.accepted() {
		var said problem
		if len(values) > 0 {
			said = *values[0].problem("error")
		}
		r.fail(said.report(r.response.StatusCode, r.response.Header, time.Now()))
		return
	}
	for _, e := range values {
		r.read(e, "reply")
	}
}

// valuesIn gives the value that a text holds, or those of an array up to where it is cut.
func valuesIn(text []byte, first byte) (values []event) {
	d := json.NewDecoder(bytes.NewReader(text))
	if first == '[' {
		_, _ = d.Token() // It is that bracket.
	}
	for {
		var value json.RawMessage
		if d.Decode(&value) != nil {
			return values
		}
		values = append(values, decode(value))
	}
}

// fail records the first reason for which the call failed.
func (r *reply) fail(report provider.Report) {
	if !r.failed {
		r.failed = true
		report.Text, report.Body = r.secrets.String(report.Text), r.secrets.String(report.Body)
		r.ledger.fail(report, time.Now())
	}
}

// close ends the call.
func (r *reply) close() {
	if r.response != nil {
		r.finish()
	}
	if r.accepted() {
		r.ledger.end(r.model, r.used.kinds(), r.whole && !r.failed && len(r.used) == 0)
	}
}

// events returns a writer that splits a stream of server-sent events. Comments are dropped.
func events(each func(name string, data []byte)) *lines.Splitter {
	var name string
	var data []byte
	return &lines.Splitter{Longest: longestEvent, Each: func(line lines.Piece) {
		switch field, value, _ := bytes.Cut(line.Text, []byte(":")); {
		case !line.IsLine:
		case len(line.Text) == 0 && len(data) > 0:
			each(name, data)
			name, data = "", data[:0]
		case len(line.Text) == 0:
			name = ""
		case string(field) == "data":
			data = appendBounded(data, value)
		case string(field) == "event":
			name = string(bytes.TrimSpace(value))
		}
	}}
}

func appendBounded(to, more []byte) []byte {
	return append(to, more[:min(len(more), longestEvent-len(to))]...)
}

// askForUsage makes a streamed chat completion report its usage, which it does only on request. It reports whether
// that changed the request. Not every gateway knows the option, so it is added only where a budget depends on it.
func askForUsage(r *http.Request) bool {
	body, _ := io.ReadAll(io.LimitReader(r.Body, longestEvent)) // The transport meets the same error.
	var request map[string]json.RawMessage
	options := map[string]json.RawMessage{}
	if json.Unmarshal(body, &request) == nil && bytes.HasPrefix(request["stream_options"], []byte("{")) {
		_ = json.Unmarshal(request["stream_options"], &options) // It is an object.
	}
	if string(request["stream"]) != "true" || string(options["include_usage"]) == "true" {
		r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
		return false
	}
	// All of this was JSON a moment ago.
	options["include_usage"] = json.RawMessage("true")
	request["stream_options"], _ = json.Marshal(options)
	body, _ = json.Marshal(request)
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	return true
}

// withoutUsage takes the chunk that askForUsage brings out of the stream. It has no choices, and an agent that did not
// ask for it may crash on that.
type withoutUsage struct {
	lines.Splitter
	to io.WriteCloser
	// isUsage is true for that chunk's line. Its blank line is dropped too.
	isUsage, drops bool
}

func dropUsage(to io.WriteCloser) *withoutUsage {
	w := &withoutUsage{to: to}
	w.Splitter = lines.Splitter{Longest: longestEvent, Each: w.pass}
	return w
}

func (w *withoutUsage) pass(line lines.Piece) {
	if line.IsLine {
		endsUsage := w.isUsage && len(line.Text) == 0
		w.isUsage = onlyUsage(line.Text)
		w.drops = w.isUsage || endsUsage
	}
	if !w.drops {
		_, _ = w.to.Write(line.Raw) // If the agent is gone, its request is cancelled.
	}
}

func onlyUsage(line []byte) bool {
	data, isData := bytes.CutPrefix(line, []byte("data:"))
	if !isData || !matters(data) {
		return false
	}
	e := decode(data)
	return e.Usage != nil && len(e.Choices) == 0 && e.Error == nil
}

func (w *withoutUsage) Close() error { return errors.Join(w.Splitter.Close(), w.to.Close()) }

package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"salvage/internal/text/lines"
)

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

package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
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
	to   io.WriteCloser
	line []byte
	// dropped is true after that chunk's line, whose blank line goes too.
	dropped bool
}

func (w *withoutUsage) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		w.line = append(w.line, part...)
		if !bytes.HasSuffix(part, []byte("\n")) && len(w.line) < longestEvent {
			continue
		}
		line, afterDropped := w.line, w.dropped
		w.line, w.dropped = w.line[:0], onlyUsage(line)
		if w.dropped || afterDropped && len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if _, err := w.to.Write(line); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func onlyUsage(line []byte) bool {
	data, isData := bytes.CutPrefix(line, []byte("data:"))
	if !isData || !matters(data) {
		return false
	}
	e := decode(data)
	return e.Usage != nil && len(e.Choices) == 0 && e.Error == nil
}

func (w *withoutUsage) Close() error {
	_, _ = w.to.Write(w.line) // Closing fails too, if this does.
	return w.to.Close()
}

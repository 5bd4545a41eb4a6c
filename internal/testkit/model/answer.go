package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"
)

type object map[string]any

// answer is one step being played to one request.
type answer struct {
	Step
	prompt
	number int

	w             http.ResponseWriter
	gone, closing <-chan struct{}
	charge        func(tokens int)
	charged       int
	// cut is true once nothing more may be sent.
	cut bool
}

func (a *answer) usage() (fresh, cached, output int) {
	return 1000 * a.number, 200 * a.number, 50 * a.number
}

// report charges for a usage that is about to be sent, less what was sent before.
func (a *answer) report(tokens int) {
	if a.cut {
		return
	}
	a.charge(max(0, tokens-a.charged))
	a.charged = max(a.charged, tokens)
}

func (a *answer) calls() bool { return a.Shell != "" || a.Tool != "" }

func (a *answer) id(prefix string) string { return fmt.Sprintf("%s_scripted%03d", prefix, a.number) }

func (a *answer) speaks() bool { return a.Text != "" || !a.calls() || a.Hang != 0 }

func (a *answer) text() string { return cmp.Or(a.Text, "Working on it.") }

// arguments are those of the shell tool, each of which has its own name for the command.
func (a *answer) arguments(base object) object {
	maps.Copy(base, a.Args)
	return base
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("model: a step cannot be written as JSON: %v", err))
	}
	return string(data)
}

func (a *answer) json(status int, body object) {
	a.w.Header().Set("Content-Type", "application/json")
	a.w.WriteHeader(status)
	fmt.Fprint(a.w, encode(body))
}

func (a *answer) send(frame string) {
	if a.cut {
		return
	}
	a.w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(a.w, frame+"\n\n")
	_ = http.NewResponseController(a.w).Flush()
}

// event sends a named event, whose data repeats its name.
func (a *answer) event(name string, data object) {
	data["type"] = name
	a.send("event: " + name + "\ndata: " + encode(data))
}

// say sends the text a word at a time. If the step hangs, it does so after the first word.
func (a *answer) say(keepAlive string, send func(word string)) {
	for word := range strings.SplitAfterSeq(a.text(), " ") {
		send(word)
		if a.Hang != 0 {
			a.hang(keepAlive)
		}
		if a.Cut {
			a.cut = true
			return
		}
		if a.Delay > 0 {
			a.pause(a.Delay)
		}
	}
}

// hang never returns.
func (a *answer) hang(keepAlive string) {
	for {
		if a.Hang == Pinging && keepAlive != "" {
			a.send(keepAlive)
		}
		a.pause(time.Second)
	}
}

// pause abandons the answer if the client or the test ends meanwhile.
func (a *answer) pause(d time.Duration) {
	select {
	case <-time.After(d):
		return
	case <-a.gone:
	case <-a.closing:
	}
	panic(http.ErrAbortHandler)
}

// errorKinds maps a status to its name in Anthropic's API and in Google's.
var errorKinds = map[int][2]string{
	http.StatusBadRequest:            {"invalid_request_error", "INVALID_ARGUMENT"},
	http.StatusUnauthorized:          {"authentication_error", "UNAUTHENTICATED"},
	http.StatusForbidden:             {"permission_error", "PERMISSION_DENIED"},
	http.StatusNotFound:              {"not_found_error", "NOT_FOUND"},
	http.StatusRequestEntityTooLarge: {"request_too_large", "INVALID_ARGUMENT"},
	http.StatusTooManyRequests:       {"rate_limit_error", "RESOURCE_EXHAUSTED"},
	529:                              {"overloaded_error", "UNAVAILABLE"},
}

func (a *answer) fail(google bool) {
	maps.Copy(a.w.Header(), a.Header)
	kind := cmp.Or(errorKinds[a.Status], [2]string{"api_error", "INTERNAL"})
	message := fmt.Sprintf("scripted failure %d", a.Status)
	failure := object{"type": kind[0], "code": kind[0], "message": message}
	if google {
		failure = object{"code": a.Status, "status": kind[1], "message": message}
	}
	maps.Copy(failure, a.Error)
	a.json(a.Status, object{"type": "error", "error": failure})
}

package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"salvage/internal/agent/preset"
	"salvage/internal/work"
)

// link is the library's JSON-RPC connection, kept at a distance from the server. The library gives up on a line of
// over 10 MiB and on a backlog of 1,024 notifications. So it gets only requests and responses, already shortened, and
// the notifications are read in place.
type link struct {
	conn *sdk.Connection
	// input is what the server is to read.
	input               io.Reader
	toServer, toLibrary *io.PipeWriter
	// owed counts the server's requests whose answers it has not taken yet.
	owed atomic.Int64
	// answered is true if a response has come since the latest request.
	answered atomic.Bool
}

func newLink(serve sdk.MethodHandler) *link {
	l := &link{}
	var output io.Reader
	l.input, l.toServer = io.Pipe()
	output, l.toLibrary = io.Pipe()
	l.conn = sdk.NewConnection(serve, l, output)
	l.conn.SetLogger(slog.New(slog.DiscardHandler))
	return l
}

// Write takes one message from the library. One that comes after the hang-up is lost, like any that a server ignores.
func (l *link) Write(message []byte) (int, error) {
	_, _ = l.toServer.Write(message)
	l.owed.Add(-1)
	return len(message), nil
}

// pass gives the library a request or a response. It gives up, and reports false, on a server that asks without
// reading the answers, each of which takes memory.
func (l *link) pass(m message) bool {
	const mostOwed = 4096
	if m.Method == "" {
		l.answered.Store(true)
	} else if l.owed.Add(1) > mostOwed {
		l.toLibrary.Close()
		return false
	}
	if isSet(m.Error) && json.Unmarshal(m.Error, new(sdk.RequestError)) != nil {
		// The library would drop the response, and leave its request waiting.
		m.Error, _ = json.Marshal(sdk.NewInternalError(m.Error))
	}
	encoder := json.NewEncoder(l.toLibrary)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(m) // It was JSON a moment ago.
	return true
}

func request[Answer any](l *link, method string, params any) (answer Answer, err error) {
	l.answered.Store(false)
	result, err := sdk.SendRequest[json.RawMessage](l.conn, context.Background(), method, params)
	if err == nil && len(result) > 0 && json.Unmarshal(result, &answer) != nil {
		err = fmt.Errorf("its answer to %s is not what the protocol describes: %s", method, result)
	}
	return answer, err
}

func (l *link) hangUp() { l.toServer.Close() }

// close fails the request that is waiting. The library might prefer that to a response which it already has, so a
// request that may have one gets a moment to be done with it.
func (l *link) close(done <-chan struct{}) {
	l.hangUp()
	if l.answered.Load() {
		select {
		case <-done:
		case <-time.After(time.Second):
		}
	}
	l.toLibrary.Close()
}

func (l *link) closed() bool {
	select {
	case <-l.conn.Done():
		return true
	default:
		return false
	}
}

// message is a request, a response or a notification.
type message struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  json.RawMessage `json:"error,omitempty"`
}

func isSet(member json.RawMessage) bool { return len(member) > 0 && string(member) != "null" }

// Parse takes one line of the server's output. Only the protocol's own updates are progress, so it knows every line
// but one that was too long to be read.
func (s *Session) Parse(line []byte, to preset.Events) (known bool) {
	var m message
	switch {
	case line == nil:
		return false
	case !preset.Decode(line, &m) || m.Method == "" && (!isSet(m.ID) || len(m.Result)+len(m.Error) == 0):
		to.Warn("not a message of the protocol: " + string(line))
		return true
	case m.Method == sdk.ClientMethodSessionUpdate || m.Method == sdk.ClientMethodSessionRequestPermission:
		s.read(m.Params, to)
	}
	if isSet(m.ID) && !s.link.pass(m) && !s.cancelled.Swap(true) {
		to.Finish(work.Failed, "it kept making requests without reading the answers")
	}
	return true
}

// read takes an update, or the tool call for which permission is asked.
func (s *Session) read(params json.RawMessage, to preset.Events) {
	var p struct {
		SessionID        string
		Update, ToolCall *update
	}
	preset.Decode(params, &p)
	u := p.Update
	if p.ToolCall != nil {
		u, p.ToolCall.SessionUpdate = p.ToolCall, toolCall
	}
	switch {
	case u == nil:
	case s.asked != sdk.AgentMethodSessionPrompt:
		s.replayed = time.Now()
	case s.ended || s.cancelled.Load():
		s.updates.readLate(u, to)
	case p.SessionID != string(s.id) && p.SessionID != "":
		// Another session is a sub-agent's. It shows that work goes on, but it does not speak for the agent.
		s.updates.readOther(u.SessionUpdate, params, to)
	default:
		s.updates.read(u, params, to)
	}
}

// serve answers the server's requests. It grants every permission, and can do nothing else.
func (s *Session) serve(_ context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method != sdk.ClientMethodSessionRequestPermission {
		return nil, sdk.NewMethodNotFound(method)
	}
	var asked struct {
		Options []struct{ OptionID, Kind string }
	}
	preset.Decode(params, &asked)
	// A server may write a lasting permission into its user's settings.
	best := []sdk.PermissionOptionKind{sdk.PermissionOptionKindAllowOnce, sdk.PermissionOptionKindAllowAlways}
	for _, kind := range best {
		for _, option := range asked.Options {
			if option.Kind == string(kind) && !s.cancelled.Load() {
				granted := sdk.NewRequestPermissionOutcomeSelected(sdk.PermissionOptionId(option.OptionID))
				return sdk.RequestPermissionResponse{Outcome: granted}, nil
			}
		}
	}
	return sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeCancelled()}, nil
}

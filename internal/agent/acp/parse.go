package acp

import (
	"context"
	"encoding/json"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"salvage/internal/agent/preset"
	"salvage/internal/work"
)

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

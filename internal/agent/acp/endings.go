package acp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"salvage/internal/agent/preset"
	"salvage/internal/agent/price"
	"salvage/internal/agent/provider"
	"salvage/internal/text/logs"
	"salvage/internal/work"
)

// finish takes the answer to the prompt.
func (s *Session) finish(end sdk.PromptResponse) {
	s.ended = true
	if end.StopReason != sdk.StopReasonEndTurn {
		s.updates.calls = nil // nothing is to wait for them
	}
	if u := end.Usage; u != nil && !s.quirks.countsLastResponse {
		// A server that was cancelled may give zeros for what it has not counted.
		if tokens := max(preset.Tokens(u.TotalTokens), preset.Tokens(u.InputTokens, u.OutputTokens)); tokens > 0 {
			s.events.Spend(tokens)
			s.events.Sample("", price.Tokens{Fresh: preset.Tokens(u.InputTokens), Output: preset.Tokens(u.OutputTokens)})
		}
	}
	if !s.cancelled.Load() {
		reportStop(end.StopReason, s.events)
	}
}

func reportStop(reason sdk.StopReason, to preset.Events) {
	switch reason {
	case sdk.StopReasonEndTurn:
		to.Finish(work.Finished, "")
	case sdk.StopReasonMaxTokens:
		to.Cap(work.Failed, "it reached its limit of tokens")
	case sdk.StopReasonMaxTurnRequests:
		to.Cap(work.Failed, "it reached its limit of turns")
	case sdk.StopReasonRefusal:
		to.Fail(provider.Report{Text: "the model refused to go on", Kind: work.ConversationFault})
	case sdk.StopReasonCancelled:
		to.Finish(work.Failed, "it cancelled its own turn")
	default:
		to.Finish(work.Truncated, fmt.Sprintf("its turn ended with the unknown stop reason %q", reason))
	}
}

// The codes of JSON-RPC's errors. The protocol takes one for a missing login, which servers also use for anything.
const (
	parseError, invalidRequest, invalidParams = -32700, -32600, -32602
	authRequired                              = -32000
)

var aboutLogin = regexp.MustCompile(`(?i)auth(ent|oriz|error|\b)|api.?key|log.?in|logged in|sign.?in|credential`)

// reportError tells why a request got no proper answer.
func reportError(method string, err error, to preset.Events) {
	const briefly = 80
	var refusal *sdk.RequestError
	text := describe(err)
	switch {
	case !errors.As(err, &refusal):
		to.Finish(work.Failed, text)
	case refusal.Code == authRequired && aboutLogin.MatchString(text), strings.Contains(text, "ProviderAuthError"):
		to.Fail(provider.Report{Kind: work.FatalFault, Text: "the agent needs a login (" + logs.Cut(text, briefly) +
			"); set its key in the environment, or sign it in before the run"})
	case refusal.Code == parseError || refusal.Code >= invalidParams && refusal.Code <= invalidRequest:
		to.Finish(work.Failed, "it refused "+method+": "+text)
	case refusal.Code >= 400 && refusal.Code < 600:
		// Gemini CLI gives the provider's status as the code.
		to.Fail(provider.Report{Text: text, Status: refusal.Code})
	default:
		// opencode names the provider's errors so, and gives no status. Any other error may be the server's own.
		fromProvider := bytes.Contains(refusal.Data, []byte(`"APIError"`))
		to.Fail(provider.Report{Text: text, Body: string(refusal.Data), FromProvider: fromProvider, Bare: !fromProvider})
	}
}

// describe gives an error's words, which servers put in its message, in its data or in both.
func describe(err error) string {
	var refusal *sdk.RequestError
	if !errors.As(err, &refusal) {
		return err.Error()
	}
	var data struct{ Details, Message, ErrorName string }
	preset.Decode(refusal.Data, &data)
	details := cmp.Or(data.Details, data.Message, data.ErrorName, filled(refusal.Data))
	if strings.Contains(refusal.Message, details) {
		return cmp.Or(refusal.Message, fmt.Sprint("error ", refusal.Code))
	}
	return strings.TrimPrefix(refusal.Message+": "+details, ": ")
}

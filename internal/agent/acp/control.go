package acp

import (
	"context"
	"slices"

	sdk "github.com/coder/acp-go-sdk"
)

// Over is closed when the turn has ended, or cannot begin. The events have said how by then.
func (s *Session) Over() <-chan struct{} { return s.over }

// Cancel asks the server to end its turn, and reports whether there is one. It does not wait, and it may be repeated.
func (s *Session) Cancel() (inTurn bool) {
	s.locked(func() {
		inTurn = s.asked == sdk.AgentMethodSessionPrompt && !s.ended
		if !s.cancelled.Swap(true) && inTurn {
			notice := sdk.CancelNotification{SessionId: s.id}
			// A server that does not read this gets signals next.
			go func() { _ = s.link.conn.SendNotification(context.Background(), sdk.AgentMethodSessionCancel, notice) }()
		}
	})
	return inTurn
}

// HangUp ends the server's input, which tells it to exit.
func (s *Session) HangUp() { s.link.hangUp() }

// Close ends the talk, once the last of the server's output was parsed. No event is reported after it.
func (s *Session) Close() error {
	s.link.close(s.over)
	<-s.over
	return nil
}

// FirstRequest is what any server answers before all else.
const FirstRequest = sdk.AgentMethodInitialize

// Standing is how far a session has come.
type Standing struct {
	// Unanswered is the method that keeps the turn from beginning, if any does.
	Unanswered string
	// CallOpen is true while a tool call has not ended, and ToolRuns if one of those has said that it is in progress.
	CallOpen, ToolRuns bool
	// ForgetsIfInterrupted is true of a server that erases a cancelled turn from its session.
	ForgetsIfInterrupted bool
}

// Standing may be asked for at any time after Start.
func (s *Session) Standing() (now Standing) {
	s.locked(func() {
		now = Standing{CallOpen: len(s.updates.calls) > 0, ForgetsIfInterrupted: s.quirks.forgetsIfInterrupted}
		now.ToolRuns = slices.ContainsFunc(s.updates.calls, func(c *call) bool {
			return c.status == sdk.ToolCallStatusInProgress
		})
		if s.asked != sdk.AgentMethodSessionPrompt {
			now.Unanswered = s.asked
		}
	})
	return now
}

// quirks are where a known server does not do what the protocol leads one to expect.
type quirks struct {
	forgetsIfInterrupted bool
	// countsLastResponse is true if the tokens that it gives for a turn are only those of the last response.
	countsLastResponse bool
}

func quirksOf(server *sdk.Implementation) quirks {
	if server == nil {
		return quirks{}
	}
	return quirks{forgetsIfInterrupted: server.Name == "gemini-cli", countsLastResponse: server.Name == "OpenCode"}
}

// Package acp is the client's side of the Agent Client Protocol: it has a server run one prompt in one session, and
// reports what the server says as an agent's events.
package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"salvage/internal/agent/preset"
)

// Turn is what a server is to do.
type Turn struct {
	Dir, Prompt string
	// Resume is the id of a session to go on with, if the server can.
	Resume string
}

// Session is the talk with one server process. It is that process's preset.Parser.
type Session struct {
	turn Turn
	link *link
	// over is closed when the turn has ended or cannot begin.
	over      chan struct{}
	cancelled atomic.Bool

	// lock guards events and all that follows. The caller of Parse holds it.
	lock   sync.Locker
	events preset.Events
	// asked is the method of the latest request, and ended is true once the prompt was answered.
	asked string
	ended bool
	id    sdk.SessionId
	// replayed is when history last came.
	replayed time.Time
	quirks   quirks
	updates  updates
}

// New returns a session that does nothing until Start.
func New(turn Turn) *Session {
	return &Session{
		turn: turn, over: make(chan struct{}), asked: FirstRequest, updates: updates{pieces: preset.Echoes{}},
	}
}

// Start begins the talk, and returns the server's input. Events are reported with the lock held.
func (s *Session) Start(events preset.Events, lock sync.Locker) io.Reader {
	s.events, s.lock, s.link = events, lock, newLink(s.serve)
	go func() {
		defer close(s.over)
		err := s.talk()
		s.locked(func() {
			s.ended = true
			if err != nil {
				s.updates.calls = nil
			}
			if err != nil && !s.cancelled.Load() && !s.link.closed() {
				reportError(s.asked, err, s.events)
			}
		})
	}()
	return s.link.input
}

func (s *Session) locked(do func()) {
	s.lock.Lock()
	defer s.lock.Unlock()
	do()
}

// ask makes a request and waits for its answer, for as long as the guard lets the server live.
func ask[Answer any](s *Session, method string, params any) (answer Answer, err error) {
	s.locked(func() {
		if s.cancelled.Load() {
			err = context.Canceled
		} else {
			s.asked = method
		}
	})
	if err != nil {
		return answer, err
	}
	return request[Answer](s.link, method, params)
}

func (s *Session) talk() error {
	// No capability is offered: the server reads, writes and runs things itself, as the agent's own user.
	server, err := ask[sdk.InitializeResponse](s, sdk.AgentMethodInitialize,
		sdk.InitializeRequest{ProtocolVersion: sdk.ProtocolVersionNumber, ClientInfo: clientInfo()})
	if err != nil {
		return err
	}
	if server.ProtocolVersion != sdk.ProtocolVersionNumber {
		return fmt.Errorf("it speaks version %d of the protocol, and Salvage speaks %d; use another release of the agent",
			server.ProtocolVersion, sdk.ProtocolVersionNumber)
	}
	s.locked(func() { s.quirks = quirksOf(server.AgentInfo) })

	id, err := s.open(reopenMethod(server.AgentCapabilities))
	if err != nil {
		return err
	}
	end, err := ask[sdk.PromptResponse](s, sdk.AgentMethodSessionPrompt,
		sdk.PromptRequest{SessionId: id, Prompt: []sdk.ContentBlock{sdk.TextBlock(s.turn.Prompt)}})
	if err == nil {
		s.locked(func() { s.finish(end) })
	}
	return err
}

func clientInfo() *sdk.Implementation {
	client := &sdk.Implementation{Name: "salvage", Version: "unknown"}
	if build, ok := debug.ReadBuildInfo(); ok {
		client.Version = cmp.Or(build.Main.Version, client.Version)
	}
	return client
}

// reopenMethod is how a server goes on with an earlier session, or "" if it cannot.
func reopenMethod(can sdk.AgentCapabilities) string {
	switch {
	case can.LoadSession:
		return sdk.AgentMethodSessionLoad
	case can.SessionCapabilities.Resume != nil:
		return sdk.AgentMethodSessionResume
	}
	return ""
}

// open gives the earlier session if it can be had, or else a new one.
func (s *Session) open(reopen string) (sdk.SessionId, error) {
	id, none := sdk.SessionId(s.turn.Resume), []sdk.McpServer{}
	earlier := sdk.LoadSessionRequest{SessionId: id, Cwd: s.turn.Dir, McpServers: none}
	if id == "" || reopen == "" || !s.load(reopen, earlier) {
		made, err := ask[sdk.NewSessionResponse](s, sdk.AgentMethodSessionNew,
			sdk.NewSessionRequest{Cwd: s.turn.Dir, McpServers: none})
		if err != nil {
			return "", err
		}
		id = made.SessionId
	}
	if id == "" {
		return "", errors.New("its answer to session/new names no session")
	}
	s.locked(func() {
		s.id = id
		if reopen != "" {
			s.events.Begin(string(id))
		}
	})
	return id, nil
}

// load reports whether the server has the session again.
func (s *Session) load(method string, earlier sdk.LoadSessionRequest) bool {
	if _, err := ask[any](s, method, earlier); err != nil {
		s.locked(func() {
			if !s.cancelled.Load() && !s.link.closed() {
				s.events.Warn("starting a new session, since the earlier one could not be loaded: " + describe(err))
			}
		})
		return false
	}
	// A server should replay its history before it answers, but some go on after. That must not pass for the turn.
	const pause, longest = 250 * time.Millisecond, 5 * time.Second
	for began, replaying := time.Now(), true; replaying && time.Since(began) < longest && !s.link.closed(); {
		time.Sleep(pause)
		s.locked(func() { replaying = time.Since(s.replayed) < pause })
	}
	return true
}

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

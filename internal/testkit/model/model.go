// Package model is a scripted model server for tests. It speaks enough of Anthropic's Messages, OpenAI's Responses
// and Chat Completions, and Gemini's generateContent for the real agent CLIs to run against it.
package model

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Step is the answer to one request that offers tools. Step n, from 1, reports 1000n fresh input tokens, 200n cached
// ones and 50n of output, so that a total shows which requests were counted.
type Step struct {
	// Text is said first, a word at a time with Delay after each. Without Shell it ends the turn.
	Text  string
	Delay time.Duration
	// Shell is a command for the agent's shell tool. Args are further arguments of that tool.
	Shell string
	Args  map[string]any
	// Tool, in Anthropic's API only, is called with Args in place of the shell tool. It can start a sub-agent.
	Tool string
	// Then, if set, is said in place of all that once a request shows that a call was made. One such step serves any
	// number of conversations, in any order.
	Then string
	// Status is an HTTP error to answer with, and Header goes with it.
	Status int
	Header http.Header
	// Error replaces members of that error's JSON, such as "message" or "type".
	Error map[string]any
	// For makes the step answer every request for this long after its first, as an outage does. Those requests all
	// have the step's number.
	For time.Duration
	// Hang makes the answer last until the client or the test ends.
	Hang Hang
	// Refuses ends the answer with the API's stop reason for a refusal or a filter.
	Refuses bool
	// Cut ends the answer after its first word, as if it were whole.
	Cut bool
}

// poisons reports whether the step turns down the conversation itself. A real provider does so again whenever that
// conversation comes back, and so does this one.
func (s Step) poisons() bool {
	return s.Refuses || s.Status == http.StatusBadRequest || s.Status == http.StatusRequestEntityTooLarge
}

// Hang is a way of never finishing an answer.
type Hang int

// The ways to hang.
const (
	// Silent accepts the request and sends nothing.
	Silent Hang = iota + 1
	// MidStream sends the first word and nothing more.
	MidStream
	// Pinging sends the first word and then only keep-alives.
	Pinging
)

// Request is one that the server received.
type Request struct {
	Path string
	// Key is the credential, from whichever header the API uses.
	Key  string
	Body string
	// Step counts the requests that offer tools, from 1. It is 0 for the others, such as one for a title.
	Step int
	At   time.Time
	// Earlier is the text and the tool calls of the model's own turns, as far as the request carried them. What is
	// only quoted in a prompt is not in it.
	Earlier string
}

// Server answers with the steps of its script in turn, and repeats the last.
type Server struct {
	// URL has no path. Codex and opencode need "/v1" added to it.
	URL string

	script  []Step
	closing chan struct{}

	mu       sync.Mutex
	requests []Request
	// steps counts those begun, and until is when the newest gives way to the next.
	steps  int
	until  time.Time
	served int64
	// poisoned is the last request that a step turned down for its conversation.
	poisoned Request
}

// New starts a server on the loopback interface that stops when the test ends.
func New(t testing.TB, script ...Step) *Server {
	t.Helper()
	if len(script) == 0 {
		t.Fatal("model: the script has no step")
	}
	s := &Server{script: script, closing: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.closing)
		server.CloseClientConnections()
		server.Close()
	})
	return s
}

// Requests gives the requests so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Keys gives the distinct credentials that came with requests, sorted.
func (s *Server) Keys() []string {
	keys := map[string]bool{}
	for _, r := range s.Requests() {
		keys[r.Key] = true
	}
	delete(keys, "")
	return slices.Sorted(maps.Keys(keys))
}

// Served gives the tokens that the answers so far have reported. One that hangs has reported its input and first token
// in Anthropic's API, and nothing in the others.
func (s *Server) Served() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.served
}

func (s *Server) charge(tokens int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.served += int64(tokens)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	a := &answer{w: w, gone: r.Context().Done(), closing: s.closing, charge: s.charge}
	_ = json.Unmarshal(body, &a.prompt)
	path := r.URL.Path
	counting := strings.HasSuffix(path, "/count_tokens") || strings.HasSuffix(path, ":countTokens")
	a.Step, a.number = s.take(r, body, len(a.toolNames()) > 0 && !counting)

	switch {
	case counting:
		a.json(http.StatusOK, object{"input_tokens": 100, "totalTokens": 100})
	case a.Status != 0:
		a.fail(strings.Contains(path, "/models/"))
	case a.Hang == Silent:
		a.hang("")
	case strings.HasSuffix(path, "/messages"):
		a.anthropic()
	case strings.HasSuffix(path, "/responses") && r.Method == http.MethodPost:
		a.openAI()
	case strings.HasSuffix(path, "/alpha/search"):
		a.json(http.StatusOK, object{"output": "A scripted result"})
	case strings.HasSuffix(path, "/chat/completions"):
		a.chat()
	case strings.HasSuffix(path, ":streamGenerateContent"):
		a.gemini()
	case strings.HasSuffix(path, ":generateContent"):
		// Gemini CLI asks in this way for side matters, and wants JSON.
		a.json(http.StatusOK, a.geminiEnd(object{"text": "{}"}))
	default:
		a.json(http.StatusNotFound, object{})
	}
}

// earlierCall matches a tool's result in each of the APIs.
var earlierCall = regexp.MustCompile(`"type": ?"(tool_result|\w+_call_output)"|"functionResponse":|"tool_call_id":`)

// take records a request, and gives it the next step if it is one of the agent's turns.
func (s *Server) take(r *http.Request, body []byte, turn bool) (step Step, number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	step, earlier := Step{Text: "A scripted title"}, earlierTurns(body)
	if turn && s.poisoned.Earlier != "" && strings.Contains(earlier, s.poisoned.Earlier) {
		step, number = s.script[min(s.poisoned.Step, len(s.script))-1], s.poisoned.Step
	} else if turn {
		if now := time.Now(); !now.Before(s.until) {
			s.steps++
			s.until = now.Add(s.current().For)
		}
		step, number = s.current(), s.steps
	}
	if step.Then != "" && earlierCall.Match(body) {
		step = Step{Text: step.Then}
	}
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	key := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), bearer)
	s.requests = append(s.requests, Request{
		Path: r.URL.Path, Key: key, Body: string(body), Step: number, At: time.Now(), Earlier: earlier,
	})
	if step.poisons() {
		s.poisoned = s.requests[len(s.requests)-1]
	}
	return step, number
}

func (s *Server) current() Step { return s.script[min(s.steps, len(s.script))-1] }

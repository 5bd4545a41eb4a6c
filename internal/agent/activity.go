package agent

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"salvage/internal/guard"
	"salvage/internal/logs"
	"salvage/internal/redact"
	"salvage/internal/work"
)

// Lengths of texts in the log and the result.
const (
	briefLength = 200
	saidLength  = 4000
)

// activity is what an agent's stream has told of it. Its methods are the events that all presets have in common:
// parsers call them, with the lock held.
type activity struct {
	sync.Mutex
	secrets *redact.Secrets
	// log gets a readable line for each event.
	log      io.Writer
	boundary func()
	// urgent asks the watcher to decide now and not at its next tick.
	urgent chan struct{}
	// muted is true during a line that ignore_output matches.
	muted bool

	// recognised is true once an event of the preset's format was seen, and answered once the model has said anything.
	recognised, answered bool
	// lostEvent is true once an event could not be read, so that the list of open calls may be wrong.
	lostEvent bool
	progress  time.Time

	open       []toolCall
	background []toolCall
	lastCall   string
	loops      guard.Loops

	// draft is a message that is arriving in pieces, and said the last whole one.
	draft     strings.Builder
	said      string
	lastRetry string
	// badKey is the first sign that the provider refuses the key.
	badKey string

	// final is the agent's own account of its ending, given at finalAt. More work withdraws it.
	final   guard.Decision
	finalAt time.Time

	conversation string
	usage        work.Usage
}

func (a *activity) brief(text string) string {
	return logs.Brief(a.secrets, logs.Cut(text, 10*briefLength), briefLength)
}

func (a *activity) describe(c toolCall) string {
	return a.brief(strings.TrimSuffix(c.tool+": "+c.input, ": "))
}

func (a *activity) note(format string, args ...any) { fmt.Fprintf(a.log, format+"\n", args...) }

func (a *activity) hurry() {
	select {
	case a.urgent <- struct{}{}:
	default:
	}
}

// alive records progress that says nothing of the model.
func (a *activity) alive() {
	if !a.muted {
		a.progress = time.Now()
	}
}

// working records that the model or a tool did something.
func (a *activity) working() {
	a.alive()
	a.answered = true
	if !a.muted {
		a.final, a.finalAt = guard.Decision{}, time.Time{}
	}
}

// begin records the start of a conversation. An id that would be unsafe as an argument or in a pattern is dropped.
func (a *activity) begin(conversation string) {
	if a.conversation == "" && conversationID.MatchString(conversation) {
		a.conversation = conversation
		a.alive()
	}
}

// say records a whole message, and sayPart a piece of one.
func (a *activity) say(text string) {
	a.sayPart(text)
	a.endMessage()
}

func (a *activity) sayPart(text string) {
	a.working()
	a.dropDoubtful()
	if a.draft.Len() < 2*saidLength {
		a.draft.WriteString(text)
	}
}

func (a *activity) endMessage() {
	if text := strings.TrimSpace(a.draft.String()); text != "" {
		a.said = text
		a.note("%s", a.brief(text))
	}
	a.draft.Reset()
}

// retry records a notice of trouble with the provider. It is no progress.
func (a *activity) retry(notice string) {
	a.lastRetry = a.brief(notice)
	a.note("! %s", a.lastRetry)
}

// refused records that the provider refuses the key. Agents retry that for minutes, to no purpose.
func (a *activity) refused(notice string) {
	if a.badKey == "" {
		a.badKey = "the provider refused the key: " + a.brief(notice)
	}
	a.hurry()
}

// finish records the final event. No call outlives it.
func (a *activity) finish(ending work.Ending, detail string) {
	a.endMessage()
	if a.finalAt.IsZero() {
		a.alive()
		a.finalAt = time.Now()
	}
	a.final, a.open = guard.Decision{Ending: ending, Detail: a.brief(detail)}, nil
	if ending != work.Finished {
		a.note("! %s", a.final.Detail)
	}
}

// spend and pay record this run's totals so far. Where two sources disagree, the greater has seen more.
func (a *activity) spend(tokens int64) {
	a.usage.Tokens = new(max(tokens, valueOf(a.usage.Tokens)))
	a.hurry()
}

func (a *activity) pay(usd float64) {
	const absurd = 1e9
	a.usage.CostUSD = new(min(absurd, max(usd, valueOf(a.usage.CostUSD))))
	a.hurry()
}

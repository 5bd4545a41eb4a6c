package agent

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"salvage/internal/agent/guard"
	"salvage/internal/agent/preset"
	"salvage/internal/agent/price"
	"salvage/internal/agent/provider"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// Lengths of texts in the log and the result.
const (
	briefLength = 200
	saidLength  = 4000
)

// activity is what an agent's stream has told of it. Its exported methods are preset.Events, which parsers call with
// the lock held.
type activity struct {
	sync.Mutex
	preset  *preset.Preset
	secrets *redact.Secrets
	// log gets a readable line for each event, and transcript the same with the agent's messages whole.
	log, transcript io.Writer
	boundary        func()
	// urgent asks the watcher to decide now and not at its next tick.
	urgent chan struct{}
	// muted is true during a line that is no progress, and onStderr during one that the log has already.
	muted, onStderr bool

	// recognised is true once an event of the preset's format was seen, and answered once the model has said anything.
	recognised, answered bool
	// lostEvent is true once an event could not be read, so that the list of open calls may be wrong.
	lostEvent bool
	// worked is the last progress of the model or a tool, or else the start.
	progress, worked time.Time

	open       []openCall
	background []preset.Call
	lastCall   string
	loops      guard.Loops

	// draft is a message that is arriving in pieces, and said the last whole one. A long one lacks its middle.
	draft []byte
	said  string
	// longestSaid is how much is kept of the closing message.
	longestSaid int
	// called is true once a tool was called, and saidLast while none was since the last message.
	called, saidLast bool

	retries retries
	// badKey is the first sign that the provider refuses the key.
	badKey ending

	// final is the agent's own account of its ending, given at finalAt. More work withdraws it.
	final   ending
	finalAt time.Time

	resumed      charge
	conversation string
	usage        work.Usage
	// sample says how its tokens are made up, and model is the last that it has named.
	sample price.Sample
	model  string
}

func (a *activity) brief(text string) string {
	return logs.Brief(a.secrets, logs.Cut(text, 10*briefLength), briefLength)
}

func (a *activity) describe(c preset.Call) string {
	return a.brief(strings.TrimSuffix(c.Tool+": "+c.Input, ": "))
}

func (a *activity) note(format string, args ...any) {
	if !a.onStderr {
		fmt.Fprintf(io.MultiWriter(a.log, a.transcript), format+"\n", args...)
	}
}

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

func (a *activity) Working() {
	a.alive()
	a.answered = true
	if !a.muted {
		a.final, a.finalAt = ending{}, time.Time{}
		a.worked = a.progress
		a.retries.end()
	}
}

func (a *activity) NextTurn() {
	if !a.finalAt.IsZero() {
		a.Working()
	}
}

func (a *activity) Begin(conversation string) {
	if a.conversation == "" && a.preset.CanResume(conversation) {
		a.conversation = conversation
		a.alive()
	}
}

func (a *activity) Say(text string) {
	a.SayPart(text, false)
	a.endMessage()
}

func (a *activity) SayPart(text string, echo bool) {
	a.muted = a.muted || echo
	a.Working()
	a.dropDoubtful()
	a.draft = append(a.draft, text...)
	if len(a.draft) > 4*a.longestSaid {
		a.draft = slices.Concat(a.draft[:2*a.longestSaid], []byte("…"), a.draft[len(a.draft)-a.longestSaid:])
	}
}

func (a *activity) endMessage() {
	if text := strings.TrimSpace(string(a.draft)); text != "" {
		a.said, a.saidLast = text, true
		fmt.Fprintln(a.log, a.brief(text))
		fmt.Fprintf(a.transcript, "\n%s\n\n", logs.Plain(a.secrets, text))
	}
	a.draft = a.draft[:0]
}

func (a *activity) Warn(notice string) { a.note("! %s", a.brief(notice)) }

func (a *activity) Finish(as work.Ending, detail string) { a.finish(ended(as, detail)) }

func (a *activity) Cap(as work.Ending, detail string) {
	a.Finish(as, detail)
	a.final.capped = true
}

func (a *activity) Fail(report provider.Report) {
	end := ended(work.Failed, "it reported an error: "+cmp.Or(report.Text, "no reason given"))
	end.report = report
	a.finish(end)
}

// finish records the final event. No call outlives it.
func (a *activity) finish(end ending) {
	a.endMessage()
	if a.finalAt.IsZero() {
		a.alive()
		a.finalAt = time.Now()
	}
	end.Detail = a.brief(end.Detail)
	a.final, a.open = end, nil
	if end.Ending != work.Finished {
		a.note("! %s", end.Detail)
	}
}

// Spend keeps the greater total where two sources disagree, since that one has seen more. So does Pay.
func (a *activity) Spend(tokens int64) {
	a.usage.Tokens = new(max(tokens, valueOf(a.usage.Tokens)))
	a.hurry()
}

func (a *activity) Sample(model string, t price.Tokens) {
	a.model = cmp.Or(model, a.model)
	a.sample.Add(model, t)
}

func (a *activity) Pay(usd float64) {
	const absurd = 1e9
	a.usage.CostUSD = new(min(absurd, max(usd, valueOf(a.usage.CostUSD))))
	a.hurry()
}

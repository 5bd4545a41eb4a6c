package acp

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"salvage/internal/agent/preset"
	"salvage/internal/agent/provider"
)

// The kinds of update that say more than that work goes on.
const (
	messageChunk   = "agent_message_chunk"
	thoughtChunk   = "agent_thought_chunk"
	toolCall       = "tool_call"
	toolCallUpdate = "tool_call_update"
	usageUpdate    = "usage_update"
)

// update has the members of all of those. The library's types would lose all of an update for one odd member.
type update struct {
	SessionUpdate, MessageID string
	// Content is one block in a chunk, and a list in a tool call.
	Content json.RawMessage

	ToolCallID, Title, Name, Kind, Status string
	RawInput, RawOutput, Locations        json.RawMessage

	Cost *struct {
		Amount   float64
		Currency string
	}
}

func (u *update) text() string {
	var block struct{ Text string }
	preset.Decode(u.Content, &block)
	return block.Text
}

var (
	// idleKind matches the updates that a server sends with no word from its model.
	idleKind = regexp.MustCompile(`^(user_message_chunk|available_commands|current_mode|config_option|session_info` +
		`|prompt_suggestions|usage|notice|$)|(^|_)(ping|heartbeat|keep_?alive|retry|status)($|_)`)
	// retryNotice is how Gemini CLI tells of a failed request, as a thought.
	retryNotice = regexp.MustCompile(`(?s)^\[Retry \d+/\d+\] .*Retrying in (\d{1,9})s\.\.\.$`)
)

// updates turns the updates of a turn into events.
type updates struct {
	// pieces are what was said since the last tool call, which a retry says again. lead is the end of that.
	pieces preset.Echoes
	lead   string
	// message is the id of the one that is being said.
	message string
	calls   []*call
	// paid is the part of the session's cost that earlier runs were charged, once that is known.
	paid *float64
}

// read takes an update of the session's own, whose whole text is raw.
func (r *updates) read(u *update, raw json.RawMessage, to preset.Events) {
	switch u.SessionUpdate {
	case messageChunk:
		echo := r.repeats(u.text())
		if u.MessageID != r.message && !echo {
			to.Say("")
		}
		r.message = u.MessageID
		to.SayPart(u.text(), echo)
	case thoughtChunk:
		if notice := retryNotice.FindStringSubmatch(u.text()); notice != nil {
			seconds, _ := strconv.Atoi(notice[1])
			to.Retry(provider.Report{Text: notice[0]}, time.Duration(seconds)*time.Second)
		} else if !r.repeats(u.text()) {
			to.Working()
		}
	case toolCall, toolCallUpdate:
		if !r.readCall(u, to) {
			r.readOther(u.SessionUpdate, raw, to)
		}
	case usageUpdate:
		r.readCost(u, to)
	default:
		r.readOther(u.SessionUpdate, raw, to)
	}
}

// readOther gives an update the benefit of the doubt, unless it is of an idle kind or has come before.
func (r *updates) readOther(kind string, raw json.RawMessage, to preset.Events) {
	const window = 64
	if idleKind.MatchString(kind) {
		return
	}
	// A sub-agent's words come in pieces that are often the same, so each is taken with the one before.
	previous := r.lead
	r.lead = string(raw[max(0, len(raw)-window):])
	if !r.pieces.Repeats(previous + string(raw)) {
		to.Working()
	}
}

// readLate takes an update after the turn's end, which nothing takes back.
func (r *updates) readLate(u *update, to preset.Events) {
	switch u.SessionUpdate {
	case messageChunk:
		to.SayPart(u.text(), true)
	case toolCallUpdate:
		if isOver(sdk.ToolCallStatus(u.Status)) {
			r.calls = slices.DeleteFunc(r.calls, func(c *call) bool { return c.id == u.ToolCallID })
		}
	case usageUpdate:
		r.readCost(u, to)
	}
}

// repeats reports whether a piece of text is nothing new. Pieces may be single letters, so it takes what led up to one
// with it.
func (r *updates) repeats(piece string) bool {
	const leadLength = 64
	text := r.lead + piece
	r.lead = text[max(0, len(text)-leadLength):]
	return piece == "" || r.pieces.Repeats(text)
}

// readCost takes the session's total. One that is less than earlier runs cost shows a server that counts anew.
func (r *updates) readCost(u *update, to preset.Events) {
	if u.Cost == nil || cmp.Or(u.Cost.Currency, "USD") != "USD" {
		return
	}
	if r.paid == nil {
		r.paid = new(to.Earlier().CostUSD)
	}
	if u.Cost.Amount < *r.paid {
		*r.paid = 0
	}
	to.Pay(u.Cost.Amount - *r.paid)
}

// call is an open tool call, as its updates have described it so far. Each of them may leave out any member.
type call struct {
	id, title, name, input, locations string
	kind                              sdk.ToolKind
	status                            sdk.ToolCallStatus
	content, output                   string
}

// readCall reports whether the update is about a call that is known, or that it makes known.
func (r *updates) readCall(u *update, to preset.Events) bool {
	const mostOpen = 64
	i := slices.IndexFunc(r.calls, func(c *call) bool { return c.id == u.ToolCallID })
	isNew := i < 0
	if isNew {
		if u.SessionUpdate != toolCall && u.Title == "" {
			return false
		}
		r.calls = append(r.calls[max(0, len(r.calls)-mostOpen+1):], &call{id: u.ToolCallID})
		i = len(r.calls) - 1
	}
	c := r.calls[i]
	before := *c
	c.apply(u)
	switch {
	case isNew:
		clear(r.pieces)
		to.StartTool(c.event())
	case *c != before:
		// An update that changes nothing is a heartbeat.
		to.ReviseTool(c.event())
	}
	if isOver(c.status) {
		r.calls = slices.Delete(r.calls, i, i+1)
		to.EndTool(c.id, cmp.Or(c.content, c.output), c.status == sdk.ToolCallStatusFailed)
	}
	return true
}

func isOver(status sdk.ToolCallStatus) bool {
	return status == sdk.ToolCallStatusCompleted || status == sdk.ToolCallStatusFailed
}

func (c *call) apply(u *update) {
	c.title, c.name = cmp.Or(u.Title, c.title), cmp.Or(u.Name, c.name)
	c.kind, c.status = cmp.Or(sdk.ToolKind(u.Kind), c.kind), cmp.Or(sdk.ToolCallStatus(u.Status), c.status)
	c.input, c.output = cmp.Or(filled(u.RawInput), c.input), cmp.Or(filled(u.RawOutput), c.output)
	c.locations = cmp.Or(filled(u.Locations), c.locations)
	// Raw output that comes without content is newer than the content so far.
	if isSet(u.Content) || isSet(u.RawOutput) {
		c.content = contentText(u.Content)
	}
}

// filled gives a member as text, or "" if it holds nothing.
func filled(member json.RawMessage) string {
	if text := string(member); isSet(member) && text != "{}" && text != "[]" {
		return text
	}
	return ""
}

func contentText(content json.RawMessage) string {
	var blocks []struct {
		Content       struct{ Text string }
		Path, NewText string
	}
	preset.Decode(content, &blocks)
	var texts []string
	for _, b := range blocks {
		texts = append(texts, b.Content.Text, b.Path, b.NewText)
	}
	return strings.TrimSpace(strings.Join(texts, " "))
}

// event names a shell's call by its command alone: the title may be the model's own words, which vary between calls
// that are the same.
func (c *call) event() preset.Call {
	var input struct{ Command string }
	preset.Decode([]byte(c.input), &input)
	return preset.Call{
		ID: c.id, Tool: cmp.Or(c.name, string(c.kind), "tool"),
		Input:     cmp.Or(input.Command, strings.TrimSpace(c.title+" "+cmp.Or(c.input, c.locations))),
		Delegates: c.kind == sdk.ToolKindThink, Opaque: c.input+c.content+c.output == "",
	}
}

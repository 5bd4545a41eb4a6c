package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"salvage/internal/agent/preset"
)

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

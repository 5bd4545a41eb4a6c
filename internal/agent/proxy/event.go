package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
)

// event is what matters in an event, or in a whole reply, of any of the APIs. Their names do not clash.
type event struct {
	Type                 string
	Usage, UsageMetadata *usage
	// Message opens Anthropic's stream, and Response opens and closes OpenAI's.
	Message, Response struct {
		Usage *usage
		Error *problem
		reasons
	}
	Error *problem

	reasons
	Delta, PromptFeedback reasons
	Choices               []struct {
		Delta map[string]json.RawMessage
		reasons
	}
	Candidates []struct {
		Content struct{ Parts []map[string]json.RawMessage }
		reasons
	}

	data []byte
}

// reasons has the names under which the APIs say why a reply has ended.
type reasons struct {
	Stop                      string                  `json:"stop_reason"`
	Finish                    string                  `json:"finish_reason"`
	Incomplete                struct{ Reason string } `json:"incomplete_details"`
	FinishReason, BlockReason string
}

func (r reasons) reason() string {
	return cmp.Or(r.Stop, r.Finish, r.Incomplete.Reason, r.FinishReason, r.BlockReason)
}

// stopReason returns why the reply has ended, or "" if this event does not say.
func (e event) stopReason() string {
	reason := cmp.Or(e.reason(), e.Delta.reason(), e.Response.reason(), e.PromptFeedback.reason())
	for _, choice := range e.Choices {
		reason = cmp.Or(reason, choice.reason())
	}
	for _, candidate := range e.Candidates {
		reason = cmp.Or(reason, candidate.reason())
	}
	return reason
}

// unfinished matches the reasons for a reply that was refused, filtered or had no more room.
var unfinished = regexp.MustCompile(
	`(?i)refusal|filter|safety|recitation|blocklist|prohibited|spii|^length$|max_(output_)?tokens|context_window`)

// closingEvents are the names of those that only a whole stream has. The last is all of its event's data.
var closingEvents = []string{"message_stop", "response.completed", "response.incomplete", "[DONE]"}

// decode passes over members of an unexpected type, since formats drift. What is not JSON gives an empty event.
func decode(data []byte) event {
	e := event{data: data}
	_ = json.Unmarshal(data, &e)
	return e
}

// matters reports whether an event may hold usage, a reason or an error. It is much quicker than decode.
func matters(data []byte) bool {
	return bytes.Count(data, []byte(`usage`)) > bytes.Count(data, []byte(`"usage":null`)) ||
		bytes.Count(data, []byte(`eason"`)) > bytes.Count(data, []byte(`eason":null`)) ||
		bytes.Contains(data, []byte(`rror"`))
}

// idle matches the events that a timer sends, and those that open a reply before the model has said anything.
var idle = regexp.MustCompile(`(?i)(^|[._])(ping|heartbeat|keep.?alive|rate_limits)($|[._])` +
	`|^message_start$|^response\.(created|queued|in_progress)$`)

// isOutput reports whether the model has said or thought anything. An event that is not known gets the benefit of the
// doubt: stopping a working agent is the worse mistake.
func (e event) isOutput(name string) bool {
	if kind := cmp.Or(e.Type, name); kind != "" {
		return !idle.MatchString(kind)
	}
	var pieces []map[string]json.RawMessage
	for _, choice := range e.Choices {
		pieces = append(pieces, choice.Delta)
	}
	for _, candidate := range e.Candidates {
		pieces = append(pieces, candidate.Content.Parts...)
	}
	return slices.ContainsFunc(pieces, hasContent)
}

// hasContent tells a piece of an answer from the empty one with which a gateway keeps a stream alive.
func hasContent(piece map[string]json.RawMessage) bool {
	for name, value := range piece {
		if name != "role" && !slices.Contains([]string{`""`, "null", "[]", "{}"}, string(value)) {
			return true
		}
	}
	return false
}

// problem gives the error that an event reports, or nil.
func (e event) problem(name string) *problem {
	if p := cmp.Or(e.Error, e.Response.Error); p != nil {
		return p
	}
	if e.Type != "error" && e.Type != "response.failed" && name != "error" {
		return nil
	}
	// The event itself has the code and the message.
	var p problem
	_ = json.Unmarshal(e.data, &p)
	return &p
}

// usage has the counts of all the APIs. Within one reply they only grow, and an event may leave any of them out.
type usage struct {
	// Anthropic counts cached tokens apart. OpenAI's Responses have them inside Input.
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`

	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
	Total      int64 `json:"total_tokens"`

	PromptTokenCount, ToolUsePromptTokenCount, CandidatesTokenCount, ThoughtsTokenCount, TotalTokenCount int64

	// Iterations are the parts of Anthropic's reply. Those that compacted the conversation are in no other count.
	Iterations []usage

	iterated int64
	reported bool
}

func (u *usage) counts() [12]*int64 {
	return [...]*int64{
		&u.Input, &u.CacheRead, &u.CacheWrite, &u.Output, &u.Prompt, &u.Completion, &u.Total,
		&u.PromptTokenCount, &u.ToolUsePromptTokenCount, &u.CandidatesTokenCount, &u.ThoughtsTokenCount, &u.TotalTokenCount,
	}
}

// merge keeps the greatest of each count, in a range in which no sum overflows.
func (u *usage) merge(reports ...*usage) {
	for _, report := range reports {
		if report == nil {
			continue
		}
		u.reported = true
		var iterated int64
		for _, iteration := range report.Iterations {
			var part usage
			part.merge(&iteration)
			iterated += part.tokens()
		}
		u.iterated = max(u.iterated, iterated)
		ours := u.counts()
		for i, count := range report.counts() {
			*ours[i] = max(*ours[i], min(*count, 1<<40))
		}
	}
}

// tokens is fresh input, cached input and output together. A gateway may give them in the words of several APIs.
func (u *usage) tokens() int64 {
	return max(
		u.Input+u.CacheRead+u.CacheWrite+u.Output, u.Prompt+u.Completion, u.Total, u.iterated,
		u.PromptTokenCount+u.ToolUsePromptTokenCount+u.CandidatesTokenCount+u.ThoughtsTokenCount, u.TotalTokenCount,
	)
}

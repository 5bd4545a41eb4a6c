package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"salvage/internal/agent/price"
	"salvage/internal/agent/provider"
)

// event is what matters in an event, or in a whole reply, of any of the APIs. Their names do not clash.
type event struct {
	Type, Model, ModelVersion string
	Usage, UsageMetadata      usage
	// Message opens Anthropic's stream, and Response opens and closes OpenAI's.
	Message, Response struct {
		Model string
		Usage usage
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

// usage has a reply's counts under the names of its API. They only grow, and an event may leave any of them out.
type usage map[string]any

// sums lists the ways to add up fresh input, cached input and output. A gateway may give those of several APIs.
var sums = [][]string{
	// Anthropic counts cached tokens apart. OpenAI's Responses have them inside the input.
	{"input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"},
	{"prompt_tokens", "completion_tokens"},
	{"total_tokens"},
	{"promptTokenCount", "toolUsePromptTokenCount", "candidatesTokenCount", "thoughtsTokenCount"},
	{"totalTokenCount"},
}

// count returns one count, in a range in which no sum overflows.
func (u usage) count(name string) float64 {
	count, _ := u[name].(float64)
	return min(max(count, 0), 1<<40)
}

// merge keeps the greatest of each count.
func (u usage) merge(report usage) {
	for _, name := range append(slices.Concat(sums...), cachedInside) {
		u[name] = max(u.count(name), report.count(name))
	}
	for _, name := range []string{"input_tokens_details", "prompt_tokens_details"} {
		details, _ := report[name].(map[string]any)
		u[cachedInside] = max(u.count(cachedInside), usage(details).count("cached_tokens"))
	}
	if iterations := report["iterations"]; iterations != nil {
		u["iterations"] = iterations
	}
}

// cachedInside counts the cached tokens where they are part of the input. The name is Gemini's.
const cachedInside = "cachedContentTokenCount"

func (u usage) kinds() price.Tokens {
	read, write := int64(u.count("cache_read_input_tokens")), int64(u.count("cache_creation_input_tokens"))
	output := int64(max(u.count("output_tokens"), u.count("completion_tokens"),
		u.count("candidatesTokenCount")+u.count("thoughtsTokenCount")))
	return price.Inclusive(u.tokens()-output-write, max(read, int64(u.count(cachedInside))), output).
		Plus(price.Tokens{CacheWrite: write})
}

func (u usage) tokens() (most int64) {
	// Anthropic lists the parts of a reply. Those that compacted the conversation are in no other count.
	parts, _ := u["iterations"].([]any)
	for _, part := range parts {
		counts, _ := part.(map[string]any)
		most += usage(counts).tokens()
	}
	for _, names := range sums {
		var sum int64
		for _, name := range names {
			sum += int64(u.count(name))
		}
		most = max(most, sum)
	}
	return most
}

// problem is an error as any of the APIs gives it.
type problem struct {
	Type, Status, Message string
	// Code is a name at OpenAI, and the HTTP status at Google.
	Code     any
	ResetsAt float64 `json:"resets_at"`
	Details  []struct{ RetryDelay string }
	// whole has the members that vary too much to be read by name, such as a quota's id.
	whole string
}

// UnmarshalJSON also takes the bare text that some gateways give.
func (p *problem) UnmarshalJSON(data []byte) error {
	type fields problem
	p.whole = fmt.Sprintf("%.8000s", data)
	if json.Unmarshal(data, &p.Message) != nil {
		_ = json.Unmarshal(data, (*fields)(p)) // What has another type is passed over.
	}
	return nil
}

// report gives the problem as package provider reads it. One that came inside a stream has no status and no header.
func (p *problem) report(status int, header http.Header, now time.Time) provider.Report {
	name, _ := p.Code.(string)
	if code, _ := p.Code.(float64); status == 0 && code >= 400 && code < 600 {
		status = int(code)
	}
	text := cmp.Or(name, p.Status, p.Type, http.StatusText(status), "error")
	if status != 0 {
		text = fmt.Sprintf("HTTP %d %s", status, text)
	}
	if p.Message != "" {
		text += ": " + p.Message
	}
	r := provider.Report{Text: fmt.Sprintf("%.2000s", text), Body: p.whole, Status: status, FromProvider: true}
	r.Resets = cmp.Or(retryAfter(header, now), p.resets(now))
	if r.Resets.IsZero() && status == http.StatusTooManyRequests {
		r.Resets = exhaustedUntil(header, now)
	}
	return r
}

func (p *problem) resets(now time.Time) time.Time {
	for _, detail := range p.Details {
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil && delay > 0 {
			return now.Add(delay)
		}
	}
	if p.ResetsAt > 0 && p.ResetsAt < 1e10 {
		return time.Unix(int64(p.ResetsAt), 0)
	}
	return time.Time{}
}

func retryAfter(header http.Header, now time.Time) time.Time {
	if millis, err := strconv.ParseUint(header.Get("Retry-After-Ms"), 10, 32); err == nil {
		return now.Add(time.Duration(millis) * time.Millisecond)
	}
	return provider.RetryAfter(header.Get("Retry-After"), now)
}

// exhaustedUntil is when the last of the allowances that are used up comes back. Every reply has these headers, also
// for allowances that have room. Anthropic gives a time, and OpenAI a length.
func exhaustedUntil(header http.Header, now time.Time) (until time.Time) {
	for name := range header {
		if !strings.Contains(name, "Ratelimit-") || !strings.Contains(name, "-Remaining") || header.Get(name) != "0" {
			continue
		}
		value := header.Get(strings.Replace(name, "-Remaining", "-Reset", 1))
		at, _ := time.Parse(time.RFC3339, value)
		if length, err := time.ParseDuration(value); err == nil {
			at = now.Add(length)
		}
		if at.After(until) {
			until = at
		}
	}
	return until
}

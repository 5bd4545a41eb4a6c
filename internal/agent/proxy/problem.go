package proxy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"salvage/internal/agent/provider"
)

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

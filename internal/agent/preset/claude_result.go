package preset

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"salvage/internal/agent/price"
	"salvage/internal/agent/provider"
	"salvage/internal/work"
)

// claudeResult is the members of a result event. It need not be the last event, nor the only one of its kind.
type claudeResult struct {
	IsError        bool   `json:"is_error"`
	TerminalReason string `json:"terminal_reason"`
	APIErrorStatus int    `json:"api_error_status"`
	APIError       string `json:"api_error"`
	APIErrorCode   string `json:"api_error_code"`
	StopReason     string `json:"stop_reason"`
	Result         string
	Errors         [1]string

	// Usage may leave out the last request. Cost and Models cover the conversation, its earlier runs included.
	Usage     claudeUsage
	Cost      *float64     `json:"total_cost_usd"`
	Models    claudeModels `json:"modelUsage"`
	SinceLast claudeModels `json:"model_usage_since_last_result"`
}

type claudeUsage struct {
	Fresh      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (u claudeUsage) input() int64 { return Tokens(u.Fresh, u.CacheRead, u.CacheWrite) }

type claudeModels map[string]struct {
	InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64
}

func (models claudeModels) tokens() (sum int64) {
	for _, m := range models {
		sum += Tokens(m.InputTokens, m.OutputTokens, m.CacheReadInputTokens, m.CacheCreationInputTokens)
	}
	return sum
}

// count records a message's usage, which comes again with each of its blocks.
func (p *claudeParser) count(id string, u *claudeUsage, to Events) {
	if u != nil {
		p.live.add(id, u.input(), Tokens(u.Output))
		to.Sample(p.model, price.Tokens{
			Fresh: Tokens(u.Fresh), CacheRead: Tokens(u.CacheRead), CacheWrite: Tokens(u.CacheWrite), Output: Tokens(u.Output),
		})
		to.Spend(p.settled + p.live.total)
	}
}

func (p *claudeParser) result(e *claudeEvent, to Events) {
	reported := max(p.live.total, e.Usage.input()+Tokens(e.Usage.Output), e.SinceLast.tokens())
	if e.SinceLast == nil {
		reported = max(reported, e.Models.tokens()-to.Earlier().Tokens-p.settled)
	}
	p.settled, p.live.total = p.settled+reported, 0
	if p.settled > 0 || e.Models != nil {
		to.Spend(p.settled)
	}
	if e.Cost != nil {
		cost := *e.Cost
		// A total that has not grown although tokens were used does not include the earlier runs.
		if earlier := to.Earlier().CostUSD; cost > earlier || p.settled == 0 {
			cost -= earlier
		}
		to.Pay(cost)
	}

	report := p.trouble.report(e.claudeResult, e.Subtype)
	switch {
	case e.Subtype == "error_max_budget_usd":
		to.Cap(work.OverBudget, "it reached its cost budget")
	case e.Subtype == "error_max_turns":
		to.Cap(work.Failed, "it reached its limit of turns")
	case strings.HasPrefix(e.TerminalReason, "aborted"):
		to.Finish(work.Failed, "it was interrupted")
	case e.IsError || strings.HasPrefix(e.Subtype, "error") || e.StopReason == "refusal":
		// After an API error the subtype is still "success".
		to.Fail(report)
	case (p.trouble.ownWords || !p.answered) && report.Kind != "", p.trouble.ownWords && provider.IsMessage(e.Result):
		// Some versions call a limit a success. These are not the model's words, so they are no talk about limits.
		to.Fail(report)
	default:
		if e.Result != p.said && e.Result != "" {
			to.Say(e.Result)
		}
		to.Finish(work.Finished, "")
	}
}

// claudeNotice is the members of the events that tell of trouble with the provider.
type claudeNotice struct {
	Attempt     int
	Error       string
	ErrorStatus int     `json:"error_status"`
	PauseMillis float64 `json:"retry_delay_ms"`
	// UsageLimit is there while it waits for a limit to reset.
	UsageLimit *struct {
		Resets float64 `json:"resets_at"`
	} `json:"usage_limit"`
	RateLimit struct {
		Status         string
		ResetsAt       float64
		IsUsingOverage bool
	} `json:"rate_limit_info"`
}

// claudeFatal has its names for the errors that only a person can mend.
var claudeFatal = map[string]bool{
	"authentication_failed": true, "oauth_org_not_allowed": true, "account_on_hold": true, "billing_error": true,
	"verification_required": true, "model_not_found": true, "cloud_credential_error": true,
}

func (n claudeNotice) retry() (report provider.Report, pause time.Duration) {
	report = provider.Report{Text: fmt.Sprintf("attempt %d failed: %s", n.Attempt, n.Error), Status: n.ErrorStatus}
	if n.ErrorStatus != 0 {
		report.Text += fmt.Sprintf(" (HTTP %d)", n.ErrorStatus)
	}
	if n.Error == "authentication_failed" {
		report.Status = http.StatusUnauthorized
	}
	if n.UsageLimit != nil {
		report.Kind, report.Resets = work.UsageLimit, unixTime(n.UsageLimit.Resets)
	}
	return report, milliseconds(n.PauseMillis)
}

// claudeTrouble gathers what the events before a result say of the provider.
type claudeTrouble struct {
	// limited is true while a subscription's limit refuses requests.
	limited bool
	resets  time.Time
	// ownWords is true if the CLI spoke in the model's place, and name is its name for the error.
	ownWords bool
	name     string
}

func (t *claudeTrouble) rateLimit(n claudeNotice) {
	t.limited = n.RateLimit.Status == "rejected" && !n.RateLimit.IsUsingOverage
	t.resets = unixTime(n.RateLimit.ResetsAt)
}

func (t *claudeTrouble) report(r claudeResult, subtype string) provider.Report {
	report := provider.Report{
		Text: cmp.Or(r.Result, r.Errors[0], subtype), Body: r.APIError + " " + r.APIErrorCode,
		Status: r.APIErrorStatus, FromProvider: r.TerminalReason == "api_error",
	}
	switch {
	case t.limited && (r.APIErrorStatus == 0 || r.APIErrorStatus == http.StatusTooManyRequests):
		report.Kind, report.Resets = work.UsageLimit, t.resets
	case r.StopReason == "refusal":
		report.Kind = work.ConversationFault
	case claudeFatal[t.name]:
		report.Kind = work.FatalFault
	}
	return report
}

// unixTime and milliseconds read numbers from an untrusted stream. An absurd one is as good as none.
func unixTime(seconds float64) time.Time {
	if seconds <= 0 || seconds > 1e10 {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0)
}

func milliseconds(count float64) time.Duration {
	if count <= 0 || count > 1e12 {
		return 0
	}
	return time.Duration(count) * time.Millisecond
}

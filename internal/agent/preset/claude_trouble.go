package preset

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"salvage/internal/agent/provider"
	"salvage/internal/work"
)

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

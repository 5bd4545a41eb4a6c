// Package provider tells from an agent's error whether its provider is down, has limited it, or refuses it for good.
// It is pure: it reads no clock.
package provider

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"salvage/internal/work"
)

// Report is what an agent says of an error. Only Text is always known.
type Report struct {
	Text string
	// FromProvider is true if the event itself blames the provider.
	FromProvider bool
	// Status, Kind and Resets come from the event's own fields, and outrank its words.
	Status int
	Kind   work.FaultKind
	Resets time.Time
}

func words(pattern string) *regexp.Regexp { return regexp.MustCompile("(?i)" + pattern) }

const limitWords = `usage.?limits?.?(error|reached|exceeded|hit\b|(has been|was|is) (reached|exceeded))` +
	`|(hit|reached|exceeded) (your|the|its) ([\w-]+ ){0,3}usage.limit` +
	`|you(['’]ve| have) (hit|reached) your ([\w.-]+ ){0,3}limit` +
	`|\b(\d+.hour|session|daily|weekly|monthly) limit (reached|exceeded)` +
	`|exhausted your (daily quota|capacity)`

var (
	// contextFull is the one refusal by a provider that is about this conversation, and not about every task to come.
	contextFull = words(`prompt is too long|context.?(window|length|overflow)|exceeds the maximum number of tokens`)

	badKey   = words(`invalid.(x-)?api.key|incorrect api key|api key not valid`)
	limited  = words(limitWords)
	noCredit = words(`credit balance|insufficient.(quota|funds|credits?|balance)|quota exceeded|billing` +
		`|exceeded your current quota|out of (extra usage|usage|credits)|spend(ing)? cap|payment required`)
	// noQuota is a quota of nothing, which Google's API still says to retry in a while.
	noQuota = words(`\blimit: 0($|[^.\d])`)
	down    = words(`overloaded|high demand|capacity|unavailable|server.error|rate.?limit|retry.limit|too many requests` +
		`|stream disconnected|connection|network|fetch failed|timed out|socket|\bECONN|\bENOTFOUND`)
	noLogin = words(`api.?key|auth(enticat|oriz)|\boauth|not logged in|environment variable|refresh token|upgrade to plus`)
	invalid = words(`invalid.(request|argument)`)
	// vague blames the provider and says no more.
	vague = words(`api.?error|_error\b|quota|credits?\b`)

	statusInText = words(`\b(?:status|error|http|code)["':\s(]{0,3}([45]\d\d)\b|\b(401) unauthorized`)
	// onlyALimit is a message that opens with a limit, and is too short to be an agent's account of its work.
	onlyALimit = words(`^\W*((api )?error\W*(\d{3}\W*)?|claude (ai )?|you have )?(` + limitWords + `)[^\n]{0,250}$`)
)

// Classify returns the provider's fault, or nil if the error is not one.
func Classify(r Report, now time.Time) *work.ProviderFault {
	resets := r.Resets
	if resets.IsZero() {
		resets = resetTime(r.Text, now)
	}
	switch kind := r.kind(resets, now); kind {
	case "":
		return nil
	case work.FatalFault:
		return &work.ProviderFault{Kind: kind}
	default:
		return &work.ProviderFault{Kind: kind, Resets: resets}
	}
}

func (r Report) kind(resets, now time.Time) work.FaultKind {
	status, says := r.status(), func(re *regexp.Regexp) bool { return re.MatchString(r.Text) }
	switch {
	case says(contextFull):
		return ""
	case r.Kind != "":
		return r.Kind
	case r.BadKey() || says(noQuota):
		return work.FatalFault
	case says(limited), says(noCredit) && !resets.IsZero():
		return work.UsageLimit
	case says(noCredit):
		return work.FatalFault
	case status == http.StatusTooManyRequests && resets.Sub(now) > time.Minute:
		return work.UsageLimit
	case status >= http.StatusInternalServerError,
		status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return work.Outage
	case status != 0 || says(invalid):
		return work.FatalFault
	case says(down):
		return work.Outage
	case says(noLogin):
		return work.FatalFault
	case r.FromProvider || says(vague):
		return work.Outage
	}
	return ""
}

// status is the HTTP status of the failed request, or 0.
func (r Report) status() int {
	if r.Status >= http.StatusBadRequest {
		return r.Status
	}
	match := statusInText.FindStringSubmatch(r.Text)
	if match == nil {
		return 0
	}
	status, _ := strconv.Atoi(cmp.Or(match[1], match[2]))
	return status
}

// BadKey reports whether the provider refuses the key.
func (r Report) BadKey() bool {
	return r.status() == http.StatusUnauthorized || badKey.MatchString(r.Text)
}

// BadRequest reports whether the provider refuses what was sent, and not the account that sent it.
func (r Report) BadRequest() bool {
	status := r.status()
	return (status == http.StatusBadRequest || status == 0 && invalid.MatchString(r.Text)) &&
		r.Kind == "" && !r.BadKey() && !noCredit.MatchString(r.Text) && !limited.MatchString(r.Text)
}

// NamesLimit reports whether a line says that a usage limit was reached.
func NamesLimit(line string) bool { return limited.MatchString(line) }

// OnlyALimit reports whether a whole message is a provider's notice of a usage limit, and nothing else.
func OnlyALimit(message string) bool { return onlyALimit.MatchString(message) }

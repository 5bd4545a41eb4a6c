// Package provider decides whose failure ended a run of an agent: the account's, an outage's, one conversation's, or
// none of the provider's at all. It is pure: it reads no clock.
package provider

import (
	"cmp"
	_ "embed"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"salvage/internal/text/table"
	"salvage/internal/work"
)

// Evidence is all that is known of how a run ended. Any part may be missing.
type Evidence struct {
	// Wire is the failure of the last call that passed the proxy, and Own the error that the agent reported.
	Wire, Own Report
	// Words are texts that may end in a provider's message, or in anything else: a command's output, a closing message.
	Words []string
	// Served is true if the model has answered in this conversation.
	Served bool
}

// Report is an error. Only Text is always known.
type Report struct {
	// Text is for people. Body is more of the error, such as its JSON, and is only searched.
	Text, Body string
	// FromProvider is true if the error itself blames the provider.
	FromProvider bool
	// Bare is true if the error may be about anything, so that it counts only if it reads as a provider's message.
	Bare bool
	// Status, Kind and Resets come from the error's own fields, and outrank its words.
	Status int
	Kind   work.FaultKind
	Resets time.Time
}

// Finding is a fault with the words that show it. Its Kind is empty if the provider had no part in the ending.
type Finding struct {
	work.ProviderFault
	Text string
}

// gravity orders the kinds of fault, from the one that is easiest to get past.
var gravity = []work.FaultKind{"", work.Outage, work.ConversationFault, work.UsageLimit, work.FatalFault}

// Blame decides whose failure it is. Each witness sees only a part: an agent may know that a 429 is a spending cap, and
// the wire that it is for one request's size. So the gravest finding counts, and none softens another.
func Blame(e Evidence, now time.Time) Finding {
	findings := []Finding{e.Wire.find(e.Served, now), e.Own.find(e.Served, now)}
	for _, text := range e.Words {
		findings = append(findings, Report{Text: text, Bare: true}.find(e.Served, now))
	}
	gravest := slices.MaxFunc(findings, func(a, b Finding) int {
		return slices.Index(gravity, a.Kind) - slices.Index(gravity, b.Kind)
	})
	if gravest.Passes() {
		for _, other := range findings {
			gravest.Resets = cmp.Or(gravest.Resets, other.Resets)
		}
	}
	return gravest
}

func (r Report) find(served bool, now time.Time) Finding {
	if r.Bare {
		r.Text = lastMessage(r.Text)
		r.FromProvider = r.Text != ""
	}
	f := Finding{Text: r.Text}
	f.Kind = r.kind(served, now)
	if f.Passes() {
		f.Resets = r.resets(now)
	}
	return f
}

func (r Report) resets(now time.Time) time.Time { return cmp.Or(r.Resets, resetTime(r.Text, now)) }

func (r Report) kind(served bool, now time.Time) work.FaultKind {
	text, of := withoutNames(r.Text+"\n"+r.Body), words()
	says := func(phrase table.Pattern) bool { return phrase.MatchString(text) }
	status, resets := r.status(), r.resets(now)
	longWait := resets.Sub(now) > time.Minute
	switch {
	// Claude Code calls some limits a billing error.
	case r.Kind != "" && (r.Kind != work.FatalFault || !says(of.Limited)):
		return r.Kind

	// The account's. A pause of seconds beside a spending cap or a day's quota is not when that ends.
	case r.BadKey(), says(of.NoAccess):
		return work.FatalFault
	case says(of.NoCredit) && resetTime(r.Text, now).IsZero(), says(of.DailyQuota) && !longWait:
		return work.FatalFault
	case says(of.NoCredit), says(of.DailyQuota), says(of.Limited), says(of.Quota) && !resets.IsZero():
		return work.UsageLimit
	case says(of.Quota):
		return work.FatalFault

	case says(of.TooLarge), says(of.Refused):
		return work.ConversationFault

	// What the words leave open, the status decides.
	case status == http.StatusTooManyRequests && longWait:
		return work.UsageLimit
	case status >= http.StatusInternalServerError, slices.Contains(passingStatuses, status):
		return work.Outage
	case status == http.StatusPaymentRequired, status == http.StatusForbidden:
		return work.FatalFault
	case status == http.StatusNotFound && !served: // the model's name or the address is wrong
		return work.FatalFault
	case status != 0, says(of.Invalid):
		return work.ConversationFault

	// With no status, looser words have to do.
	case says(of.Down):
		return work.Outage
	case says(of.NoLogin):
		return work.FatalFault
	case r.FromProvider, says(of.APIError):
		return work.Outage
	}
	return ""
}

var passingStatuses = []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}

// status is the HTTP status of the failed request, or 0.
func (r Report) status() int {
	if r.Status >= http.StatusBadRequest {
		return r.Status
	}
	match := statusInText().FindStringSubmatch(r.Text)
	if match == nil {
		return 0
	}
	status, _ := strconv.Atoi(cmp.Or(match[1], match[2]))
	return status
}

// BadKey reports whether the provider refuses the key, which no retry mends.
func (r Report) BadKey() bool {
	return r.status() == http.StatusUnauthorized || words().BadKey.MatchString(withoutNames(r.Text))
}

//go:embed words.yml
var wordsFile []byte

// words are the phrases that that file lists and explains.
var words = table.Of[struct {
	Limited, DailyQuota, NoCredit, Quota, BadKey, NoAccess table.Pattern
	TooLarge, Refused, Invalid, Down, NoLogin, APIError    table.Pattern
	Name, Message, OwnWork, Aftermath, Footer              table.Pattern
}](wordsFile)

var statusInText = anyCase(
	`\b(?:status|error|http|code)["':\s(]{0,3}([45]\d\d)\b|\b([45]\d\d) (?:unauthorized|too many)`)

func anyCase(expression string) func() *regexp.Regexp { return table.Regexp("(?i)" + expression) }

func withoutNames(text string) string { return words().Name.ReplaceAllString(text, "…") }

// IsFooter reports whether a line is blank, or one of the counts that a tool prints after its model's last words.
func IsFooter(line string) bool {
	return words().Footer.MatchString(line) && !strings.Contains(line, "?")
}

// IsMessage reports whether a text ends in a provider's message.
func IsMessage(text string) bool { return lastMessage(text) != "" }

// lastMessage returns the provider's message that a text ends in, with what follows it, or "". A message that the agent
// went on after was not what ended it.
func lastMessage(text string) string {
	const mostLines, longestLine = 40, 2000
	lines := strings.Split(text, "\n")
	lines = lines[max(0, len(lines)-mostLines):]
	for i, line := range slices.Backward(lines) {
		line = withoutNames(line[:min(len(line), longestLine)])
		switch {
		case words().OwnWork.MatchString(line):
			return ""
		case words().Message.MatchString(line):
			return strings.TrimSpace(strings.Join(lines[i:], "\n"))
		case !words().Aftermath.MatchString(line) && !IsFooter(line):
			return ""
		}
	}
	return ""
}

package provider

import (
	"testing"
	"time"

	"salvage/internal/work"
)

// now is a Saturday, in a zone five hours behind UTC.
var now = time.Date(2026, time.December, 26, 14, 0, 30, 0, time.FixedZone("", -5*3600))

func TestKindsOfWords(t *testing.T) {
	for want, texts := range map[work.FaultKind][]string{
		work.Outage: {
			"API Error: 500 Internal server error",
			"API Error: Repeated 529 Overloaded errors. The API is at capacity. Try again in a moment.",
			"API Error: Connection refused (ECONNREFUSED)",
			"exceeded retry limit, last status: 429 Too Many Requests",
			"unexpected status 503 Service Unavailable, url: https://gateway.test/oauth/v1",
			"We’re currently experiencing high demand, which may cause temporary errors.",
			"stream disconnected before completion: error sending request",
			"Selected model is at capacity. Please try a different model.",
			"status 429: Rate limit reached for tokens per min. Please try again in 1.2s.",
			"Server is temporarily limiting requests (not your usage limit) · Rate limited",
			"[API Error: exception TypeError: fetch failed sending request]",
			"[API Error: something new]",
		},
		work.UsageLimit: {
			"Error 429: usage limit reached",
			"You've hit your 5-hour limit · resets 9:29pm (UTC)",
			"You've hit your limit",
			"You’ve hit your usage limit. Visit the settings to purchase more credits or try again later.",
			"You're out of extra usage · resets 3pm",
			"Claude AI usage limit reached|1735689600",
			"API Error: 400 You have reached your specified API usage limits. You will regain access on 2027-01-01.",
			"[API Error: You have exhausted your daily quota on this model.]",
			"You exceeded your current quota, please check your plan and billing details. Please retry in 7200.5s.",
			"status 429: slow down, and try again in 20 minutes",
			`{"error":{"type":"usage_limit_reached"}}`,
		},
		work.FatalFault: {
			"unexpected status 401 Unauthorized: no",
			"[API Error: API key not valid. Please pass a valid API key.]",
			"Not logged in · Please run /login",
			"Missing environment variable: `OPENAI_API_KEY`.",
			"Credit balance is too low",
			"Quota exceeded. Check your plan and billing details.",
			"status 429: You exceeded your current quota, please check your plan and billing details.",
			"Quota exceeded for metric: requests, limit: 0, model: m. Please retry in 30s.",
			"Your workspace is out of credits. Add credits to continue.",
			"Your project has exceeded its monthly spending cap.",
			"API Error: 404 no such model",
		},
		"": {"bad patch", "API Error: 400 Prompt is too long", "the author left 500 files", ""},
	} {
		for _, text := range texts {
			var got work.FaultKind
			if fault := Classify(Report{Text: text}, now); fault != nil {
				got = fault.Kind
			}
			if got != want {
				t.Errorf("%q is %q, want %q", text, got, want)
			}
		}
	}
}

func TestFieldsOutrankWords(t *testing.T) {
	soon, late := now.Add(20*time.Second), now.Add(time.Hour)
	for _, c := range []struct {
		report Report
		want   work.ProviderFault
	}{
		{Report{Text: "error 500", Status: 403}, work.ProviderFault{Kind: work.FatalFault}},
		{Report{Status: 429, Resets: soon}, work.ProviderFault{Kind: work.Outage, Resets: soon}},
		{Report{Status: 429, Resets: late}, work.ProviderFault{Kind: work.UsageLimit, Resets: late}},
		{Report{Status: 503, Resets: late}, work.ProviderFault{Kind: work.Outage, Resets: late}},
		{Report{Status: 401, Resets: late}, work.ProviderFault{Kind: work.FatalFault}},
		{Report{FromProvider: true}, work.ProviderFault{Kind: work.Outage}},
		{
			Report{Text: "resets 9pm", Kind: work.UsageLimit, Resets: late},
			work.ProviderFault{Kind: work.UsageLimit, Resets: late},
		},
	} {
		if got := Classify(c.report, now); got == nil || *got != c.want {
			t.Errorf("%+v: %v, want %v", c.report, got, c.want)
		}
	}
}

func TestResetTimes(t *testing.T) {
	for text, want := range map[string]string{
		"Try again at 3:05 PM.":                         "2026-12-26 20:05:00",
		"or try again at 3:05\u202fAM":                  "2026-12-27 08:05:00",
		"try again at 12:30 AM":                         "2026-12-27 05:30:00",
		"try again at 2:00 PM":                          "2026-12-26 19:01:30",
		"try again at 16:45":                            "2026-12-26 21:45:00",
		"Try again at Dec 28th, 2026 3:05 PM.":          "2026-12-28 20:05:00",
		"try again in 2 hours 5 minutes":                "2026-12-26 21:05:30",
		"It will reset in 1 day, 2 hours and 3 mins.":   "2026-12-27 21:03:30",
		"Your quota will reset after 2h5m3s.":           "2026-12-26 21:05:33",
		"Please retry in 7200.5s.":                      "2026-12-26 21:00:30",
		"usage limit reached, resets in 6 s":            "2026-12-26 19:00:36",
		"try again in 1500ms":                           "2026-12-26 19:00:31",
		"resets 5pm (Europe/Berlin)":                    "2026-12-27 16:00:00",
		"Your limit will reset at 9pm (America/Denver)": "2026-12-27 04:00:00",
		"resets 9:29pm (UTC)":                           "2026-12-26 21:29:00",
		"resets Jan 2, 5pm (UTC)":                       "2027-01-02 17:00:00",
		"resets Dec 30 at 9:30am":                       "2026-12-30 14:30:00",
		"resets Jan 2":                                  "2027-01-02 05:00:00",
		"resets Mon 9am":                                "2026-12-28 14:00:00",
		"resets tomorrow at 4pm":                        "2026-12-27 21:00:00",
		"regain access on 2027-01-01 at 00:00 UTC.":     "2027-01-01 00:00:00",
		"resets at 2026-12-26T19:00:36Z":                "2026-12-26 19:00:36",
		"limited until 2026-12-27T01:00:00.5+02:00":     "2026-12-26 23:00:00",
		"usage limit reached|1735689600":                "2025-01-01 00:00:00",
		`{"resets_at":1798320568}`:                      "2026-12-26 21:29:28",

		"try again later":                   "",
		"at 3:05 PM the limit was reached":  "",
		"retry 3 of 5":                      "",
		"retry 3 more times":                "",
		"resets 5pm (Nowhere/Land)":         "",
		"try again at 99:99":                "",
		"try again in 2 months, or upgrade": "",
	} {
		got := ""
		if at := resetTime(text, now); !at.IsZero() {
			got = at.UTC().Format(time.DateTime)
		}
		if got != want {
			t.Errorf("%q resets at %q, want %q", text, got, want)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Time{
		"90": now.Add(90 * time.Second), "Sat, 26 Dec 2026 20:00:30 GMT": now.Add(time.Hour), "": {}, "-1": {}, "NaN": {},
	} {
		if got := RetryAfter(value, now); !got.Equal(want) {
			t.Errorf("%q: %v, want %v", value, got, want)
		}
	}
}

func TestTalkOfLimitsIsNoNotice(t *testing.T) {
	for message, want := range map[string]bool{
		"You've hit your limit · resets 5pm (Europe/Berlin)":       true,
		"Claude AI usage limit reached|1735689600":                 true,
		"Error 429: usage limit reached":                           true,
		"The client now retries when it sees usage limit reached.": false,
		"Usage limit reached is now handled.\n\nSALVAGE: done":     false,
		"Usage limits are already documented.":                     false,
	} {
		if OnlyALimit(message) != want {
			t.Errorf("%q: want %t", message, want)
		}
	}
}

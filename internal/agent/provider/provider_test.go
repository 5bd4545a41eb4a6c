package provider

import (
	"testing"
	"time"

	"salvage/internal/work"
)

// now is a Saturday, in a zone five hours behind UTC.
var now = time.Date(2026, time.December, 26, 14, 0, 30, 0, time.FixedZone("", -5*3600))

const (
	outage, limit       = work.Outage, work.UsageLimit
	fatal, conversation = work.FatalFault, work.ConversationFault
	none                = work.FaultKind("")
)

// The texts are as the pinned CLIs word what a scripted model sent them, or as the providers' own.
func TestAPresetsReport(t *testing.T) {
	for want, texts := range map[work.FaultKind][]string{
		outage: {
			"API Error: 500 mock 500. This is a server-side issue, usually temporary — try again in a moment.",
			"API Error: Repeated 529 Overloaded errors. The API is at capacity. Try again in a moment.",
			"API Error: Request rejected (429) · mock 429",
			"API Error: Connection refused — a firewall or proxy may be blocking it (ECONNREFUSED)",
			"exceeded retry limit, last status: 429 Too Many Requests",
			"unexpected status 503 Service Unavailable, url: https://gateway.test/oauth/v1",
			"unexpected status 529 <unknown status code>: mock 529, url: http://127.0.0.1:8399/v1/responses",
			"We’re currently experiencing high demand, which may cause temporary errors.",
			"stream disconnected before completion: stream closed before response.completed",
			"Reconnecting... 2/5 (stream disconnected before completion: idle timeout waiting for SSE)",
			"Reconnecting... 5/5 (stream disconnected before completion: WebSocket protocol error: HTTP version must be 1.1)",
			"Reconnecting... waiting for network (Connection failed: error sending request)",
			"Selected model is at capacity. Please try a different model.",
			"status 429: Rate limit reached for tokens per min. Please try again in 1.2s. You can increase your rate limit " +
				"by adding a payment method at https://platform.openai.com/account/billing.",
			"Server is temporarily limiting requests (not your usage limit) · Rate limited",
			"[API Error: exception TypeError: fetch failed sending request]",
			"[API Error: mock 500]", "[API Error: mock 529]", "APIError: mock 429",
		},
		limit: {
			"Error 429: usage limit reached",
			"You've hit your 5-hour limit · resets 9:51pm (UTC)",
			"You've hit your limit",
			"You’ve hit your usage limit. Upgrade to Pro (https://chatgpt.com/explore/pro), visit " +
				"https://chatgpt.com/settings/usage to purchase more credits or try again at 9:51 PM.",
			"You're out of extra usage · resets 3pm",
			"Claude AI usage limit reached|1735689600",
			"API Error: 400 You have reached your specified API usage limits. You will regain access on 2027-01-01.",
			"[API Error: You have exhausted your daily quota on this model. It will reset after 2h5m.]",
			"You exceeded your current quota, please check your plan and billing details. Please retry in 7200.5s.",
			"status 429: slow down, and try again in 20 minutes",
			`{"error":{"type":"usage_limit_reached"}}`,
		},
		fatal: {
			"Failed to authenticate. API Error: 401 mock 401",
			"unexpected status 401 Unauthorized: mock 401, url: http://127.0.0.1:8399/v1/responses",
			"API Error: 403 scripted failure 403",
			"unexpected status 403 Forbidden: scripted failure 403",
			"[API Error: API key not valid. Please pass a valid API key.]",
			"Not logged in · Please run /login",
			"Missing environment variable: `OPENAI_API_KEY`.",
			"Anthropic API key is missing. Pass it using the 'apiKey' parameter or the ANTHROPIC_API_KEY environment variable.",
			"Credit balance is too low",
			"API Error: 400 Your credit balance is too low to access the Anthropic API.",
			"Quota exceeded. Check your plan and billing details.",
			"status 429: You exceeded your current quota, please check your plan and billing details.",
			"Quota exceeded for metric: requests, limit: 0, model: m. Please retry in 30s.",
			"[API Error: You have exhausted your daily quota on this model.]",
			"Your workspace is out of credits. Add credits to continue.",
			"Your project has exceeded its monthly spending cap.",
			"Your API key has reached its spend limit", "Your API project has reached its spend limit",
			"API Error: Request rejected (429) · This request would exceed your account's monthly spend limit. " +
				"Please try again later.",
			"There's an issue with the selected model (claude-opus-5). It may not exist. API Error: 404",
			"unexpected status 404 Not Found: model: no-such-model",
			"status 400: The 'gpt-0' model is not supported when using Codex with a ChatGPT account.",
			"API Error: 400 This organization has been disabled.",
		},
		conversation: {
			"API Error: 400 mock 400",
			`{"type": "error", "error": {"type": "invalid_request_error", "message": "mock 400"}}`,
			"API Error: 400 Output blocked by content filtering policy",
			"[API Error: Output blocked by content filtering policy]",
			"API Error: Opus 5.6's safeguards flagged this message (https://www.anthropic.com/legal/aup).",
			"Invalid prompt: your prompt was flagged as potentially violating our usage policy",
			"This request has been flagged for potentially high-risk cyber activity",
			"stream disconnected before completion: Incomplete response returned, reason: content_filter",
			"ContentFilterError: The response was blocked by the provider's content filter",
			"status 403: the model requires moderation, and your input was flagged",
			"Request too large (max 32MB). Accumulated images and attachments in the conversation pushed the request over",
			"unexpected status 413 Payload Too Large: Request exceeds the maximum size",
			"ContextOverflowError: Request exceeds the maximum size",
			"Prompt is too long",
			"Codex ran out of room in the model's context window. Start a new thread or clear earlier history",
			"turn/start failed: Input exceeds the maximum length of 1048576 characters. (code -32602)",
			"status 429: Request too large for gpt-5 on tokens per min (TPM): Limit 30000, Requested 41000.",
		},
		none: {
			"", "bad patch", "the author left 500 files", "Reached maximum number of turns (2)",
			"[ede_diagnostic] result_type=user last_content_type=n/a stop_reason=tool_use",
			"piped stdin input exceeds 10MB. Pass large content as a file path in your prompt instead.",
			"--dangerously-skip-permissions cannot be used with root/sudo privileges for security reasons",
			"cannot patch src/network/rate_limit.go", "test_usage_limit_exceeded is red",
		},
	} {
		for _, text := range texts {
			if got := Blame(Evidence{Own: Report{Text: text}}, now).Kind; got != want {
				t.Errorf("%q is %q, want %q", text, got, want)
			}
		}
	}
}

func TestBareWords(t *testing.T) {
	const python = "Traceback (most recent call last):\n  File \"agent.py\", line 9, in <module>\n    ask()\n"
	for want, texts := range map[work.FaultKind][]string{
		outage: {
			python + "openai.RateLimitError: Error code: 429 - {'error': {'message': 'Rate limit reached for gpt-5'}}",
			"anthropic.RateLimitError: Error code: 429 - {'type': 'error', 'error': {'type': 'rate_limit_error'}}\n\n",
			"litellm.RateLimitError: AnthropicException - This request would exceed the\nrate limit for your organization.\n" +
				"The API provider has rate limited you. Try again later or check your quotas.\nRetrying in 32.0 seconds...\n" +
				"Tokens: 12k sent, 0 received. Cost: $0.00 message, $0.41 session.",
			"RateLimitError: 429 Too Many Requests\n    at APIError.generate (/app/error.js:61:20)\n" +
				"    at async main (/app/agent.js:4:3) {\n  status: 429,\n  code: null\n}\n\nNode.js v22.11.0",
			"{\n  \"type\": \"error\",\n  \"error\": {\n    \"type\": \"overloaded_error\"\n  }\n}",
			"google.api_core.exceptions.ResourceExhausted: 429 Resource has been exhausted",
			"AI_RetryError: Failed after 3 attempts. Last error: Overloaded",
			"openai.APIConnectionError: Connection error.", "litellm.InternalServerError: boom\nExiting.",
			"attempt 3 failed: RateLimitError", "FAILED: rate limit exceeded",
			"httpx.HTTPStatusError: Client error '429 Too Many Requests' for url 'https://a.test'\nHelp: https://a.test/429",
			"API Error: 529 something new", "Internal error: Overloaded", "Rate limit exceeded", "Error: 429 Too Many Requests",
			"[12:00:01] ERROR model call failed: rate limit exceeded, giving up", "agent: rate_limit_exceeded",
			"InternalServerError: 500 The server had an error", "Error: 503 Service Unavailable", "API Error: Connection error.",
			"anthropic.OverloadedError: Error code: 529\nNo changes made.", "groq.RateLimitError: Error code: 429 - x",
			"An error occurred (ThrottlingException) when calling the InvokeModel operation: Too many tokens",
			"ERROR: stream disconnected before completion: Transport error", "API Error (Request timed out.)",
			"ERROR: exceeded retry limit, last status: 500 Internal Server Error",
		},
		limit: {
			"usage limit reached", "Error 429: usage limit reached", "Claude AI usage limit reached|1735689600",
			"Working.\nYou've hit your limit · resets 5pm (Europe/Berlin)", "You have hit your usage limit",
			"ERROR: You've hit your usage limit. Try again at 9:51 PM.\ntokens used\n12,345",
			"openai.RateLimitError: Error code: 429 - slow down.\nPlease try again in 20 minutes.",
		},
		fatal: {
			"invalid x-api-key", "Invalid API key · Please run /login", "Credit balance is too low",
			"openai.AuthenticationError: Error code: 401 - {'error': {'message': 'Incorrect API key provided: sk-***'}}",
			"openai.RateLimitError: Error code: 429 - {'error': {'code': 'insufficient_quota'}}",
			"Error 429: project_spend_limit_exceeded", "401 Unauthorized: no such key sk-salvage-proxy-ABC",
			"Error: 401 Unauthorized", "Error: 402 Payment Required", "Not logged in · Please run /login",
			"ERROR: unexpected status 401 Unauthorized: Missing bearer", "OAuth token has expired. Please obtain a new token",
		},
		conversation: {
			"Prompt is too long", "litellm.ContextWindowExceededError: too much",
			"anthropic.BadRequestError: Error code: 400 - {'error': {'message': 'Output blocked by content filtering policy'}}",
			"Error: 413 request_too_large",
		},
		none: {
			"", "FAILED test_plans.py::test_usage_limit_exceeded", "--- FAIL: TestRateLimitExceeded (0.00s)",
			"FAILED tests/test_api.py::test_retry - openai.RateLimitError: Error code: 429",
			"E       openai.RateLimitError: slow down", "not ok 3 - usage limit reached", "  ✗ Error: rate limit exceeded",
			"AssertionError: expected 'Rate limit exceeded'", "src/plans.py:12: usage limit reached",
			"Internal error: cannot read src/billing.py", "error: src/quota/usage_limit_reached.rs is missing",
			"Internal error: connection to the database refused", "myapp.AuthenticationError: wrong password",
			"OSError: Disk quota exceeded", "ValueError: insufficient funds", "Error: rate limit\nTests: 1 failed, 2 passed",
			"HTTP 500 from the test server", "npm error 401 Unauthorized", "gh: API rate limit exceeded for user 7 (HTTP 403)",
			"usage limit reached\nFAIL", "RateLimitError: 429\nRetrying in 2s\nApplied edit to a", "Error: overloaded\nDone.",
			"openai.RateLimitError: 429\n3 passed in 0.1s",
			"The client now retries when it sees usage limit reached.", "Usage limit reached is now handled.",
			"Usage limits are already documented.", "Fixed the error: rate limit exceeded.", "Rate limit: 100 a second",
			"On an error the client raises `openai.RateLimitError`.", "Rate limit errors are retried now",
			"FAILED PlansTest > usageLimitExceeded()", "Tests failed: rate-limit", "Failed: usage_limit_exceeded (tests.Plans)",
			"NameError: name 'RateLimitError' is not defined", "error[E0425]: cannot find value rate_limit in this scope",
			"AttributeError: 'Plan' object has no attribute 'spending_limit'", "error: undefined: rateLimit",
			"The server now returns 429 Too Many Requests.", `Done: errors now say "invalid API key".`,
			"[salvage/t 1a2b3c4] Retry on error 429 Too Many Requests\n 1 file changed, 2 insertions(+)",
			"npm error 429 Too Many Requests - GET https://a.test/x", "toomanyrequests: You have reached your pull rate limit.",
		},
	} {
		for _, text := range texts {
			if got := Blame(Evidence{Words: []string{text}}, now).Kind; got != want {
				t.Errorf("%q is %q, want %q", text, got, want)
			}
		}
	}
}

func TestFieldsAndSeveralWitnesses(t *testing.T) {
	soon, late := now.Add(20*time.Second), now.Add(time.Hour)
	plain429 := Report{Status: 429, Resets: soon}
	for name, c := range map[string]struct {
		Evidence
		kind   work.FaultKind
		resets time.Time
	}{
		"a status outranks words": {Evidence{Own: Report{Text: "error 500", Status: 403}}, fatal, time.Time{}},
		"a short pause":           {Evidence{Wire: plain429}, outage, soon},
		"a long pause":            {Evidence{Wire: Report{Status: 429, Resets: late}}, limit, late},
		"a long outage":           {Evidence{Wire: Report{Status: 503, Resets: late}}, outage, late},
		"a bad key never resets":  {Evidence{Wire: Report{Status: 401, Resets: late}}, fatal, time.Time{}},
		"no more than the blame":  {Evidence{Own: Report{FromProvider: true}}, outage, time.Time{}},
		"a time in a field":       {Evidence{Own: Report{Text: "resets 9pm", Kind: limit, Resets: late}}, limit, late},
		"a 404 after an answer":   {Evidence{Wire: Report{Status: 404}, Served: true}, conversation, time.Time{}},
		"a 403 after an answer":   {Evidence{Wire: Report{Status: 403}, Served: true}, fatal, time.Time{}},

		"the wire softens no cap": {Evidence{Wire: plain429, Own: Report{Text: "Quota exceeded."}}, fatal, time.Time{}},
		"nor a day's quota": {
			Evidence{Wire: plain429, Words: []string{"You have exhausted your daily quota."}}, fatal, time.Time{},
		},
		"nor a limit":            {Evidence{Wire: plain429, Own: Report{Kind: limit, Resets: late}}, limit, late},
		"but it knows the reset": {Evidence{Wire: plain429, Own: Report{Text: "usage limit reached"}}, limit, soon},
		"and what no wait can mend": {
			Evidence{Wire: Report{Status: 429, Text: "Request too large"}, Own: Report{Status: 429}}, conversation, time.Time{},
		},
	} {
		if got := Blame(c.Evidence, now); got.Kind != c.kind || !got.Resets.Equal(c.resets) {
			t.Errorf("%s: %+v", name, got)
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

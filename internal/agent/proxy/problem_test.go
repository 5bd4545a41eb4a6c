package proxy

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"salvage/internal/agent/provider"
	"salvage/internal/work"
)

func TestAFailureIsKnownFromTheReply(t *testing.T) {
	const rateLimit = `{"type":"error","error":{"type":"rate_limit_error","message":"Slow down"}}`
	for name, c := range map[string]struct {
		status        int
		headers, body string
		kind          work.FaultKind
		resets        time.Duration
	}{
		"overload":         {529, "", `{"error":{"type":"overloaded_error"}}`, work.Outage, 0},
		"in a stream":      {0, "", `{"error":{"type":"overloaded_error"}}`, work.Outage, 0},
		"a status inside":  {0, "", `{"error":{"code":403,"message":"No"}}`, work.FatalFault, 0},
		"a gateway's page": {502, "", `<html>See billing</html>`, work.Outage, 0},
		"a plain 429":      {429, "", rateLimit, work.Outage, 0},
		"a short pause":    {429, "Retry-After-Ms=1500 Retry-After=2", rateLimit, work.Outage, 1500 * time.Millisecond},
		"a long pause":     {429, "Retry-After=7200", rateLimit, work.UsageLimit, 2 * time.Hour},
		"a bad key":        {401, "", `{"error":{"message":"invalid x-api-key"}}`, work.FatalFault, 0},
		"no credit":        {429, "Retry-After=1", `{"error":{"code":"insufficient_quota"}}`, work.FatalFault, 0},
		"a full context":   {400, "", `{"error":{"message":"prompt is too long"}}`, work.ConversationFault, 0},
		"a project's cap":  {429, "Retry-After=1", `{"error":{"code":"project_spend_limit_exceeded"}}`, work.FatalFault, 0},
		"a key's cap":      {429, "", `{"error":{"type":"api_key_spend_limit_exceeded","code":"x"}}`, work.FatalFault, 0},
		"no balance":       {429, "", `{"error":{"code":"credit_balance_exhausted"}}`, work.FatalFault, 0},
		"Anthropic's cap": {429, "", `{"error":{"type":"rate_limit_error","message":"No",` +
			`"details":{"error_code":"enforced_spend_limit_reached"}}}`, work.FatalFault, 0},
		"a day's quota": {429, "", `{"error":{"code":429,"message":"You exceeded your current quota","details":[` +
			`{"violations":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel"}]},{"retryDelay":"9s"}]}}`,
			work.FatalFault, 0},
		"more than a minute allows": {429, "Retry-After=1", `{"error":{"code":"rate_limit_exceeded",` +
			`"message":"Request too large for gpt-5 on tokens per min (TPM)"}}`, work.ConversationFault, 0},
		"a time in a field": {429, "", `{"error":{"resets_at":1798808400}}`, work.UsageLimit, time.Hour},
		"Anthropic's allowances": {429, "Anthropic-Ratelimit-Input-Tokens-Remaining=0 " +
			"Anthropic-Ratelimit-Input-Tokens-Reset=2027-01-01T12:05:00Z Anthropic-Ratelimit-Requests-Remaining=7 " +
			"Anthropic-Ratelimit-Requests-Reset=2027-01-01T13:00:00Z", rateLimit, work.UsageLimit, 5 * time.Minute},
		"OpenAI's allowances": {429, "X-Ratelimit-Remaining-Tokens=0 X-Ratelimit-Reset-Tokens=6m0s " +
			"X-Ratelimit-Remaining-Requests=0 X-Ratelimit-Reset-Requests=1s", rateLimit, work.UsageLimit, 6 * time.Minute},
		"Google's delay": {429, "", `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your ` +
			`current quota","details":[{"links":[]},{"retryDelay":"34s"}]}}`, work.UsageLimit, 34 * time.Second},
	} {
		header := http.Header{}
		for pair := range strings.FieldsSeq(c.headers) {
			name, value, _ := strings.Cut(pair, "=")
			header.Set(name, value)
		}
		report := decode([]byte(c.body)).problem("error").report(c.status, header, noon)
		got := provider.Blame(provider.Evidence{Wire: report}, noon)
		if got.Kind != c.kind || got.Resets.IsZero() != (c.resets == 0) || c.resets != 0 && got.Resets.Sub(noon) != c.resets {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestTimeIsWaitedFromAFailureUntilOutput(t *testing.T) {
	at := func(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }
	outage, limit := provider.Report{Status: 500}, provider.Report{Status: 429, Text: "try again in 10 minutes"}
	for name, c := range map[string]struct {
		failures       map[int]provider.Report
		served, waited int
	}{
		"retries":               {map[int]provider.Report{0: outage, 10: outage, 50: outage}, 90, 90},
		"a limit":               {map[int]provider.Report{0: limit}, 610, 610},
		"a call not made again": {map[int]provider.Report{0: outage}, 1800, 60},
		"a bad request":         {map[int]provider.Report{0: {Status: 400}}, 30, 0},
	} {
		var l ledger
		for second := range c.served {
			if report, ok := c.failures[second]; ok {
				l.fail(report, at(second))
				l.fail(report, at(second)) // a sub-agent's
			}
		}
		before := l.seen(at(c.served))
		l.output(at(c.served))
		after, want := l.seen(at(9000)), time.Duration(c.waited)*time.Second
		if before.Waited != want || after.Waited != want || before.Failure == nil || after.Failure != nil {
			t.Errorf("%s: %+v, and then %+v", name, before, after)
		}
	}
}

func TestAProviderThatGivesNoUsableReply(t *testing.T) {
	for name, c := range map[string]struct {
		provider http.HandlerFunc
		status   int
		kind     work.FaultKind
		text     string
	}{
		"hangs up": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 502, work.Outage, "no reply"},
		"breaks off": {func(w http.ResponseWriter, _ *http.Request) {
			flush(w, data(messageStart))
			panic(http.ErrAbortHandler)
		}, 200, work.Outage, "broke off"},
		"redirects": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://127.0.0.1:1/", http.StatusTemporaryRedirect)
		}, 502, work.FatalFault, "set ANTHROPIC_BASE_URL to the final address"},
		"packs it otherwise": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "br")
		}, 502, work.FatalFault, `the encoding "br"`},
		"has no body": {func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}, 503, work.Outage, "HTTP 503"},
	} {
		r := newRig(t, Anthropic, 0, c.provider)
		got := r.call("POST /v1/messages", "")
		r.Close()
		failure := r.Seen().Failure
		if got.status != c.status || (got.err != nil) != (c.status == http.StatusOK) || failure == nil ||
			provider.Blame(provider.Evidence{Wire: failure.Report}, noon).Kind != c.kind ||
			!strings.Contains(failure.Text, c.text) {
			t.Errorf("%s: the agent got %+v, and the failure is %+v", name, got, failure)
		}
	}
}

func TestAGatewayIsTrustedOnlyByItsAuthority(t *testing.T) {
	gateway := httptest.NewUnstartedServer(says(data(messageStart)))
	gateway.EnableHTTP2, gateway.Config.ErrorLog = true, silent
	gateway.StartTLS()
	defer gateway.Close()
	file := filepath.Join(t.TempDir(), "authority.pem")
	authority := &pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw}
	check(t, os.WriteFile(file, pem.EncodeToMemory(authority), 0o600))

	wantText(t, rigAt(t, Anthropic, Config{}, gateway.URL).call("POST /v1/messages", "{}").body, "NODE_EXTRA_CA_CERTS")
	trusting := rigAt(t, Anthropic, Config{Authorities: []string{file}}, gateway.URL)
	wantText(t, trusting.call("POST /v1/messages", "{}").body, messageStart)
}

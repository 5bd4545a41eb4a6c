package proxy

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"salvage/internal/machine/proc"
)

// The maker's own address is only routed to here, and never called.
func TestOnlyModelCallsHaveARoute(t *testing.T) {
	const gateway = "http://127.0.0.1:1/team/v1"
	for _, c := range []struct {
		api           *API
		base, request string
		want          kind
		path          string
	}{
		{Anthropic, "", "POST /v1/messages?beta=true", call, "/v1/messages"},
		{Anthropic, "", "POST /messages", call, "/v1/messages"},
		{OpenAI, "", "POST /v1/alpha/search", question, "/v1/alpha/search"},
		{Anthropic, "", "POST /v1/messages/count_tokens", question, "/v1/messages/count_tokens"},
		{Anthropic, gateway, "POST /team/v1/messages", call, "/team/v1/messages"},
		{OpenAI, "", "POST /v1/responses", call, "/v1/responses"},
		{OpenAI, "", "GET /v1/models", question, "/v1/models"},
		{OpenAI, gateway + "/", "POST /team/v1/chat/completions", call, "/team/v1/chat/completions"},
		{Gemini, "", "POST /v1beta/models/g-2.5:streamGenerateContent", call, "/v1beta/models/g-2.5:streamGenerateContent"},
		{Gemini, "", "POST /models/g:generateContent", call, "/v1beta/models/g:generateContent"},

		{api: Anthropic, request: "POST /v1/messages/batches"},
		{api: Anthropic, request: "GET /v1/messages"},
		{api: Anthropic, request: "GET /v1/organizations/api_keys"},
		{api: Anthropic, request: "POST /v1/responses"},
		{api: OpenAI, request: "POST /v1/files"},
		{api: OpenAI, request: "GET /v1/responses/resp_1"},
		{api: OpenAI, request: "DELETE /v1/models/tuned"},
		{api: OpenAI, request: "GET /v1/models/../files"},
		{api: OpenAI, request: "GET /v1/models/%2e%2e"},
		{api: OpenAI, base: gateway, request: "POST /other/v1/responses"},
		{api: OpenAI, base: gateway, request: "POST /team/v1x/responses"},
		{api: Gemini, request: "POST /v1beta/models/../files/x:generateContent"},
		{api: Gemini, request: "POST /v1beta/cachedContents"},
	} {
		providers, err := Providers(proc.Shell{}.With(c.api.Keys[0], realKey).With(c.api.Addresses[0], c.base).Getenv)
		check(t, err)
		method, target, _ := strings.Cut(c.request, " ")
		if got, path := providers[0].route(httptest.NewRequest(method, target, nil)); got != c.want || path != c.path {
			t.Errorf("%s %s is of kind %d at %q, want %d at %q", c.api.Name, c.request, got, path, c.want, c.path)
		}
	}
}

func TestAnAddressThatCannotBeUsedIsRefusedWithoutQuotingIt(t *testing.T) {
	for env, want := range map[string]string{
		"OPENAI_BASE_URL=localhost:1":                                   "OPENAI_BASE_URL is not an http or https address",
		"OPENAI_BASE_URL=http://me:hunter2@localhost":                   "OPENAI_BASE_URL holds a login",
		"OPENAI_API_BASE=http://localhost?key=hunter2":                  "OPENAI_API_BASE holds a login or a query",
		"OPENAI_BASE_URL=http://localhost OPENAI_API_BASE=http://[::1]": "name different addresses",
	} {
		_, err := Providers(proc.Shell{Env: strings.Fields(env)}.With("OPENAI_API_KEY", realKey).Getenv)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", env, err)
		}
	}
}

func TestTheRealKeyGoesWhereTheRunsKeyCame(t *testing.T) {
	arrived := make(chan *http.Request, 1)
	r := newRig(t, Gemini, 0, func(_ http.ResponseWriter, req *http.Request) { arrived <- req })
	for _, c := range []struct{ header, query, want, scheme string }{
		{header: "X-Api-Key", want: "X-Api-Key"},
		{header: "Authorization", want: "Authorization", scheme: "Bearer "},
		{query: "&key=" + r.key(), want: "X-Goog-Api-Key"},
	} {
		req := r.request("POST /v1beta/models/m:generateContent?alt=sse&$httpMethod=DELETE"+c.query, "{}")
		req.Host, req.Header = "elsewhere.invalid", http.Header{
			"Api-Key": {"another-key"}, "X-Http-Method-Override": {"DELETE"}, "Anthropic-Beta": {"kept"},
		}
		if c.header != "" {
			req.Header.Set(c.header, c.scheme+r.key())
		}
		r.send(req)
		got := <-arrived
		if got.Header.Get(c.want) != c.scheme+realKey || got.URL.RawQuery != "alt=sse" || got.Host == req.Host ||
			got.Header.Get("Api-Key")+got.Header.Get("X-Http-Method-Override") != "" ||
			got.Header.Get("Anthropic-Beta") != "kept" {
			t.Errorf("%+v arrived at %s%s with %v", c, got.Host, got.URL, got.Header)
		}
	}
}

func TestWhatIsRefusedNeverReachesTheProvider(t *testing.T) {
	var reached atomic.Bool
	provider := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer provider.Close()
	r := rigAt(t, OpenAI, Config{}, provider.URL, "ANTHROPIC_API_KEY=other-"+realKey, "ANTHROPIC_BASE_URL="+provider.URL)
	otherRun := rigAt(t, OpenAI, Config{}, provider.URL)
	for name, c := range map[string]struct {
		request, header, value string
		status                 int
	}{
		"no key":            {"POST /responses", "Authorization", "", http.StatusUnauthorized},
		"the real key":      {"POST /responses", "Authorization", "Bearer " + realKey, http.StatusUnauthorized},
		"another run's key": {"POST /responses", "Authorization", "Bearer " + otherRun.key(), http.StatusUnauthorized},
		"another API's key": {
			"POST /responses", "Authorization", "Bearer " + r.shell.Getenv("ANTHROPIC_API_KEY"), http.StatusUnauthorized,
		},
		"a WebSocket": {"GET /responses", "Upgrade", "websocket", http.StatusUpgradeRequired},
		"an upload":   {"POST /files", "Accept", "*/*", http.StatusNotFound},
	} {
		req := r.request(c.request, "")
		req.Header.Set(c.header, c.value)
		if got := r.send(req); got.status != c.status || !strings.Contains(got.body, "Salvage's model proxy") {
			t.Errorf("%s: %d %s", name, got.status, got.body)
		}
	}
	seen := r.Seen()
	if reached.Load() || seen.Calls != 0 || seen.Usage() != nil || len(seen.Refused) != 2 {
		t.Errorf("reached is %t, and the proxy saw %+v", reached.Load(), seen)
	}

	r.Close()
	if res, err := client.RoundTrip(r.request("POST /responses", "")); err == nil {
		defer res.Body.Close()
		if res.StatusCode == http.StatusOK && reached.Load() { // Another test may have the port by now.
			t.Error("the key outlived its run")
		}
	}
}

func TestTheRealKeyNeverComesBack(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte(realKey))
	for _, status := range []int{http.StatusOK, http.StatusUnauthorized} {
		r := newRig(t, Anthropic, 0, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Echo", realKey)
			w.Header().Set("Trailer", "X-Late")
			w.WriteHeader(status)
			flush(w, `{"error":{"message":"not `+realKey[:9])
			flush(w, realKey[9:]+` or `+encoded+`"}}`)
			w.Header().Set("X-Late", realKey)
		})
		got := r.call("POST /v1/messages", "{}")
		all := fmt.Sprint(got, r.Seen().Failure)
		if strings.Contains(all, realKey) || strings.Contains(all, encoded) || got.status != status {
			t.Errorf("the agent got %s", all)
		}
		wantText(t, got.body, `"not *** or ***`)
	}
}

func TestTheAgentsShellHoldsNoRealKey(t *testing.T) {
	r := rigAt(t, OpenAI, Config{}, "http://127.0.0.1:1/v1", "CODEX_API_KEY=ollama", "MODEL=ollama/small",
		`SETTINGS={"key":"`+realKey+`"}`, "PACKED="+base64.StdEncoding.EncodeToString([]byte(realKey)),
		"OPENAI_API_BASE=http://127.0.0.1:1/v1", "https_proxy=http://127.0.0.1:2", "NO_PROXY=.internal")
	address := r.doors[0].address
	want := []string{
		"CODEX_API_KEY=" + r.keys.standIn["ollama"], "MODEL=ollama/small", "NO_PROXY=.internal,127.0.0.1",
		"OPENAI_API_BASE=" + address, "OPENAI_API_KEY=" + r.key(), "OPENAI_BASE_URL=" + address,
		`SETTINGS={"key":"` + r.key() + `"}`, "https_proxy=http://127.0.0.1:2", "no_proxy=.internal,127.0.0.1",
	}
	got := slices.Sorted(slices.Values(r.shell.Env))
	if !slices.Equal(got, want) || r.key() == realKey || !strings.HasSuffix(address, "/v1") {
		t.Errorf("the shell has\n%q, want\n%q", got, want)
	}
}

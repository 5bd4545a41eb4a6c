package model_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/testkit/model"
)

const claudeTurn = `{"model":"m","stream":true,"tools":[{"name":"Bash"}]}`

func post(ctx context.Context, url, header, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set(header, "the-key")
	return http.DefaultClient.Do(req)
}

func expect(t *testing.T, url, header, body string, status int, parts ...string) {
	t.Helper()
	reply, err := post(t.Context(), url, header, body)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	got, _ := io.ReadAll(reply.Body)
	for _, part := range parts {
		if reply.StatusCode != status || !strings.Contains(string(got), part) {
			t.Errorf("got %d, want %d with %s in:\n%s", reply.StatusCode, status, part, got)
		}
	}
}

func TestPlaysTheScriptInEachAPI(t *testing.T) {
	const gemini = "/v1beta/models/m:streamGenerateContent?alt=sse"
	for name, c := range map[string]struct{ path, header, body, call, usage, failure string }{
		"claude": {
			"/v1/messages?beta=true", "X-Api-Key", claudeTurn,
			`"name":"Bash"`, `"output_tokens":100`, "rate_limit_error",
		},
		"unstreamed": {
			"/v1/messages", "X-Api-Key", `{"tools":[{"name":"Bash"}]}`,
			`"stop_reason":"tool_use"`, `"output_tokens":100`, "rate_limit_error",
		},
		"opencode": {
			"/v1/messages", "X-Api-Key", `{"stream":true,"tools":[{"name":"bash"}]}`,
			`"name":"bash"`, `"input_tokens":2000`, "rate_limit_error",
		},
		"codex": {
			"/v1/responses", "Authorization", `{"tools":[{"name":"exec_command"}]}`,
			`"function_call"`, `"total_tokens":2500`, "rate_limit_error",
		},
		"codex with JavaScript": {
			"/v1/responses", "Authorization", `{"input":[{"type":"additional_tools","tools":[{"name":"exec"}]}]}`,
			"tools.exec_command(", `"cached_tokens":400`, "rate_limit_error",
		},
		"chat": {
			"/v1/chat/completions", "Authorization",
			`{"stream":true,"stream_options":{"include_usage":true},"tools":[{"function":{"name":"bash"}}]}`,
			`"name":"bash"`, `"total_tokens":2500`, "rate_limit_error",
		},
		"gemini": {
			gemini, "X-Goog-Api-Key", `{"tools":[{"functionDeclarations":[{"name":"x"}]}]}`,
			"run_shell_command", `"totalTokenCount":2500`, "RESOURCE_EXHAUSTED",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := model.New(t, model.Step{Shell: "make fix"}, model.Step{Text: "Done."},
				model.Step{Status: http.StatusTooManyRequests})
			url := s.URL + c.path
			expect(t, url, c.header, `{"stream":true}`, http.StatusOK, "title")
			expect(t, url, c.header, c.body, http.StatusOK, c.call, "make fix")
			expect(t, url, c.header, c.body, http.StatusOK, "Done.", c.usage)
			if s.Served() != 3750 {
				t.Errorf("%d tokens were served", s.Served())
			}
			expect(t, url, c.header, c.body, http.StatusTooManyRequests, c.failure)
			expect(t, url, c.header, c.body, http.StatusTooManyRequests, c.failure)
			var steps []int
			for _, r := range s.Requests() {
				steps = append(steps, r.Step)
			}
			if !cmp.Equal(steps, []int{0, 1, 2, 3, 4}) || !cmp.Equal(s.Keys(), []string{"the-key"}) {
				t.Errorf("recorded the steps %v and the keys %v", steps, s.Keys())
			}
		})
	}
}

func TestSilentHangSendsNothing(t *testing.T) {
	s := model.New(t, model.Step{Hang: model.Silent})
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	reply, err := post(ctx, s.URL+"/v1/messages", "X-Api-Key", claudeTurn)
	if err == nil {
		reply.Body.Close()
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("err = %v, want no answer", err)
	}
}

func TestPingingSendsOneWordAndThenKeepAlives(t *testing.T) {
	s := model.New(t, model.Step{Text: "one two", Hang: model.Pinging})
	reply, err := post(t.Context(), s.URL+"/v1/messages", "X-Api-Key", claudeTurn)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	want := []string{"message_start", "content_block_start", "content_block_delta", "ping", "ping"}
	var got []string
	for lines := bufio.NewScanner(reply.Body); len(got) < len(want) && lines.Scan(); {
		if name, ok := strings.CutPrefix(lines.Text(), "event: "); ok {
			got = append(got, name)
		}
	}
	if !cmp.Equal(got, want) {
		t.Errorf("events = %v, want %v", got, want)
	}
}

func TestOneStepServesManyConversations(t *testing.T) {
	url := model.New(t, model.Step{Shell: "make", Then: "Finished"}).URL + "/v1/messages"
	const afterCall = `{"tools":[{"name":"Bash"}],"messages":[{"content":[{"type":"tool_result"}]}]}`
	for range 2 {
		expect(t, url, "X-Api-Key", claudeTurn, http.StatusOK, `"stop_reason":"tool_use"`)
		expect(t, url, "X-Api-Key", afterCall, http.StatusOK, "Finished", `"stop_reason":"end_turn"`)
	}
}

func TestAnOutageLastsForItsTime(t *testing.T) {
	outage := model.Step{Status: 529, Error: map[string]any{"message": "busy"}, For: time.Second}
	s := model.New(t, outage, model.Step{Text: "Back"})
	for range 3 {
		expect(t, s.URL+"/v1/messages", "X-Api-Key", claudeTurn, 529, "overloaded_error", "busy")
	}
	time.Sleep(outage.For)
	expect(t, s.URL+"/v1/messages", "X-Api-Key", claudeTurn, http.StatusOK, "Back", `"input_tokens":2000`)
}

func TestARequestShowsTheTurnsThatItCarried(t *testing.T) {
	for _, body := range []string{
		`{"messages":[{"role":"user","content":"asked"},{"role":"assistant","content":[{"text":"said"}]}]}`,
		`{"input":[{"role":"user","content":"asked"},{"type":"function_call","arguments":"said"}]}`,
		`{"contents":[{"role":"user","parts":[{"text":"asked"}]},{"role":"model","parts":[{"text":"said"}]}]}`,
	} {
		s := model.New(t, model.Step{})
		expect(t, s.URL+"/v1/messages", "X-Api-Key", body, http.StatusOK)
		if earlier := s.Requests()[0].Earlier; !strings.Contains(earlier, "said") || strings.Contains(earlier, "asked") {
			t.Errorf("%s carried %q", body, earlier)
		}
	}
}

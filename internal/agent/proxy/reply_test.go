package proxy

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

const (
	messageStart = `{"type":"message_start","message":{"usage":{"input_tokens":100,"cache_read_input_tokens":20,` +
		`"cache_creation_input_tokens":3,"output_tokens":1}}}`
	textDelta    = `{"type":"content_block_delta","delta":{"type":"text_delta","text":"the \"usage\" of \"error\""}}`
	messageDelta = `{"type":"message_delta","delta":{"stop_reason":"end_turn"},` +
		`"usage":{"input_tokens":100,"output_tokens":50}}`
	chatWord    = `{"choices":[{"delta":{"content":"Hi"}}],"usage":null}`
	chatUsage   = `{"choices":[],"usage":{"prompt_tokens":120,"completion_tokens":50,"total_tokens":170}}`
	geminiFirst = `{"candidates":[{"content":{"parts":[{"text":"Hi"}]}}],"usageMetadata":{"promptTokenCount":120}}`
	geminiLast  = `{"candidates":[{"content":{"parts":[{"text":""}]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":120,"cachedContentTokenCount":20,` +
		`"candidatesTokenCount":40,"thoughtsTokenCount":10}}`
)

// replies are bodies that come with status 200.
var replies = map[string]struct {
	body            string
	tokens          int64
	output, failure bool
}{
	"Anthropic":        {data(messageStart, textDelta, textDelta, messageDelta), 173, true, false},
	"Anthropic, cut":   {data(messageStart, textDelta) + `data: {"type":"message_delta","usage":{"out`, 124, true, true},
	"Anthropic, pings": {data(messageStart, `{"type": "ping"}`) + "event: ping\ndata: {}\n\n", 124, false, true},
	"Anthropic, plain": {"{\n\"type\":\"message\",\n\"usage\":{\"input_tokens\":7,\"output_tokens\":2}}", 9, true, false},
	"Anthropic, error": {data(messageStart, `{"type":"error","error":{"type":"overloaded_error"}}`), 124, false, true},
	"late error":       {data(textDelta, textDelta) + "event: error\ndata: gone\n\n" + data(textDelta), 0, true, true},
	"Responses": {data(`{"type":"response.created","response":{"usage":null,"error":null}}`,
		`{"type":"response.reasoning_summary_text.delta"}`, `{"type":"response.completed","response":{"usage":`+
			`{"input_tokens":120,"input_tokens_details":{"cached_tokens":20},"output_tokens":50}}}`), 170, true, false},
	"Responses, waiting": {
		data(`{"type":"response.created"}`, `{"type":"response.in_progress"}`, `{"type":"keepalive"}`), 0, false, true,
	},
	"Responses, failed": {data(`{"type":"response.failed","response":{"error":{"code":"server_error"}}}`), 0, false, true},
	"Responses, error":  {data(`{"type":"error","code":"server_error","message":"Oops"}`), 0, false, true},
	"Responses, plain":  {`{"object":"response","error":null,"usage":{"total_tokens":9}}`, 9, true, false},
	"chat":              {data(chatWord, chatWord, chatUsage, "[DONE]"), 170, true, false},
	"chat, thinking":    {data(`{"choices":[{"delta":{"reasoning_content":"Hm"}}]}`), 0, true, true},
	"chat, keep-alives": {
		": {\"type\":\"x\"}\n\n" + data(`{"choices":[{"delta":{"role":"assistant","content":""}}]}`), 0, false, true,
	},
	"chat, in two APIs' words": {
		`{"usage":{"prompt_tokens":120,"cache_read_input_tokens":20,"completion_tokens":5}}`, 125, true, false,
	},
	"chat, error as 200": {"  \n  " + `{"error":"upstream is down"}`, 0, false, true},
	"only spaces":        {" \n \n", 0, false, true},
	"a web page":         {"<html>\n\n</html>", 0, false, true},
	"Gemini":             {strings.ReplaceAll(data(geminiFirst, geminiLast), "\n", "\r\n"), 170, true, false},
	"Gemini, array":      {"[" + geminiFirst + ",\r\n" + geminiLast + "]", 170, true, false},
	"Gemini, array cut":  {"[" + geminiFirst + ",\r\n" + geminiLast[:30], 120, true, true},
	"an unknown event":   {"data:{\"type\":\"mapping.delta\",\ndata: \"x\":1}\n\n", 0, true, true},
	"absurd counts":      {data(`{"usage":{"input_tokens":-5,"output_tokens":9000000000000000}}`), 1 << 40, false, true},
	"nothing at all":     {"", 0, false, true},

	"Anthropic, only a stop": {data(textDelta, textDelta, `{"type":"message_stop"}`), 0, true, false},
	"chat, only a reason":    {data(chatWord, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`), 0, true, false},
	"Anthropic, refused": {
		data(textDelta, `{"type":"message_delta","delta":{"stop_reason":"refusal"}}`, `{"type":"message_stop"}`),
		0, true, true,
	},
	"Responses, filtered": {
		data(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`), 0, false, true,
	},
	"chat, out of room": {data(chatWord, `{"choices":[{"finish_reason":"length"}]}`, "[DONE]"), 0, true, true},
	"Gemini, blocked":   {data(`{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"}}`), 0, false, true},
	"Anthropic, compacted": {`{"type":"message","usage":{"input_tokens":7,"output_tokens":2,"iterations":[` +
		`{"type":"compaction","input_tokens":900,"output_tokens":100},{"input_tokens":7,"output_tokens":2}]}}`,
		1009, true, false},
}

func TestAReplyReadsTheSameInAnyPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for name, c := range replies {
			var pieces []io.Reader
			for rest := c.body; rest != ""; {
				n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
				pieces, rest = append(pieces, strings.NewReader(rest[:n])), rest[n:]
			}
			r := &reply{ledger: &ledger{}}
			r.follow(&http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(io.MultiReader(pieces...))})
			passed, _ := io.ReadAll(r)
			r.close()
			s := r.ledger.seen(noon)
			if string(passed) != c.body || s.Tokens != c.tokens || s.Output.IsZero() == c.output ||
				(s.Failure != nil) != c.failure || s.Streaming != 0 {
				t.Fatalf("%s: %+v", name, s)
			}
		}
	})
}

func TestEachPieceArrivesBeforeTheNextIsSent(t *testing.T) {
	pieces := []string{data(messageStart), ": ping\n\n", `data: {"type":`, `"content_block_stop"}` + "\n\n"}
	for _, packed := range []bool{false, true} {
		next := make(chan struct{})
		r := newRig(t, Anthropic, 0, func(w http.ResponseWriter, req *http.Request) {
			send := func(text string) { flush(w, text) }
			if packed && req.Header.Get("Accept-Encoding") == "gzip" {
				w.Header().Set("Content-Encoding", "gzip")
				z := gzip.NewWriter(w)
				send = func(text string) { _, _ = io.WriteString(z, text); _ = z.Flush(); flush(w, "") }
			} else if packed {
				t.Errorf("the proxy accepts %q", req.Header.Get("Accept-Encoding"))
			}
			for _, piece := range pieces {
				send(piece)
				<-next
			}
			<-req.Context().Done()
		})
		req := r.request("POST /v1/messages", "")
		req.Header.Set("Accept-Encoding", "br, zstd")
		res, err := client.RoundTrip(req)
		check(t, err)
		for _, piece := range pieces {
			got := make([]byte, len(piece))
			if _, err := io.ReadFull(res.Body, got); err != nil || string(got) != piece {
				t.Fatalf("got %q, want %q: %v", got, piece, err)
			}
			next <- struct{}{}
		}
		if seen := r.Seen(); seen.Streaming != 1 {
			t.Errorf("while the reply is open: %+v", seen)
		}
		// The run is killed, which is no failure of the provider's.
		r.Close()
		res.Body.Close()
		if seen := r.Seen(); seen.Tokens != 124 || seen.Failure != nil || seen.Streaming+seen.Uncounted != 0 {
			t.Errorf("after the end: %+v", seen)
		}
	}
}

func TestCallsSideBySideAddUpAndQuestionsDoNot(t *testing.T) {
	r := newRig(t, Anthropic, 0, func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		flush(w, data(messageStart, textDelta, messageDelta))
	})
	r.call("POST /v1/messages/count_tokens", "{}")
	if seen := r.Seen(); !seen.Output.IsZero() || seen.Calls != 0 {
		t.Errorf("a question was counted: %+v", seen)
	}
	var agents sync.WaitGroup
	for range 20 {
		agents.Go(func() { r.call("POST /v1/messages", strings.Repeat("x", 100_000)) })
	}
	agents.Wait()
	if seen := r.Seen(); seen.Calls != 20 || *seen.Usage() != 20*173 {
		t.Errorf("%+v", seen)
	}
}

func TestNoCallGoesOutOnceTheBudgetIsSpent(t *testing.T) {
	r := newRig(t, Anthropic, 200, says(data(messageStart, messageDelta)))
	for i, want := range []int{http.StatusOK, http.StatusOK, http.StatusBadRequest} {
		if got := r.call("POST /v1/messages", ""); got.status != want || r.Seen().OverBudget != (i == 2) {
			t.Errorf("call %d: %+v, %+v", i+1, got, r.Seen())
		}
	}
}

func TestAChatsUsageIsAskedForOnlyUnderABudget(t *testing.T) {
	const asked, unasked = `{"stream":true,"stream_options":{"include_usage":true}}`, `{"stream":true}`
	with, without := data(chatWord, chatUsage, "[DONE]"), data(chatWord, "[DONE]")
	for _, c := range []struct {
		budget               int64
		request, sent, reply string
		counted              bool
	}{
		{0, unasked, unasked, without, false},
		{0, asked, asked, with, true},
		{1000, asked, asked, with, true},
		{1000, unasked, asked, without, true},
		{1000, `{"stream":true,"stream_options":null}`, asked, without, true},
		{1000, `not JSON`, `not JSON`, without, false},
	} {
		r := newRig(t, OpenAI, c.budget, func(w http.ResponseWriter, req *http.Request) {
			if body, _ := io.ReadAll(req.Body); string(body) != c.sent {
				t.Errorf("%+v: the provider got %s", c, body)
			}
			flush(w, map[bool]string{true: with, false: without}[c.sent == asked])
		})
		got := r.call("POST /chat/completions", c.request)
		seen := r.Seen()
		if got.body != c.reply || (seen.Usage() != nil) != c.counted || (seen.Uncounted == 0) != c.counted {
			t.Errorf("%+v: the agent got %q, and the proxy saw %+v", c, got.body, seen)
		}
	}
}

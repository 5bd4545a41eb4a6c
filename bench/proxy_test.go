package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/stage"
)

const (
	providerKey = "dummy-4Kd8-key-of-the-benchmark"
	streamOpens = "event: message_start\n" +
		`data: {"type":"message_start","message":{"usage":{"input_tokens":1,"output_tokens":0}}}` + "\n\n"
	streamWord = "event: content_block_delta\n" +
		`data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a few more words"}}` + "\n\n"
)

// streamWords sends as many events as the query asks for, each by itself, with a pause between them.
func streamWords(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	words, _ := strconv.Atoi(r.URL.Query().Get("words"))
	pause, _ := time.ParseDuration(r.URL.Query().Get("pause"))
	w.Header().Set("Content-Type", "text/event-stream")
	for event := streamOpens; words >= 0; event, words = streamWord, words-1 {
		_, _ = io.WriteString(w, event)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(pause)
	}
}

// caller is an address and a key with which to call the provider.
type caller struct{ address, key string }

// conversation is a request of about 50,000 tokens.
var conversation = bytes.Repeat([]byte("some earlier words. "), 10_000)

// ask gives the time to a reply's first byte, and to its end.
func (w caller) ask(b *testing.B, words int, pause time.Duration) (first, all time.Duration) {
	url := fmt.Sprintf("%s/v1/messages?words=%d&pause=%dms", w.address, words, pause.Milliseconds())
	req, _ := http.NewRequest(http.MethodPost, url, bytes.NewReader(conversation))
	req.Header.Set("X-Api-Key", w.key)
	start := time.Now()
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		b.Error(err)
		return 0, 0
	}
	defer res.Body.Close()
	body := bufio.NewReader(res.Body)
	_, _ = body.Peek(1)
	first = time.Since(start)
	if n, err := io.Copy(io.Discard, body); n != int64(len(streamOpens)+words*len(streamWord)) {
		b.Errorf("status %d, and %d bytes: %v", res.StatusCode, n, err)
	}
	return first, time.Since(start)
}

// BenchmarkProxy calls a provider through the proxy of a running Salvage, and directly, in turns.
func BenchmarkProxy(b *testing.B) {
	const calls, rounds, longStream, streams = 1000, 5, 500_000, 50
	provider := httptest.NewServer(http.HandlerFunc(streamWords))
	defer provider.Close()
	direct := caller{provider.URL, providerKey}
	proxied, salvage, end := startProxy(b, provider.URL)

	resident := func() float64 {
		status, err := salvage.NewStatus()
		must(b, err)
		return float64(status.VmRSS) / 1e6
	}
	idle, peak := resident(), 0.0
	var open sync.WaitGroup
	for range streams {
		open.Go(func() { proxied.ask(b, 500, 10*time.Millisecond) })
	}
	for range 250 {
		time.Sleep(20 * time.Millisecond)
		peak = max(peak, resident())
	}
	open.Wait()

	firsts, longs := map[caller][]time.Duration{}, map[caller][]time.Duration{}
	for i := range calls + rounds {
		for _, w := range []caller{direct, proxied} {
			if i < calls {
				first, _ := w.ask(b, 0, 0)
				firsts[w] = append(firsts[w], first)
			} else {
				_, all := w.ask(b, longStream, 0)
				longs[w] = append(longs[w], all)
			}
		}
	}
	if tokens := end(); tokens != streams+calls+rounds {
		b.Errorf("Salvage counted %d tokens, want one for each call", tokens)
	}

	millis := func(w caller) float64 { return median(firsts[w]).Seconds() * 1000 }
	speed := func(w caller) float64 { return float64(longStream*len(streamWord)) / 1e6 / median(longs[w]).Seconds() }
	added := millis(proxied) - millis(direct)
	report(added < 2, "first byte: %.2f ms added to %.2f ms (under 2)", added, millis(direct))
	report(speed(proxied) >= speed(direct)/2, "a long stream: %.1f MB/s, directly %.1f MB/s: %.2f times (at least half)",
		speed(proxied), speed(direct), speed(proxied)/speed(direct))
	report(peak-idle < 32, "%d streams at once: %.1f MB more than %.1f MB (under 32)", streams, peak-idle, idle)
	b.ReportMetric(added, "ms-added")
}

// startProxy runs Salvage with an agent that only tells its address and key. End lets that agent exit, and gives the
// tokens in the result.
func startProxy(b *testing.B, provider string) (proxied caller, salvage procfs.Proc, end func() int64) {
	clone, dir := stage.NewLocal(b, map[string]string{"a": "old\n"}), repo.Shared(b)
	sh(b, dir, "mkfifo told end")
	agent := fmt.Sprintf(`cd %s; echo "$ANTHROPIC_BASE_URL $ANTHROPIC_API_KEY" > told; cat end`, dir)
	cmd := command(clone.Dir, append(clone.Env(), "ANTHROPIC_API_KEY="+providerKey, "ANTHROPIC_BASE_URL="+provider),
		build(b), "run", "--json", "--prompt", "Wait", "--command", agent, "--model-proxy", "--timeout", "10m")
	var result bytes.Buffer
	cmd.Stdout = &result
	must(b, cmd.Start())
	proxied.address, proxied.key, _ = strings.Cut(sh(b, dir, "timeout 60 cat told"), " ")
	if proxied.address == provider {
		b.Error("the agent is not behind the proxy")
	}
	salvage, err := procfs.NewProc(cmd.Process.Pid)
	must(b, err)
	return proxied, salvage, func() int64 {
		must(b, os.WriteFile(filepath.Join(dir, "end"), nil, 0o644))
		must(b, cmd.Wait())
		if tokens := stage.ParseResult(b, result.Bytes()).Tasks[0].Usage.Tokens; tokens != nil {
			return *tokens
		}
		return 0
	}
}

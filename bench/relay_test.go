package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/stage"
)

// BenchmarkRelay passes 1 GiB of an agent's output through Salvage, which masks secrets in all of it.
func BenchmarkRelay(b *testing.B) {
	const secret, piece, pieces = "dummy-7Qx2-secret-of-the-benchmark", 64 << 20, 16
	var text bytes.Buffer
	for line := 0; text.Len() < piece; line++ {
		fmt.Fprintf(&text, "2026-01-02T15:04:05Z ok  example.com/project/internal/part%d/case_%x passed in %d ms\n",
			line%97, line*2654435761, line%1000)
		if line%1000 == 0 {
			fmt.Fprintf(&text, "sending the key %s\n", secret)
		}
	}
	dir := repo.Shared(b)
	must(b, os.WriteFile(filepath.Join(dir, "log"), text.Bytes()[:piece], 0o644))
	flood := "cat" + strings.Repeat(" "+filepath.Join(dir, "log"), pieces)
	h, program := hub.New(b), build(b)
	h.Commit(hub.DefaultBranch, hub.Files{"a": "old\n"})

	var theirs, ours []time.Duration
	var memory float64
	for range 3 {
		start := time.Now()
		sh(b, dir, flood+" | cat >/dev/null")
		theirs = append(theirs, time.Since(start))

		// The agent's parent is its keeper.
		agent := fmt.Sprintf("touch %s/began; %s; touch %[1]s/ended; "+
			"grep VmHWM /proc/$PPID/status > %[1]s/keeper", dir, flood)
		job := h.NewJob(h.ScheduleEvent(), hub.CheckoutV6)
		cmd := action(b, program, job, stage.Inputs{"prompt": "Print", "command": agent})
		cmd.Env = append(cmd.Env, "MODEL_API_KEY="+secret, "DEPLOY_TOKEN=dummy-9Zk4-token-of-the-benchmark")
		log, peak := peakMemory(b, cmd)
		if strings.Contains(log, secret) || !strings.Contains(log, "sending the key ***") {
			b.Fatalf("the secret was not masked:\n%.2000s", log)
		}
		var keeper float64
		_, err := fmt.Sscanf(sh(b, dir, "cat keeper"), "VmHWM: %f kB", &keeper)
		must(b, err)
		memory = max(memory, peak+keeper*1024/1e6)
		ours = append(ours, touched(b, filepath.Join(dir, "ended")).Sub(touched(b, filepath.Join(dir, "began"))))
	}
	speed, cat := piece*pieces/1e6/median(ours).Seconds(), piece*pieces/1e6/median(theirs).Seconds()
	report(speed >= min(200, cat/2), "relay of 1 GiB: %.0f MB/s, cat %.0f MB/s (at least 200, or half of cat)", speed, cat)
	report(memory < 64, "relay of 1 GiB: %.0f MB for Salvage and its keeper (under 64)", memory)
	b.ReportMetric(speed, "MB/s")
}

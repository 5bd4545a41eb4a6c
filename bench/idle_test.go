package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/stage"
)

// idleFor takes in the first checkpoint, one backup and the guard's first two notes on the silence.
const idleFor = 330 * time.Second

// BenchmarkIdle measures the processor time that Salvage uses while an agent that has changed one file does nothing.
func BenchmarkIdle(b *testing.B) {
	h, marks := largeHub(b, 100_000), repo.Shared(b)
	began, stop := filepath.Join(marks, "began"), filepath.Join(marks, "stop")
	// The agent waits on a pipe, which costs nothing.
	sh(b, marks, "mkfifo -m 666 stop")
	cmd := action(b, build(b), h.NewJob(h.ScheduleEvent(), hub.CheckoutV6), stage.Inputs{
		"prompt": "Wait", "verify": "true", "command": fmt.Sprintf("echo x > new.txt; touch %s; read line < %s", began, stop),
	})
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &log, &log
	must(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Process.Kill() })
	repo.Eventually(b, "the agent's start", func() bool {
		_, err := os.Stat(began)
		return err == nil
	})
	before := processorTime(b, cmd.Process.Pid)
	time.Sleep(idleFor)
	used, backups := processorTime(b, cmd.Process.Pid)-before, len(h.Calls(hub.Push))
	must(b, os.WriteFile(stop, []byte("\n"), 0))
	if err := cmd.Wait(); err != nil || backups == 0 {
		b.Fatalf("%v after %d backups\n%s", err, backups, log.String())
	}
	share := 100 * used.Seconds() / idleFor.Seconds()
	report(share <= 1, "idle agent, 100000 files: %.2f s of processor time in %s, %.2f%% of a core (at most 1%%)",
		used.Seconds(), idleFor, share)
	b.ReportMetric(share, "%-of-a-core")
}

// processorTime is what a process and all its descendants have used, those that have ended included.
func processorTime(b *testing.B, root int) time.Duration {
	const tick = 10 * time.Millisecond
	all, err := procfs.AllProcs()
	must(b, err)
	used, children := map[int]time.Duration{}, map[int][]int{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil {
			used[stat.PID] = tick * time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime)
			children[stat.PPID] = append(children[stat.PPID], stat.PID)
		}
	}
	var total time.Duration
	for family := []int{root}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		total += used[family[0]]
	}
	return total
}

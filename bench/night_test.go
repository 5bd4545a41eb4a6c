package bench

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// sweepOf prepares `salvage run` on a new repository with so many tasks.
func sweepOf(b *testing.B, program string, tasks int, agent string, flags ...string) *exec.Cmd {
	files := map[string]string{}
	for i := range tasks {
		files[fmt.Sprintf("tasks/t%03d.md", i)] = "Add a file.\n"
	}
	local := repo.New(b, files)
	args := []string{
		program, "run", "tasks/*.md", "--json", "--verify", "true", "--command", agent + "; touch $SALVAGE_TASK.txt",
	}
	return command(local.Dir, local.Env(), append(args, flags...)...)
}

func wantCompleted(b *testing.B, record string, tasks int) {
	b.Helper()
	incomplete := func(task work.TaskResult) bool { return task.Outcome != work.Completed }
	if all := stage.ParseResult(b, []byte(record)).Tasks; len(all) != tasks || slices.ContainsFunc(all, incomplete) {
		b.Fatalf("not all tasks are completed: %.3000s", record)
	}
}

// BenchmarkNight measures sweeps of many tasks under the default settings.
func BenchmarkNight(b *testing.B) {
	program := build(b)
	b.Run("parallel", func(b *testing.B) {
		took := func(slots string) float64 {
			cmd, start := sweepOf(b, program, 8, "sleep 5", "--parallel", slots), time.Now()
			wantCompleted(b, output(b, cmd), 8)
			return time.Since(start).Seconds()
		}
		one, four := took("1"), took("4")
		report(one/four >= 3, "Eight tasks: %.1f s in one slot, %.1f s in four, %.1f times (at least 3)", one, four, one/four)
	})
	b.Run("growth", func(b *testing.B) {
		cpu := func(tasks int) float64 {
			cmd := sweepOf(b, program, tasks, "true")
			wantCompleted(b, output(b, cmd), tasks)
			return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		}
		few, many := cpu(30), cpu(300)
		report(many/few <= 11, "CPU: %.1f s for 30 tasks, %.1f s for 300, %.1f times (at most 11)", few, many, many/few)
	})
	b.Run("flood", func(b *testing.B) {
		const flood = "sleep 3; yes 'a line of output, such as a build prints' | head -c 200000000"
		record, megabytes := peakMemory(b, sweepOf(b, program, 8, flood, "--parallel", "8"))
		wantCompleted(b, record, 8)
		report(megabytes < 128, "Eight slots that print 200 MB each: %.0f MB (under 128)", megabytes)
	})
}

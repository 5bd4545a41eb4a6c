package journeys

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// floods returns a command that prints 256 MiB of a text. Copying a file costs far less than making the text each time.
func floods(t *testing.T, text string) string {
	t.Helper()
	const mebibyte = 1 << 20
	file := filepath.Join(repo.Shared(t), "mebibyte")
	if err := os.WriteFile(file, []byte(strings.Repeat(text, mebibyte/len(text)+1)), 0o644); err != nil {
		t.Fatal(err)
	}
	return "cat $(printf '" + file + " %.0s' {1..256})"
}

// The flood is four times the memory that a process may take, so none can have held it.
func TestAFloodOfOutputTakesLittleMemoryAndLittleLog(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	build, _ := debug.ReadBuildInfo()
	withRace := slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if runtime.GOOS != "linux" || withRace {
		t.Skip("the peak is read from /proc, and the race detector multiplies it")
	}
	for name, text := range map[string]string{
		"one line":   "x",
		"many lines": "a line of about the length that a test runner or a compiler prints\n",
	} {
		t.Run(name, func(t *testing.T) {
			w, d := newWorld(t, nil), newDiary(t)
			flood := floods(t, text)
			// The gate's ancestors are its keeper and Salvage, up to this test.
			peaks := `p=$PPID; while [ $p != ` + strconv.Itoa(os.Getpid()) + ` ]; do ` +
				`grep VmHWM /proc/$p/status >> ` + string(d) + `; p=$(awk '/^PPid/ {print $2}' /proc/$p/status); done`
			step := w.run(agentRuns(flood+"; "+fix, stage.Inputs{"verify": flood + "; " + peaks}))
			wantFacts(t, step.Task(), work.Finished, work.Green, work.Completed)

			sizes := regexp.MustCompile(`\d+`).FindAllString(textIn(string(d)), -1)
			for _, size := range sizes {
				if kB, _ := strconv.Atoi(size); kB > 64<<10 {
					t.Errorf("a process peaked at %d kB", kB)
				}
			}
			logs, _ := filepath.Glob(filepath.Join(step.Job.Temp, "salvage-*", "logs", "*"))
			if len(sizes) < 2 || len(logs) != 2 {
				t.Fatalf("the peaks are %v, and the logs %v", sizes, logs)
			}
			for _, file := range logs {
				if text := textIn(file); len(text) > 20<<20 || !strings.Contains(text, "this log is capped") {
					t.Errorf("%s has %d bytes, or does not say that it is capped", file, len(text))
				}
			}
			live := step.Log()
			if len(live) > 8<<20 || !regexp.MustCompile(`live log is capped|\[line cut\]`).MatchString(live) {
				t.Errorf("the live log has %d bytes, or does not say that it is capped", len(live))
			}
		})
	}
}

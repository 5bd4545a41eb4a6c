package guard

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// counting gives a call each minute from noon, whose result has a number that counts up.
func counting(format string) func(int) Call {
	return func(i int) Call {
		ended := time.Date(2027, 1, 1, 12, i, 0, 0, time.FixedZone("", 2*3600))
		return Call{Tool: "Bash", Input: "tail -1 log", Result: fmt.Sprintf(format, i%60), Ended: ended}
	}
}

func TestOnlyClocksAndDurationsMayDifferInALoop(t *testing.T) {
	for loop, formats := range map[bool][]string{
		false: {
			"00:%02d:00", "frame at 00:%02d:00", "time=00:%02d:00.04 bitrate=N/A", "01:02:%02d", "aa:00:11:%02d:ff",
			"%d", "%d%%", "%d/60 in 3s", "%d us-east-1", "shard %d s3://bucket", "built %d.s", "part-%ds", "%d s/it",
			"v1.2.%ds", "%d second-pass jobs", "took %d steps", "%dm rows", "2027-01-01 12:00:00 row %d",
		},
		true: {
			"FAIL\tparser\t0.%03ds", "(%d ms)", "in %d seconds.", "real\t0m%d.002s", "1h2m%ds", "%[1]ds %[1]ds %[1]ds",
			"time:%dms", "duration_ms: %d.5", `"duration":%d`, "Time Elapsed 00:00:%02d.23", "Time: 00:%02d.123, Memory",
			"1 failed in 75.1s (0:01:%02d)", "Total time: 01:%02d min", "2027-01-01T03:%02d:00Z FAIL",
			"2027/01/01 03:%02d:00 FAIL", "Fri Jan  1 03:%02d:00 CET 2027", "3:%02d:00 PM - error", "Start at  03:%02d:00",
			"[12:%02d:00] the local time", "[10:%02d:00.123] the time in UTC",
		},
	} {
		for _, format := range formats {
			if got := loopsAfter(counting(format), still); (got > 0) != loop {
				t.Errorf("%q: a loop after %d calls, want one: %t", format, got, loop)
			}
		}
	}
}

func TestACountBesideTimingsIsNoLoop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		timing := rapid.SampledFrom([]string{"", "0.31s", "(12 ms)", "took 4s,", "12:00:00", "2027-01-01T03:00:00Z"})
		count := rapid.SampledFrom([]string{"%d", "%d done", "#%d", "00:%02d:00", "0.%d", "%d/99"}).Draw(t, "count")
		format := timing.Draw(t, "before") + " " + count + " " + timing.Draw(t, "after")
		if got := loopsAfter(counting(format), still); got > 0 {
			t.Fatalf("%q: a loop after %d calls", format, got)
		}
	})
}

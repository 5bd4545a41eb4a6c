package spell

import (
	"testing"
	"time"
)

func TestRoughly(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 520 * time.Millisecond: "500ms", 2900 * time.Millisecond: "2s", 70 * time.Second: "1m10s",
		20 * time.Minute: "20m", 90 * time.Minute: "1h30m", 4 * time.Hour: "4h",
	} {
		if got := Roughly(d); got != want {
			t.Errorf("Roughly(%v) = %s, want %s", d, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	candidates := []string{"a", "run", "verify", "timeout", "timeouts", "stall_timeout", "Parser"}
	for word, want := range map[string]string{
		"A": "a", "b": "", "rnu": "run", "verfiy": "verify", "vrfy": "", "timeouts": "timeouts", "timeoutz": "timeout",
		"stallTimeout": "stall_timeout", "stal-timout": "stall_timeout", "stl_timout": "", "parsr": "Parser", "": "",
	} {
		if got := Nearest(word, candidates); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

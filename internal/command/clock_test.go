package command

import (
	"testing"
	"time"

	"salvage/internal/config"
	"salvage/internal/machine/host"
)

func TestOnlyACancelledJobShortensTheDeadline(t *testing.T) {
	const runner, none = "GITHUB_ACTIONS=true", 0
	began := time.UnixMilli(100_000)
	for name, c := range map[string]struct {
		environ        []string
		outcome        string
		deadline, want time.Duration
	}{
		"cancelled":             {[]string{runner}, "cancelled", time.Hour, afterCancel},
		"with no deadline":      {[]string{runner}, "cancelled", none, afterCancel},
		"with a shorter one":    {[]string{runner}, "cancelled", time.Minute, time.Minute},
		"after a build of 60 s": {[]string{runner, "SALVAGE_STEP_BEGAN=40000"}, "cancelled", none, afterCancel - time.Minute},
		"timed out":             {[]string{runner, "SALVAGE_STEP_BEGAN=40000"}, "failure", time.Hour, time.Hour},
		"on a laptop":           {nil, "cancelled", time.Hour, time.Hour},
	} {
		o := config.Options{AgentOutcome: c.outcome, Deadline: c.deadline}
		if got := Clock(host.Process{Environ: c.environ}, o, began).Deadline.Sub(began); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

package command

import (
	"strconv"
	"time"

	"salvage/internal/config"
	"salvage/internal/machine/host"
	"salvage/internal/task/policy"
)

// afterCancel is the time that a step takes once its job is cancelled. The runner sends it no signal, and kills it
// 4m45s after the cancel. The rest is for the step before it to end, and for a slow push.
const afterCancel = 3*time.Minute + 30*time.Second

// JobIsCancelled reports whether the step runs after its job was cancelled.
func JobIsCancelled(p host.Process, o config.Options) bool {
	return o.AgentOutcome == "cancelled" && p.Getenv("GITHUB_ACTIONS") == "true"
}

// Clock is the time of a run that began at a moment.
func Clock(p host.Process, o config.Options, began time.Time) (clock policy.Clock) {
	began = began.Round(0) // the monotonic clock would leave out the time in which the machine sleeps
	if o.Deadline > 0 {
		clock = policy.Clock{Deadline: began.Add(o.Deadline), Allowed: o.Deadline}
	}
	if !JobIsCancelled(p, o) {
		return clock
	}
	// The host action may have spent some of that time on building Salvage.
	if millis, err := strconv.ParseInt(p.Getenv("SALVAGE_STEP_BEGAN"), 10, 64); err == nil {
		began = time.UnixMilli(millis)
	}
	if end := began.Add(afterCancel); clock.Deadline.IsZero() || end.Before(clock.Deadline) {
		return policy.Clock{Deadline: end, Allowed: afterCancel}
	}
	return clock
}

package policy

import (
	"testing"
	"time"

	"salvage/internal/work"
)

func TestTheReserveBeforeTheDeadline(t *testing.T) {
	const unchecked = 0
	for name, c := range map[string]struct {
		deadline, baseTook time.Duration
		gates              int
		publishing, gating time.Duration
	}{
		"twice what the base took":          {5 * time.Hour, 4 * time.Minute, 2, 5 * time.Minute, 8 * time.Minute},
		"instant gates still get a little":  {5 * time.Hour, time.Second, 1, 5 * time.Minute, 30 * time.Second},
		"the timeouts without a base check": {5 * time.Hour, unchecked, 2, 5 * time.Minute, time.Hour},
		"at most a quarter and a tenth":     {20 * time.Minute, unchecked, 1, 2 * time.Minute, 5 * time.Minute},
		"a slow base is capped too":         {time.Hour, 20 * time.Minute, 1, 5 * time.Minute, 15 * time.Minute},
		"no gates need no time":             {time.Hour, unchecked, 0, 5 * time.Minute, 0},
	} {
		t.Run(name, func(t *testing.T) {
			b := TaskInput{Clock: Clock{Allowed: c.deadline, Deadline: dusk.Add(c.deadline)}}
			b.Task.Gates, b.Task.Limits.Verify = make([]string, c.gates), 30*time.Minute
			if c.baseTook != unchecked {
				b.BaseEvidence = &work.Evidence{Gates: []work.GateRun{{Gate: work.Gate{Seconds: c.baseTook.Seconds()}}}}
			}
			s := Begin(b, dusk)
			publishing, gating := b.Deadline.Sub(s.GatesBy()), s.GatesBy().Sub(s.AgentsBy())
			if publishing != c.publishing || gating != c.gating {
				t.Errorf("%s for publishing and %s for the gates, want %s and %s", publishing, gating, c.publishing, c.gating)
			}
		})
	}
}

func TestNoDeadlineReservesNothing(t *testing.T) {
	if s := Begin(TaskInput{}, dusk); !s.GatesBy().IsZero() || !s.AgentsBy().IsZero() {
		t.Errorf("the gates must end by %s and agents by %s", s.GatesBy(), s.AgentsBy())
	}
}

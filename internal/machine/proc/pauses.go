package proc

import (
	"context"
	"slices"
	"sync"
	"time"

	"salvage/internal/work"
)

// Salvage reads the wall clock at every beat. A gap between two readings is time in which it did not run, whether the
// machine slept, a virtual one was frozen, or the process was stopped.
const (
	beat          = 200 * time.Millisecond
	shortestPause = 3 * beat
)

// pulse is that of the whole process. Its last reading is zero until Init.
var pulse struct {
	sync.Mutex
	last   time.Time
	pauses work.Pauses
}

func watchForPauses() {
	pulse.last = time.Now().Round(0)
	go func() {
		for range time.Tick(beat) {
			Pauses()
		}
	}()
}

// Pauses returns this process's pauses so far. It takes a reading itself, so a caller that wakes before the next beat
// still learns of the pause that it woke from.
func Pauses() work.Pauses {
	pulse.Lock()
	defer pulse.Unlock()
	if pulse.last.IsZero() {
		return nil
	}
	now := time.Now().Round(0)
	if now.Sub(pulse.last) > shortestPause {
		pulse.pauses = append(pulse.pauses, work.Pause{From: pulse.last, To: now})
	}
	pulse.last = now
	return slices.Clip(pulse.pauses)
}

// Awake returns the time since a moment, less the pauses.
func Awake(since time.Time) time.Duration {
	now := time.Now()
	return Pauses().Between(since, now)
}

// WithTimeout returns a context that ends after a length of time, toward which pauses do not count.
func WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	began := time.Now()
	return whileLeft(ctx, func() time.Duration { return limit - Awake(began) })
}

// WithDeadline returns a context that ends at a time of the wall clock, which Go's timers miss by as long as the
// machine sleeps.
func WithDeadline(ctx context.Context, at time.Time) (context.Context, context.CancelFunc) {
	return whileLeft(ctx, func() time.Duration { return time.Until(at.Round(0)) })
}

func whileLeft(ctx context.Context, left func() time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if left() <= 0 {
		cancel()
	}
	go func() {
		defer cancel()
		for ctx.Err() == nil && left() > 0 {
			select {
			case <-ctx.Done():
			case <-time.After(min(left(), time.Second)):
			}
		}
	}()
	return ctx, cancel
}

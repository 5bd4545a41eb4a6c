package work

import (
	"slices"
	"time"
)

// Pause is a stretch of time in which the machine slept or Salvage was stopped. It counts toward no limit but the
// deadline.
type Pause struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Pauses are in order, and do not overlap. Their methods go by the wall clock, since the monotonic one stands still
// while the machine sleeps and runs on while a process is stopped.
type Pauses []Pause

// Between returns the time from one moment to a later one, less the pauses.
func (pauses Pauses) Between(from, to time.Time) time.Duration {
	awake := to.Round(0).Sub(from)
	for _, p := range pauses {
		awake -= max(0, min(p.To.Sub(p.From), p.To.Sub(from), to.Sub(p.From), to.Round(0).Sub(from)))
	}
	return awake
}

// After returns when a length of time will have passed since a moment, if no further pause comes.
func (pauses Pauses) After(from time.Time, length time.Duration) time.Time {
	end := from.Round(0).Add(length)
	for _, p := range pauses {
		if p.From.Before(end) {
			end = end.Add(max(0, min(p.To.Sub(p.From), p.To.Sub(from))))
		}
	}
	return end
}

// Beyond returns those that come after all of some known ones.
func (pauses Pauses) Beyond(known Pauses) Pauses {
	return slices.DeleteFunc(slices.Clone(pauses), func(p Pause) bool {
		return len(known) > 0 && !p.To.After(known[len(known)-1].To)
	})
}

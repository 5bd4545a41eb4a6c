package rescue

import (
	"cmp"
	"time"
)

// Watch is what a rescue has seen of the tree that another tool worked in.
type Watch struct {
	// Changed is when a file last changed, and Wrote says that one has since the watch began.
	Began, Changed time.Time
	Wrote          bool
	// CutOff says that the tool's step may have been ended from outside, and Alive that a process is left in the tree.
	CutOff, Alive bool
	// Second, if set, is how long a second of the watch lasts. Tests shorten it.
	Second time.Duration
}

// Motion says whether a tree can be judged.
type Motion int

// The motions.
const (
	Undecided Motion = iota
	Still
	Moving
)

// LongestWatch bounds the wait, during which the work has not left the machine.
const LongestWatch = 20 * time.Second

// Motion decides. The more there is to suggest an agent, which pauses to think, the longer the tree must be quiet.
func (w Watch) Motion(now time.Time) Motion {
	second := cmp.Or(w.Second, time.Second)
	quiet, needed := now.Sub(w.Changed), 2*second
	switch {
	case w.Wrote:
		needed = 10 * second
	case w.Alive:
		quiet, needed = now.Sub(w.Began), 10*second
	case w.CutOff:
		needed = 5 * second
	}
	if !w.Wrote { // a file's time may lie in the future
		quiet = max(quiet, now.Sub(w.Began))
	}
	switch {
	case quiet >= needed && (!w.Wrote || !w.Alive):
		return Still
	case now.Sub(w.Began) >= LongestWatch/time.Second*second:
		return Moving
	}
	return Undecided
}

// Package slot lets several tasks of one run go on at once.
//
// Each task runs in a slot, on a goroutine of its own. All of them share one vault, one journal and one view of the
// remote, so only one slot at a time runs Salvage's own code: it has the turn. It gives the turn up only to wait, for
// an agent, a gate or a provider, which is where nearly all of a task's time goes. So nothing that slots share needs a
// lock of its own.
package slot

import (
	"context"
	"sync"
)

// Variable gives the agent, setup and the gates the number of their slot.
const Variable = "SALVAGE_SLOT"

// Slot is one place for a task. The zero Slot is the only one of its run.
type Slot struct {
	// Number counts from 0.
	Number int
	pool   *pool
}

type pool struct {
	size int
	turn sync.Mutex
	// gates has room for the one slot that is running setup or gates.
	gates chan struct{}
}

// First returns the first of a run's slots. The caller has the turn.
func First(slots int) Slot {
	p := &pool{size: slots, gates: make(chan struct{}, 1)}
	p.turn.Lock()
	return Slot{pool: p}
}

// Sibling returns another slot of the same run.
func (s Slot) Sibling(number int) Slot { return Slot{number, s.pool} }

// Count returns how many slots the run has.
func (s Slot) Count() int {
	if s.pool == nil {
		return 1
	}
	return s.pool.size
}

// IsShared reports whether other tasks may be running beside this slot's.
func (s Slot) IsShared() bool { return s.Count() > 1 }

// Aside gives the turn up while wait runs. Wait must touch nothing that slots share, except within InTurn.
func (s Slot) Aside(wait func()) {
	if s.pool != nil {
		s.pool.turn.Unlock()
		defer s.pool.turn.Lock()
	}
	wait()
}

// InTurn takes the turn while act runs.
func (s Slot) InTurn(act func()) {
	if s.pool != nil {
		s.pool.turn.Lock()
		defer s.pool.turn.Unlock()
	}
	act()
}

// Go hands the turn to a new goroutine, which runs act. It returns once that has ended or waits, so that tasks begin in
// the order in which they are started.
func (s Slot) Go(act func()) {
	go func() {
		defer s.pool.turn.Unlock()
		act()
	}()
	s.pool.turn.Lock()
}

// TakeGates waits until no other slot runs setup or gates, since those may use the same ports. Release is never nil.
func (s Slot) TakeGates(ctx context.Context) (release func(), err error) {
	if !s.IsShared() {
		return func() {}, nil
	}
	s.Aside(func() {
		select {
		case s.pool.gates <- struct{}{}:
			release = func() { <-s.pool.gates }
		case <-ctx.Done():
			release, err = func() {}, ctx.Err()
		}
	})
	return release, err
}

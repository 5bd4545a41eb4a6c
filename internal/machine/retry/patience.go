package retry

import (
	"context"
	"sync/atomic"
	"time"
)

// patience is shared by all requests of one delivery, so that an outage is waited out once, and not once for each.
type patience struct {
	// signal ends it. What little time is left then belongs to the other ways of saving the work.
	signal <-chan struct{}
	// usedUp is set once an outage has lasted too long.
	usedUp atomic.Bool
}

type patienceKey struct{}

// WithPatience returns a context whose requests go on through an outage, until ctx is done. It keeps the patience that
// ctx has, if any.
func WithPatience(ctx context.Context) context.Context {
	if patienceOf(ctx) != nil {
		return ctx
	}
	return context.WithValue(ctx, patienceKey{}, &patience{signal: ctx.Done()})
}

func patienceOf(ctx context.Context) *patience {
	p, _ := ctx.Value(patienceKey{}).(*patience)
	return p
}

// outage is one request's use of the patience, which is nil if it has none.
type outage struct {
	*patience
	until time.Time
}

func (p *patience) begin(longest time.Duration) outage { return outage{p, time.Now().Add(longest)} }

// forFallbacks is what a wait leaves before the deadline, for a bundle and the verdict.
const forFallbacks = 30 * time.Second

// mayWait reports whether a request that has used its tries may pause and try again.
func (o outage) mayWait(ctx context.Context, pause time.Duration) bool {
	if o.patience == nil || o.usedUp.Load() {
		return false
	}
	o.usedUp.Store(time.Now().After(o.until))
	return !o.usedUp.Load() && Fits(ctx, pause+forFallbacks)
}

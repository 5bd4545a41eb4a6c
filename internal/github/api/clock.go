package api

import (
	"net/http"
	"sync/atomic"
	"time"
)

// serverClock follows GitHub's time, which dates comments, tokens and rate limits. A self-hosted runner's own
// clock can be minutes away from it.
type serverClock struct{ ahead atomic.Int64 }

// observe learns from a reply. Its Date is cut to the second, so the clock errs on the early side.
func (c *serverClock) observe(header http.Header) {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		c.ahead.Store(int64(time.Until(date)))
	}
}

// at gives what GitHub's clock showed at a moment of ours.
func (c *serverClock) at(local time.Time) time.Time {
	return local.Add(time.Duration(c.ahead.Load()))
}

// until gives the time left before GitHub's clock shows a moment.
func (c *serverClock) until(remote time.Time) time.Duration { return remote.Sub(c.at(time.Now())) }

// Package retry repeats a request whose failure may pass. GitHub's API, git, LFS and the artifact service share it.
//
// A request gets a few tries, which take some seconds. One that delivers finished work has patience (WithPatience), and
// goes on through an outage of some minutes.
package retry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Policy says how a request is repeated. A field that is zero has its default.
type Policy struct {
	// FirstPause comes before the second try. Each later pause is 2.5 times the last, up to 75 times the first. The
	// default is 200 ms.
	FirstPause time.Duration
	// Tries is the most tries that are made without patience. The default is 5.
	Tries int
	// Patience is how long an outage is waited out with it. The default is ten minutes.
	Patience time.Duration
	// OnWait, if set, hears of each wait that is long enough to look like a hang, as it begins.
	OnWait func(wait time.Duration, why error)
}

// longestRequest bounds tries that each take long to fail, and longestWait what a server may ask for. No limit of
// GitHub's lasts much over an hour.
const (
	longestRequest = 15 * time.Minute
	longestWait    = 65 * time.Minute
)

// marked is an error with what is known about trying again.
type marked struct {
	error
	final, brief bool
	wait         time.Duration
}

// Final marks an error that another try would not change.
func Final(err error) error { return marked{error: err, final: true} }

// Brief marks an error that may pass at once, but is no outage. It gets no patience.
func Brief(err error) error { return marked{error: err, brief: true} }

// After marks an error after which the server wants a wait, or none if that is zero.
func After(wait time.Duration, err error) error { return marked{error: err, wait: wait} }

// Asked returns the wait that a reply's Retry-After header asks for, in seconds or as a date, or zero.
func Asked(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return max(time.Duration(seconds)*time.Second, 200*time.Millisecond)
	}
	if date, err := http.ParseTime(text); err == nil {
		return max(time.Until(date), time.Second)
	}
	return 0
}

// Fits reports whether Do would make a wait that a server has asked for.
func Fits(ctx context.Context, wait time.Duration) bool {
	deadline, limited := ctx.Deadline()
	return wait < longestWait && (!limited || wait < time.Until(deadline))
}

// Do calls try until it succeeds, its error is Final, or the policy or ctx allows no more. It returns the last error.
func Do(ctx context.Context, p Policy, try func() error) error {
	first := cmp.Or(p.FirstPause, 200*time.Millisecond)
	pauses := backoff.ExponentialBackOff{
		InitialInterval: first, RandomizationFactor: 0.2, Multiplier: 2.5, MaxInterval: 75 * first,
	}
	outage, began := patienceOf(ctx).begin(cmp.Or(p.Patience, 10*time.Minute)), time.Now()
	for tries := 1; ; tries++ {
		err := try()
		failure, isMarked := errors.AsType[marked](err)
		if !isMarked {
			failure.error = err
		}
		if failure.error == nil {
			return nil
		}
		pause, interrupted := max(pauses.NextBackOff(), failure.wait), ctx.Done()
		usedUp := tries >= cmp.Or(p.Tries, 5) || time.Since(began) > longestRequest
		switch {
		case failure.final || !Fits(ctx, failure.wait):
			return failure.error
		case usedUp && (failure.brief || !outage.mayWait(ctx, pause)):
			return failure.error
		case usedUp:
			interrupted = outage.signal
		}
		if p.OnWait != nil && (usedUp || failure.wait > 0) {
			p.OnWait(pause, failure.error)
		}
		select {
		case <-time.After(pause):
			began = began.Add(failure.wait)
		case <-interrupted:
			return failure.error
		case <-ctx.Done():
			return failure.error
		}
	}
}

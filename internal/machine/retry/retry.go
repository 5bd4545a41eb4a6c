// Package retry repeats a request whose failure may pass. GitHub's API, git, LFS and the artifact service share it.
package retry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Policy says how patiently a request is repeated. A field that is zero has its default.
type Policy struct {
	// FirstPause comes before the second try, and each later pause is 2.5 times the last. The default is 200 ms.
	FirstPause time.Duration
	// Tries is the most tries that are made. The default is 5.
	Tries uint
	// Within is the time after which a failure is final, counted from the first try or from the end of the last wait
	// that the server asked for. The default is 15 minutes.
	Within time.Duration
	// OnWait, if set, hears of each wait that the server asked for, as it begins.
	OnWait func(time.Duration)
}

// Final marks an error that another try would not change.
func Final(err error) error { return backoff.Permanent(err) }

// After is the error of a try that the server wants repeated only after a wait.
func After(wait time.Duration) error { return &backoff.RetryAfterError{Duration: wait} }

// Do calls try until it succeeds, its error is Final, or the policy or ctx allows no more.
func Do(ctx context.Context, p Policy, try func() error) error {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval:     cmp.Or(p.FirstPause, 200*time.Millisecond),
		RandomizationFactor: 0.2, Multiplier: 2.5, MaxInterval: time.Minute,
	}
	began := time.Now()
	tryInTime := func() (struct{}, error) {
		err := try()
		if time.Since(began) > cmp.Or(p.Within, 15*time.Minute) {
			err = Final(err)
		}
		return struct{}{}, err
	}
	beforePause := func(err error, wait time.Duration) {
		if _, asked := errors.AsType[*backoff.RetryAfterError](err); asked {
			began = time.Now().Add(wait)
			if p.OnWait != nil {
				p.OnWait(wait)
			}
		}
	}
	_, err := backoff.Retry(ctx, tryInTime, backoff.WithBackOff(pauses), backoff.WithNotify(beforePause),
		backoff.WithMaxTries(cmp.Or(p.Tries, 5)), backoff.WithMaxElapsedTime(0))
	return err
}

package retry_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"salvage/internal/machine/retry"
)

var errDown = errors.New("down")

func TestHowOftenARequestIsTried(t *testing.T) {
	for name, c := range map[string]struct {
		policy retry.Policy
		// answers are those of the first tries. Every later try gets errDown.
		answers []error
		takes   time.Duration
		tries   int
		want    error
		waits   []time.Duration
	}{
		"a success":         {answers: []error{nil}, tries: 1},
		"a passing failure": {answers: []error{errDown, errDown, nil}, tries: 3},
		"a lasting failure": {tries: 5, want: errDown},
		"a final failure":   {answers: []error{errDown, retry.Final(errDown)}, tries: 2, want: errDown},
		"more tries":        {policy: retry.Policy{Tries: 9}, tries: 9, want: errDown},
		"slow tries":        {takes: 10 * time.Minute, tries: 2, want: errDown},
		"a slow success":    {answers: []error{nil}, takes: time.Hour, tries: 1},
		"less time":         {policy: retry.Policy{Within: time.Minute}, takes: 25 * time.Second, tries: 3, want: errDown},
		"a wait that the server asks for uses up no time": {
			answers: []error{retry.After(time.Hour), errDown, nil}, tries: 3, waits: []time.Duration{time.Hour},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var waits []time.Duration
				c.policy.OnWait = func(wait time.Duration) { waits = append(waits, wait) }
				tries := 0
				err := retry.Do(t.Context(), c.policy, func() error {
					time.Sleep(c.takes)
					tries++
					if tries > len(c.answers) {
						return errDown
					}
					return c.answers[tries-1]
				})
				if !errors.Is(err, c.want) || tries != c.tries || !slices.Equal(waits, c.waits) {
					t.Errorf("%v after %d tries and the waits %v; want %v, %d, %v", err, tries, waits, c.want, c.tries, c.waits)
				}
			})
		})
	}
}

func TestPausesGrowFromTheFirst(t *testing.T) {
	for given, first := range map[time.Duration]time.Duration{0: 200 * time.Millisecond, time.Second: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var times []time.Time
			_ = retry.Do(t.Context(), retry.Policy{FirstPause: given}, func() error {
				times = append(times, time.Now())
				return errDown
			})
			for i, want := 1, first; i < len(times); i, want = i+1, want*5/2 {
				if pause := times[i].Sub(times[i-1]); (pause - want).Abs() > want/4 {
					t.Errorf("pause %d lasts %s, want about %s", i, pause, want)
				}
			}
		})
	}
}

func TestACancelEndsAWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	policy := retry.Policy{OnWait: func(time.Duration) { cancel() }}
	if err := retry.Do(ctx, policy, func() error { return retry.After(time.Hour) }); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

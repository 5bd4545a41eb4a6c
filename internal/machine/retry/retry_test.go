package retry_test

import (
	"cmp"
	"context"
	"errors"
	"net/http"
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
		"a wait that the server asks for uses up no time": {
			answers: []error{retry.After(time.Hour, errDown), errDown, nil}, tries: 3, waits: []time.Duration{time.Hour},
		},
		"a wait that is too long": {answers: []error{retry.After(2*time.Hour, errDown)}, tries: 1, want: errDown},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var waits []time.Duration
				c.policy.OnWait = func(wait time.Duration, _ error) { waits = append(waits, wait) }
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
	policy := retry.Policy{OnWait: func(time.Duration, error) { cancel() }}
	if err := retry.Do(ctx, policy, func() error { return retry.After(time.Hour, errDown) }); !errors.Is(err, errDown) {
		t.Errorf("the error is %v", err)
	}
}

// lasts returns how long a request is tried while a service is down, and its error.
func lasts(ctx context.Context, down time.Duration, failure error) (time.Duration, error) {
	began := time.Now()
	err := retry.Do(ctx, retry.Policy{}, func() error {
		if time.Since(began) < down {
			return failure
		}
		return nil
	})
	return time.Since(began), err
}

func TestPatienceWaitsAnOutageOut(t *testing.T) {
	const minute, forEver = time.Minute, 24 * time.Hour
	for name, c := range map[string]struct {
		down, deadline, signal time.Duration
		failure                error
		// about is how long it is tried, give or take one pause.
		about time.Duration
		want  error
	}{
		"45 seconds":                 {down: 45 * time.Second, about: 45 * time.Second},
		"nine minutes":               {down: 9 * minute, about: 9 * minute},
		"for ever":                   {down: forEver, about: 10 * minute, want: errDown},
		"time is left for fallbacks": {down: forEver, deadline: 3 * minute, about: 150 * time.Second, want: errDown},
		"a signal ends it":           {down: forEver, signal: 2 * minute, about: 2 * minute, want: errDown},
		"a bad token is no outage":   {down: forEver, failure: retry.Brief(errDown), about: 5 * time.Second, want: errDown},
		"Retry-After is obeyed":      {down: time.Second, failure: retry.After(4*minute, errDown), about: 4 * minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				running, stop := context.WithTimeout(t.Context(), cmp.Or(c.signal, forEver))
				defer stop()
				patient := context.WithoutCancel(retry.WithPatience(running))
				saving, cancel := context.WithTimeout(patient, cmp.Or(c.deadline, forEver))
				defer cancel()
				took, err := lasts(saving, c.down, cmp.Or(c.failure, errDown))
				if !errors.Is(err, c.want) || (took-c.about).Abs() > 18*time.Second {
					t.Errorf("%v after %s, want %v after about %s", err, took, c.want, c.about)
				}
			})
		})
	}
}

func TestAnOutageThatLastsIsWaitedOutOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := retry.WithPatience(t.Context())
		for _, c := range []struct{ down, atMost time.Duration }{
			{5 * time.Minute, 6 * time.Minute}, {8 * time.Minute, 9 * time.Minute}, {time.Hour, 11 * time.Minute},
			{time.Hour, 10 * time.Second},
		} {
			took, err := lasts(retry.WithPatience(ctx), c.down, errDown)
			if took > c.atMost || (err == nil) != (c.down < time.Hour) {
				t.Errorf("an outage of %s: %v after %s", c.down, err, took)
			}
		}
	})
}

func TestTheWaitThatAReplyAsksFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for text, want := range map[string]time.Duration{
			"45": 45 * time.Second, "0": 200 * time.Millisecond, "": 0, "-1": 0, "soon": 0, "99999999999": 0,
			time.Now().Add(time.Minute).UTC().Format(http.TimeFormat): time.Minute,
		} {
			if got := retry.Asked(http.Header{"Retry-After": {text}}); got != want {
				t.Errorf("%q asks for %s, want %s", text, got, want)
			}
		}
	})
}

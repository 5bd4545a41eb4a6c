package work

import (
	"testing"
	"time"
)

func TestPausesCountTowardNothing(t *testing.T) {
	at := func(minute int) time.Time { return time.Unix(int64(60*minute), 0) }
	pauses := Pauses{{at(10), at(20)}, {at(25), at(45)}}
	for _, c := range []struct{ from, to, awake int }{
		{0, 5, 5}, {0, 10, 10}, {5, 22, 7}, {15, 24, 4}, {0, 50, 20}, {30, 50, 5}, {50, 60, 10},
	} {
		awake := time.Duration(c.awake) * time.Minute
		if got := pauses.Between(at(c.from), at(c.to)); got != awake {
			t.Errorf("%+v: %s lie between", c, got)
		}
		if got := pauses.After(at(c.from), awake); !got.Equal(at(c.to)) {
			t.Errorf("%+v: it ends at %s", c, got.UTC())
		}
	}
	if got := pauses.Between(at(12), at(18)); got != 0 {
		t.Errorf("%s pass inside a pause", got)
	}
	if got := pauses.Beyond(pauses[:1]); len(got) != 1 || got[0] != pauses[1] {
		t.Errorf("the new ones are %v", got)
	}
}

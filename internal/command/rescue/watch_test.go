package rescue

import (
	"testing"
	"time"
)

func TestMotion(t *testing.T) {
	began := time.Unix(1e9, 0)
	at := func(seconds int) time.Time { return began.Add(time.Duration(seconds) * time.Second) }
	for name, c := range map[string]struct {
		Watch
		after int
		want  Motion
	}{
		"long quiet":                  {Watch{Changed: at(-60), CutOff: true}, 0, Still},
		"just written":                {Watch{Changed: at(0)}, 2, Still},
		"just written, and cut off":   {Watch{Changed: at(-1), CutOff: true}, 4, Still},
		"written in the future":       {Watch{Changed: at(3600)}, 2, Still},
		"a server that writes none":   {Watch{Changed: at(-60), CutOff: true, Alive: true}, 10, Still},
		"last writes, then its end":   {Watch{Changed: at(3), Wrote: true}, 13, Still},
		"writes that go on":           {Watch{Changed: at(19), Wrote: true}, 20, Moving},
		"a writer that pauses, alive": {Watch{Changed: at(1), Wrote: true, Alive: true}, 20, Moving},
	} {
		c.Began = began
		if got := c.Motion(at(c.after)); got != c.want {
			t.Errorf("%s: %v after %d s, want %v", name, got, c.after, c.want)
		}
		if got := c.Motion(at(c.after - 1)); c.after > 0 && got != Undecided {
			t.Errorf("%s: %v a second too early", name, got)
		}
	}
}

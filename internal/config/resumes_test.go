package config

import (
	"testing"
	"time"
)

func TestResumesDoNotFollowRepairs(t *testing.T) {
	for _, c := range []struct {
		values Values
		matter string
		want   int
	}{
		{nil, "", 3},
		{Values{"repair_attempts": "0"}, "", 3},
		{nil, "repair_attempts: 0", 3},
		{Values{"resumes": "0"}, "", 0},
		{Values{"resumes": "2"}, "resumes: 0", 0},
	} {
		if got := taskWith(t, c.values, c.matter).Policy.Resumes; got != c.want {
			t.Errorf("%v and %q give %d, want %d", c.values, c.matter, got, c.want)
		}
	}
}

func TestMaxWait(t *testing.T) {
	for text, want := range map[string]time.Duration{"": time.Hour, "0s": 0, "90s": 90 * time.Second} {
		if got := mustParse(t, Values{"max_wait": text}).MaxWait; got != want {
			t.Errorf("%q gives %s", text, got)
		}
	}
	_, err := Parse(Values{"max_wait": "60", "resumes": "-1"}, Action)
	wantError(t, err, `max_wait: "60" has no unit`, `resumes: "-1" will not do`)
}

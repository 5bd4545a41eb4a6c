package config

import (
	"strings"
	"testing"
	"time"
)

func TestResumesFollowRepairsUnlessGiven(t *testing.T) {
	for _, c := range []struct {
		values Values
		matter string
		want   int
	}{
		{nil, "", 3},
		{Values{"repair_attempts": "0"}, "", 0},
		{Values{"repair_attempts": "0", "resumes": "2"}, "", 2},
		{Values{"resumes": "0"}, "", 0},
		{nil, "repair_attempts: 0", 0},
		{nil, "resumes: 5\nrepair_attempts: 0", 5},
		{Values{"resumes": "2"}, "repair_attempts: 0", 2},
		{Values{"resumes": "2"}, "resumes: 0", 0},
		{Values{"repair_attempts": "0"}, "repair_attempts: 2", 3},
		{Values{"resumes": "2"}, "resumes: [cv.pdf]", 2},
	} {
		task, err := ParseTask("a.md", []byte("---\n"+c.matter+"\n---\ntext"), mustParse(t, c.values))
		if err != nil || task.Policy.Resumes != c.want {
			t.Errorf("%v and %q give %d and %v, want %d", c.values, c.matter, task.Policy.Resumes, err, c.want)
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

func TestNewerKeysSpoilNoTaskFileAndChangeNoHash(t *testing.T) {
	plain := mustParseTask(t, "---\ntitle: x\n---\ntext")
	for _, matter := range []string{
		"resumes: 3", "resumes: 3\nresumes: 3", "resumes: true", "resumes: -1", "resumes: [a.pdf]", "resumes:\n  a: b",
		"resume: 1", "resumed: yes", "presumes: 1", "max_wait: 5m", "maxWait: 30", "max_waits: 1",
	} {
		task := mustParseTask(t, "---\ntitle: x\n"+matter+"\n---\ntext")
		if task.Hash != plain.Hash || task.Policy != plain.Policy {
			t.Errorf("%q changes the task to %+v", matter, task)
		}
	}
}

func TestWhatDoesNotFitANewKeyOnlyWarns(t *testing.T) {
	for matter, want := range map[string]string{
		"resumes: 2":        "",
		"resumes:":          "",
		"results: none":     "",
		"resumes: [cv.pdf]": "a.md:2: resumes: ",
		"Resumes: often":    "often",
		"resume: 2":         "did you mean resumes?",
		"max-wait: 2h":      "for the whole run",
	} {
		task, err := ParseTask("a.md", []byte("---\n"+matter+"\n---\nText"), Options{})
		got := strings.Join(task.Advice, "\n")
		if err != nil || !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q gives %v and the advice %q, want %q", matter, err, got, want)
		}
	}
}

package bot

import (
	"reflect"
	"testing"
)

func TestParse(t *testing.T) {
	for body, want := range map[string]Command{
		"/salvage run":                        {name: "run"},
		"\uFEFF\r\n  /SALVAGE\tVerify  \r\n":  {name: "verify"},
		"/salvage\u00a0status":                {name: "status"},
		"/salvage":                            {name: "help"},
		"/salvage merge abc1234\nThanks!":     {name: "merge", argument: "abc1234", notes: "abc1234\nThanks!"},
		"/salvage continue: run it\r\n\r\nok": {name: "continue", argument: "run it", notes: "run it\n\nok"},
		"/salvage run\nKeep the API":          {name: "run", notes: "Keep the API"},
		"/salvage a a":                        {name: "a", argument: "a", notes: "a"},
	} {
		if got, ok := parse(body); !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("parse(%q) = %+v, %v; want %+v", body, got, ok, want)
		}
	}
	for _, body := range []string{
		"", " \n", "> /salvage run", "`/salvage run`", "```\n/salvage run\n```", "see /salvage run",
		"Hi\n/salvage run", "/salvagerun",
	} {
		if got, ok := parse(body); ok {
			t.Errorf("parse(%q) found %+v", body, got)
		}
	}
}

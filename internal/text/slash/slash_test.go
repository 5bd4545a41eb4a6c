package slash

import "testing"

func TestFind(t *testing.T) {
	for body, want := range map[string]Command{
		"/salvage run":                           {Name: Run},
		"\uFEFF\r\n  /SALVAGE\tVerify  \r\n":     {Name: Verify},
		"/salvage\u00a0status":                   {Name: Status},
		"/salvage":                               {Name: Help},
		"/salvage merge abc1234\nThanks!":        {Merge, "abc1234", "Thanks!"},
		"/salvage continue: run it\r\n\r\nok":    {Continue, "run it", "run it\n\nok"},
		"/salvage run\nKeep the API":             {Run, "", "Keep the API"},
		"/salvage a a":                           {"a", "a", ""},
		"Looks fine now.\r\n/salvage merge":      {Merge, "", "Looks fine now."},
		"- one\n- two\n/salvage fix *All* of it": {Fix, "*All* of it", "- one\n- two\n*All* of it"},
		"> /salvage discard\n\n/salvage status":  {Status, "", "> /salvage discard"},
		"~~~\n/salvage run\n~~~\n/salvage help":  {Help, "", "~~~\n/salvage run\n~~~"},
		"/salvage verify\n/salvage merge":        {Verify, "", "/salvage merge"},
	} {
		if got, ok := Find(body); !ok || got != want {
			t.Errorf("Find(%q) = %+v, %v; want %+v", body, got, ok, want)
		}
	}
	for _, body := range []string{
		"", " \n", "> /salvage run", "> Type\n/salvage run", "`/salvage run`", "`type\n/salvage run` there",
		"```\n/salvage run\n```", "````\n```\n/salvage run\n````", "```\n/salvage run", "Type:\n\n    /salvage run",
		"1. Type\n   ```\n   /salvage run\n   ```", "<!--\n/salvage run\n-->", "<pre>\n/salvage run\n</pre>",
		"see /salvage run", "- /salvage run", "/salvagerun",
	} {
		if got, ok := Find(body); ok {
			t.Errorf("Find(%q) found %+v", body, got)
		}
	}
}

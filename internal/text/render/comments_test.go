package render

import (
	"strings"
	"testing"

	"salvage/internal/work"
)

func TestSalvageKnowsItsOwnComments(t *testing.T) {
	verdict := Comment(incomplete(), site)
	for body, want := range map[string]bool{
		verdict:                                true,
		CommandMarker("1", 2) + "\r\nAnything": true,
		"> " + strings.ReplaceAll(verdict, "\n", "\n> ") + "\n\nUse Postgres": false,
		"**Failed** again, so try the other parser":                           false,
		"It broke in [this run](https://x), so pin the compiler":              false,
		"Use Postgres": false,
	} {
		if got := IsOwn(body); got != want {
			t.Errorf("IsOwn is %t for:\n%s", got, body)
		}
	}
}

func TestALongConversationKeepsItsEnd(t *testing.T) {
	comments := []work.Comment{{Body: "the oldest"}}
	for range 10 {
		comments = append(comments, work.Comment{Body: strings.Repeat("x", 65_000)})
	}
	prompt := Prompt(PromptData{Comments: append(comments, work.Comment{Body: "the answer"})})
	if len(prompt) > 70_000 || !strings.Contains(prompt, "the answer") || !strings.Contains(prompt, "8 older comments") {
		t.Errorf("the prompt has %d bytes, and begins:\n%.400s", len(prompt), prompt)
	}
}

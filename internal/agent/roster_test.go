package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"salvage/internal/machine/proc"
)

func TestARosterHandsOverAndComesBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const script = `echo $SALVAGE_MODEL >> a; [ ! -e ~/$SALVAGE_MODEL ] || { cat ~/$SALVAGE_MODEL; exit 1; }`
	first, second := r.agent(Config{Command: script, Model: "big"}), r.agent(Config{Command: script, Model: "small"})
	fails := func(model, message string) {
		if err := os.WriteFile(filepath.Join(r.home, model), []byte(message+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want := func(by, next string, resets time.Time) {
		t.Helper()
		run, err := Roster{first, second}.Run(t.Context(), r.Job)
		wrongReset := !resets.IsZero() && (run.Fault == nil || !run.Fault.Resets.Equal(resets))
		if err != nil || run.By != by || run.HandsOverTo != next || wrongReset {
			t.Fatalf("got %+v, %+v, %v; want a run by %q that hands over to %q", run, run.Fault, err, by, next)
		}
	}
	soon := time.Now().Add(time.Hour).Truncate(time.Second)

	fails("big", "API Error: 529 Overloaded")
	want("command:big", "", time.Time{}) // an outage is waited out
	fails("big", fmt.Sprint("Error 429: usage limit reached|", soon.Unix()))
	want("command:big", "command:small", soon)
	want("command:small", "", time.Time{})
	fails("small", "Error: Your credit balance is too low")
	want("command:small", "", soon) // the wait is for whichever is served first
	want("", "", soon)
	first.unserved.Load().Resets = time.Now()
	fails("big", "a test fails")
	want("command:big", "", time.Time{})

	if got := strings.Join(strings.Fields(r.written()), " "); got != "big big small small big" {
		t.Errorf("what ran is %q", got)
	}
}

func TestAnAgentGetsNoKeyOfAnother(t *testing.T) {
	const anthropic, openAI = "sk-ant-Zq8vLr2xWn5Kp7Tb9Yd3", "sk-Hs4Gm6Jc1Vf0Nx8Ua2Qe"
	shell := proc.Shell{Env: []string{
		"ANTHROPIC_API_KEY=" + anthropic, "OPENAI_API_KEY=" + openAI, "COPY=" + openAI, "A=b",
	}}
	var roster Roster
	var wants []string
	for c, want := range map[[2]string]string{
		{"claude"}: "ANTHROPIC_API_KEY A", {"codex"}: "OPENAI_API_KEY COPY A", {"gemini"}: "A",
		{"opencode", "anthropic/claude-sonnet-4-5"}: "ANTHROPIC_API_KEY A",
	} {
		a, err := New(Config{Name: c[0], Model: c[1]})
		if err != nil {
			t.Fatal(err)
		}
		roster, wants = append(roster, a), append(wants, want)
	}
	for i, a := range roster {
		names := regexp.MustCompile(`=\S*`).ReplaceAllString(strings.Join(a.withoutOthersKeys(shell, roster).Env, " "), "")
		if names != wants[i] {
			t.Errorf("%s has %s, want %s", a, names, wants[i])
		}
	}
}

package agent

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"salvage/internal/work"
)

func TestACommandCanResume(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		`init; result`: "[][talk-0001]",
		`init; exit 1`: "[][talk-0001]",
	} {
		r := newRig(t)
		r.Limits.Stall = time.Minute
		a := r.agent(Config{Name: "claude", Command: `printf "[$SALVAGE_CONVERSATION]" >> a; ` + script})
		r.Resume = r.run(t.Context(), a).Conversation
		if r.run(t.Context(), a); r.written() != want {
			t.Errorf("%s: %s, want %s", script, r.written(), want)
		}
	}
}

func TestACommandThatDoesNotResumeIsChargedInFull(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Limits.Stall = time.Minute
	a := r.agent(Config{Name: "codex", Command: `sed s/talk-0001/talk-$$/ $FIXTURES/codex.jsonl`})
	r.Resume = r.run(t.Context(), a).Conversation
	if run := r.run(t.Context(), a); usage(run.Usage) != "3750 tokens, $?" {
		t.Error(usage(run.Usage))
	}
}

func TestAStalledGeminiGetsNoChanceToForget(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.program("gemini", `trap 'echo forgot > a; exit' INT TERM; head -3 $FIXTURES/gemini.jsonl; sleep 999 & wait`)
	run := r.run(t.Context(), r.agent(Config{Name: "gemini"}))
	if run.Ending != work.Stalled || run.Conversation != "talk-0001" || r.written() != "" {
		t.Errorf("%+v, %q", run, r.written())
	}
}

func TestTheTimeoutCoversAWholeStep(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Limits.Stall, r.Limits.Timeout, r.StepBegan = time.Hour, time.Hour, time.Now().Add(time.Second-time.Hour)
	r.Resume = "earlier"
	for _, script := range []string{"sleep 999", "echo started > a"} {
		run := r.script("claude", script)
		if run.Ending != work.Ceiling || r.written() != "" || run.Conversation != r.Resume {
			t.Errorf("%s: %+v", script, run)
		}
	}
}

func TestAStallNamesTheCommandThatHungFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	run := r.script("command", `for i in {1..25}; do (sleep 888 &); done; sleep 999; echo never`)
	if run.Stall == nil || run.Stall.Processes[0] != "sleep 999" {
		t.Errorf("%+v", run.Stall)
	}
}

func TestAnUnreadPrompt(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("it takes inotify")
	}
	for _, c := range []struct {
		agent, script string
		repeats       int
		want          bool
	}{
		{"claude", `:`, 1, true},
		{"claude", `:`, 1 << 20, true},
		{"claude", `cat > /dev/null`, 1 << 20, false},
		{"claude", `read -n 1`, 1, false},
		{"claude", `read -n 1`, 1 << 20, false},
		{"claude", `: "$(< ~/prompt)"`, 1, false},
		{"command", `:`, 1, false},
	} {
		r := newRig(t)
		r.Limits.Stall = time.Minute
		r.Prompt, r.PromptFile = strings.Repeat("Go. ", c.repeats), filepath.Join(r.home, "prompt")
		write(t, r.PromptFile, r.Prompt)
		if run := r.script(c.agent, c.script+"; init; result"); run.PromptUnread != c.want {
			t.Errorf("%+v: %+v", c, run)
		}
	}
}

func TestGeminisShellOnARunner(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	write(t, filepath.Join(r.home, "mine"), "MINE=read")
	r.Limits.Stall = time.Minute
	r.Shell = r.Shell.With("GITHUB_SHA", "abc").With("GEMINI_API_KEY", "key").
		With("BASH_ENV", filepath.Join(r.home, "mine"))
	r.script("gemini", `show='echo "$GITHUB_SHA,$GEMINI_API_KEY,$MINE,${!SALVAGE_*}"'
		eval "$show" | cut -d, -f1-3 > a; GEMINI_CLI=1 bash -c "$show" >> a`)
	if want := ",key,read\nabc,,read,\n"; r.written() != want {
		t.Errorf("the agent and its shell got %q, want %q", r.written(), want)
	}
}

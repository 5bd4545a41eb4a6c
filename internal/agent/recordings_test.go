package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

// recordedEndings gives the ending of each recorded scenario by its name. The first match counts.
var recordedEndings = []struct {
	name  string
	want  work.Ending
	fault work.FaultKind
}{
	{`-http(429|5\d\d)$|^claude-refused$`, work.ProviderError, work.Outage},
	{`-usage-limit$|-waits$`, work.ProviderError, work.UsageLimit},
	{`-http(400|413)$|-late-error$|-refusal$|^codex-prompt-2m$`, work.Failed, work.ConversationFault},
	{`-http401$|-no-(key|credit)$|-spend-limit$`, work.ProviderError, work.FatalFault},
	{`-max-budget$`, work.OverBudget, ""},
	{`-resume$`, work.Finished, ""},
	// Claude Code answers SIGINT with an error result, and Codex answers either signal with a bare exit code 1.
	{`^claude-sigint|^codex-sig(int|term)`, work.Failed, ""},
	{`-sig(int|term|kill)|^gemini-prompt-2m$`, work.Truncated, ""},
	{`^claude-(max-turns|root)$|^gemini-untrusted$`, work.Failed, ""},
	{`^codex-(hang-mid|refused)$`, work.Stalled, work.Outage},
	{`-hang|^claude-tool-timeout$`, work.Stalled, ""},
	{``, work.Finished, ""},
}

var alike = regexp.MustCompile(`-(sig|silent-tool|tool-fails|http5|http400)`)

// TestRecordings replays what the real CLIs printed against a scripted model: <agent>-<scenario>.jsonl, and perhaps
// a .stderr beside it. exits.json has each one's exit code, a negative signal, or null for one that stayed alive.
func TestRecordings(t *testing.T) {
	t.Parallel()
	const dir = "testdata/recordings"
	var exits map[string]*int
	text, err := os.ReadFile(filepath.Join(dir, "exits.json"))
	if err == nil {
		err = json.Unmarshal(text, &exits)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	if err != nil || len(files) == 0 {
		t.Fatalf("%d recordings, %v", len(files), err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".jsonl")
		t.Run(name, func(t *testing.T) {
			// These are alike for all agents, so Claude Code's stand for the others'.
			if !strings.HasPrefix(name, "claude") && alike.MatchString(name) {
				slow.Test(t)
			}
			t.Parallel()
			end := "sleep 999"
			if code := exits[name]; code != nil && *code < 0 {
				end = fmt.Sprintf("kill %d $$", *code)
			} else if code != nil {
				end = fmt.Sprint("exit ", *code)
			}
			agent, scenario, _ := strings.Cut(name, "-")
			r := newRig(t)
			run := r.script(agent, "replay "+name+"; "+end)
			t.Logf("%s (%s), %s", run.Ending, run.Detail, usage(run.Usage))
			for _, e := range recordedEndings {
				if regexp.MustCompile(e.name).MatchString(name) {
					if run.Ending != e.want || faultKind(run) != e.fault {
						t.Errorf("the fault is %q; want %s and %q", faultKind(run), e.want, e.fault)
					}
					break
				}
			}
			if faultKind(run) == work.UsageLimit && run.Fault.Resets.IsZero() {
				t.Error("want a reset time")
			}
			if scenario == "stalled-resume" && (run.Declared != work.DeclaredDone || run.FinalMessage != "Mended.") {
				t.Errorf("it declared %q after %q", run.Declared, run.FinalMessage)
			}
			if strings.HasPrefix(scenario, "sig") && run.Conversation == "" {
				t.Error("want a conversation to resume")
			}
			if strings.HasPrefix(scenario, "normal") && valueOf(run.Usage.Tokens) != 3750 {
				t.Error("want 3750 tokens")
			}
			if strings.Contains(r.log.String(), "::warning::") {
				t.Errorf("a warning in:\n%s", &r.log)
			}
		})
	}
}

package preset

import (
	"slices"
	"strings"
	"testing"
)

func TestLaunchLines(t *testing.T) {
	const claudeStream = "-p --output-format stream-json --verbose --include-partial-messages "
	for _, c := range []struct {
		preset *Preset
		launch Launch
		want   string
	}{
		{claude, Launch{Extra: []string{"--model", "m"}}, claudeStream + "--dangerously-skip-permissions --model m"},
		{claude, Launch{AsRoot: true}, claudeStream +
			"--allowedTools Bash,Edit,Write,Read,NotebookEdit,WebFetch,WebSearch --permission-mode dontAsk"},
		{claude, Launch{Extra: []string{"--permission-mode=plan"}}, claudeStream + "--permission-mode=plan"},
		{codex, Launch{}, "exec --json --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox"},
		{codex, Launch{Extra: []string{"-s", "read-only"}, Resume: "id"},
			"exec --json --skip-git-repo-check -s read-only resume id"},
		{gemini, Launch{}, "--output-format stream-json --skip-trust --approval-mode yolo"},
		{opencode, Launch{}, "run --format json"},
	} {
		if got := strings.Join(c.preset.Args(c.launch), " "); got != c.want {
			t.Errorf("%s: %s\nwant %s", c.preset.Name, got, c.want)
		}
	}
}

func TestEveryPresetsKeysAreModelKeys(t *testing.T) {
	for _, p := range All {
		for _, key := range p.Keys {
			if !slices.Contains(ModelKeys(), key) {
				t.Errorf("gates would get %s's %s", p.Name, key)
			}
		}
	}
}

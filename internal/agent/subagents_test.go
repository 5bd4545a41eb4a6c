package agent

import (
	"testing"
	"time"

	"salvage/internal/work"
)

// delegating is an opencode that has begun a step, and logs as the real one does.
const delegating = `mkdir -p ~/.local/share/opencode/log; cd "$_"
	note() { echo "timestamp=2027-01-01T00:00:00Z level=INFO run=${RUN:-a1} message=$1 session.id=$2" >> opencode.log; }
	echo '{"type":"step_start","sessionID":"ses_main"}'; note loop ses_main
	finish() { echo '{"type":"step_finish","sessionID":"ses_main","part":{"reason":"stop"}}'; }
	`

func TestOpencodesSubAgents(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		want   work.Ending
		shows  string
	}{
		"one works for longer than a tool may": {
			`for i in {1..8}; do note loop ses_sub; sleep 0.5; done; finish`, work.Finished, ``,
		},
		"one is logged after the end": {`finish; note loop ses_sub; sleep 0.7`, work.Finished, ``},
		"one only retries": {
			`note loop ses_sub; while sleep 0.3; do note stream ses_sub; done`, work.Stalled, `OpenTool:task: a sub-agent`,
		},
		"a hang after": {`note loop ses_sub; note '"exiting loop"' ses_sub; sleep 999`, work.Stalled, `OpenTool: L`},
		"a stranger's": {`while sleep 0.3; do RUN=b2 note loop ses_other; done`, work.Stalled, `OpenTool: L`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.Limits.Tool = 3 * time.Second
			r.wantAccount(r.script("opencode", delegating+c.script), c.want, c.shows)
		})
	}
}

package agent

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"salvage/internal/machine/proc"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

const (
	secret     = "tok_4fQz81LmXw0pRb7YhN2c"
	systemPath = "/usr/local/bin:/usr/bin:/bin"
)

func TestMain(m *testing.M) {
	proc.Init()
	// The tests mostly sleep, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "20")
	m.Run()
}

// prelude gives scripts a short way to print Claude Code's events. $FIXTURES holds a whole run of each preset.
const prelude = `
init() { echo '{"type":"system","subtype":"init","session_id":"talk-0001"}'; }
block() { echo '{"type":"'$1'","message":{"content":[{'"$2"'}]}}'; }
say() { block assistant '"type":"text","text":"'"$1"'"'; }
call() { block assistant '"type":"tool_use","id":"'$1'","name":"Bash","input":{"command":"'"$2"'"}'; }
reply() { block user '"type":"tool_result","tool_use_id":"'$1'","content":"'"$2"'"'; }
tasks() { echo '{"type":"system","subtype":"background_tasks_changed","tasks":['"$1"']}'; }
result() { echo '{"type":"result","subtype":"success","is_error":false,"result":"Done."}'; }
replay() { local r=$FIXTURES/recordings/$1; cat $r.jsonl; [ ! -e $r.stderr ] || cat $r.stderr >&2; }
forever() { while :; do printf '%s\n' "$@"; sleep 0.3; done; }
`

// rig is a job in directories of its own, with a stall window of 2 s and a tool allowance of 6 s.
type rig struct {
	Job
	t         *testing.T
	home, bin string
	log       bytes.Buffer
}

func newRig(t *testing.T) *rig {
	fixtures, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, home: t.TempDir(), bin: t.TempDir()}
	secrets := redact.New(secret)
	r.Job = Job{
		Shell: proc.Shell{Dir: t.TempDir(), Env: []string{
			"PATH=" + r.bin + ":" + systemPath, "HOME=" + r.home, "FIXTURES=" + fixtures, "KEY=" + secret,
		}},
		Prompt: "Fix it.", RawLog: filepath.Join(t.TempDir(), "raw"), Secrets: secrets, Boundary: func() {},
		Limits:  work.Limits{Stall: 2 * time.Second, Tool: 6 * time.Second, Timeout: time.Minute, Streams: true},
		Console: logs.NewConsole(&r.log, secrets, logs.Options{Runner: true}),
	}
	// The worktree is one file, named "a".
	r.Files = func() (time.Time, string) {
		info, err := os.Stat(filepath.Join(r.Shell.Dir, "a"))
		if err != nil {
			return time.Time{}, ""
		}
		return info.ModTime(), r.written()
	}
	return r
}

// written is the content of the file "a".
func (r *rig) written() string {
	text, _ := os.ReadFile(filepath.Join(r.Shell.Dir, "a"))
	return string(text)
}

// program puts a script on the rig's PATH. A shell writes it: a file that this process had open for writing while
// another test forked could not be executed.
func (r *rig) program(name, script string) {
	c := proc.Bash(fmt.Sprintf("cat > %[1]q && chmod +x %[1]q", filepath.Join(r.bin, name)))
	c.Stdin = "#!/usr/bin/env bash\n" + prelude + script
	if exit, err := r.Shell.Run(r.t.Context(), c); err != nil || exit.Code != 0 {
		r.t.Fatal(exit, err)
	}
}

func (r *rig) agent(c Config) *Agent {
	r.t.Helper()
	if c.Command != "" {
		c.Command = prelude + c.Command
	}
	a, err := New(c)
	if err != nil {
		r.t.Fatal(err)
	}
	return a
}

func (r *rig) run(ctx context.Context, a *Agent) work.AgentRun {
	r.t.Helper()
	run, err := a.Run(ctx, r.Job)
	if err != nil {
		r.t.Fatal(err)
	}
	return run
}

// script runs a shell line whose output is read as that of the named agent.
func (r *rig) script(name, script string) work.AgentRun {
	r.t.Helper()
	return r.run(r.t.Context(), r.agent(Config{Name: name, Command: script}))
}

func usage(u work.Usage) string {
	tokens, cost := "?", "?"
	if u.Tokens != nil {
		tokens = fmt.Sprint(*u.Tokens)
	}
	if u.CostUSD != nil {
		cost = fmt.Sprintf("%.5g", *u.CostUSD)
	}
	return tokens + " tokens, $" + cost
}

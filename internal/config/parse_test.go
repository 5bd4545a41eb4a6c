package config

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/work"
)

var whole = cmp.AllowUnexported(Options{}, derived{})

func mustParse(t *testing.T, v Values) Options {
	t.Helper()
	o, err := Parse(v, Action)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got: %v", part, err)
		}
	}
}

func TestDefaults(t *testing.T) {
	want := Options{
		Agent: "command", Agents: []string{"command"}, Parallel: 1,
		Limits: work.Limits{Stall: 20 * time.Minute, Tool: time.Hour, Verify: 30 * time.Minute, Streams: true},
		Policy: work.Policy{
			OnTimeout: work.Salvage, MaxAttempts: 1, Resumes: 3, Repairs: 1, Rewind: 5, MaxRuns: 2, BaseCheck: work.BaseReport,
			CleanVerify: work.Auto, Prove: true, Judge: work.Auto, Split: work.Auto,
		},
		Deadline: 330 * time.Minute, CheckpointInterval: 30 * time.Second, BackupInterval: 5 * time.Minute,
		UpdateDrafts: true, Tend: true,
		HaltAfter: 3, MaxWait: time.Hour, FailOnIncomplete: true, derived: derived{true, true, true},
		SignCommits: work.Auto, Sandbox: true,
	}
	got := mustParse(t, Values{"stall_timeout": " \n", "verify": "# none\n"})
	if diff := cmp.Diff(want, got, whole); diff != "" || got.Contradictions() != nil {
		t.Errorf("%s%v", diff, got.Contradictions())
	}
	if o, err := Parse(nil, CLI); err != nil || o.Deadline != 0 {
		t.Errorf("the CLI's deadline is %v, %v", o.Deadline, err)
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	env := map[string]string{
		"INPUT_MODE": "Run", "INPUT_ISSUE": "#12", "INPUT_AGENT": "Claude\r\n- OpenCode: ollama/Qwen3:8b, codex:",
		"INPUT_STREAMS": "FALSE", "INPUT_ON_TIMEOUT": "Salvage_If_Done",
		"INPUT_STALL_TIMEOUT": "1H 30m", "INPUT_BACKUP_INTERVAL": "0s",
		"INPUT_DEADLINE": "none", "INPUT_MAX_TOKENS": "2,000,000",
		"INPUT_MAX_COST_USD": "$2.50", "INPUT_PACKAGES": "g++ libpq-dev,\r\n# why\r\njq=1.6-2.1",
		"INPUT_PR_LABELS":    "good first issue, bot\nbot",
		"INPUT_PR_REVIEWERS": "@octocat org/team", "INPUT_BASE": "refs/heads/release/1.2",
		"INPUT_EXCLUDE":    "*.{log,tmp}\n\n dist/ ",
		"INPUT_AGENT_ARGS": `--model 'a b' "c \"$HOME\" \d" e\ f *.go $(id) ''` + "\n-x",
		"INPUT_JOB_INDEX":  "0", "INPUT_REPO": "not an input",
		"INPUT_SANDBOX_ALLOW": " ~/my data \r\n\r\n/run/db.sock:../lib",
	}
	want := mustParse(t, nil)
	want.Mode, want.Issue, want.Agent, want.JobIndex, want.Base = "run", 12, "claude", "0", "release/1.2"
	want.Agents = []string{"claude", "opencode:ollama/Qwen3:8b", "codex"}
	want.Limits = work.Limits{
		Stall: 90 * time.Minute, Tool: 270 * time.Minute, Timeout: 4 * time.Hour, Verify: 30 * time.Minute,
		MaxTokens: 2e6, MaxCostUSD: 2.5,
	}
	want.Policy.OnTimeout, want.Policy.MaxAttempts, want.BackupInterval, want.Deadline = work.SalvageIfDone, 2, 0, 0
	want.Packages, want.PRLabels = []string{"g++", "libpq-dev", "jq=1.6-2.1"}, []string{"good first issue", "bot"}
	want.PRReviewers, want.Exclude = []string{"octocat", "org/team"}, []string{"*.{log,tmp}", "dist/"}
	want.SandboxAllow = []string{"~/my data", "/run/db.sock", "../lib"}
	want.AgentArgs = []string{"--model", "a b", `c "$HOME" \d`, "e f", "*.go", "$(id)", "", "-x"}
	if diff := cmp.Diff(want, mustParse(t, FromInputs(func(name string) string { return env[name] })), whole); diff != "" {
		t.Error(diff)
	}
}

func TestBadValuesAreAllReported(t *testing.T) {
	cases := [][3]string{
		{"stall_timeout", "20", "20s for seconds or 20m for minutes"}, {"verify_timeout", "0s", "cannot be turned off"},
		{"timeout", "-5m", "like 90s"}, {"deadline", "1 5m", "like 90s"}, {"tool_timeout", "99999999999h", "like 90s"},
		{"backup_interval", "0", "write 0s"}, {"on_timeout", "rescue", "salvage, salvage-if-done, retry or defer"},
		{"streams", "maybe", "true nor false"}, {"max_attempts", "0", "1 or more"}, {"max_tokens", "1,5", "whole number"},
		{"max_cost_usd", "NaN", "2.50"}, {"issue", "twelve", "like 12"}, {"packages", "--force", "no flags"},
		{"exclude", "a[", "valid glob"}, {"test_paths", "a, b", "one glob a line"}, {"ignore_output", "(", "backslash"},
		{"agent_args", "--x 'y", "close its quotes"}, {"agent_version", "https://x.example/a.tgz", "like 2.1.0"},
		{"repo", "widgets", "OWNER/NAME"}, {"since", "--all", "a sha"},
		{"base", "a b", "like main"}, {"pr_reviewers", "a/b/c", "org/team"},
	}
	values := Values{}
	for _, c := range cases {
		values[c[0]] = c[1]
	}
	for _, way := range []Way{Action, CLI} {
		_, err := Parse(values, way)
		for _, c := range cases {
			wantError(t, err, way.Spell(c[0])+`: "`+c[1]+`"`, c[2])
		}
	}
	_, err := Parse(Values{"stall_timeout": "1", "colour": "x"}, CLI)
	wantError(t, err, "--stall-timeout:", "--colour: there is no such option")
}

func TestCredentialsAreNeitherEchoedNorFlags(t *testing.T) {
	_, err := Parse(Values{"github_token": "dummy\nvalue", "app_id": "dummy\nkey"}, Action)
	wantError(t, err, "github_token:", "app_id:", "set both")
	if strings.Contains(err.Error(), "dummy") {
		t.Error(err)
	}
	for _, o := range Declared() {
		for command := range commands {
			if o.For(command) && (o.Name == "github_token" || o.Name == "app_private_key") {
				t.Errorf("%s takes --%s", command, o.Flag())
			}
		}
	}
}

func TestContradictions(t *testing.T) {
	for _, c := range []struct {
		values Values
		what   string
		fatal  bool
	}{
		{Values{"stall_timeout": "2s", "tool_timeout": "15s"}, "", false},
		{Values{"streams": "false", "timeout": "5s"}, "", false},
		{Values{"streams": "false", "deadline": "1h"}, "", false},
		{Values{"base_check": "green", "tasks": "*.md"}, "", false},
		{Values{"timeout": "5m"}, "timeout (5m) is not longer than stall_timeout (20m)", false},
		{Values{"tool_timeout": "1m"}, "no extra time", false},
		{Values{"deadline": "10m"}, "whole step", false},
		{Values{"timeout": "6h"}, "timeout (6h) is never reached, since deadline (5h30m)", false},
		{Values{"streams": "false", "timeout": "0s", "deadline": "0s"}, "nothing stops", false},
		{Values{"on_timeout": "retry", "max_attempts": "1"}, "ever retried", false},
		{Values{"ignore_output": "ping|"}, "nearly every line", false},
	} {
		got := mustParse(t, c.values).Contradictions()
		found := len(got) == 1 && strings.Contains(got[0].What, c.what) && got[0].Fatal == c.fatal
		if c.what == "" && len(got) > 0 || c.what != "" && !found {
			t.Errorf("%v: %+v", c.values, got)
		}
	}
}

func TestTheProxysDefaultGoesByTheAgentAtHand(t *testing.T) {
	var unset Options
	if unset.ProxyFor("claude") != work.Auto || unset.ProxyFor("command") != work.Off ||
		unset.ProxyFor("acp") != work.Off || (Options{ModelProxy: work.Off}).ProxyFor("claude") != work.Off {
		t.Error("only a preset gets the proxy, and only unless the user has chosen")
	}
}
